// What KubeFleet expects of the reference's two networking agents, which a Member stands in for.
import { hash } from 'node:crypto';
import { type Finding, timestamp, withConditions } from '../../api/conditions.ts';
import { InternalMemberCluster } from '../../api/foreign.ts';
import { againAfter, type Requeue } from '../../runtime/step/outcome.ts';
import { type Action, ensureStatus, type Plan, planOf } from '../../runtime/step/plan.ts';

const AGENTS = ['ServiceExportImportAgent', 'MultiClusterServiceAgent'];

type Entry = NonNullable<NonNullable<InternalMemberCluster['status']>['agentStatus']>[number];

function entriesOf({ status }: InternalMemberCluster): (Entry | undefined)[] {
  return AGENTS.map((agent) => status?.agentStatus?.find(({ type }) => type === agent));
}

function allSay(object: InternalMemberCluster, reason: string): boolean {
  return entriesOf(object).every((entry) =>
    entry?.conditions?.some(
      (one) => one.reason === reason && one.observedGeneration === object.metadata.generation,
    ),
  );
}

export const hasLeft = (object: InternalMemberCluster): boolean => allSay(object, 'AgentLeft');

function report(
  object: InternalMemberCluster,
  joined: Pick<Finding, 'status' | 'reason'>,
  now: Date,
): Action[] {
  const present = object.status?.agentStatus ?? [];
  const absent = AGENTS.filter((agent) => !present.some(({ type }) => type === agent)).map((type): Entry => ({
    type,
  }));
  const agentStatus = [...present, ...absent].map((entry) =>
    AGENTS.includes(entry.type)
      ? {
          ...entry,
          conditions: withConditions(
            { ...object, status: entry },
            { Joined: { ...joined, message: '' } },
            now,
          ),
          ...(joined.status === 'True' && { lastReceivedHeartbeat: timestamp(now) }),
        }
      : entry,
  );
  return ensureStatus(InternalMemberCluster, object, { ...object.status, agentStatus });
}

export function reportLeft(object: InternalMemberCluster, now: Date): Action[] {
  return report(object, { status: 'False', reason: 'AgentLeft' }, now);
}

/** Only a pass that beats schedules the next, so however often the key is woken there is one chain of messages. */
export function planHeartbeat(object: InternalMemberCluster, now: Date): Plan & Requeue {
  const periodMs = object.spec.heartbeatPeriodSeconds * 1000;
  const beats = entriesOf(object).map((entry) => Date.parse(entry?.lastReceivedHeartbeat ?? ''));
  const ageMs = now.getTime() - Math.min(...beats);
  if (allSay(object, 'AgentJoined') && ageMs < periodMs * 0.9)
    return { ...planOf([]), requeueInMs: periodMs - ageMs };
  // A planner has no random numbers, and the spread only has to differ between clusters and beats.
  const spread = hash('sha1', object.metadata.uid + now.toISOString(), 'buffer').readUInt8() / 255;
  const beat = report(object, { status: 'True', reason: 'AgentJoined' }, now);
  return planOf([beat], againAfter(periodMs * (0.95 + spread / 10)));
}
