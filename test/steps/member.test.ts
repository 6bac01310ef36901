import { expect, test } from 'vitest';
import { memberCluster, N, serviceManifests } from '../support/manifests.ts';
import { Model } from '../support/model.ts';

const { exported, imported, slice, copy } = serviceManifests('shop');
const KEY = 'fleet-member-c/c';

async function fleetWithHeldCopies() {
  const model = new Model(memberCluster('c'), exported('a'), slice('a'), imported('c'), imported('d'));
  model.policy.importPolicy = 'shared';
  await model.settle();
  for (const importer of ['c', 'd']) {
    model.hub.edit(
      copy('a', importer),
      ({ metadata }) => (metadata.finalizers = [`${N}/endpointsliceimport-cleanup`, 'example.com/hold']),
    );
  }
  return model.settled();
}

test('HMC-1: a member that is not being deleted plans nothing', async () => {
  const model = await fleetWithHeldCopies();
  model.time += 3_600_000;
  expect(await model.plan('member', KEY)).toEqual({ stages: [], outcome: { type: 'success' } });
});

test('HMC-2: a member that is being deleted is looked at again when the wait is over', async () => {
  const model = await fleetWithHeldCopies();
  model.hub.remove(memberCluster('c'));
  await model.settle();
  model.time += 100_000;
  expect(await model.plan('member', KEY)).toEqual({
    stages: [],
    outcome: { type: 'requeue_after', delayMs: 800_000 },
  });
});

test("HMC-3, F-17: after the wait only our finalizer goes, only from that member's copies, even if the timer was lost", async () => {
  const model = await fleetWithHeldCopies();
  model.hub.remove(memberCluster('c'));
  await model.settled();
  model.time += 900_000;
  await model.resync();
  await model.settle();
  expect(model.hub.writes).toEqual(['update EndpointSliceImport fleet-member-c/a-shop-web']);
  expect(model.hub.read(copy('a', 'c')).metadata.finalizers).toEqual(['example.com/hold']);
});

test('HMC-2, F-17: a deletion that no event announced gets its timer from the resync that the relay asks for', async () => {
  const model = await fleetWithHeldCopies();
  model.hub.remove(memberCluster('c'));
  await model.settle();
  expect([await model.resync({ hub: true, members: new Set() }), await model.resync()]).toMatchObject([
    [{ step: 'member', key: KEY }],
    [],
  ]);
});

test('RT-7: a member whose name fits no hub namespace is logged and skipped', () => {
  const model = new Model(memberCluster('has.dots'));
  expect(model.inbox).toEqual([]);
  expect(model.logs).toMatchObject([{ level: 'warn', kind: 'MemberCluster', object: 'has.dots' }]);
});
