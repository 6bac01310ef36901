// Whether an import may follow its summary. One that is being refilled, or came from a backup, would take things from it.
import type { ImportPort } from '../../api/multicluster.ts';
import type { ObjectName } from '../../api/object.ts';
import type { InternalServiceExport } from '../../api/records.ts';
import { importStatus } from '../../api/services.ts';
import { same } from '../../api/values.ts';
import { type Api, FLEET, type Summary } from '../../model/apis.ts';
import { merge, offersOf } from '../../model/merge.ts';
import { samePorts } from '../../model/ports.ts';
import { preferenceOf } from '../../model/routing/annotations.ts';
import { listedClusters, preferenceIn } from '../../model/summary.ts';
import { isHeadless } from '../../model/view.ts';
import { mapInTurns } from '../../runtime/step/concurrency.ts';
import type { ClusterReader, World } from '../../runtime/step/step.ts';
import { readExportRecord } from './exporter.ts';
import { type Kept, whyKept, whyRecordInDoubt } from './kept.ts';
import { findLink } from './slices/link.ts';
import { exportersOf, listImported } from './slices/locate.ts';

interface ImportChange {
  /** The importer's. */
  reader: ClusterReader;
  /** As the policies let the importer see it. */
  summary: Summary | undefined;
  /** The clusters that the import has, and those that the hub gives it. */
  had: string[];
  given: string[];
  /** Its ports, type or settings would change. */
  isRespecified: boolean;
}

export async function whyImportIsKept(
  api: Api,
  world: World,
  service: ObjectName,
  { reader, summary, had, given, isRespecified }: ImportChange,
): Promise<Kept[]> {
  // An import that ends takes its slices along, and they can be there before its status names their cluster.
  const unnamed = given.length === 0 ? await exportersInUse(api, world, reader, service) : [];
  const dropped = [...new Set([...had, ...unnamed])].filter(
    (cluster) => !given.includes(cluster) && !summary?.notAllowed?.includes(cluster),
  );
  const kept = (await mapInTurns(dropped, (cluster) => whyKept(api, world, cluster, service))).filter(
    (one) => !!one,
  );
  return isRespecified ? [...kept, ...(await whySummaryIsBehind(api, world, service, summary))] : kept;
}

async function exportersInUse(
  api: Api,
  world: World,
  reader: ClusterReader,
  service: ObjectName,
): Promise<string[]> {
  const link = await findLink(api, world, reader, service, Promise.resolve([]));
  if (typeof link !== 'object') return [];
  return exportersOf(api, await listImported(api, world, reader, service, link.derivedName));
}

/** Empty if its ports, type and settings follow from what its exporters have now. */
export async function whySummaryIsBehind(
  api: Api,
  world: World,
  service: ObjectName,
  summary: Summary | undefined,
): Promise<Kept[]> {
  const given = listedClusters(summary);
  const doubts = await mapInTurns(given, (cluster) => whyRecordInDoubt(api, world, cluster, service));
  if (doubts.some(Boolean)) return doubts.filter((one) => !!one);
  const records = await mapInTurns(given, (cluster) => readExportRecord(api, world, cluster, service));
  // Agents may give their records any name.
  const isCurrent = !records.every((one) => !!one) || followsFrom(api, summary, records);
  return isCurrent ? [] : given.map((cluster) => ({ cluster, reason: 'HubBehind', isPassing: true }));
}

function followsFrom(api: Api, summary: Summary | undefined, records: InternalServiceExport[]): boolean {
  const preferences = isHeadless(summary) ? [undefined] : records.map(preferenceOf);
  if (records.length > 0 && !preferences.some((one) => same(one, preferenceIn(summary)))) return false;
  if (api !== FLEET) return same(merge(offersOf(records)), summary?.status);
  const { ports = [] } = importStatus.parse(summary?.status ?? {});
  return records.every(({ spec }) => samePorts(spec?.ports ?? [], ports));
}

/** The clusters of an import that is kept: those that the hub gives it, and those that it may not drop yet. */
export function clustersWhileKept(
  had: readonly string[],
  given: readonly string[],
  kept: readonly Kept[],
): string[] {
  const staying = had.filter((one) => given.includes(one) || kept.some(({ cluster }) => cluster === one));
  return [...new Set([...staying, ...given])];
}

/** Its ports. A wait for one cluster may be long, and the others' slices need the ports that they have now. */
export function portsWhileKept<Port extends ImportPort>(
  had: readonly Port[],
  given: { clusters: readonly string[]; ports: readonly Port[] },
  kept: readonly Kept[],
): Port[] {
  const isSameNumber = (a: Port, b: Port): boolean => a.port === b.port && a.protocol === b.protocol;
  const isNameFree = ({ name }: Port): boolean => !had.some((one) => one.name === name);
  const isConfirmed = !kept.some(({ cluster }) => given.clusters.includes(cluster));
  const news = kept.some(({ reason }) => reason === 'HubBehind') ? [] : given.ports.filter(isNameFree);
  const ports = [
    ...had.map((old) => (isConfirmed ? news.find((one) => isSameNumber(one, old)) : undefined) ?? old),
    ...news.filter((one) => !had.some((old) => isSameNumber(one, old))),
  ];
  return ports.length > 1 && ports.some(({ name }) => !name) ? [...had] : ports;
}
