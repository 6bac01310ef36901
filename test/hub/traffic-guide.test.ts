// The guide's own manifests, through the whole path.
import { readFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { parseAllDocuments } from 'yaml';
import {
  azureProfile,
  meanwhile,
  openShop,
  quiet,
  record,
  runResync,
  test,
  weightsOf,
  withFault,
} from '../support/fleet.ts';
import { stateOf, withMeta } from '../support/manifests.ts';

const GUIDE = readFileSync(new URL('../../docs/traffic-guide.md', import.meta.url), 'utf8');
/** The shared fleet has hub namespaces for these. */
const CLUSTERS = { east: 'c', west: 'b', north: 'a' };

/** Exports the service from the guide's clusters, and gives the section's blocks of manifests. */
async function recipe(heading, { hub, shop }) {
  for (const cluster of Object.values(CLUSTERS)) await hub.create(await shop.loadBalanced(cluster));
  const section = GUIDE.split('\n## ').find((one) => one.startsWith(heading));
  return [...section.matchAll(/```yaml\n(.*?)```/gs)].map(([, block]) =>
    parseAllDocuments(block.replaceAll(/east|west|north/g, (name) => CLUSTERS[name])).map((document) =>
      withMeta(document.toJS(), { namespace: shop.namespace }),
    ),
  );
}

const endpointsOf = (fleet, profile) =>
  Object.fromEntries(
    azureProfile(fleet, profile)?.properties.endpoints.map(({ name, properties }) => [
      name.split('#').at(-1),
      properties,
    ]) ?? [],
  );

const fieldOf = (fleet, profile, field) =>
  Object.fromEntries(
    Object.entries(endpointsOf(fleet, profile)).map(([cluster, properties]) => [cluster, properties[field]]),
  );

/** Every distinct value that `look` gives after a call to Azure, in order. */
function afterEachCall(fleet, look) {
  const seen = new Set();
  onTestFinished(fleet.arm.onRequest(() => seen.add(JSON.stringify(look()))));
  return () => [...seen].map((text) => JSON.parse(text));
}

test('scenario 27, active-passive failover: three clusters get distinct, stable priorities, and removing the first promotes only the second', async ({
  fleet,
  hub,
  shop,
}) => {
  const [[manifest, backend]] = await recipe('Active-passive', { hub, shop });
  const profile = await hub.create(backend, manifest);
  const priorities = () => fieldOf(fleet, profile, 'priority');
  await expect.poll(priorities).toEqual({ c: 1, b: 2, a: 500 });
  expect(azureProfile(fleet, profile).properties).toMatchObject({
    trafficRoutingMethod: 'Priority',
    dnsConfig: { ttl: 10 },
  });
  await quiet(fleet);

  onTestFinished(fleet.arm.setProbe({ target: endpointsOf(fleet, profile).c.target, result: 'Degraded' }));
  await runResync(fleet);
  await expect.poll(() => hub.eventsOf(backend)).toContain('Warning Degraded');
  expect((await hub.read(backend)).status.endpoints.map(({ health }) => health)).toEqual([
    'Online',
    'Online',
    'Degraded',
  ]);
  expect(await fleet.kubectl('hub', ['get', 'tmp,tmb', '-n', shop.namespace])).toMatch(
    /IS-HEALTHY.*True +False.*IS-HEALTHY.*True +False/s,
  );

  const seen = record(fleet);
  const states = afterEachCall(fleet, priorities);
  await hub.remove(shop.exported('c'));
  await expect.poll(priorities).toEqual({ b: 2, a: 500 });
  await quiet(fleet);
  expect(seen.azureWrites()).toEqual([expect.stringMatching(/^DELETE .*#c$/)]);

  await withFault(fleet, { method: 'PUT', status: 409, times: 2 }, async () => {
    await hub.set(backend, {
      '/spec/clusters': [
        { name: 'a', priority: 2 },
        { name: 'b', priority: 500 },
      ],
    });
    await expect.poll(priorities).toEqual({ a: 2, b: 500 });
  });
  expect(states().slice(-2)).toEqual([
    { b: 2, a: 500 },
    { a: 2, b: 500 },
  ]);
});

test('scenario 26, moving to a new cluster: the shift survives restarts and a lost queue, and skips no step', async ({
  fleet,
  hub,
  shop,
}) => {
  const [[manifest, before], [fresh, old]] = await recipe('Moving', { hub, shop });
  const profile = await hub.create(before, manifest);
  const weights = () => weightsOf(fleet, profile);
  await expect.poll(weights).toEqual({ c: 100 });
  const [gains, losses] = ['b', 'c'].map((cluster) => afterEachCall(fleet, () => weights()[cluster] ?? 0));
  const serving = afterEachCall(fleet, () => [
    azureProfile(fleet, profile)?.properties.dnsConfig.fqdn,
    Object.keys(weights()).length > 0,
  ]);

  for (const { spec } of [fresh, old]) spec.shift.intervalInSeconds = 1;
  await hub.create(fresh);
  await hub.set(old, { '/spec': old.spec });
  await expect.poll(async () => (await hub.read(old)).status.shift?.nextStepTime).toBeDefined();
  await meanwhile(fleet.relay, 'stopped', () =>
    meanwhile(fleet.functions, 'stopped', () => {
      expect(weights().b).toBeLessThan(100);
      fleet.queue.purge();
    }),
  );
  await fleet.kubectl('hub', ['wait', '-n', shop.namespace, 'tmb/old', 'tmb/new', '--for=condition=Shifted']);
  expect([gains(), losses()]).toEqual([
    [0, 25, 50, 75, 100],
    [100, 75, 50, 25, 0],
  ]);
  expect(serving()).toEqual([[`${shop.namespace}-web.trafficmanager.net`, true]]);
});

test('routing by geography, reached from a live weighted profile, and on to addresses under every other method', async ({
  fleet,
  hub,
  shop,
}) => {
  const [[manifest, backend]] = await recipe('Routing by geography', { hub, shop });
  const profile = await hub.create(backend, shop.profile({ resourceGroup: 'dns' }));
  await expect.poll(() => Object.keys(weightsOf(fleet, profile))).toHaveLength(3);
  const counts = afterEachCall(fleet, () => Object.keys(endpointsOf(fleet, profile)).length);
  const refusals = [];
  onTestFinished(fleet.arm.onRequest(({ status }) => status === 400 && refusals.push(status)));

  await hub.set(profile, { '/spec': manifest.spec });
  const regions = () => fieldOf(fleet, profile, 'geoMapping');
  await expect.poll(regions).toEqual({ c: ['WORLD'], b: ['US-CA', 'US-OR', 'US-WA'], a: ['GEO-EU'] });
  await hub.set(backend, {
    '/spec/clusters/1/regions': ['US-CA'],
    '/spec/clusters/2/regions': ['GEO-EU', 'US-WA'],
  });
  await expect.poll(regions).toEqual({ c: ['WORLD'], b: ['US-CA'], a: ['GEO-EU', 'US-WA'] });

  for (const [at, cluster] of ['a', 'b', 'c'].entries())
    await hub.set(shop.exported(cluster), { '/spec/loadBalancer': { ip: `192.0.2.${at}` } });
  await hub.set(backend, {
    '/spec/target': 'IP',
    '/spec/location': 'westeurope',
    '/spec/clusters/0/subnets': ['10.0.0.0/8'],
    '/spec/clusters/1/subnets': ['2001:db8::/32'],
  });
  await expect
    .poll(() => fieldOf(fleet, profile, 'target'))
    .toEqual({ a: '192.0.2.0', b: '192.0.2.1', c: '192.0.2.2' });
  for (const method of ['Subnet', 'Performance', 'MultiValue']) {
    await hub.set(profile, { '/spec/routingMethod': method });
    await expect.poll(() => azureProfile(fleet, profile).properties.trafficRoutingMethod).toBe(method);
  }
  await quiet(fleet);
  expect([
    stateOf(await hub.read(profile), 'Programmed'),
    stateOf(await hub.read(backend), 'Accepted'),
  ]).toEqual(['True/Programmed', 'True/Accepted']);
  expect([counts(), refusals]).toEqual([[3], []]);
});

test('a shared ingress controller', async ({ fleet, hub, shop }) => {
  const [[written], [profileManifest, named]] = await recipe('A shared ingress controller', { hub, shop });
  const ingress = await openShop(fleet, hub, `ingress-${shop.namespace}`, 'nginx');
  const spec = { ...written.spec, namespaces: [ingress.namespace], backendNamespaces: [shop.namespace] };
  const policy = { ...written, metadata: { name: ingress.namespace }, spec };
  named.spec.backend.namespace = ingress.namespace;
  const profile = await hub.create(await ingress.loadBalanced('a'), profileManifest);
  const backend = await hub.create(named);
  await expect.poll(async () => stateOf(await hub.read(backend), 'Accepted')).toBe('False/NotAllowed');
  await expect(hub.set(backend, { '/spec/backend/namespace': 'other' })).rejects.toThrow('immutable');

  await hub.create(policy);
  await expect.poll(() => weightsOf(fleet, profile)).toEqual({ a: 1 });
  await expect.poll(async () => stateOf(await hub.read(backend), 'Accepted')).toBe('True/Accepted');
  await hub.remove(policy);
  await expect.poll(() => weightsOf(fleet, profile)).toEqual({});
});
