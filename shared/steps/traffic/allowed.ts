// Which of a service's exports the SharingPolicies let one backend use.
import { timestamp } from '../../api/conditions.ts';
import { fullName, type ObjectName } from '../../api/object.ts';
import type { InternalServiceExport } from '../../api/records.ts';
import { isCrossNamespace, serviceOfBackend, type TrafficManagerBackend } from '../../api/traffic-manager.ts';
import type { AzureEndpoint } from '../../azure/traffic-manager.ts';
import type { Summary } from '../../model/apis.ts';
import { clusterOfRecord } from '../../model/records.ts';
import { isGoverned, isNotAllowed } from '../../model/sharing/allowed.ts';
import { mayBack } from '../../model/sharing/rules.ts';
import { exporterPlacesIn, listedClusters, rulesIn, sharingIn } from '../../model/summary.ts';
import type { World } from '../../runtime/step/step.ts';
import { unlessPoliciesNoted } from '../common/policies.ts';
import { originOf, owns } from './names.ts';

/** What the hub has of a service in one API. */
export interface Found {
  summary: Summary | undefined;
  exports: InternalServiceExport[];
}

/** A cluster's place is noted before it is listed. Counting it by then lets it take over from one that the same edit refuses. */
export const clustersIn = (summary: Summary | undefined): string[] => [
  ...new Set([
    ...listedClusters(summary),
    ...(rulesIn(summary).length > 0 ? Object.keys(exporterPlacesIn(summary)) : []),
  ]),
];

/** A cluster that is neither listed nor refused has not been judged yet. */
export function allowedTo(
  backend: TrafficManagerBackend,
  { summary, exports }: Found,
): Found & { listed: string[]; refused: string[] } {
  const [rules, places] = [rulesIn(summary), new Map(Object.entries(exporterPlacesIn(summary)))];
  const { listed = [], refused = [] } = Object.groupBy(clustersIn(summary), (cluster) =>
    mayBack(rules, places.get(cluster) ?? {}, serviceOfBackend(backend), backend.metadata.namespace)
      ? 'listed'
      : 'refused',
  );
  // Only a summary says which policies select a cluster, so a record alone counts only where none is known of.
  const isOpen = !isCrossNamespace(backend) && !sharingIn(summary);
  return {
    summary,
    listed,
    refused: [...refused, ...exports.filter(isNotAllowed).map(clusterOfRecord)],
    exports: exports.filter((one) => listed.includes(clusterOfRecord(one)) || (isOpen && !isGoverned(one))),
  };
}

/** Before these summaries give a cluster an endpoint, or take one away by a policy. Undefined if they may. */
export async function whyPoliciesInDoubt(
  world: World,
  service: ObjectName,
  summaries: readonly (Summary | undefined)[],
): Promise<string | undefined> {
  const outcomes = await Promise.all(summaries.map((one) => unlessPoliciesNoted(world, service, one)));
  const doubt = outcomes.find((one) => !!one);
  if (!doubt) return undefined;
  return doubt.type === 'error'
    ? `The hub's SharingPolicies cannot be read, so they neither add nor remove an endpoint: ${doubt.message}. Run \`fleetwire doctor\`.`
    : `The SharingPolicies of service ${fullName(service)} are not all in force yet, so they neither add nor remove an endpoint. If this lasts, apply those that the hub has lost.`;
}

/**
 * A restored backend may be back before its policy, and a cluster that runs its own agents remembers none. Status lists
 * endpoints once this hub has allowed them, and only from then on is the lack of a policy its deletion.
 */
export function whyInheritedStay(
  world: World,
  backend: TrafficManagerBackend,
  { listed }: { listed: readonly string[] },
  endpoints: readonly AzureEndpoint[],
): string | undefined {
  const { uid, namespace, creationTimestamp } = backend.metadata;
  const until = new Date(Date.parse(creationTimestamp) + world.policy.unknownClusterWaitMs);
  if (
    !isCrossNamespace(backend) ||
    listed.length > 0 ||
    backend.status?.endpoints?.length ||
    until <= world.now()
  )
    return undefined;
  const isAtStake = endpoints
    .flatMap((one) => (owns(backend, one) ? (originOf(one) ?? []) : []))
    .some((origin) => origin.uid !== uid);
  if (!isAtStake) return undefined;
  return (
    `It has taken over endpoints that no SharingPolicy lets the backends of namespace ${namespace} use yet. ` +
    `They stay as they are until ${timestamp(until)}. Apply the policy again, or delete the backend.`
  );
}

/** The same words whether or not another namespace has the service, or exports it. */
export function describeRefusal(backend: TrafficManagerBackend): string {
  const { namespace } = backend.metadata;
  return (
    `Service ${fullName(serviceOfBackend(backend))} has no export that a SharingPolicy lets the backends of namespace ${namespace} use. ` +
    `On the hub, an enforced policy must name the service, select a cluster that exports it, and have ${namespace} among its backendNamespaces.`
  );
}
