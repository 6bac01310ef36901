import { setTimeout } from 'node:timers/promises';
import { packagePath } from '../../shared/cli/common/package-path.ts';
import { joinCluster } from '../../shared/cli/join/join.ts';
import { PRESETS } from '../../shared/cli/join/load-balancers.ts';
import { REGION } from '../../shared/cli/pod-network/nodes.ts';
import { putPublicIp } from './arm-admin.ts';
import { clientConfig } from './clusters.ts';
import type { Fleet } from './fleet.ts';

const EXPORTERS = ['member-1', 'member-2'];
const IMPORTER = 'member-3';
/** Members have the standard API's ServiceExport too, which the short name would mean. */
const FLEET_EXPORTS = 'serviceexports.networking.fleet.azure.com';

/** member-2's pods cannot be reached from the others, nor theirs from it. */
const PLACES: Record<string, { region: string; network: string }> = {
  'member-1': { region: 'westus', network: 'west' },
  'member-2': { region: 'eastus', network: 'east' },
  'member-3': { region: 'westus', network: 'west' },
};

const MEMBER_COLUMNS = String.raw`-o=custom-columns=NAME:.metadata.name,REGION:.metadata.labels.topology\.kubernetes\.io/region,NETWORK:.spec.network,REACHABLE:.status.conditions[?(@.type=="Reachable")].status`;
/** Each slice's source and endpoints. */
const SLICE_COLUMNS = String.raw`-o=custom-columns=FROM:.metadata.labels.multicluster\.kubernetes\.io/source-cluster,ADDRESSES:.endpoints[*].addresses[0],PORT:.ports[0].port`;
const CART_SLICES = ['-n=shop', 'endpointslices', '-l=multicluster.kubernetes.io/service-name=cart'];

export const DEMO_MEMBERS = 3;

const TIMEOUT_MS = 60_000;

/** Applies the examples, waits for their results, and describes them. The fleet needs `loadBalancers`. */
export async function runDemo(fleet: Fleet): Promise<string> {
  const { kubectl } = fleet;
  await placeMembers(fleet);
  for (const cluster of ['hub', ...EXPORTERS, IMPORTER]) {
    await kubectl(cluster, ['apply', '-f', packagePath('infra/local/examples', `${cluster}.yaml`)]);
  }
  // What Azure's cloud controller would do for each public load balancer.
  for (const [index, member] of EXPORTERS.entries()) {
    const [name, address] = [`web-${member}`, `203.0.113.${index + 1}`];
    await putPublicIp(fleet, { resourceGroup: 'demo', name, address, dnsLabel: name });
    const status = JSON.stringify({ status: { loadBalancer: { ingress: [{ ip: address }] } } });
    await kubectl(member, ['-n=shop', 'patch', 'service/web', '--subresource=status', '-p', status]);
  }

  const get = (cluster: string, ...args: string[]): Promise<string> => kubectl(cluster, ['get', ...args]);
  const slices = (): Promise<string> => get(IMPORTER, '-n=fleet-system', 'services,endpointslices');
  const weights = (): Promise<string> =>
    get('hub', '-n=shop', 'tmb/web', '-o=jsonpath={.status.endpoints[*].weight}');
  const cart = (): Promise<string> => get(IMPORTER, ...CART_SLICES, SLICE_COLUMNS);
  // One address is a pod's, and the other a load balancer's.
  await eventually(slices, (text) => text.includes('10.1.0.10') && text.includes('10.202.'));
  await eventually(cart, (text) => text.includes('10.1.0.20') && !text.includes('10.202.'));
  await eventually(weights, (text) => text.split(' ').length === EXPORTERS.length);

  const uid = await get('hub', '-n=shop', 'tmp/web', '-o=jsonpath={.metadata.uid}');
  const endpoints = fleet.arm.profile('demo', `fleet-${uid}`)?.properties.endpoints ?? [];
  return [
    `The fleet:\n${await get('hub', 'members', MEMBER_COLUMNS)}`,
    `member-1 exports shop/web, and so does member-2:\n${await get('member-1', '-n=shop', FLEET_EXPORTS)}`,
    `member-2 is in another network, so Fleetwire gave it an internal load balancer for each export:\n${await get('member-2', '-n=shop', 'services', '-l=app.kubernetes.io/managed-by=fleetwire', '--field-selector=spec.type=LoadBalancer')}`,
    `${IMPORTER} imports shop/web, and gets member-1's pods and member-2's load balancer:\n${await slices()}`,
    `Both also export shop/cart, which prefers the client's cluster and then its region. So ${IMPORTER} uses only member-1:\n${await cart()}`,
    `The hub gives it a global DNS name:\n${await get('hub', '-n=shop', 'tmp,tmb')}`,
    'Its endpoints in Traffic Manager (the local stand-in):',
    ...endpoints.map(({ properties: { target, weight } }) => `${target}   weight ${weight}`).sort(),
  ].join('\n');
}

/** `fleetwire join --network NETWORK --label REGION --load-balancer aks`, for members that have joined already. */
async function placeMembers({ hub, members }: Fleet): Promise<void> {
  await Promise.all(
    members.map(async (member) => {
      const place = PLACES[member.name];
      if (!place) return;
      await joinCluster({
        name: member.name,
        hub: clientConfig(hub, 'admin'),
        member: clientConfig(member, 'admin'),
        network: place.network,
        labels: { [REGION]: place.region },
        loadBalancers: PRESETS.aks,
      });
    }),
  );
}

async function eventually(read: () => Promise<string>, isDone: (text: string) => boolean): Promise<void> {
  const deadline = Date.now() + TIMEOUT_MS;
  for (let text = await read(); !isDone(text); text = await read()) {
    if (Date.now() > deadline) throw new Error(`The demo did not settle. Last seen:\n${text}`);
    await setTimeout(100);
  }
}

export const DEMO_COMMANDS = [
  'get fleet-networking -A',
  `--context member-2 -n shop annotate --overwrite ${FLEET_EXPORTS} web networking.fleet.azure.com/weight=2`,
  `-n shop get tmb web -o jsonpath='{.status.endpoints[*].weight}'`,
  '--context member-3 -n fleet-system get endpointslices',
  `--context member-1 -n shop patch endpointslice cart -p '{"endpoints":[]}'`,
  `--context member-3 get ${CART_SLICES.join(' ')}`,
];
