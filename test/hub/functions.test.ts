// The function app in its host: messages, the resync, health and metrics.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ServiceBusClient } from '@azure/service-bus';
import { expect, onTestFinished } from 'vitest';
import { packagePath } from '../../shared/cli/common/package-path.ts';
import {
  meanwhile,
  openShop,
  quiet,
  record,
  runResync,
  test,
  weightsOf,
  withFault,
} from '../support/fleet.ts';
import { metric, textAt } from '../support/metrics.ts';
import { addressesOf, clustersOf, endpointsAt, stateOf } from '../support/manifests.ts';
import { startProxy } from '../support/proxy.ts';

const resyncUntil = (fleet, read) =>
  expect.poll(async () => {
    await runResync(fleet);
    await quiet(fleet);
    return read();
  });

test('with the relay stopped, the resync alone converges the hub', async ({ fleet, hub, shop }) => {
  await meanwhile(fleet.relay, 'stopped', async () => {
    const profile = await hub.create(
      await shop.loadBalanced('a'),
      shop.slice('a'),
      shop.imported('c'),
      shop.backend(),
      shop.profile(),
    );
    await resyncUntil(fleet, async () => [
      addressesOf(await hub.read(shop.copy('a', 'c'))),
      weightsOf(fleet, profile),
    ]).toEqual([['10.0.0.1'], { a: 1 }]);
  });
});

test('the timer runs the resync by itself', async ({ fleet, hub, shop }) => {
  await meanwhile(fleet.relay, 'stopped', () =>
    meanwhile(fleet.functions, { FLEETWIRE_RESYNC_SECONDS: '1' }, async () => {
      await hub.create(shop.exported('a'), shop.slice('a'), shop.imported('c'));
      await expect.poll(() => hub.read(shop.copy('a', 'c'))).toBeDefined();
    }),
  );
});

test('scenario 3: a slice and a whole service deleted while no event flows are gone after one resync', async ({
  fleet,
  hub,
  shop,
}) => {
  const other = await openShop(fleet, hub);
  for (const one of [shop, other]) {
    await hub.create(one.exported('a'), one.slice('a'), one.imported('b'));
    await expect.poll(() => hub.read(one.copy('a', 'b'))).toBeDefined();
  }
  await meanwhile(fleet.relay, 'stopped', async () => {
    await quiet(fleet);
    await hub.remove(shop.slice('a'), other.exported('a'), other.slice('a'));
    await runResync(fleet);
    for (const gone of [shop.copy('a', 'b'), other.copy('a', 'b'), other.serviceImport])
      await expect.poll(() => hub.read(gone)).toBeUndefined();
    expect(clustersOf(await hub.read(shop.imported('b')))).toEqual(['a']);
  });
});

test('an unreadable message, an unknown step and a newer version are logged and dead-lettered, and block no key', async ({
  fleet,
  hub,
  shop,
}) => {
  const client = new ServiceBusClient(fleet.queue.connectionString);
  onTestFinished(() => client.close());
  const bodies = [
    'not json',
    { v: 1, step: 'unheard-of', key: 'a/b' },
    { v: 2, step: 'service', key: 'a/b' },
    { v: 1, step: 'service', key: '../x' },
  ];
  await client
    .createSender('reconcile')
    .sendMessages(bodies.map((body) => ({ body, sessionId: `service:${shop.key}` })));
  await hub.create(shop.exported('a'));
  await expect.poll(async () => clustersOf(await hub.read(shop.serviceImport))).toEqual(['a']);
  expect(fleet.queue.deadLetters().map(({ body }) => JSON.parse(body))).toEqual(bodies);
  for (const cause of [
    'Not a Fleetwire message',
    'unheard-of',
    'version 2 is newer',
    'key: expected namespace/name',
  ]) {
    expect(fleet.functions.output()).toContain(cause);
  }
});

