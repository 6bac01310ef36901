// Which exporters have ready endpoints, while that decides anything: under a preference, or to replace one that is out of service.
import { hubNamespaceOf, isObjectName } from '../../api/names.ts';
import type { ObjectName } from '../../api/object.ts';
import { EndpointSliceExport } from '../../api/records.ts';
import { same } from '../../api/values.ts';
import { addressesOutside, rangesOnRead, recordWithin } from '../../model/address-ranges.ts';
import type { Api, Summary } from '../../model/apis.ts';
import { clusterOfRecord, isSliceRecordOf } from '../../model/records.ts';
import type { Criteria, Placed } from '../../model/routing/place.ts';
import {
  readinessOf,
  readyAddresses,
  readyInRecord,
  readyPortsOf,
  sliceContentOf,
} from '../../model/slice-content.ts';
import {
  criteriaIn,
  type OutOfService,
  outOfServiceIn,
  type ReadyCounts,
  readyCountsIn,
  type ReadyPorts,
  readyPortsIn,
} from '../../model/summary.ts';
import type { World } from '../../runtime/step/step.ts';
import { getAll } from '../common/reading.ts';

/** A service's slices wake it only then. */
export const needsReadiness = (summary: Summary | undefined): boolean =>
  Object.keys(outOfServiceIn(summary)).length > 0 || criteriaIn(summary).preferences.length > 0;

/** How far ready endpoints must be counted. Undefined without a preference. */
export const mostMinReady = ({ preferences }: Criteria): number | undefined =>
  preferences.length > 0 ? Math.max(...preferences.map(({ minReady }) => minReady)) : undefined;

/** By exporter, enough of its slices' records to show what it has ready. */
export type Samples = ReadonlyMap<string, readonly EndpointSliceExport[]>;

interface Subject {
  service: ObjectName;
  summary: Summary | undefined;
  exporters: string[];
  outOfService: OutOfService;
  places: ReadonlyMap<string, Placed>;
}

const portsOf = (records: readonly EndpointSliceExport[]): string[] =>
  readinessOf(records.map(({ spec }) => spec));

export async function readSamples(
  api: Api,
  world: World,
  { service, summary, exporters, outOfService, places }: Subject,
): Promise<Samples> {
  const recordsIn = (records: readonly EndpointSliceExport[], cluster: string): EndpointSliceExport[] =>
    records
      .filter((one) => isSliceRecordOf(api, service, one) && clusterOfRecord(one) === cluster)
      .map((one) => ({ ...one, spec: recordWithin(rangesOnRead(places.get(cluster)), one.spec) }));
  // An old message, such as a timer's, may name none of the records that count now.
  const counted = Object.entries(readyCountsIn(summary)).flatMap(([cluster, { records }]) =>
    exporters.includes(cluster)
      ? records.filter(isObjectName).map((name) => ({ namespace: hubNamespaceOf(cluster), name }))
      : [],
  );
  const named = await getAll(world.hub, EndpointSliceExport, [
    ...world.related(EndpointSliceExport),
    ...counted,
  ]);
  const noted = new Map(Object.entries(readyPortsIn(summary) ?? {}));
  const absent = Object.keys(outOfService);
  const atStake = absent.flatMap((cluster) => [
    ...portsOf(recordsIn(named, cluster)),
    ...(noted.get(cluster) ?? []),
  ]);
  const entries = exporters.map(async (cluster): Promise<[string, EndpointSliceExport[]]> => {
    const samples = recordsIn(named, cluster);
    const ports = portsOf(samples);
    // The named slices prove what is ready. That a port no longer is, only all of them can. Adding a tier needs no such
    // proof, and sending traffic back to a drained cluster does.
    const isLosing = atStake.some(
      (port) => !ports.includes(port) && (noted.get(cluster)?.includes(port) ?? true),
    );
    // The relay chose them without knowing of the cluster's ranges.
    const isCut = named.some(
      (one) =>
        clusterOfRecord(one) === cluster &&
        addressesOutside(rangesOnRead(places.get(cluster)), one.spec).length > 0,
    );
    if (!isCut && (absent.length === 0 || (!isLosing && samples.length > 0))) return [cluster, samples];
    return [cluster, recordsIn(await world.hub.list(EndpointSliceExport, hubNamespaceOf(cluster)), cluster)];
  });
  return new Map(await Promise.all(entries));
}

export const readyPortsFrom = (samples: Samples): ReadyPorts =>
  Object.fromEntries([...samples].map(([cluster, records]) => [cluster, portsOf(records)]));

function countsOf(records: readonly EndpointSliceExport[], most: number): Record<string, number> {
  const slices = records.map(({ spec }) => sliceContentOf(spec));
  return Object.fromEntries(
    readyPortsOf(slices).map((id) => {
      const serving = slices.filter((one) => readyPortsOf([one]).includes(id));
      return [id, Math.min(readyAddresses(serving).length, most)];
    }),
  );
}

/** Counts stop at `minReady`, and the records that proved them stay while they do, so other pod changes write nothing. */
export function readyCountsFrom(
  samples: Samples,
  minReady: number,
  summary: Summary | undefined,
): ReadyCounts {
  const noted = new Map(Object.entries(readyCountsIn(summary)));
  const entries = [...samples].flatMap(([cluster, records]): [string, ReadyCounts[string]][] => {
    if (records.length === 0 && !noted.has(cluster)) return [];
    const ports = countsOf(records, minReady);
    const before = records.filter(({ metadata }) => noted.get(cluster)?.records.includes(metadata.name));
    const size = ({ spec }: EndpointSliceExport): number => readyInRecord(spec).length;
    const proof: EndpointSliceExport[] = [];
    for (const record of (same(countsOf(before, minReady), ports) ? before : records).toSorted(
      (a, b) => size(b) - size(a),
    ))
      if (!same(countsOf([...proof, record], minReady), countsOf(proof, minReady))) proof.push(record);
    return [[cluster, { ports, records: proof.map(({ metadata }) => metadata.name).sort() }]];
  });
  return Object.fromEntries(entries);
}
