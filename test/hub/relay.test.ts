// The built relay against a real API server.
import { expect, onTestFinished } from 'vitest';
import { meanwhile, openShop, quiet, record, test } from '../support/fleet.ts';
import { metric, textAt } from '../support/metrics.ts';
import { addressesOf, endpointsAt, N } from '../support/manifests.ts';
import { startProxy } from '../support/proxy.ts';

const leads = (relay) => metric(`${relay.url}/metrics`, 'fleetwire_relay_leader');

async function distribute(hub, shop) {
  await hub.create(shop.exported('a'), shop.slice('a'), shop.imported('c'));
  await expect.poll(() => hub.read(shop.copy('a', 'c'))).toBeDefined();
}
const move = (hub, shop, address) => hub.set(shop.slice('a'), { '/spec/endpoints': endpointsAt([address]) });
const arrives = (hub, shop, address) =>
  expect.poll(async () => addressesOf(await hub.read(shop.copy('a', 'c')))).toEqual([address]);

test('a message holds names only, and one change to a slice is one message', async ({ fleet, hub, shop }) => {
  await distribute(hub, shop);
  await quiet(fleet);
  const seen = record(fleet);
  await move(hub, shop, '10.0.0.2');
  await arrives(hub, shop, '10.0.0.2');
  await quiet(fleet);
  const { name } = shop.slice('a').metadata;
  expect(seen.messages).toEqual([
    {
      v: 1,
      step: 'distribute',
      key: `fleet-member-a/${name}`,
      attempt: 0,
      related: {
        [`endpointsliceexports.${N}`]: [`fleet-member-a/${name}`],
        [`endpointsliceimports.${N}`]: [`fleet-member-c/${name}`],
        [`serviceimports.${N}`]: [shop.key],
      },
    },
  ]);
});

test('after a restart it asks for resyncs, which find what was missed and nothing else', async ({
  fleet,
  hub,
  shop,
}) => {
  const unchanged = await openShop(fleet, hub);
  for (const one of [shop, unchanged]) await distribute(hub, one);
  await quiet(fleet);
  const seen = record(fleet);
  await meanwhile(fleet.relay, 'stopped', () => move(hub, shop, '10.0.0.2'));
  await arrives(hub, shop, '10.0.0.2');
  await quiet(fleet);
  expect(seen.messages.map(({ step }) => step).filter((step) => step !== 'resync')).toEqual(['distribute']);
  expect(seen.writes()).toHaveLength(1);
});

test('while the queue is down it holds one entry a key, says so, and then delivers', async ({
  fleet,
  hub,
  shop,
}) => {
  await distribute(hub, shop);
  await quiet(fleet);
  await fleet.queue.suspend();
  try {
    for (let last = 1; last <= 30; last++) await move(hub, shop, `10.0.1.${last}`);
    await expect
      .poll(() => textAt(`${fleet.relay.url}/readyz`))
      .toContain('the queue is not taking messages');
    expect(await metric(`${fleet.relay.url}/metrics`, 'fleetwire_relay_pending_keys')).toBe(1);
    expect(await textAt(`${fleet.relay.url}/healthz`)).toBe('ok\n');
  } finally {
    await fleet.queue.resume();
  }
  await arrives(hub, shop, '10.0.1.30');
  await expect.poll(() => textAt(`${fleet.relay.url}/readyz`)).toBe('ok\n');
});

