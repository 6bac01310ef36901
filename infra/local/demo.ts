import { setTimeout } from 'node:timers/promises';
import { packagePath } from '../../shared/cli/common/package-path.ts';
import { putPublicIp } from './arm-admin.ts';
import type { Fleet } from './fleet.ts';

const EXPORTERS = ['member-1', 'member-2'];
const IMPORTER = 'member-3';
/** Members have the standard API's ServiceExport too, which the short name would mean. */
const FLEET_EXPORTS = 'serviceexports.networking.fleet.azure.com';

export const DEMO_MEMBERS = 3;

const TIMEOUT_MS = 60_000;

/** Applies the examples, waits for their results, and describes them. */
export async function runDemo(fleet: Fleet): Promise<string> {
  const { kubectl } = fleet;
  for (const cluster of ['hub', ...EXPORTERS, IMPORTER]) {
    await kubectl(cluster, ['apply', '-f', packagePath('infra/local/examples', `${cluster}.yaml`)]);
  }
  // What Azure's cloud controller would do for each load balancer.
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
  await eventually(slices, (text) => EXPORTERS.every((member) => text.includes(member)));
  await eventually(weights, (text) => text.split(' ').length === EXPORTERS.length);

  const uid = await get('hub', '-n=shop', 'tmp/web', '-o=jsonpath={.metadata.uid}');
  const endpoints = fleet.arm.profile('demo', `fleet-${uid}`)?.properties.endpoints ?? [];
  return [
    `The fleet:\n${await get('hub', 'members')}`,
    `member-1 exports shop/web, and so does member-2:\n${await get('member-1', '-n=shop', FLEET_EXPORTS)}`,
    `${IMPORTER} imports it:\n${await slices()}`,
    `The hub gives it a global DNS name:\n${await get('hub', '-n=shop', 'tmp,tmb')}`,
    'Its endpoints in Traffic Manager (the local stand-in):',
    ...endpoints.map(({ properties: { target, weight } }) => `${target}   weight ${weight}`).sort(),
  ].join('\n');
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
];
