// What the steps have noted on the hub of a service's policies.
import { conditionOf, type Finding } from '../../api/conditions.ts';
import type { InternalServiceExport } from '../../api/records.ts';
import type { Summary } from '../../model/apis.ts';
import { ALLOWED, POLICIES_UNAVAILABLE } from '../../model/sharing/allowed.ts';
import { summaryFor } from '../../model/sharing/scope.ts';
import { importerPlaceIn, importersOf, listedClusters, rulesIn } from '../../model/summary.ts';
import { someOf } from './output.ts';

/** Importers that the same exports reach. */
export interface Audience<S extends Summary | undefined = Summary> {
  /** With only those exports. */
  summary: S;
  importers: string[];
  /** Follows the service's name. Empty if the service is the same to all. */
  suffix: string;
}

export const suffixFor = (importers: readonly string[]): string => ` for ${someOf(importers)}`;

export function audiencesOf<S extends Summary | undefined>(whole: S): Audience<S>[] {
  const all = importersOf(whole).sort();
  const scoped = (importer: string | undefined): S => summaryFor(whole, importerPlaceIn(whole, importer));
  const groups = Map.groupBy(rulesIn(whole).length > 0 ? all : [], (one) =>
    listedClusters(scoped(one)).join(),
  );
  if (groups.keys().every((exporters) => exporters === listedClusters(whole).join()))
    return [{ summary: whole, importers: all, suffix: '' }];
  return [...groups.values()].map((importers) => ({
    summary: scoped(importers[0]),
    importers,
    suffix: suffixFor(importers),
  }));
}

/** Set while an export is not judged, because the policies cannot be read or have not been restored. */
export function whyUnjudged(record: InternalServiceExport): Finding | undefined {
  const allowed = conditionOf(record, ALLOWED);
  return allowed?.reason === POLICIES_UNAVAILABLE ? allowed : undefined;
}
