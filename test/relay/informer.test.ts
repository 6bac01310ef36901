import { expect, onTestFinished } from 'vitest';
import { clientConfig } from '../../infra/local/clusters.ts';
import { Namespace } from '../../shared/api/foreign.ts';
import { KubeClient } from '../../shared/kube/client.ts';
import { Informer } from '../../shared/relay/informer.ts';
import { jsonLogger } from '../../shared/runtime/telemetry/log.ts';
import { test } from '../support/fleet.ts';
import { namespace } from '../support/manifests.ts';
import { startProxy } from '../support/proxy.ts';

/** Watches namespaces through a proxy, and records its back-offs in place of waiting them out. */
async function watchThroughProxy(fleet) {
  const proxy = await startProxy(fleet.hub);
  const client = new KubeClient(clientConfig(proxy.cluster, 'fleetwire-relay'));
  const seen = { changed: [], deleted: [], waits: [], warnings: [] };
  const informer = new Informer({
    client,
    kind: Namespace,
    watchSeconds: 60,
    log: jsonLogger((level, line) => level === 'warn' && seen.warnings.push(line)),
    wait: (ms) => Promise.resolve(void seen.waits.push(ms)),
    listener: {
      changed: ({ metadata }) => seen.changed.push(metadata.name),
      deleted: ({ name }) => seen.deleted.push(name),
      listing: () => undefined,
    },
  });
  const stop = new AbortController();
  const running = informer.run(stop.signal);
  onTestFinished(async () => {
    stop.abort();
    await running;
    client.close();
  });
  await expect.poll(() => proxy.watches()).toHaveLength(1);
  return { proxy, seen };
}

/** Gives these answers in turn to the requests that `matches`, and then passes everything on. */
const script = (matches, answers) => (exchange) => (matches(exchange) ? answers.shift() : undefined);

test('scenario 30: after 20 dropped connections and a 429, one watch is live, with back-off that honours Retry-After', async ({
  fleet,
  hub,
}) => {
  const { proxy, seen } = await watchThroughProxy(fleet);
  let drops = 0;
  const throttled = [{ status: 429, headers: { 'retry-after': '120' } }];
  proxy.intercept = (exchange) => {
    if (drops++ >= 20) return throttled.shift();
    exchange.drop();
    return 'hang';
  };
  proxy.watches()[0].drop();
  await hub.create(namespace('after-the-drops'));
  await expect.poll(() => seen.changed).toContain('after-the-drops');

  expect(proxy.watches()).toHaveLength(1);
  expect(seen.changed.filter((name) => name === 'default')).toHaveLength(1);
  const [growing, capped] = [seen.waits.slice(0, 6), seen.waits.slice(6, -1)];
  expect(growing).toEqual(growing.toSorted((a, b) => a - b));
  expect(growing[0]).toBeGreaterThanOrEqual(250);
  expect(capped.length).toBeGreaterThanOrEqual(10);
  expect(capped.filter((ms) => ms < 10_000 || ms > 12_500)).toEqual([]);
  expect(seen.waits.at(-1)).toBeGreaterThanOrEqual(120_000);
});

test('a relist that fails after its first page reports no deletion', async ({ fleet }) => {
  const { proxy, seen } = await watchThroughProxy(fleet);
  const answers = [
    { status: 410 },
    { status: 200, body: { metadata: { resourceVersion: '1', continue: 'more' }, items: [] } },
    { status: 500 },
  ];
  proxy.intercept = script(() => true, answers);
  proxy.watches()[0].drop();
  await expect.poll(() => seen.changed.filter((name) => name === 'default')).toHaveLength(2);
  expect([answers, seen.deleted]).toEqual([[], []]);
});

test('a watch that sends an endless line is dropped, not buffered', async ({ fleet }) => {
  const { proxy, seen } = await watchThroughProxy(fleet);
  proxy.intercept = script(
    ({ isWatch }) => isWatch,
    [{ status: 200, body: { endless: 'x'.repeat(20 * 2 ** 20) } }],
  );
  proxy.watches()[0].drop();
  await expect.poll(() => seen.warnings.join()).toContain('a line of the answer is too long');
});

test('an object that does not fit its schema is logged and skipped, and hides no other', async ({
  fleet,
  hub,
}) => {
  const { proxy, seen } = await watchThroughProxy(fleet);
  const { metadata } = await hub.create(namespace('odd-one'));
  const invalid = { type: 'MODIFIED', object: { metadata: { ...metadata, finalizers: 'not a list' } } };
  proxy.intercept = script(({ isWatch }) => isWatch, [{ status: 200, body: invalid }]);
  proxy.watches()[0].drop();
  await expect
    .poll(() => seen.warnings.join())
    .toContain('Namespace odd-one does not fit its schema: metadata.finalizers');
  await hub.create(namespace('after-the-odd-one'));
  await expect.poll(() => seen.changed).toContain('after-the-odd-one');
});
