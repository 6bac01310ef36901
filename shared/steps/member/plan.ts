import { conditionOf, type Finding, withConditions } from '../../api/conditions.ts';
import { ClusterRole, MultiClusterService, ServiceExport } from '../../api/in-member.ts';
import { Member } from '../../api/member.ts';
import { ClusterSetService } from '../../api/multicluster.ts';
import { ANNOTATION, FINALIZER } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { EndpointSliceImport } from '../../api/records.ts';
import { departureKey } from '../../model/departures.ts';
import { without } from '../../api/values.ts';
import { importerKeys } from '../../model/summary.ts';
import { againAfter, DONE, type Requeue, worstOf } from '../../runtime/step/outcome.ts';
import {
  type Action,
  annotate,
  ensure,
  ensureStatus,
  type Plan,
  planOf,
  remove,
  REPLAN,
} from '../../runtime/step/plan.ts';
import type { Pass } from '../../runtime/step/step.ts';
import { forget, noteGone } from '../common/departures.ts';
import { planCleanup } from './cleanup.ts';
import { planExpiry } from './expiry.ts';
import { planHeartbeat, reportLeft } from './heartbeat.ts';
import type { Departure, Observed } from './observe.ts';

const LOOK_AGAIN_MS = 1000;

const releaseCopies = ({ copies }: Observed): Action[] =>
  copies.flatMap((copy) =>
    ensure(EndpointSliceImport, copy, { finalizers: { [FINALIZER.sliceImport]: false } }),
  );

const release = (member: Member): Action[] =>
  ensure(Member, member, { finalizers: { [FINALIZER.member]: false } });

export function plan(observed: Observed, pass: Pass): Plan & Requeue {
  const { member, departure, departures } = observed;
  if (member && observed.isLost) return planOf([release(member)]);
  const isRemoved =
    member && !member.spec.heartbeatOnly ? !!departure && isDeleting(member) : !!observed.deletingSince;
  const noted = isRemoved && departures ? noteGone(departures, [departureKey(observed.name)], pass.now) : [];
  if (noted.length > 0) return planOf([noted], REPLAN);
  if (member && departure) return planDeparture(member, departure, observed, pass);
  const expiry = member && !isDeleting(member) ? planExpiry(member, observed.outage, pass.now) : undefined;
  // By itself, because the rest may write the same status.
  if (expiry?.written.length) return planOf([expiry.written], REPLAN);
  const own = member && !isDeleting(member) ? planMembership(member, observed, pass) : planOf([]);
  const forced = planForceDelete(observed, pass);
  if (own.outcome.type === 'replan' || forced.outcome.type === 'replan') return own;
  const outcome = worstOf([own.outcome, forced.outcome, expiry?.outcome ?? DONE]);
  return { ...own, ...planOf([...forced.stages, ...own.stages], outcome) };
}

/** A cluster that no longer exists cannot release its imported slices, so the hub does it after a wait. */
function planForceDelete(observed: Observed, { now, policy }: Pass): Plan {
  if (!observed.deletingSince) return planOf([]);
  const remainingMs = Date.parse(observed.deletingSince) + policy.forceDeleteWaitMs - now.getTime();
  return remainingMs > 0 ? planOf([], againAfter(remainingMs)) : planOf([releaseCopies(observed)]);
}

function setJoined(member: Member, finding: Finding | undefined, now: Date): Action[] {
  return ensureStatus(Member, member, {
    ...member.status,
    conditions: withConditions(member, { Joined: finding }, now),
  });
}

function planMembership(member: Member, { agents, departures }: Observed, { now }: Pass): Plan & Requeue {
  const hold = [
    ...ensure(Member, member, { finalizers: { [FINALIZER.member]: true } }),
    ...(departures && !member.spec.heartbeatOnly
      ? forget(departures, [departureKey(member.metadata.name)])
      : []),
  ];
  if (agents?.spec.state === 'Join') {
    // A heartbeat says that the cluster's networking works, so none is sent for one that we cannot reach.
    const beat =
      conditionOf(member, 'Reachable')?.status === 'True' ? planHeartbeat(agents, now) : planOf([]);
    return { ...beat, ...planOf([hold, setJoined(member, undefined, now), ...beat.stages], beat.outcome) };
  }
  if (agents?.spec.state !== 'Leave') return planOf([hold]);
  if (conditionOf(member, 'Joined')?.status === 'False') return planOf([hold, reportLeft(agents, now)]);
  const message = 'KubeFleet has told this cluster to leave, so it exports and imports nothing.';
  return planOf([hold, setJoined(member, { status: 'False', reason: 'Left', message }, now)], REPLAN);
}

/** The hub first, then the member, for no longer than the wait if it does not answer. */
function planDeparture(
  member: Member,
  { records, summaries, inMember }: Departure,
  observed: Observed,
  { now, policy }: Pass,
): Plan {
  const isRemoved = isDeleting(member);
  const since = member.metadata.deletionTimestamp ?? conditionOf(member, 'Joined')?.lastTransitionTime ?? '';
  const isOverdue = now.getTime() >= Date.parse(since) + policy.leaveWaitMs;
  const finish = isRemoved ? release(member) : observed.agents ? reportLeft(observed.agents, now) : [];
  const giveUp = { ifFailed: (): Action[][] => (isOverdue ? [finish] : []) };
  const withdrawn = [
    ...records.flatMap(({ kind, object }) => remove(kind, object)),
    ...summaries.flatMap((one) =>
      annotate(ClusterSetService, one, without(importerKeys(member.metadata.name))),
    ),
    ...releaseCopies(observed),
  ];
  if (!inMember) return planOf([withdrawn], REPLAN);

  if ('trouble' in inMember) {
    if (isOverdue) return planOf([withdrawn, finish]);
    const message = `The cluster is leaving but cannot be cleaned, and will be given up on. ${inMember.trouble}`;
    return planOf(
      [withdrawn, setJoined(member, { status: 'False', reason: 'Left', message }, now)],
      againAfter(LOOK_AGAIN_MS),
    );
  }

  const { leftovers, role, isStillUsed } = inMember;
  if (isStillUsed && !isOverdue) return planOf([withdrawn], againAfter(LOOK_AGAIN_MS));
  const theirs = isRemoved ? [] : [...leftovers.requests, ...leftovers.exports];
  const deleted = isRemoved
    ? []
    : [
        ...leftovers.requests.flatMap((one) => remove(MultiClusterService, one)),
        ...leftovers.exports.flatMap((one) => remove(ServiceExport, one)),
      ];
  const cleaning = [withdrawn, ...planCleanup(leftovers, now), deleted];
  if (cleaning.flat().length > 0) return { ...planOf(cleaning, REPLAN), ...giveUp };
  if (!isOverdue && records.length + observed.copies.length + theirs.length > 0)
    return planOf([], againAfter(LOOK_AGAIN_MS));

  // Last, because it takes our own rights away. It owns the rest of what `join` made.
  const isOurs = isRemoved && role?.metadata.annotations[ANNOTATION.madeFor] === member.metadata.name;
  return { ...planOf([isOurs ? remove(ClusterRole, role) : [], finish]), ...giveUp };
}
