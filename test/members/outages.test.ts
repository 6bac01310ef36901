// Members that are slow, down or gone, and restarts of our own.
import { expect, onTestFinished } from 'vitest';
import { clientConfig } from '../../infra/local/clusters.ts';
import { customResourceDefinition } from '../../shared/api/crd.ts';
import { StandardExport } from '../../shared/api/multicluster.ts';
import { joinCluster } from '../../shared/cli/join/join.ts';
import { shardOf } from '../../shared/relay/member-watches.ts';
import { inParallel } from '../bench/measure.ts';
import { meanwhile, quiet, record, runResync, test, weightsOf } from '../support/fleet.ts';
import { metric, textAt } from '../support/metrics.ts';
import { clustersOf, conditionIn, endpointsAt, member, namespace, stateOf } from '../support/manifests.ts';
import { behindProxy, reachOf, withMember } from '../support/members.ts';
import { importedAddresses } from '../support/site.ts';

/** The scenario's own 900 take three minutes here, so they run on the model, and here only on request. */
const SLICES = Number(process.env.SLICES ?? 90);

/** member-1 and member-2 export, and member-3 imports. */
async function twoExporters(site) {
  const [a, c, b] = site.members;
  await site.exportFrom(a, ['10.1.0.1']);
  await site.exportFrom(c, ['10.2.0.1']);
  await b.create(site.multiClusterService());
  await site.arrive(b, ['10.1.0.1', '10.2.0.1']);
  return {
    a,
    b,
    c,
    move: (admin, address) => admin.set(site.slice(), { '/endpoints': endpointsAt([address]) }),
  };
}

test("scenario 1: restarting everything while an exporter's slices cannot be read deletes nothing in the importer", async ({
  fleet,
  hub,
  site,
}) => {
  const { a, b, move } = await twoExporters(site);
  await behindProxy(fleet, hub, fleet.members[0], async (proxy) => {
    const seen = record(fleet);
    proxy.intercept = ({ url }) => (url.includes('/endpointslices') ? { status: 500 } : undefined);
    for (const program of [fleet.functions, fleet.relay])
      await meanwhile(program, 'stopped', () => undefined);
    await expect.poll(() => reachOf(hub, 'member-1')).toBe('False/Unreachable');
    await runResync(fleet);
    await quiet(fleet);
    expect(seen.writes(fleet.members[2])).toEqual([]);

    await move(a, '10.1.0.2');
    proxy.intercept = () => undefined;
    await site.arrive(b, ['10.1.0.2', '10.2.0.1']);
  });
});

test('scenario 2: while ServiceExports answer 404, imports survive and the Member says so; sync then resumes by itself', async ({
  fleet,
  hub,
  site,
}) => {
  const { a, b, move } = await twoExporters(site);
  await behindProxy(fleet, hub, fleet.members[0], async (proxy) => {
    const seen = record(fleet);
    proxy.intercept = ({ url }) => (url.includes('/serviceexports') ? { status: 404 } : undefined);
    for (const watch of proxy.watches()) watch.drop();
    await expect
      .poll(async () => conditionIn(await hub.read(member('member-1')), 'Reachable'))
      .toMatchObject({ reason: 'CRDMissing', message: expect.stringContaining('serviceexports') });
    await move(a, '10.1.0.2');
    await runResync(fleet);
    await quiet(fleet);
    expect(seen.writes(fleet.members[2])).toEqual([]);

    proxy.intercept = () => undefined;
    await site.arrive(b, ['10.1.0.2', '10.2.0.1']);
    await expect.poll(() => reachOf(hub, 'member-1')).toBe('True/Reachable');
  });
});