test('one replica leads; on shutdown it hands over, and when it is killed its Lease expires', async ({
  fleet,
  hub,
  shop,
}) => {
  await distribute(hub, shop);
  const brief = { FLEETWIRE_LEASE_SECONDS: '3' };
  const [first, second] = [fleet.extraRelay(), fleet.extraRelay()];
  onTestFinished(() => Promise.all([first.stop(), second.stop()]));
  await first.start(brief);
  expect([await leads(fleet.relay), await leads(first)]).toEqual([1, 0]);
  await move(hub, shop, '10.0.0.2');
  await arrives(hub, shop, '10.0.0.2');
  expect(await metric(`${first.url}/metrics`, 'fleetwire_relay_messages_sent_total')).toBe(0);

  expect(await fleet.relay.stop()).toBe(0);
  const lease = await hub.call(
    'GET',
    `/apis/coordination.k8s.io/v1/namespaces/fleet-system/leases/2bf2b407.hub.${N}`,
  );
  expect(fleet.relay.output()).not.toContain(`"identity":"${lease.spec.holderIdentity}"`);
  await meanwhile(fleet.relay, 'stopped', async () => {
    await expect.poll(() => leads(first)).toBe(1);
    await second.start(brief);
    await first.stop('SIGKILL');
    const seen = record(fleet);
    await move(hub, shop, '10.0.0.3');
    await arrives(hub, shop, '10.0.0.3');
    // The standby had kept the change, which did not have to wait for the resync.
    const steps = seen.messages.map(({ step }) => step);
    expect(steps.slice(0, steps.indexOf('resync'))).toContain('distribute');
    expect(await leads(second)).toBe(1);
    await second.stop();
  });
});

test('a leader that cannot renew its Lease stops leading, and starts again when it can', async ({
  fleet,
}) => {
  const proxy = await startProxy(fleet.hub);
  const settings = {
    FLEETWIRE_HUB_KUBECONFIG: await proxy.kubeconfig('fleetwire-relay'),
    FLEETWIRE_LEASE_SECONDS: '3',
  };
  await meanwhile(fleet.relay, settings, async () => {
    await expect.poll(() => leads(fleet.relay)).toBe(1);
    proxy.intercept = ({ url }) => (url.includes('/leases') ? 'hang' : undefined);
    await expect.poll(() => leads(fleet.relay)).toBe(0);
    proxy.intercept = () => undefined;
    await expect.poll(() => leads(fleet.relay)).toBe(1);
  });
});

test('scenario 29: a watch that goes silent is reopened, and after a 410 the relist finds a deletion', async ({
  fleet,
  hub,
  shop,
}) => {
  await distribute(hub, shop);
  const proxy = await startProxy(fleet.hub);
  const settings = {
    FLEETWIRE_HUB_KUBECONFIG: await proxy.kubeconfig('fleetwire-relay'),
    FLEETWIRE_WATCH_SECONDS: '2',
  };
  const silenceAll = async () => {
    await quiet(fleet);
    await expect
      .poll(() => proxy.watches().some(({ url }) => url.includes('endpointsliceexports')))
      .toBe(true);
    for (const watch of proxy.watches()) watch.silence();
  };
  await meanwhile(fleet.relay, settings, async () => {
    await silenceAll();
    await move(hub, shop, '10.0.0.2');
    await arrives(hub, shop, '10.0.0.2');
    expect(fleet.relay.output()).toContain('the server was silent');

    // Every watch of copies is answered 410, so only a relist can show that one has gone.
    const expired = {
      status: 200,
      body: { type: 'ERROR', object: { code: 410, message: 'too old resource version' } },
    };
    proxy.intercept = ({ url, isWatch }) =>
      isWatch && url.includes('endpointsliceimports') ? expired : undefined;
    await silenceAll();
    await hub.remove(shop.copy('a', 'c'));
    await arrives(hub, shop, '10.0.0.2');
    proxy.intercept = () => undefined;
  });
});

test('a kind that cannot be watched is named by /readyz, and the others still flow', async ({
  fleet,
  hub,
  shop,
}) => {
  const proxy = await startProxy(fleet.hub);
  await meanwhile(
    fleet.relay,
    { FLEETWIRE_HUB_KUBECONFIG: await proxy.kubeconfig('fleetwire-relay') },
    async () => {
      proxy.intercept = ({ url }) => (url.includes('trafficmanagerprofiles') ? { status: 500 } : undefined);
      for (const watch of proxy.watches()) watch.drop();
      await expect
        .poll(() => textAt(`${fleet.relay.url}/readyz`))
        .toBe(`the watch of trafficmanagerprofiles.${N} is failing\n`);
      await distribute(hub, shop);
    },
  );
});