test('RT-5: a change that arrives during a pass causes another, and the two never overlap', async ({
  fleet,
  hub,
  shop,
}) => {
  const profile = await hub.create(await shop.loadBalanced('a'), shop.backend(), shop.profile());
  await expect.poll(() => weightsOf(fleet, profile)).toEqual({ a: 1 });
  await quiet(fleet);
  const statuses = new Set();
  onTestFinished(fleet.arm.onRequest(({ status }) => statuses.add(status)));
  // Azure answers 409 to a write that overlaps a slow one.
  await withFault(fleet, { method: 'PUT', delayMs: 400 }, async () => {
    for (const weight of [2, 3, 4]) {
      await hub.set(shop.backend(), { '/spec/weight': weight });
      await expect
        .poll(() =>
          metric(
            `${fleet.functions.url}/api/health?format=prometheus`,
            'fleet_workload_active_workers{controller="traffic"}',
          ),
        )
        .toBe(1);
    }
    await expect.poll(() => weightsOf(fleet, profile)).toEqual({ a: 4 });
  });
  expect([...statuses]).toEqual([200]);
});

test('RT-6: many quick changes to one slice share passes, and the last one wins', async ({
  fleet,
  hub,
  shop,
}) => {
  await hub.create(shop.exported('a'), shop.slice('a'), shop.imported('c'));
  await quiet(fleet);
  const seen = record(fleet);
  // A slow queue makes the changes quick by comparison, on any machine.
  fleet.queue.setLatency(100);
  onTestFinished(() => fleet.queue.setLatency(0));
  for (let last = 1; last <= 200; last++)
    await hub.set(shop.slice('a'), { '/spec/endpoints': endpointsAt([`10.0.1.${last}`]) });
  await expect.poll(async () => addressesOf(await hub.read(shop.copy('a', 'c')))).toEqual(['10.0.1.200']);
  expect(seen.messages.length).toBeLessThan(200);
});

test('RT-8: a pass that is running when the host is told to stop finishes', async ({ fleet, hub, shop }) => {
  await withFault(fleet, { method: 'PUT', delayMs: 1000 }, async () => {
    await hub.create(shop.profile());
    await expect.poll(async () => (await hub.read(shop.profile())).metadata.finalizers).toHaveLength(1);
    await meanwhile(fleet.functions, 'stopped', async () => {
      expect(stateOf(await hub.read(shop.profile()), 'Programmed')).toBe('True/Programmed');
      expect(fleet.queue.counts().active).toBe(0);
    });
  });
});

test('RT-10: the running app serves its metrics', async ({ fleet, hub, shop }) => {
  const url = `${fleet.functions.url}/api/health?format=prometheus`;
  const successes = () =>
    metric(url, 'fleet_workload_reconcile_total{controller="service",result="success"}');
  const before = await successes();
  await hub.create(shop.exported('a'));
  await expect.poll(successes).toBeGreaterThan(before);
  expect(await metric(url, 'fleet_workload_max_concurrent_reconciles{controller="service"}')).toBe(64);
});

test('health fails while the hub refuses us, and the token that the hub quotes reaches no log', async ({
  fleet,
}) => {
  const proxy = await startProxy(fleet.hub);
  await meanwhile(
    fleet.functions,
    { FLEETWIRE_HUB_KUBECONFIG: await proxy.kubeconfig('fleetwire-functions') },
    async () => {
      const url = `${fleet.functions.url}/api/health`;
      expect(await textAt(url)).toBe('{"status":"ok"}');
      proxy.intercept = ({ token }) => ({ status: 401, body: { message: `Who is ${token}?` } });
      expect((await fetch(url)).status).toBe(503);
      await expect.poll(() => fleet.functions.output()).toContain('got 401: Who is [redacted]?');
    },
  );
});

test.for([
  [['dist/relay.js'], /Exactly one of FLEETWIRE_HUB_SERVER, .* must be set/],
  [['dist/functions-host.js', '--app', '.'], /FLEETWIRE_SUBSCRIPTION_ID is not set: expected the GUID/],
])('%j does not start without its settings, and names them', async ([args, cause]) => {
  const run = promisify(execFile)(process.execPath, args, { cwd: packagePath(), env: {} });
  await expect(run).rejects.toMatchObject({ code: 1, stderr: expect.stringMatching(cause) });
});
