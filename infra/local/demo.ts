import { readFile } from 'node:fs/promises';
import { putPublicIp } from './arm-admin.ts';
import type { Fleet } from './fleet.ts';
import { packagePath } from './paths.ts';

export const DEMO_MEMBERS = 3;

const EXPORTERS = ['member-1', 'member-2'];
const TIMEOUT = '--timeout=60s';

/** Applies the examples, waits for their results, and describes them. */
export async function runDemo(fleet: Fleet): Promise<string> {
  const hub = (...args: string[]): Promise<string> => fleet.kubectl('hub', args);
  for (const [index, member] of EXPORTERS.entries()) {
    const name = `web-${member}`;
    await putPublicIp(fleet, {
      resourceGroup: 'demo',
      name,
      address: `203.0.113.${index + 1}`,
      dnsLabel: name,
    });
  }
  for (const example of ['hub.yaml', 'records.yaml']) {
    const manifest = await readFile(packagePath('infra/local/examples', example), 'utf8');
    await fleet.kubectl(
      'hub',
      ['apply', '-f', '-'],
      manifest.replaceAll('SUBSCRIPTION_ID', fleet.arm.subscriptionId),
    );
  }
  for (const member of EXPORTERS) {
    const isListed = `--for=jsonpath={.status.endpoints[?(@.from.cluster=="${member}")].name}`;
    await hub('-n', 'shop', 'wait', 'tmb/web', isListed, TIMEOUT);
    await hub(
      '-n',
      'fleet-member-member-3',
      'wait',
      `endpointsliceimport/${member}-shop-web`,
      '--for=create',
      TIMEOUT,
    );
  }

  const show = async (title: string, ...args: string[]): Promise<string> =>
    `${title}\n${await hub('get', ...args)}`;
  const uid = await hub('-n', 'shop', 'get', 'tmp/web', '-o=jsonpath={.metadata.uid}');
  const endpoints = fleet.arm.profile('demo', `fleet-${uid}`)?.properties.endpoints ?? [];
  return [
    await show(
      'The service, as the fleet exports it:',
      '-n',
      'shop',
      'svcimport',
      '-o=custom-columns=NAME:.metadata.name,PORTS:.status.ports[*].port,CLUSTERS:.status.clusters[*].cluster',
    ),
    await show(
      'Its endpoints, as member-3 imports them:',
      '-n',
      'fleet-member-member-3',
      'endpointsliceimports',
      '-o=custom-columns=NAME:.metadata.name,ADDRESSES:.spec.endpoints[*].addresses[*]',
    ),
    await show('Its global DNS name:', '-n', 'shop', 'tmp,tmb'),
    'Its endpoints in Traffic Manager (the local stand-in):',
    ...endpoints.map(({ properties: { target, weight } }) => `${target}   weight ${weight}`),
  ].join('\n');
}

export const DEMO_COMMANDS = [
  'get fleet-networking -A',
  `-n fleet-member-member-2 patch internalsvcexport shop-web --type=merge -p '{"spec":{"weight":2}}'`,
  `-n shop get tmb web -o jsonpath='{.status.endpoints[*].weight}'`,
  '-n shop get events',
];
