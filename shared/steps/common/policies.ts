// Reading the SharingPolicies. Only a list proves that none names a service, and it does not grow with the fleet.
import type { ObjectName } from '../../api/object.ts';
import { SharingPolicy } from '../../api/sharing-policy.ts';
import type { Summary } from '../../model/apis.ts';
import { isEnforced, rulesFor } from '../../model/sharing/rules.ts';
import { rulesIn, sharingIn } from '../../model/summary.ts';
import { failureOf, unlessNotServed } from '../../runtime/step/errors.ts';
import { AGAIN, type Outcome } from '../../runtime/step/outcome.ts';
import type { ClusterReader } from '../../runtime/step/step.ts';

/** A hub without the CRD has none. */
export const readAllPolicies = async (hub: ClusterReader): Promise<SharingPolicy[]> =>
  (await hub.list(SharingPolicy).catch(unlessNotServed)) ?? [];

/** Before a summary is relied on to allow something new. Undefined if it has every policy, and else how to end the pass. */
export async function unlessPoliciesNoted(
  hub: ClusterReader,
  service: ObjectName,
  summary: Summary | undefined,
): Promise<Outcome | undefined> {
  if (sharingIn(summary)?.isAwaited) return AGAIN;
  const noted = rulesIn(summary).map(({ revision }) => revision);
  return readAllPolicies(hub).then(
    (policies) =>
      rulesFor(policies.filter(isEnforced), service).every(({ revision }) => noted.includes(revision))
        ? undefined
        : AGAIN,
    failureOf,
  );
}
