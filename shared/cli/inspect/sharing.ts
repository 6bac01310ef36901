// What the steps have noted on the hub of a service's policies.
import { conditionOf, type Finding } from '../../api/conditions.ts';
import type { InternalServiceExport } from '../../api/records.ts';
import { apiOf, FLEET, type Summary } from '../../model/apis.ts';
import { PENDING_VERDICT } from '../../model/exportable.ts';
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
export function whyUnjudged(
  record: InternalServiceExport,
  summary: Summary | undefined,
): Finding | undefined {
  const [allowed, verdict] = [conditionOf(record, ALLOWED), conditionOf(record, 'Conflict')];
  if (allowed?.reason === POLICIES_UNAVAILABLE) return allowed;
  // The fleet API gives this reason for other causes too, but only while it has accepted no export.
  const isCertain = apiOf(record) !== FLEET || listedClusters(summary).length > 0;
  return isCertain && verdict?.reason === PENDING_VERDICT ? verdict : undefined;
}
