// Who exports a service, through either API.
import { dependency, type Watch } from '../../runtime/step/watch.ts';
import { ANNOTATION, hubNamespaceOf, isNamespacedName } from '../../api/names.ts';
import { byAge, fullName, type ObjectName } from '../../api/object.ts';
import { EndpointSliceExport, InternalServiceExport } from '../../api/records.ts';
import { serviceOfBackend, type TrafficManagerBackend } from '../../api/traffic-manager.ts';
import { recordWithin } from '../../model/address-ranges.ts';
import { APIS, STANDARD, type Summary } from '../../model/apis.ts';
import {
  clusterOfRecord,
  exportedService,
  isAccepted,
  isSliceRecordOf,
  usualRecordName,
} from '../../model/records.ts';
import { isNotAllowed } from '../../model/sharing/allowed.ts';
import { readyPortsOf, sliceContentOf } from '../../model/slice-content.ts';
import {
  clustersThatAre,
  drainedClusters,
  exporterPlaceIn,
  exporterPlacesIn,
  listedClusters,
  outOfServiceIn,
  readyPortsIn,
  sharingIn,
} from '../../model/summary.ts';
import { EVERY_PORT, FAMILIES, portId } from '../../model/view.ts';
import { unlessNotServed } from '../../runtime/step/errors.ts';
import { mapInTurns } from '../../runtime/step/concurrency.ts';
import type { World } from '../../runtime/step/step.ts';
import { findRecords, getAll } from '../common/reading.ts';
import { allowedTo, clustersIn, type Found } from './allowed.ts';

/** As the policies let one backend see them. */
export interface Exporters {
  /** One for each API in which the hub has one. */
  summaries: Summary[];
  listed: string[];
  /** The clusters that the backend may not use. Nothing else here tells of them. */
  refused: string[];
  exports: InternalServiceExport[];
  drained: string[];
  expired: string[];
  /** By cluster, as `family/port`. A summary notes them only under a preference, or while an exporter is out of service. */
  readyPorts: ReadonlyMap<string, string[]>;
}

/** A cluster loses its endpoint only once its export's verdict agrees, so an edit of the list takes no traffic away. */
export function exportingClusters({ listed, exports }: Exporters): string[] {
  return [...new Set([...listed, ...exports.filter(isAccepted).map(clusterOfRecord).filter(Boolean)])];
}

export function exportOf(
  cluster: string,
  { exports }: Pick<Exporters, 'exports'>,
): InternalServiceExport | undefined {
  const own = exports.filter(({ metadata }) => metadata.namespace === hubNamespaceOf(cluster)).sort(byAge);
  return own.find(isAccepted) ?? own[0];
}

/** The names of its Service's ports that have a ready endpoint. Undefined if that is not known. */
export function readyPortNames(cluster: string, source: Exporters): string[] | undefined {
  const ready = source.readyPorts.get(cluster);
  const isReady = (port: string): boolean => FAMILIES.some((family) => ready?.includes(portId(family, port)));
  const names = exportOf(cluster, source)?.spec?.ports.map(({ name = '' }) => name);
  return ready && names?.filter((name) => isReady(name) || isReady(EVERY_PORT));
}

/** Each provides the service's `namespace/name`. */
export const exporterWatches: Watch[] = [
  ...APIS.map((api) =>
    dependency(api.summary, {
      provides: (summary) => [fullName(api.serviceOf(summary))],
      changesWhen: (summary) => [
        listedClusters(summary),
        drainedClusters(summary).length > 0 && readyPortsIn(summary),
        outOfServiceIn(summary),
        sharingIn(summary) && [
          sharingIn(summary)?.rules,
          Object.entries(exporterPlacesIn(summary)).map(([cluster, { selectedBy }]) => [cluster, selectedBy]),
        ],
      ],
    }),
  ),
  dependency(InternalServiceExport, {
    provides: ({ spec }) => (spec ? [spec.serviceReference.namespacedName] : []),
    changesWhen: (record) => {
      const { type, weight, publicIPResourceID, isDNSLabelConfigured, isInternalLoadBalancer, loadBalancer } =
        record.spec ?? {};
      const address = [publicIPResourceID, isDNSLabelConfigured, isInternalLoadBalancer, loadBalancer];
      return [
        isAccepted(record),
        isNotAllowed(record),
        type,
        weight,
        address,
        record.metadata.annotations[ANNOTATION.publicIpUnknown],
      ];
    },
  }),
];