test("an exporter whose ServiceExport CRD is deleted loses its endpoints, and its hub namespace's deletion loses none", async ({
  fleet,
  hub,
  site,
}) => {
  const [a, b, c] = site.members;
  await a.create(site.service(), site.slice(['10.1.0.1']), site.standardExport());
  await b.create(site.service(), site.slice(['10.2.0.1']), site.standardExport());
  const imported = () => importedAddresses(c, site.standardDerived());
  await expect.poll(imported).toEqual(['10.1.0.1', '10.2.0.1']);
  await quiet(fleet);

  const [seen, home] = [record(fleet), namespace('fleet-member-member-1')];
  const { uid } = (await hub.read(home)).metadata;
  await hub.remove(home);
  await expect.poll(async () => (await hub.read(home))?.metadata.uid ?? uid).not.toBe(uid);
  await expect.poll(async () => clustersOf(await hub.read(site.summary))).toHaveLength(2);
  await quiet(fleet);
  expect(seen.writes(fleet.members[2]).filter((write) => !write.includes('/status'))).toEqual([]);

  const crd = customResourceDefinition(StandardExport);
  await meanwhile(fleet.functions, 'stopped', async () => {
    await a.remove(crd);
    await expect.poll(() => a.read(crd)).toBeUndefined();
  });
  await expect.poll(imported).toEqual(['10.2.0.1']);
  await a.call('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', crd);
  await expect.poll(() => reachOf(hub, 'member-1')).toBe('True/Reachable');
});

test("scenario 5: while one API server hangs its endpoints stay, another's updates flow, and its Member says so", async ({
  fleet,
  hub,
  site,
}) => {
  const { b, c, move } = await twoExporters(site);
  await behindProxy(fleet, hub, fleet.members[0], async (proxy) => {
    proxy.intercept = () => 'hang';
    for (const watch of proxy.watches()) watch.silence();
    await runResync(fleet);
    await move(c, '10.2.0.2');
    await site.arrive(b, ['10.1.0.1', '10.2.0.2']);
    await expect.poll(() => reachOf(hub, 'member-1')).toBe('False/Unreachable');
    expect([await importedAddresses(b, site.derived()), await textAt(`${fleet.relay.url}/readyz`)]).toEqual([
      ['10.1.0.1', '10.2.0.2'],
      'ok\n',
    ]);
  });
});

test("scenario 4, KEP-12: past its expiry a dead member's endpoints are withdrawn, and they return with it", async ({
  fleet,
  hub,
  site,
}) => {
  const { b } = await twoExporters(site);
  await behindProxy(fleet, hub, fleet.members[0], async (proxy) => {
    const expiry = async () => stateOf(await hub.read(member('member-1')), 'Expired');
    await hub.set(member('member-1'), { '/spec/expireAfterSeconds': 3600 });
    proxy.intercept = () => ({ status: 503 });
    for (const watch of proxy.watches()) watch.drop();
    await expect.poll(expiry).toBe('False/Pending');
    await quiet(fleet);
    expect(await importedAddresses(b, site.derived())).toEqual(['10.1.0.1', '10.2.0.1']);

    await hub.set(member('member-1'), { '/spec/expireAfterSeconds': 2 });
    await site.arrive(b, ['10.2.0.1']);
    expect(await expiry()).toBe('True/Expired');
    proxy.intercept = () => undefined;
    await site.arrive(b, ['10.1.0.1', '10.2.0.1']);
  });
});

test('scenario 8, RT-11: removing a destroyed member ends, and takes its slices and Traffic Manager endpoints', async ({
  fleet,
  hub,
  shop,
  site,
}) => {
  const [a, c, b] = site.members;
  await site.exportPublicly(a, ['10.1.0.1']);
  await site.exportPublicly(c, ['10.2.0.1']);
  await b.create(site.multiClusterService());
  const profile = await hub.create(shop.backend(), shop.profile());
  await expect.poll(() => weightsOf(fleet, profile)).toEqual({ 'member-1': 1, 'member-2': 1 });
  await site.arrive(b, ['10.1.0.1', '10.2.0.1']);

  // Something of ours that is no API server.
  await hub.set(member('member-1'), { '/spec/server': fleet.relay.url.replace('http:', 'https:') });
  try {
    await hub.remove(member('member-1'));
    await expect.poll(() => hub.read(member('member-1'))).toBeUndefined();
    await site.arrive(b, ['10.2.0.1']);
    await expect.poll(() => weightsOf(fleet, profile)).toEqual({ 'member-2': 1 });
  } finally {
    const [onHub, inMember] = [fleet.hub, fleet.members[0]].map((cluster) => clientConfig(cluster, 'admin'));
    await joinCluster({ name: 'member-1', hub: onHub, member: inMember, publicIPs: {} });
  }
  await site.arrive(b, ['10.1.0.1', '10.2.0.1']);
});

