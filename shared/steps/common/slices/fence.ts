// Whether an importer's slice may follow its record. The hub may have lost the record, or have an old one from a backup.
import { Namespace } from '../../../api/foreign.ts';
import { EndpointSlice } from '../../../api/in-member.ts';
import { ANNOTATION, hubNamespaceOf, LABEL } from '../../../api/names.ts';
import { isDeleting, isSameName, type ObjectName } from '../../../api/object.ts';
import { EndpointSliceExport, InternalServiceExport } from '../../../api/records.ts';
import { same } from '../../../api/values.ts';
import type { Api, Summary } from '../../../model/apis.ts';
import { exportedService, isSliceRecordOf, sliceRecordNames } from '../../../model/records.ts';
import { inView, readyAddresses, readyInRecord } from '../../../model/slice-content.ts';
import { isAhead, isFromOtherNamespace, ownerOfSlice, sourceRevisionOf } from '../../../model/slice-marks.ts';
import { drainedClusters, listedClusters, outOfServiceIn } from '../../../model/summary.ts';
import { portsFrom, type View } from '../../../model/view.ts';
import { mapInTurns } from '../../../runtime/step/concurrency.ts';
import { writeCountOf } from '../../../runtime/step/plan.ts';
import type { ClusterReader, World } from '../../../runtime/step/step.ts';
import { askExporter, isDrainBehind } from '../exporter.ts';
import { isByAgents, whyKept, whyUnaskedIsKept } from '../kept.ts';
import { liveOne } from '../placement.ts';
import { findRecords, getAll } from '../reading.ts';
import { whySummaryIsBehind } from '../summary-behind.ts';
import type { LinkState } from './link.ts';
import { exporterOf, type Pair } from './plan.ts';

interface Subject {
  service: ObjectName;
  summary: Summary | undefined;
  view: View;
  link: LinkState;
}

/** A slice that would be made, would go back to an older state, or would go. */
interface Doubt {
  api: Api;
  service: ObjectName;
  exporter: string;
  live: EndpointSlice | undefined;
  record: EndpointSliceExport | undefined;
}

export async function pairOf(
  api: Api,
  world: World,
  { service, summary, view, link }: Subject,
  pair: Omit<Pair, 'spec'>,
): Promise<Pair> {
  const readRecord = async (how?: 'afresh'): Promise<EndpointSliceExport | undefined> => {
    const record = await world.hub.get(EndpointSliceExport, pair.record, how);
    return record && isSliceRecordOf(api, service, record) ? record : undefined;
  };
  const [exporter, live, seen] = [
    exporterOf(pair),
    liveOne(pair.slice) ?? pair.misplaced[0],
    await readRecord(),
  ];
  const following = { ...pair, spec: seen?.spec };
  if (link === 'ended' || (live ? isFromOtherNamespace(api, live) : !seen || link === 'pending'))
    return following;
  if (!listedClusters(summary).includes(exporter)) {
    const kept = live && (await whyKept(api, world, exporter, service));
    const why = kept?.reason === 'ClusterUnreachable' ? kept.outOfService : undefined;
    const isHeadless = typeof link === 'object' && !link.derivedName;
    if (why === 'Expired' || (why && !isHeadless)) return { ...pair, spec: undefined, kept, makesWay: true };
    return kept ? { ...pair, spec: undefined, isWaiting: true, kept } : following;
  }
  const family = live?.addressType === 'IPv6' ? 'IPv6' : 'IPv4';
  const wanted = seen
    ? inView(view, exporter, seen.spec)
    : portsFrom(view, exporter, family) && { ports: undefined };
  const isCut =
    !!live &&
    !!wanted?.ports &&
    wanted.ports.length < Math.min(live.ports.length, seen?.spec.ports?.length ?? 0);
  if (live && (!wanted || isCut) && (await isViewBehind(api, world, { service, summary }, exporter)))
    return { ...following, isWaiting: true };
  // Out of the view, it goes whichever is newer.
  if (!wanted) return following;

  const isNewer = (record: EndpointSliceExport | undefined): boolean =>
    !!live && !!record && !isAhead(sourceRevisionOf(live), record.spec.endpointSliceReference);
  // A record is written before its slices, so it may only have been read too early.
  const record = live && !isNewer(seen) ? await readRecord('afresh') : seen;
  const doubt = { api, service, exporter, live, record };
  const [answer, isDrainLost] = await Promise.all([
    isNewer(record) ? askOfMoves(world, doubt) : ask(world, doubt),
    !live && !drainedClusters(summary).includes(exporter) && isDrainBehind(world, exporter, false),
  ]);
  return { ...pair, spec: record?.spec, writes: record && writeCountOf(record), ...answer, ...(isDrainLost && { isWaiting: true }) };
}

