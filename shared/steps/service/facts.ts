// The annotations of a summary that `view` goes by.
import { ANNOTATION } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { definedOnly, same, sortedJson } from '../../api/values.ts';
import { frontendWithin, rangesOnRead } from '../../model/address-ranges.ts';
import type { Summary } from '../../model/apis.ts';
import { clusterOfRecord } from '../../model/records.ts';
import { frontendIn } from '../../model/routing/frontend.ts';
import { type Criteria, type Place, placeOf } from '../../model/routing/place.ts';
import { stillRecovering } from '../../model/routing/tiers.ts';
import {
  exporterPlacesIn,
  listedClusters,
  outOfServiceIn,
  criteriaIn,
  type Sharing,
  sharingIn,
  readyCountsIn,
  readyPortsIn,
} from '../../model/summary.ts';
import type { Observed } from './observe.ts';
import { mostMinReady, readyCountsFrom, readyPortsFrom } from './readiness.ts';
import type { Ruling } from './rules.ts';

export type Annotations = Record<string, string | undefined>;

export const FACT_KEYS = [
  ANNOTATION.absentClusters,
  ANNOTATION.readyPorts,
  ANNOTATION.readyCounts,
  ANNOTATION.preference,
  ANNOTATION.exporterPlaces,
  ANNOTATION.recovering,
  ANNOTATION.sharing,
];

export const unlessEmpty = (value: object): string | undefined =>
  Object.keys(value).length > 0 ? JSON.stringify(value) : undefined;

/** Under a policy, any export's preference may be the first to reach some importer. */
function criteriaOf({ policies: { rules } }: Observed, { preferences }: Ruling): Criteria {
  const counting = rules.length > 0 ? preferences : preferences.slice(0, 1);
  return { rules, preferences: counting.flatMap(({ preference }) => preference ?? []) };
}

export const placeFor = (observed: Observed, ruling: Ruling, cluster: string): Place => ({
  ...placeOf(observed.places.get(cluster), { ...criteriaOf(observed, ruling), rules: [] }),
  ...observed.admission.selected(cluster),
});

function sharingOf(
  { policies: { rules, definition, failure }, summary, admission }: Observed,
  ruling: Ruling,
): Sharing | undefined {
  const isAwaited = failure ? sharingIn(summary)?.isAwaited : admission.importsWait !== undefined;
  if (rules.length === 0) return isAwaited ? { rules, isAwaited } : undefined;
  const hasPreference = ruling.preferences.some(({ preference }) => preference);
  return { rules, definition, preferences: hasPreference ? ruling.preferences : undefined };
}

/** `keepsLeaving`: what the summary says of clusters that it is about to stop listing stays. */
export function factsOf(observed: Observed, ruling: Ruling, keepsLeaving = false): Annotations {
  const [{ summary, exports, outOfService, samples }, { status }] = [observed, ruling];
  const [preference, minReady] = [
    ruling.preferences[0]?.preference,
    mostMinReady(criteriaOf(observed, ruling)),
  ];
  const sharing = status && sharingOf(observed, ruling);
  const records = new Map(
    exports.filter((record) => !isDeleting(record)).map((record) => [clusterOfRecord(record), record]),
  );
  const placed = listedClusters({ status })
    .sort()
    .map((cluster): [string, object] => {
      const record = records.get(cluster);
      const addressRanges = rangesOnRead(observed.places.get(cluster));
      const frontend = frontendWithin(addressRanges, record && frontendIn(record));
      return [cluster, { ...placeFor(observed, ruling, cluster), frontend, addressRanges }];
    })
    .filter(([, place]) => !same(place, {}));
  const former = keepsLeaving ? summary : undefined;
  const isReadinessNoted = minReady !== undefined || Object.keys(outOfService).length > 0;
  return {
    [ANNOTATION.absentClusters]: unlessEmpty({ ...outOfServiceIn(former), ...outOfService }),
    [ANNOTATION.readyPorts]: isReadinessNoted ? JSON.stringify(readyPortsFrom(samples)) : undefined,
    [ANNOTATION.readyCounts]:
      minReady === undefined ? undefined : unlessEmpty(readyCountsFrom(samples, minReady, summary)),
    [ANNOTATION.preference]: preference && JSON.stringify(preference),
    [ANNOTATION.sharing]: sharing && sortedJson(sharing),
    [ANNOTATION.exporterPlaces]: unlessEmpty({ ...exporterPlacesIn(former), ...Object.fromEntries(placed) }),
  };
}

export const annotated = (summary: Summary, annotations: Annotations): Summary => ({
  ...summary,
  metadata: {
    ...summary.metadata,
    annotations: definedOnly({ ...summary.metadata.annotations, ...annotations }),
  },
});

/** Adds the tiers that have recovered since the summary was last written, or not long before. */
export function withRecovering(
  summary: Summary,
  status: Summary['status'],
  annotations: Annotations,
  now: Date,
): Annotations {
  const next = annotated({ ...summary, status }, annotations);
  // A cluster's first slices, or a count that goes higher than it did, are no recovery.
  const seen =
    mostMinReady(criteriaIn(summary)) === mostMinReady(criteriaIn(next)) ? readyCountsIn(summary) : {};
  const portsBefore = Object.entries(readyPortsIn(summary) ?? {}).filter(([cluster]) =>
    Object.hasOwn(seen, cluster),
  );
  const before = annotated(next, {
    [ANNOTATION.readyPorts]: JSON.stringify({ ...readyPortsIn(next), ...Object.fromEntries(portsBefore) }),
    [ANNOTATION.readyCounts]: JSON.stringify({ ...readyCountsIn(next), ...seen }),
  });
  return { ...annotations, [ANNOTATION.recovering]: unlessEmpty(stillRecovering(next, before, now)) };
}
