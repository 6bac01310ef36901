// Whether an importer's slice may follow its record. The hub may have lost the record, or have an old one from a backup.
import { ANNOTATION } from '../../../api/names.ts';
import type { ObjectName } from '../../../api/object.ts';
import { EndpointSliceExport } from '../../../api/records.ts';
import type { Api, Summary } from '../../../model/apis.ts';
import { isSliceRecordOf } from '../../../model/records.ts';
import { inView } from '../../../model/slice-content.ts';
import { isAhead, isFromOtherNamespace, sourceRevisionOf } from '../../../model/slice-marks.ts';
import { drainedClusters, listedClusters, outOfServiceIn } from '../../../model/summary.ts';
import { addressingOf, isStandby, portsFrom, type View, whyLeftOut } from '../../../model/view.ts';
import { writeCountOf } from '../../../runtime/step/plan.ts';
import type { World } from '../../../runtime/step/step.ts';
import { isDrainBehind } from '../exporter.ts';
import { whyKept } from '../kept.ts';
import { liveOne } from '../placement.ts';
import { whySummaryIsBehind } from '../summary-behind.ts';
import { confirm, confirmRemovals } from './confirm.ts';
import type { LinkState } from './link.ts';
import { countedFromOf, exporterOf, formatWrites, type Pair } from './plan.ts';
import { isRouteBehind } from './route-behind.ts';

export interface Subject {
  service: ObjectName;
  /** As the policies let the importer see it. */
  summary: Summary | undefined;
  view: View;
  link: LinkState;
}

export async function pairOf(
  api: Api,
  world: World,
  { service, summary, view, link }: Subject,
  pair: Pair,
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
  if (summary?.notAllowed?.includes(exporter)) return following;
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
  const reason = whyLeftOut(view, exporter);
  const isRerouted = wanted
    ? !live || live.metadata.annotations[ANNOTATION.via] !== addressingOf(view, exporter, family)
    : !!live && !(reason && isStandby(reason));
  if (isRerouted && (await isRouteBehind(api, world, { service, summary, view, exporter, live })))
    return { ...following, isWaiting: true };
  // A nearer tier replaces it, and it goes only once those slices are there.
  if (reason === 'NotNearest') return following;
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
  // Pods that take a load balancer's place are new to the slice, however old their record is.
  const getsPods = isRerouted && !addressingOf(view, exporter, family);
  const [answer, isDrainLost] = await Promise.all([
    isNewer(record) && !getsPods ? confirmRemovals(world, doubt) : confirm(world, doubt),
    !live &&
      !drainedClusters(summary).includes(exporter) &&
      isDrainBehind(world, { cluster: exporter, service, apis: [api] }, false),
  ]);
  return {
    ...pair,
    spec: record?.spec,
    writes: record && formatWrites(countedFromOf(record), writeCountOf(record)),
    ...answer,
    ...(isDrainLost && { isWaiting: true }),
  };
}

/** For a slice that would lose ports, or go, because of a drain or of another cluster's ports. */
async function isViewBehind(
  api: Api,
  world: World,
  { service, summary }: Pick<Subject, 'service' | 'summary'>,
  exporter: string,
): Promise<boolean> {
  if (drainedClusters(summary).includes(exporter))
    return isDrainBehind(world, { cluster: exporter, service, apis: [api] }, true);
  return (
    !(exporter in outOfServiceIn(summary)) &&
    (await whySummaryIsBehind(api, world, service, summary)).some(({ reason }) => reason === 'HubBehind')
  );
}
