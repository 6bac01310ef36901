// A cloud that ignores a Member's annotations gives a public address. The Member remembers it, so that it happens once.
import { conditionOf, type Finding, withConditions } from '../../../api/conditions.ts';
import { Member } from '../../../api/member.ts';
import { fullName } from '../../../api/object.ts';
import type { Service } from '../../../api/in-member.ts';
import { type Action, ensureStatus } from '../../../runtime/step/plan.ts';

const TYPE = 'LoadBalancers';

/** It holds until the Member's spec changes. */
export function publicAccidentOf(member: Member): Finding | undefined {
  const { status, reason = '', message = '', observedGeneration } = conditionOf(member, TYPE) ?? {};
  return status === 'False' && observedGeneration === member.metadata.generation
    ? { status, reason, message }
    : undefined;
}

export function accidentOf(member: Member, loadBalancer: Service, ips: readonly string[]): Finding {
  const message =
    `The load balancer ${fullName(loadBalancer.metadata)} got the public address ${ips.join(' and ')}, so it was deleted and no more are made. ` +
    `Correct spec.loadBalancers of Member ${member.metadata.name} for its cloud.`;
  return { status: 'False', reason: 'PublicAddressRemoved', message };
}

/** Undefined removes one that no longer holds. */
export function noteAccident(member: Member, accident: Finding | undefined, now: Date): Action[] {
  if (publicAccidentOf(member) ?? !(accident ?? conditionOf(member, TYPE))) return [];
  return ensureStatus(Member, member, {
    ...member.status,
    conditions: withConditions(member, { [TYPE]: accident }, now),
  });
}