test(
  `scenario 9: with ${SLICES} slices, a restart of everything writes and sends only for the one that changed`,
  { timeout: 400_000 },
  async ({ fleet, site }) => {
    const [a, b] = site.members;
    const LONG = { timeout: 180_000, interval: SLICES };
    const slices = Array.from({ length: SLICES }, (_, index) =>
      site.slice([`10.1.${index >> 8}.${index & 255}`], {}, String(index)),
    );
    await inParallel(slices, 4, (slice) =>
      a.call('POST', `/apis/discovery.k8s.io/v1/namespaces/${site.namespace}/endpointslices`, slice),
    );
    await a.create(site.service(), site.serviceExport());
    await b.create(site.multiClusterService());
    await expect.poll(() => importedAddresses(b, site.derived()), LONG).toHaveLength(SLICES);
    await expect.poll(() => fleet.queue.counts().active, LONG).toBe(0);
    await quiet(fleet);

    const seen = record(fleet);
    await meanwhile(fleet.functions, 'stopped', () => meanwhile(fleet.relay, 'stopped', () => undefined));
    // A resync that found the change would name every slice.
    await expect.poll(() => seen.messages.map(({ step }) => step)).toContain('resync');
    await quiet(fleet);
    await a.set(slices[45], { '/endpoints': endpointsAt(['10.9.9.9']) });
    await expect.poll(() => importedAddresses(b, site.derived()), LONG).toContain('10.9.9.9');
    await quiet(fleet);
    expect([
      seen.writes().length,
      seen.writes(fleet.members[1]).filter((write) => write.includes('endpointslices')).length,
    ]).toEqual([1, 1]);
    const hints = seen.messages.filter(({ step }) => step === 'endpoints').map((message) => message.slices);
    expect(new Set(hints.flatMap(({ sources }) => Object.keys(sources)))).toEqual(
      new Set([`${site.namespace}/web-45`]),
    );
    const namesOthers = ({ sources, copies, coverage }) =>
      coverage === 'none' || [...Object.keys(sources), ...copies].some((name) => !/web-45(-|$)/.test(name));
    expect(seen.messages.filter((message) => message.slices && namesOthers(message.slices))).toEqual([]);

    await a.remove(site.serviceExport());
    await expect.poll(() => importedAddresses(b, site.derived()), LONG).toEqual([]);
    await expect.poll(() => fleet.queue.counts().active, LONG).toBe(0);
    await a.call('DELETE', `/apis/discovery.k8s.io/v1/namespaces/${site.namespace}/endpointslices`);
  },
);

test('the relay can be split by cluster: each shard watches its own members, and together they serve all', async ({
  fleet,
  site,
}) => {
  const names = fleet.members.map(({ name }) => name);
  const count = [2, 3, 4].find(
    (shards) => new Set(names.map((name) => shardOf(name, { count: shards }))).size > 1,
  );
  const others = Array.from({ length: count - 1 }, () => fleet.extraRelay());
  onTestFinished(() => Promise.all(others.map((relay) => relay.stop())));
  await meanwhile(fleet.relay, { FLEETWIRE_SHARD: `0/${count}` }, async () => {
    await Promise.all(
      others.map((relay, index) => relay.start({ FLEETWIRE_SHARD: `${index + 1}/${count}` })),
    );
    const { a, b, move } = await twoExporters(site);
    await move(a, '10.1.0.2');
    await site.arrive(b, ['10.1.0.2', '10.2.0.1']);
    for (const name of names) {
      const watching = await Promise.all(
        [fleet.relay, ...others].map(({ url }) =>
          metric(`${url}/metrics`, `fleetwire_relay_watch_up{cluster="${name}"`),
        ),
      );
      expect(watching.filter(Boolean)).toHaveLength(1);
    }
  });
});

test('a change made for a member while it was away reaches it when it is back', async ({
  fleet,
  hub,
  site,
}) => {
  const { a, b, move } = await twoExporters(site);
  await withMember(hub, 'member-3', { '/spec/server': 'not a URL' }, async () => {
    await expect.poll(() => reachOf(hub, 'member-3')).toBe('False/InvalidServer');
    await move(a, '10.1.0.2');
    await quiet(fleet);
    fleet.queue.purge();
  });
  await site.arrive(b, ['10.1.0.2', '10.2.0.1']);
});
