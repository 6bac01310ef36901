// Follows docs/backup.md on a fleet of its own, since losing the hub would disturb the shared one.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { startFleet } from '../../infra/local/fleet.ts';
import { env, policy } from '../steps/governed.ts';
import { adminOf } from '../support/api-server.ts';
import { member, namespace, serviceManifests, stateOf } from '../support/manifests.ts';
import { importedAddresses, openSite } from '../support/site.ts';
import { reinstallHub, storageOf } from '../support/storage.ts';
import { cannotSendPackets, openRig } from './rig/index.ts';

const PAGE = readFileSync(join(import.meta.dirname, '../../docs/backup.md'), 'utf8');
const [BACK_UP, ...RESTORE] = [...PAGE.matchAll(/```sh\n(.*?)```/gs)].map(([, commands]) => commands);
const SLOWLY = { timeout: 90_000 };

async function openFleet() {
  const dir = await mkdtemp(join(tmpdir(), 'fleetwire-backup-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  const fleet = await startFleet({ dir, members: 2 });
  onTestFinished(() => fleet.stop());
  const [hub, site] = [adminOf(fleet.hub), await openSite(fleet, 'shop')];
  for (const admin of [hub, ...site.members]) onTestFinished(admin.close);
  const env = {
    HOME: dir,
    KUBECONFIG: fleet.kubeconfig,
    PATH: [dirname(fleet.kubectlPath), dirname(process.execPath), '/usr/bin', '/bin'].join(':'),
  };
  const shell = (commands) =>
    promisify(execFile)('bash', ['-eo', 'pipefail', '-c', commands], { cwd: dir, env });
  return { fleet, hub, site, shell };
}

test.skipIf(cannotSendPackets)(
  'no request fails, and nothing closed is opened, while the hub is erased and then restored as the docs say',
  { timeout: 300_000 },
  async () => {
    const { fleet, hub, site, shell } = await openFleet();
    const [refused, importer] = site.members;
    const { profile, backend } = serviceManifests('shop');
    const rig = await openRig();
    const pods = [await rig.addHost(), await rig.addHost(), await rig.addHost()];
    for (const [index, pod] of pods.entries()) await pod.serve(8080, `pod-${index}`);
    const client = await rig.addNode(fleet.members[1], { dns: true });

    await hub.set(member('member-2'), { '/metadata/labels': { env: 'prod' } });
    await hub.create(policy('shop', { exporters: {}, importers: env('prod') }));
    await hub.create(namespace('shop'), profile(), backend({ target: 'IP', weight: 100 }));
    for (const [index, admin] of site.members.entries()) {
      await site.exportPublicly(admin, [pods[index].addresses.IPv4]);
      await admin.create(site.standardExport());
    }
    await importer.create(site.multiClusterService());
    await expect.poll(() => importer.read(site.derived())).toBeDefined();
    const urls = [
      `http://${(await importer.read(site.derived())).spec.clusterIP}`,
      'http://web.shop.svc.clusterset.local',
    ];
    for (const url of urls) await expect.poll(() => client.answers(url), SLOWLY).toEqual(['pod-0', 'pod-1']);
    const { uid } = (await hub.read(profile())).metadata;
    const targets = () =>
      fleet.arm
        .profile('rg', `fleet-${uid}`)
        ?.properties.endpoints.map(({ properties }) => properties.target)
        .sort();
    await expect.poll(targets).toHaveLength(2);
    const [inAzure, azureStates] = [targets(), new Set()];
    onTestFinished(fleet.arm.onRequest(() => azureStates.add(String(targets()))));
    await shell(BACK_UP);

    const stopRequests = await client.keepRequesting(urls);
    await storageOf(fleet).erase();
    await expect(hub.list(member('member-1'))).rejects.toHaveProperty('status', 404);
    await reinstallHub(fleet);
    for (const commands of RESTORE) await shell(commands);

    // The hub is back once a change gets through it.
    const addresses = [pods[0], pods[2]].map((pod) => pod.addresses.IPv4);
    await site.members[0].set(site.slice(), { '/endpoints': site.slice(addresses).endpoints });
    for (const derived of [site.derived(), site.standardDerived()])
      await expect.poll(() => importedAddresses(importer, derived), SLOWLY).toHaveLength(3);
    for (const manifest of [site.multiClusterService(), site.standardImport()])
      await expect
        .poll(async () => stateOf(await importer.read(manifest), 'EndpointsKept'), SLOWLY)
        .toBeUndefined();
    for (const url of urls) await expect.poll(() => client.answers(url)).toContain('pod-2');

    // The Event would outlast an import that was there only for a moment.
    const events = await refused.list({ apiVersion: 'v1', kind: 'Event', metadata: { namespace: 'shop' } });
    expect(new Set(events.map(({ involvedObject }) => involvedObject.kind))).not.toContain('ServiceImport');
    expect(await refused.read(site.standardImport())).toBeUndefined();
    expect(stateOf(await refused.read(site.standardExport()), 'Allowed')).toBe('True/Allowed');

    const counts = await stopRequests();
    expect(Object.keys(counts).filter((answer) => !/^pod-\d$/.test(answer))).toEqual([]);
    expect(Math.min(counts['pod-0'], counts['pod-1'])).toBeGreaterThan(100);
    expect([[...azureStates], (await hub.read(profile())).status.resourceID]).toEqual([
      [String(inAzure)],
      expect.stringContaining(uid),
    ]);
    console.info(`Requests while the hub was lost and restored: ${JSON.stringify(counts)}`);
  },
);
