// A service's summary as the policies let one importer see it.
import type { HasConditions } from '../../api/conditions.ts';
import { ANNOTATION } from '../../api/names.ts';
import { definedOnly } from '../../api/values.ts';
import type { Summary } from '../apis.ts';
import { mergeOf } from '../merge.ts';
import type { Located } from '../routing/place.ts';
import {
  exporterPlacesIn,
  importerPlaceIn,
  importersOf,
  listedClusters,
  rulesIn,
  sharingIn,
} from '../summary.ts';
import { rememberedPolicies } from './allowed.ts';
import { mayReach, type Selected } from './rules.ts';

/** It lists only the exports that reach the importer, and its ports, settings and preference follow from those alone. */
export function summaryFor<S extends Summary | undefined>(summary: S, importer: Selected): S {
  const { rules = [], preferences = [] } = sharingIn(summary) ?? {};
  if (!summary || summary.notAllowed || rules.length === 0) return summary;
  const places = new Map(Object.entries(exporterPlacesIn(summary)));
  const { reaching = [], notAllowed = [] } = Object.groupBy(listedClusters(summary), (cluster) =>
    mayReach(rules, places.get(cluster) ?? {}, importer) ? 'reaching' : 'notAllowed',
  );
  const { preference } = preferences.find(({ cluster }) => reaching.includes(cluster)) ?? {};
  const annotations = definedOnly({
    ...summary.metadata.annotations,
    [ANNOTATION.preference]: preference && JSON.stringify(preference),
  });
  return {
    ...summary,
    metadata: { ...summary.metadata, annotations },
    status: mergeOf(summary.status, reaching),
    notAllowed,
  };
}

/** The importers that the same selectors match, and the summary as they see it. */
export function importerGroupsOf(
  summary: Summary | undefined,
): { allowed: Summary | undefined; importers: Located[] }[] {
  const all = importersOf(summary).map((cluster) => ({ ...importerPlaceIn(summary, cluster), cluster }));
  return [...Map.groupBy(all, ({ selectedBy }) => selectedBy?.join()).values()].map((importers) => ({
    allowed: summaryFor(summary, importers[0] ?? {}),
    importers,
  }));
}

/** The exporters that would reach the importer, and are noted but not listed: the summary is between two writes. */
export function arrivingFor(summary: Summary | undefined, importer: Selected): string[] {
  const [rules, listed] = [rulesIn(summary), listedClusters(summary)];
  return Object.entries(rules.length > 0 ? exporterPlacesIn(summary) : {})
    .filter(([cluster, place]) => !listed.includes(cluster) && mayReach(rules, place, importer))
    .map(([cluster]) => cluster);
}

/** The export was told of a policy that the summary lacks, so the summary may have come from a backup. */
export function lacksPolicyOf(summary: Summary | undefined, serviceExport: HasConditions): boolean {
  const known = rulesIn(summary).map(({ name }) => name);
  return rememberedPolicies(serviceExport).some((name) => !known.includes(name));
}
