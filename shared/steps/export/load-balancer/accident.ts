// A cloud that ignores a Member's annotations gives a public address. That is remembered, so that it happens once.
import { conditionOf, type Finding, type HasConditions, withConditions } from '../../../api/conditions.ts';
import type { Service } from '../../../api/in-member.ts';
import { Member } from '../../../api/member.ts';
import { fullName } from '../../../api/object.ts';
import { CROSS_NETWORK } from '../../../model/routing/reasons.ts';
import { type Action, ensureStatus } from '../../../runtime/step/plan.ts';

const TYPE = 'LoadBalancers';

/** It ends the message, which therefore holds until the Member's spec changes. */
const fixFor = ({ metadata }: Member): string =>
  `Correct spec.loadBalancers of Member ${metadata.name}, now at generation ${metadata.generation}, for its cloud.`;

/** The Member's condition stops all its exports. The export's own holds even if the hub refuses that write. */
export function publicAccidentOf(member: Member, serviceExport?: HasConditions): Finding | undefined {
  return [conditionOf(member, TYPE), serviceExport && conditionOf(serviceExport, CROSS_NETWORK)].find((one) =>
    one?.message.endsWith(fixFor(member)),
  );
}

export function accidentOf(member: Member, loadBalancer: Service, ips: readonly string[]): Finding {
  const message = `The load balancer ${fullName(loadBalancer.metadata)} got the public address ${ips[0] ?? ''}, so it was deleted and no more are made. ${fixFor(member)}`;
  return { status: 'False', reason: 'PublicAddressRemoved', message };
}

/** Undefined removes one that no longer holds. */
export function noteAccident(member: Member, accident: Finding | undefined, now: Date): Action[] {
  if (publicAccidentOf(member) ?? !(accident ?? conditionOf(member, TYPE))) return [];
  const conditions = withConditions(member, { [TYPE]: accident }, now);
  return ensureStatus(Member, member, { ...member.status, conditions });
}
