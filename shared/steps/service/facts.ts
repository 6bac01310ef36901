// The annotations of a summary that `view` goes by.
import { ANNOTATION } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { definedOnly, same } from '../../api/values.ts';
import type { Summary } from '../../model/apis.ts';
import { clusterOfRecord } from '../../model/records.ts';
import { frontendIn } from '../../model/routing/frontend.ts';
import { placeOf } from '../../model/routing/place.ts';
import { stillRecovering } from '../../model/routing/tiers.ts';
import {
  exporterPlacesIn,
  listedClusters,
  outOfServiceIn,
  preferenceIn,
  readyCountsIn,
  readyPortsIn,
} from '../../model/summary.ts';
import type { Observed } from './observe.ts';
import { readyCountsFrom, readyPortsFrom } from './readiness.ts';
import type { Ruling } from './rules.ts';

export type Annotations = Record<string, string | undefined>;

export const FACT_KEYS = [
  ANNOTATION.absentClusters,
  ANNOTATION.readyPorts,
  ANNOTATION.readyCounts,
  ANNOTATION.preference,
  ANNOTATION.exporterPlaces,
  ANNOTATION.recovering,
];

export const unlessEmpty = (value: object): string | undefined =>
  Object.keys(value).length > 0 ? JSON.stringify(value) : undefined;

/** `keepsLeaving`: what the summary says of clusters that it is about to stop listing stays. */
export function factsOf(
  { summary, exports, outOfService, samples, places }: Observed,
  { status, preference }: Ruling,
  keepsLeaving = false,
): Annotations {
  const records = new Map(
    exports.filter((record) => !isDeleting(record)).map((record) => [clusterOfRecord(record), record]),
  );
  const placed = listedClusters({ status })
    .sort()
    .map((cluster): [string, object] => {
      const record = records.get(cluster);
      return [
        cluster,
        { ...placeOf(places.get(cluster), preference), frontend: record && frontendIn(record) },
      ];
    })
    .filter(([, place]) => !same(place, {}));
  const former = keepsLeaving ? summary : undefined;
  const isReadinessNoted = !!preference || Object.keys(outOfService).length > 0;
  return {
    [ANNOTATION.absentClusters]: unlessEmpty({ ...outOfServiceIn(former), ...outOfService }),
    [ANNOTATION.readyPorts]: isReadinessNoted ? JSON.stringify(readyPortsFrom(samples)) : undefined,
    [ANNOTATION.readyCounts]:
      preference && unlessEmpty(readyCountsFrom(samples, preference.minReady, summary)),
    [ANNOTATION.preference]: preference && JSON.stringify(preference),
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
  const seen = preferenceIn(summary)?.minReady === preferenceIn(next)?.minReady ? readyCountsIn(summary) : {};
  const portsBefore = Object.entries(readyPortsIn(summary) ?? {}).filter(([cluster]) =>
    Object.hasOwn(seen, cluster),
  );
  const before = annotated(next, {
    [ANNOTATION.readyPorts]: JSON.stringify({ ...readyPortsIn(next), ...Object.fromEntries(portsBefore) }),
    [ANNOTATION.readyCounts]: JSON.stringify({ ...readyCountsIn(next), ...seen }),
  });
  return { ...annotations, [ANNOTATION.recovering]: unlessEmpty(stillRecovering(next, before, now)) };
}
