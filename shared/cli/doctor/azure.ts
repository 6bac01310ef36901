import { counted } from '../../api/counted.ts';
import type { Member } from '../../api/member.ts';
import { isResourceGroupName, isSubscriptionId } from '../../api/names.ts';
import type { TrafficManagerProfile } from '../../api/traffic-manager.ts';
import type { Arm } from '../../azure/arm.ts';
import { queueCounts } from '../../azure/queue-counts.ts';
import { deniedActions } from '../../azure/roles.ts';
import { someOf } from '../inspect/output.ts';
import { listSignal } from '../inspect/session.ts';
import { attempt, broken, type Node, ok, warning } from '../inspect/tree.ts';

/** What one instance clears in a few seconds. */
const BACKLOG = 1000;
const PROFILE_ACTIONS = ['read', 'write', 'delete', 'azureEndpoints/write'].map(
  (action) => `Microsoft.Network/trafficManagerProfiles/${action}`,
);
const IP_ACTIONS = ['Microsoft.Network/publicIPAddresses/read'];

export async function checkQueue(arm: Arm, groupId: string): Promise<Node[]> {
  const queues = await queueCounts(arm, groupId, listSignal());
  if (queues.length === 0)
    return [
      broken(
        'QueueMissing',
        `${groupId} has no Service Bus queue that requires sessions`,
        'Run `fleetwire deploy`.',
      ),
    ];
  return queues.flatMap(({ name, active, scheduled, deadLettered }) => {
    const depth = `Queue ${name}: ${counted(active, 'message')} waiting, ${scheduled} scheduled`;
    return [
      active > BACKLOG
        ? warning(
            'Backlog',
            depth,
            'If that does not shrink, the functions are stopped or failing: read their log.',
          )
        : ok(depth),
      deadLettered > 0
        ? broken(
            'DeadLetters',
            `Queue ${name}: ${counted(deadLettered, 'dead letter')}`,
            "Read the cause in the functions' log, fix it, and empty the dead-letter queue. The resync does the work that was in them.",
          )
        : ok(`Queue ${name}: no dead letter`),
    ];
  });
}

export async function checkRoles(
  arm: Arm,
  principal: string,
  { profiles, members }: { profiles: TrafficManagerProfile[]; members: Member[] },
): Promise<Node[]> {
  const scopeOf = (resourceGroup: string | undefined, subscription?: string): string[] => {
    const id = subscription || arm.options.subscriptionId;
    if (!isSubscriptionId(id) || (resourceGroup && !isResourceGroupName(resourceGroup))) return [];
    return [`/subscriptions/${id}${resourceGroup ? `/resourceGroups/${resourceGroup}` : ''}`];
  };
  const needs = [
    {
      what: 'manage Traffic Manager profiles',
      actions: PROFILE_ACTIONS,
      scopes: profiles.flatMap(({ spec }) => scopeOf(spec.resourceGroup)),
    },
    {
      what: 'read public IPs',
      actions: IP_ACTIONS,
      scopes: members.flatMap(({ spec: { publicIPs } }) =>
        publicIPs ? scopeOf(publicIPs.resourceGroup, publicIPs.subscriptionID) : [],
      ),
    },
  ];
  const findings: Node[] = [];
  for (const { what, actions, scopes } of needs) {
    for (const scope of new Set(scopes)) {
      const check = async (): Promise<Node[]> => {
        const denied = await deniedActions(arm, { principal, scope, actions }, listSignal());
        const fix = 'Name that resource group to `fleetwire deploy`, or assign the role yourself.';
        return [
          denied.length > 0
            ? broken(
                'AzureForbidden',
                `The functions may not ${what} in ${scope}: they lack ${someOf(denied)}`,
                fix,
              )
            : ok(`The functions may ${what} in ${scope}`),
        ];
      };
      findings.push(...(await attempt(`The roles in ${scope}`, check)));
    }
  }
  return findings;
}