/** `clusters` are known to have exported it, whatever the message names. */
export async function readInEachApi(
  world: World,
  service: ObjectName,
  clusters: readonly string[],
): Promise<Found[]> {
  const { hub } = world;
  const usual = APIS.flatMap((api) =>
    clusters.map((cluster) => usualRecordName(api, hubNamespaceOf(cluster), service)),
  );
  const named = [...world.related(InternalServiceExport), ...usual.filter(isNamespacedName)];
  // Exports first: one that has gone was taken off the summary before it went.
  await getAll(hub, InternalServiceExport, named);
  return Promise.all(
    APIS.map(async (api) => {
      const reading = hub.get(api.summary, api.summaryName(service));
      const summary = await (api === STANDARD ? reading.catch(unlessNotServed) : reading);
      const expectedIn = clustersIn(summary).map(hubNamespaceOf);
      const search = { api, kind: InternalServiceExport, service, serviceOf: exportedService, named };
      return { summary, exports: await findRecords(hub, { ...search, expectedIn }) };
    }),
  );
}

export async function readExporters(world: World, backend: TrafficManagerBackend): Promise<Exporters> {
  const clusters = backend.status?.endpoints?.flatMap(({ from }) => from?.cluster ?? []) ?? [];
  const found = (await readInEachApi(world, serviceOfBackend(backend), clusters)).map((one) =>
    allowedTo(backend, one),
  );
  const summaries = found.flatMap(({ summary }) => summary ?? []);
  const listed = new Set(found.flatMap((one) => one.listed));
  const refused = new Set(found.flatMap((one) => one.refused)).difference(listed);
  const isAllowed = (cluster: string): boolean => !refused.has(cluster);
  const readyPorts = new Map<string, string[]>();
  for (const [cluster, ports] of summaries.flatMap((one) => Object.entries(readyPortsIn(one) ?? {})))
    if (isAllowed(cluster)) readyPorts.set(cluster, [...(readyPorts.get(cluster) ?? []), ...ports]);
  return {
    summaries,
    listed: [...listed],
    refused: [...refused].sort(),
    exports: found.flatMap(({ exports }) => exports).filter((one) => isAllowed(clusterOfRecord(one))),
    drained: [...new Set(summaries.flatMap(drainedClusters))].filter(isAllowed),
    expired: summaries.flatMap((one) => clustersThatAre(one, 'Expired')).filter(isAllowed),
    readyPorts,
  };
}

/** For clusters that may replace a drained one of another service or API, so that their own summary notes nothing. */
export async function withReadyPorts(
  { hub }: World,
  service: ObjectName,
  source: Exporters,
  clusters: readonly string[],
): Promise<Exporters> {
  const unnoted = clusters.filter((cluster) => !source.readyPorts.has(cluster));
  const found = await mapInTurns(unnoted, async (cluster): Promise<[string, string[]]> => {
    const records = await hub.list(EndpointSliceExport, hubNamespaceOf(cluster));
    const own = records.filter((record) => APIS.some((api) => isSliceRecordOf(api, service, record)));
    const ranges = source.summaries.map((one) => exporterPlaceIn(one, cluster).addressRanges).find(Boolean);
    return [cluster, readyPortsOf(own.map(({ spec }) => sliceContentOf(recordWithin(ranges, spec))))];
  });
  return { ...source, readyPorts: new Map([...source.readyPorts, ...found]) };
}
