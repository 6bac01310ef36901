// Which exporters could take the place of one that is out of service.
import { hubNamespaceOf } from '../../api/names.ts';
import type { ObjectName } from '../../api/object.ts';
import { EndpointSliceExport } from '../../api/records.ts';
import type { Api, Summary } from '../../model/apis.ts';
import { clusterOfRecord, isSliceRecordOf } from '../../model/records.ts';
import { readyAddresses, readyPortsOf, type RecordSpec, sliceContentOf } from '../../model/slice-content.ts';
import { type OutOfService, outOfServiceIn, type ReadyPorts, readyPortsIn } from '../../model/summary.ts';
import type { World } from '../../runtime/step/step.ts';
import { getAll } from '../common/reading.ts';

/** A service's slices wake it only while its summary notes a cluster that is out of service. */
export const needsReadiness = (summary: Summary | undefined): boolean =>
  Object.keys(outOfServiceIn(summary)).length > 0;

/** A headless service may have no ports, and is then noted by its families alone. */
export function readinessOf(records: readonly RecordSpec[]): string[] {
  const slices = records.map(sliceContentOf);
  const portless = slices.filter((one) => one.ports.length === 0 && readyAddresses([one]).length > 0);
  const ports = readyPortsOf(slices);
  const families = new Set(portless.map(({ addressType }) => addressType).sort());
  return [...ports, ...families.values().filter((family) => !ports.some((id) => id.startsWith(family)))];
}

export async function readReadiness(
  api: Api,
  world: World,
  {
    service,
    summary,
    exporters,
    outOfService,
  }: { service: ObjectName; summary: Summary | undefined; exporters: string[]; outOfService: OutOfService },
): Promise<ReadyPorts | undefined> {
  if (Object.keys(outOfService).length === 0) return undefined;
  const recordsIn = (records: readonly EndpointSliceExport[], cluster: string): EndpointSliceExport[] =>
    records.filter((one) => isSliceRecordOf(api, service, one) && clusterOfRecord(one) === cluster);
  const portsOf = (records: readonly EndpointSliceExport[]): string[] =>
    readinessOf(records.map(({ spec }) => spec));
  const named = await getAll(world.hub, EndpointSliceExport, world.related(EndpointSliceExport));
  const noted = new Map(Object.entries(readyPortsIn(summary) ?? {}));
  const atStake = Object.keys(outOfService).flatMap((cluster) => [
    ...portsOf(recordsIn(named, cluster)),
    ...(noted.get(cluster) ?? []),
  ]);
  const entries = exporters.map(async (cluster): Promise<[string, string[]]> => {
    const samples = recordsIn(named, cluster);
    const ports = portsOf(samples);
    // The named slices prove what is ready. That a port no longer is, only all of them can.
    const isLosing = atStake.some(
      (port) => !ports.includes(port) && (noted.get(cluster)?.includes(port) ?? true),
    );
    if (!isLosing && samples.length > 0) return [cluster, ports];
    const all = await world.hub.list(EndpointSliceExport, hubNamespaceOf(cluster));
    return [cluster, portsOf(recordsIn(all, cluster))];
  });
  return Object.fromEntries(await Promise.all(entries));
}
