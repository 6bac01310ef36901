// Who exports a service, through either API.
import { dependency, type Watch } from '../../runtime/step/watch.ts';
import { ANNOTATION, hubNamespaceOf, isNamespacedName } from '../../api/names.ts';
import { byAge, fullName, type ObjectName } from '../../api/object.ts';
import { EndpointSliceExport, InternalServiceExport } from '../../api/records.ts';
import type { TrafficManagerBackend } from '../../api/traffic-manager.ts';
import { APIS, STANDARD } from '../../model/apis.ts';
import {
  clusterOfRecord,
  exportedService,
  isAccepted,
  isSliceRecordOf,
  usualRecordName,
} from '../../model/records.ts';
import { readyPortsOf, sliceContentOf } from '../../model/slice-content.ts';
import {
  clustersThatAre,
  drainedClusters,
  listedClusters,
  outOfServiceIn,
  readyPortsIn,
} from '../../model/summary.ts';
import { EVERY_PORT, FAMILIES, portId } from '../../model/view.ts';
import { unlessNotServed } from '../../runtime/step/errors.ts';
import { mapInTurns } from '../../runtime/step/concurrency.ts';
import type { World } from '../../runtime/step/step.ts';
import { findRecords, getAll } from '../common/reading.ts';

export interface Exporters {
  /** Whether the hub has a summary of the service. */
  isKnown: boolean;
  listed: string[];
  exports: InternalServiceExport[];
  drained: string[];
  expired: string[];
  /** By cluster, as `family/port`. A summary notes them only under a preference, or while an exporter is out of service. */
  readyPorts: ReadonlyMap<string, string[]>;
}

export function serviceOfBackend({ metadata, spec }: TrafficManagerBackend): ObjectName {
  return { namespace: metadata.namespace, name: spec.backend.name };
}

/** A cluster loses its endpoint only once its export's verdict agrees, so an edit of the list takes no traffic away. */
export function exportingClusters({ listed, exports }: Exporters): string[] {
  return [...new Set([...listed, ...exports.filter(isAccepted).map(clusterOfRecord).filter(Boolean)])];
}

export function exportOf(cluster: string, { exports }: Exporters): InternalServiceExport | undefined {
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
        type,
        weight,
        address,
        record.metadata.annotations[ANNOTATION.publicIpUnknown],
      ];
    },
  }),
];

/** `clusters` are known to have exported it, whatever the message names. */
export async function readExporters(
  world: World,
  service: ObjectName,
  clusters: readonly string[],
): Promise<Exporters> {
  const { hub } = world;
  const usual = APIS.flatMap((api) =>
    clusters.map((cluster) => usualRecordName(api, hubNamespaceOf(cluster), service)),
  );
  const named = [...world.related(InternalServiceExport), ...usual.filter(isNamespacedName)];
  // Exports first: one that has gone was taken off the summary before it went.
  await getAll(hub, InternalServiceExport, named);
  const found = await Promise.all(
    APIS.map(async (api) => {
      const reading = hub.get(api.summary, api.summaryName(service));
      const summary = await (api === STANDARD ? reading.catch(unlessNotServed) : reading);
      const expectedIn = listedClusters(summary).map(hubNamespaceOf);
      const search = { api, kind: InternalServiceExport, service, serviceOf: exportedService, named };
      return { summary, exports: await findRecords(hub, { ...search, expectedIn }) };
    }),
  );
  const readyPorts = new Map<string, string[]>();
  for (const [cluster, ports] of found.flatMap(({ summary }) => Object.entries(readyPortsIn(summary) ?? {})))
    readyPorts.set(cluster, [...(readyPorts.get(cluster) ?? []), ...ports]);
  return {
    isKnown: found.some(({ summary }) => summary),
    listed: [...new Set(found.flatMap(({ summary }) => listedClusters(summary)))],
    exports: found.flatMap(({ exports }) => exports),
    drained: [...new Set(found.flatMap(({ summary }) => drainedClusters(summary)))],
    expired: found.flatMap(({ summary }) => clustersThatAre(summary, 'Expired')),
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
    return [cluster, readyPortsOf(own.map(({ spec }) => sliceContentOf(spec)))];
  });
  return { ...source, readyPorts: new Map([...source.readyPorts, ...found]) };
}
