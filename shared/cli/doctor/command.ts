import { Command } from 'commander';
import { counted } from '../../api/counted.ts';
import { HUB_KINDS } from '../../api/kinds.ts';
import { Member } from '../../api/member.ts';
import { EndpointSliceExport } from '../../api/records.ts';
import { TrafficManagerBackend, TrafficManagerProfile } from '../../api/traffic-manager.ts';
import { TrafficManager } from '../../azure/traffic-manager.ts';
import { KubeClient } from '../../kube/client.ts';
import { inspectCommand, type InspectFlags, OPTIONS } from '../inspect/flags.ts';
import { HUB_VIEW_KINDS, type Objects, participantsOf } from '../inspect/hub-view.ts';
import { judgeLeader } from '../inspect/leader.ts';
import { formatted, FOUND, paint, say, withProgress } from '../inspect/output.ts';
import { listSignal, Session } from '../inspect/session.ts';
import {
  attempt,
  broken,
  CHECK_FAILED,
  drawTree,
  flatten,
  heading,
  type Node,
  unknown,
} from '../inspect/tree.ts';
import { checkPodNetworks, sharesEndpoints } from '../pod-network/findings.ts';
import { noNodes } from '../pod-network/nodes.ts';
import { checkQueue, checkRoles } from './azure.ts';
import { checkCrds } from './crds.ts';
import { checkLoadBalancers } from './load-balancers.ts';
import { examine, memberFindings } from './members.ts';
import { checkOrphans } from './orphans.ts';
import { checkRights, hubRights, usersOf } from './rights.ts';

interface DoctorFlags extends InspectFlags {
  resourceGroup?: string;
}

const INSTALL = 'Run `fleetwire deploy`, or upgrade the Helm chart.';
const FUNCTIONS = 'fleetwire-functions';

export function doctorCommand(): Command {
  const command = new Command('doctor')
    .description('check that the hub, the members and Azure are set up for Fleetwire')
    .option('--resource-group <name>', 'the one that Fleetwire is deployed in (default: found from the hub)');
  return inspectCommand(
    command,
    [OPTIONS.subscription(), OPTIONS.memberContext()],
    ['doctor', 'doctor --context prod --member-context west=aks-west', 'doctor -o json'],
  ).action(async (flags: DoctorFlags) => {
    const checks = await Session.run(flags, (session) =>
      withProgress((doing) => diagnose(session, flags, doing)),
    );
    process.stdout.write(formatted({ checks }, flags.output, doctorText));
    const nodes = flatten(checks).map(({ node }) => node);
    const failures = nodes.filter(({ cause }) => cause === CHECK_FAILED).length;
    if (failures > 0)
      say(`error: ${counted(failures, 'check')} could not be made, so there may be more faults`);
    process.exitCode = nodes.some(({ state }) => state === 'broken') ? FOUND : Number(failures > 0);
  });
}

async function diagnose(
  session: Session,
  flags: DoctorFlags,
  doing: (what: string) => void,
): Promise<Node[]> {
  const { systemNamespace } = session.settings.policy;
  doing('Reading the hub');
  const hub = await session.readHub(HUB_VIEW_KINDS);
  const api = new KubeClient(session.hubConfig, { role: 'hub' });
  doing('Checking the hub, the members and Azure');
  const [onHub, visits, inAzure] = await Promise.all([
    Promise.all([
      attempt('Its CRDs', () => checkCrds(api, HUB_KINDS, INSTALL)),
      ...['fleetwire-relay', FUNCTIONS].map((name) =>
        attempt('Its RBAC', () => checkRights(api, name, hubRights(name, systemNamespace), INSTALL)),
      ),
      judgeLeader(session.hub, systemNamespace),
    ]),
    session.visit(participantsOf(hub), (client, config, participant) =>
      examine(participant, client, config, systemNamespace),
    ),
    attempt('Azure', () => checkAzure(session, api, hub, flags)),
  ]).finally(() => api.close());
  const podNetworks = visits.filter(sharesEndpoints).map((visit) => ({
    name: visit.name,
    network: visit.member?.spec.network,
    ...('found' in visit ? visit.found.nodes : noNodes('Nodes cannot be read from here')),
  }));
  const invalidObjects = [...session.invalidObjects].map((text) =>
    broken('InvalidObject', text, 'Correct that object, or delete it. Until then Fleetwire leaves it alone.'),
  );
  return [
    ...heading('Hub', [...onHub.flat(), ...invalidObjects]),
    ...heading('Members', visits.flatMap(memberFindings)),
    ...heading('Pod network', [
      ...checkPodNetworks(podNetworks, hub.objects(EndpointSliceExport)),
      ...checkLoadBalancers(hub),
    ]),
    ...heading('Azure', inAzure),
  ];
}

async function checkAzure(
  session: Session,
  api: KubeClient,
  hub: Objects,
  { resourceGroup }: DoctorFlags,
): Promise<Node[]> {
  const [deployment, [principal]] = await Promise.all([session.deployment(), usersOf(api, FUNCTIONS)]);
  const [profiles, members] = [hub.objects(TrafficManagerProfile), hub.objects(Member)];
  const arm = session.arm([...profiles.map(({ status }) => status?.resourceID), deployment]);
  const groupId = resourceGroup
    ? `/subscriptions/${arm.options.subscriptionId}/resourceGroups/${resourceGroup}`
    : deployment;
  const queue = groupId
    ? await attempt('The queue', () => checkQueue(arm, groupId))
    : [unknown('The queue was not checked: give --resource-group')];
  const { trafficManager, hubId } = session.settings.policy;
  if (!trafficManager) return queue;
  const orphans = await attempt('Orphaned profiles', async () => {
    const inAzure = await new TrafficManager(arm).listAll(listSignal());
    if (!Array.isArray(inAzure)) throw new Error(inAzure.message);
    return checkOrphans(inAzure, { profiles, backends: hub.objects(TrafficManagerBackend), hubId });
  });
  return [
    ...queue,
    ...(principal
      ? await checkRoles(arm, principal, { profiles, members })
      : [
          unknown(
            `The functions' roles were not checked, because no ClusterRoleBinding ${FUNCTIONS} names an identity`,
          ),
        ]),
    ...orphans,
  ];
}

function doctorText({ checks }: { checks: Node[] }): string {
  const all = flatten(checks);
  const count = (state: Node['state']): number => all.filter(({ node }) => node.state === state).length;
  const fixes = all.flatMap(({ node, path }) => (node.mend ? [`${path.at(-1) ?? ''}: ${node.mend}`] : []));
  const summary = `${counted(count('broken'), 'fault')}, ${counted(count('warning'), 'warning')}, ${count('unknown')} not checked.`;
  const sections = checks.map(
    ({ text, children = [] }) => `${paint('bold', text)}\n${drawTree(children, () => '')}`,
  );
  return [...sections, [summary, ...new Set(fixes)].join('\n')].join('\n');
}
