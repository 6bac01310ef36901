// Who exports a service, through either API.
import { dependency, type Watch } from '../../runtime/step/watch.ts';
import { hubNamespaceOf, isNamespacedName } from '../../api/names.ts';
import { fullName, type ObjectName } from '../../api/object.ts';
import { InternalServiceExport } from '../../api/records.ts';
import { APIS, STANDARD } from '../../model/apis.ts';
import { exportedService, isAccepted, usualRecordName } from '../../model/records.ts';
import { drainedClusters, listedClusters } from '../../model/summary.ts';
import { unlessNotServed } from '../../runtime/step/errors.ts';
import type { World } from '../../runtime/step/step.ts';
import { findRecords, getAll } from '../common/reading.ts';

export interface Exporters {
  /** Whether the hub has a summary of the service. */
  isKnown: boolean;
  listed: string[];
  exports: InternalServiceExport[];
  drained: string[];
}

/** Each provides the service's `namespace/name`. */
export const exporterWatches: Watch[] = [
  ...APIS.map((api) =>
    dependency(api.summary, {
      provides: (summary) => [fullName(api.serviceOf(summary))],
      changesWhen: (summary) => [listedClusters(summary), drainedClusters(summary)],
    }),
  ),
  dependency(InternalServiceExport, {
    provides: ({ spec }) => (spec ? [spec.serviceReference.namespacedName] : []),
    changesWhen: (record) => {
      const { type, weight, publicIPResourceID, isDNSLabelConfigured, isInternalLoadBalancer, loadBalancer } =
        record.spec ?? {};
      const address = [publicIPResourceID, isDNSLabelConfigured, isInternalLoadBalancer, loadBalancer];
      return [isAccepted(record), type, weight, address];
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
  return {
    isKnown: found.some(({ summary }) => summary),
    listed: [...new Set(found.flatMap(({ summary }) => listedClusters(summary)))],
    exports: found.flatMap(({ exports }) => exports),
    drained: [...new Set(found.flatMap(({ summary }) => drainedClusters(summary)))],
  };
}