/** For a slice that would lose ports, or go, because of a drain or of another cluster's ports. */
async function isViewBehind(
  api: Api,
  world: World,
  { service, summary }: Pick<Subject, 'service' | 'summary'>,
  exporter: string,
): Promise<boolean> {
  if (drainedClusters(summary).includes(exporter)) return isDrainBehind(world, exporter, true);
  return (
    !(exporter in outOfServiceIn(summary)) &&
    (await whySummaryIsBehind(api, world, service, summary)).some(({ reason }) => reason === 'HubBehind')
  );
}

async function ask(world: World, doubt: Doubt): Promise<Partial<Pair>> {
  const { api, service, exporter, live, record } = doubt;
  const testimony = await askExporter(api, world, exporter, service);
  // While an exporter is down, an importer can still get its slices from the hub.
  const unanswered = { isWaiting: !!live };
  switch (testimony.state) {
    case 'silent':
      return unanswered;
    case 'withdrawn':
      return live ? { spec: undefined } : { isWaiting: true };
    case 'unasked': {
      if (await isAgentsWord(world, doubt)) return {};
      const kept = await whyUnaskedIsKept(
        api,
        world,
        { cluster: exporter, member: testimony.member },
        service,
      );
      return { isWaiting: !!kept, kept };
    }
    case 'exporting': {
      const checking = record
        ? isOutdated(testimony.reader, doubt, record).then((isWaiting) => ({ isWaiting }))
        : findMoves(world, testimony.reader, doubt);
      return checking.catch(() => unanswered);
    }
  }
}

/**
 * An exporter writes a record that gains an address before one that loses it, but only if the hub still shows it in the
 * second. If the exporter cannot be asked, the record is followed.
 */
async function askOfMoves(world: World, doubt: Doubt): Promise<Partial<Pair>> {
  const { api, service, exporter, live, record } = doubt;
  if (!record || isByAgents(record) || leavingIn(doubt).size === 0) return {};
  // A count that has gone on rising shows that the hub lost nothing, and saves a list.
  if (writeCountOf(record) > Number(live?.metadata.annotations[ANNOTATION.sourceWrites])) return {};
  const testimony = await askExporter(api, world, exporter, service);
  return testimony.state === 'exporting' ? findMoves(world, testimony.reader, doubt).catch(() => ({})) : {};
}

const leavingIn = ({ live, record }: Doubt): Set<string> =>
  new Set(readyAddresses(live ? [live] : [])).difference(new Set(readyInRecord(record?.spec)));

async function isAgentsWord({ hub }: World, { api, service, exporter, record }: Doubt): Promise<boolean> {
  if (record) return isByAgents(record);
  const namespace = hubNamespaceOf(exporter);
  const search = { api, kind: InternalServiceExport, service, serviceOf: exportedService, named: [] };
  const [home, exported] = await Promise.all([
    hub.get(Namespace, { namespace: '', name: namespace }),
    findRecords(hub, { ...search, expectedIn: [namespace] }),
  ]);
  return !(home && isDeleting(home)) && exported.some(isByAgents);
}

async function isOutdated(
  exporter: ClusterReader,
  { live }: Doubt,
  { spec }: EndpointSliceExport,
): Promise<boolean> {
  const source = await exporter.get(EndpointSlice, spec.endpointSliceReference);
  if (!source) return true;
  if (!live) return !new Set(readyInRecord(spec)).isSubsetOf(new Set(readyAddresses([source])));
  // A record is not written again while it says the same.
  if (same(readyInRecord(spec), readyAddresses([source])) && same(spec.ports ?? [], source.ports))
    return false;
  // If the source is older than the importer's slice too, it is the exporter that was restored.
  return (
    source.metadata.uid !== spec.endpointSliceReference.uid ||
    !isAhead(sourceRevisionOf(live), source.metadata)
  );
}

/** The slice waits while the exporter still has it, or an address that it would lose, and the hub does not know. */
async function findMoves({ hub }: World, reader: ClusterReader, doubt: Doubt): Promise<Partial<Pair>> {
  const { api, service, exporter, live, record } = doubt;
  const [leaving, uid] = [leavingIn(doubt), live && !record ? sourceRevisionOf(live)?.uid : undefined];
  const sources = await reader.list(EndpointSlice, service.namespace, [LABEL.serviceName, service.name]);
  const answers = await mapInTurns(sources, async (source) => {
    const shared = leaving.intersection(new Set(readyAddresses([source])));
    const isOwn = !isDeleting(source) && isSameName(ownerOfSlice(source), service);
    if (!isOwn || (shared.size === 0 && source.metadata.uid !== uid)) return 'unrelated';
    const namespace = hubNamespaceOf(exporter);
    const names = sliceRecordNames(api, exporter, source.metadata, source).map((name) => ({
      namespace,
      name,
    }));
    const isRecorded = (await getAll(hub, EndpointSliceExport, names)).some(
      (one) => isSliceRecordOf(api, service, one) && shared.isSubsetOf(new Set(readyInRecord(one.spec))),
    );
    return isRecorded ? 'recorded' : 'unrecorded';
  });
  return { isWaiting: answers.includes('unrecorded'), hasMoved: answers.includes('recorded') };
}
