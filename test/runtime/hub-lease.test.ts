import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import { HubLease, RELAY_PREFIX } from '../../shared/runtime/engine/hub-lease.ts';
import { resyncRequests } from '../../shared/runtime/resync/requests.ts';
import { Reconciler } from '../../shared/runtime/reconciler.ts';
import { STEPS } from '../../shared/steps/index.ts';
import { serviceManifests } from '../support/manifests.ts';
import { Model } from '../support/model.ts';

const REFERENCE = 'hub-net-controller-manager-0_1';
const OURS = `${RELAY_PREFIX}host_1`;
const shop = serviceManifests('shop', 'web');

const heldBy = (holderIdentity, secondsAgo = 0) => ({
  spec: {
    holderIdentity,
    leaseDurationSeconds: 15,
    renewTime: new Date(Date.now() - secondsAgo * 1000).toISOString(),
  },
});

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date', 'performance'] }));
afterEach(() => void vi.useRealTimers());

function leaseOf() {
  const get = vi.fn();
  const lease = new HubLease({ get }, 'fleet-system');
  return { get, lease, holderGiven: (object) => (get.mockResolvedValue(object), lease.otherHolder()) };
}

test.for([
  ['is missing', () => undefined, undefined],
  ['was released', () => heldBy(''), undefined],
  ['is ours', () => heldBy(OURS), undefined],
  ['is ours and has expired', () => heldBy(OURS, 3600), undefined],
  ["is the reference's", () => heldBy(REFERENCE), REFERENCE],
  ['has expired by less than clocks may differ', () => heldBy(REFERENCE, 25), REFERENCE],
  ['expired long ago', () => heldBy(REFERENCE, 31), undefined],
  ['was never renewed', () => ({ spec: { holderIdentity: REFERENCE } }), undefined],
])('a new instance judges a Lease that %s', async ([, make, holder]) => {
  expect(await leaseOf().holderGiven(make())).toBe(holder);
});

test('a holder that is seen to renew is alive, however far behind its clock is', async () => {
  const { holderGiven } = leaseOf();
  await holderGiven(heldBy(REFERENCE, 600));
  vi.advanceTimersByTime(2000);
  expect(await holderGiven(heldBy(REFERENCE, 600))).toBe(REFERENCE);
  // A renewal between two looks that are far apart may be as old as the first.
  vi.advanceTimersByTime(300_000);
  expect(await holderGiven(heldBy(REFERENCE, 600))).toBeUndefined();
});

test('a holder that is seen not to renew is dead, however far ahead its clock was', async () => {
  const [{ holderGiven }, last] = [leaseOf(), heldBy(REFERENCE, -3600)];
  expect(await holderGiven(last)).toBe(REFERENCE);
  vi.advanceTimersByTime(15_001);
  expect(await holderGiven(last)).toBeUndefined();
});

test('passes share a read, but none is refused on one that began before it asked', async () => {
  const { get, lease } = leaseOf();
  get.mockResolvedValue(heldBy(OURS));
  const ask = () => Promise.all([1, 2, 3].map(() => lease.otherHolder()));
  await ask();
  expect(get).toHaveBeenCalledTimes(1);
  get.mockResolvedValueOnce(heldBy(REFERENCE));
  expect(await ask()).toEqual([REFERENCE, undefined, undefined]);
  expect(get).toHaveBeenCalledTimes(3);
});

function functionsOver(model) {
  const { systems, policy } = model.setting;
  const readLease = vi.fn();
  const get = (kind, ...rest) => (kind.kind === 'Lease' ? readLease() : systems.hub.get(kind, ...rest));
  const send = vi.fn(() => Promise.resolve());
  const reconciler = new Reconciler({
    steps: STEPS,
    systems: { ...systems, hub: { ...systems.hub, get } },
    policy,
    queue: { send },
    resyncMs: 300_000,
    slots: 1,
  });
  const handle = (step) =>
    reconciler.handle(
      model.inbox.findLast((message) => message.step === step),
      model.log,
    );
  return { reconciler, readLease, send, handle };
}

test('while the reference leads, no pass or resync writes or sends anything, and the log says why once', async () => {
  const model = new Model(shop.exported('a'), shop.profile());
  const { reconciler, readLease, send } = functionsOver(model);
  readLease.mockResolvedValue(heldBy(REFERENCE));
  for (const message of [...model.inbox, ...resyncRequests(true, [])])
    await reconciler.handle(message, model.log);
  await reconciler.resync(model.log);
  expect([model.hub.writes, model.hub.events, model.azure.writes, send.mock.calls]).toEqual([[], [], [], []]);
  expect(model.logs).toMatchObject([{ level: 'warn', holder: REFERENCE }]);
  expect(await reconciler.metrics.registry.metrics()).toContain(
    'fleetwire_passes_withheld_total{controller="resync"} 2',
  );
});

test('a pass that was withheld answers no other message', async () => {
  const model = new Model(shop.profile());
  const { reconciler, readLease } = functionsOver(model);
  const message = model.inbox.findLast(({ step }) => step === 'traffic');
  const handle = () =>
    reconciler.handle(message, model.log, undefined, { serial: { sender: 'relay', number: 1 } });
  readLease.mockResolvedValueOnce(heldBy(REFERENCE)).mockResolvedValue(heldBy(OURS));
  await handle();
  vi.advanceTimersByTime(60_000);
  await handle();
  expect(model.azure.writes).toHaveLength(1);
});

test('a quick pass reads the Lease once, however much it writes', async () => {
  const model = new Model(shop.profile());
  const { readLease, handle } = functionsOver(model);
  readLease.mockResolvedValue(heldBy(OURS));
  await handle('traffic');
  expect([model.hub.writes.length, model.azure.writes.length, readLease.mock.calls.length]).toEqual([
    2, 1, 1,
  ]);
});

test('a slow pass stops at its next write when the reference takes the Lease', async () => {
  const model = new Model(shop.profile());
  const { readLease, handle, send } = functionsOver(model);
  readLease.mockResolvedValueOnce(heldBy(OURS)).mockResolvedValue(heldBy(REFERENCE));
  model.hub.afterChange = () => vi.advanceTimersByTime(300);
  await handle('traffic');
  expect([model.hub.writes.length, model.azure.writes, send.mock.calls]).toEqual([1, [], []]);
});

test('a Lease that cannot be read is not taken for free: nothing is written, and the pass is retried', async () => {
  const model = new Model(shop.profile());
  const { readLease, handle, send } = functionsOver(model);
  readLease.mockRejectedValue(new KubeError('leases is forbidden', { status: 403 }));
  await handle('traffic');
  expect([model.hub.writes, model.azure.writes]).toEqual([[], []]);
  expect(send.mock.calls).toMatchObject([[{ body: { step: 'traffic', attempt: 1 } }]]);
  expect(model.logs).toMatchObject([{ class: 'user', error: 'leases is forbidden' }]);
});
