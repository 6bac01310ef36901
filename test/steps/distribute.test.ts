import { expect, test } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import { addressesOf, conditionIn, HTTP, N, serviceManifests, withMeta } from '../support/manifests.ts';
import { Model, stagesOf } from '../support/model.ts';

const { exported, imported, slice, copy, serviceImport, origin } = serviceManifests('shop');
const KEY = 'fleet-member-a/a-shop-web';
const MEMBER_HOLDS = { finalizers: [`${N}/endpointsliceimport-cleanup`] };

function distributed(...more) {
  const model = new Model(exported('a'), slice('a'), imported('c'), ...more);
  model.policy.importPolicy = 'shared';
  return model.settled();
}
const copies = (model) => model.hub.all('EndpointSliceImport').map(({ metadata }) => metadata.namespace);
const isHeld = (model) =>
  !!model.hub.read(slice('a')).metadata.finalizers?.includes(`${N}/endpointsliceexport-cleanup`);

test('HEE-5: finalizer first, then an exact copy for each importer', async () => {
  const model = await distributed(imported('d'), exported('b'));
  model.hub.apply(slice('b'));
  expect(stagesOf(await model.plan('distribute', 'fleet-member-b/b-shop-web'))).toEqual([
    ['update EndpointSliceExport fleet-member-b'],
    ['create EndpointSliceImport fleet-member-c', 'create EndpointSliceImport fleet-member-d'],
  ]);
  await model.settle();
  expect(model.hub.read(copy('b', 'd')).spec).toEqual(slice('b').spec);
});

test('HEE-5: a change is one pass and one write, and our own write wakes nothing', async () => {
  const model = await distributed();
  model.hub.apply(slice('a', ['10.0.0.2']));
  expect(await model.settle()).toBe(1);
  expect(model.hub.requests.toSorted()).toEqual([
    'get EndpointSliceExport fleet-member-a/a-shop-web',
    'get EndpointSliceImport fleet-member-c/a-shop-web',
    'get ServiceImport shop/web',
    'update EndpointSliceImport fleet-member-c/a-shop-web',
  ]);
  expect(addressesOf(model.hub.read(copy('a', 'c')))).toEqual(['10.0.0.2']);
});

test('HEE-5: an importer that leaves loses its copy, and the other keeps its own', async () => {
  const model = await distributed(imported('d'));
  model.hub.remove(imported('c'));
  await model.settle();
  expect(copies(model)).toEqual(['fleet-member-d']);
});

test('HEE-5: an importer whose namespace refuses writes does not hold up another', async () => {
  const model = await distributed(imported('d'));
  model.hub.before = (request) => {
    if (request.startsWith('update EndpointSliceImport fleet-member-c'))
      throw new KubeError('no', { status: 403 });
  };
  model.hub.apply(slice('a', ['10.0.0.2']));
  expect(await model.pass('distribute', KEY)).toMatchObject({ type: 'error', class: 'user' });
  expect(addressesOf(model.hub.read(copy('a', 'd')))).toEqual(['10.0.0.2']);
});

test('HEE-1: a deleted slice has its copies deleted, and goes without waiting for them', async () => {
  const model = await distributed(imported('d'));
  model.hub.apply(withMeta({ ...copy('a', 'c'), spec: slice('a').spec }, MEMBER_HOLDS));
  model.hub.remove(slice('a'));
  await model.pass('distribute', KEY, {});
  expect(model.hub.writes.at(-1)).toBe('update EndpointSliceExport fleet-member-a/a-shop-web');
  expect(model.hub.read(slice('a'))).toBeUndefined();
  expect(model.hub.all('EndpointSliceImport')).toMatchObject([
    { metadata: { deletionTimestamp: expect.any(String) } },
  ]);
});

test('HEE-2: copies stay while the ServiceImport of an accepted export is being made again', async () => {
  const model = await distributed();
  model.hub.destroy(serviceImport);
  expect(await model.plan('distribute', KEY)).toEqual({ stages: [], outcome: { type: 'success' } });
  await model.settle((count) => count - 1);
  expect(model.hub.writes.filter((write) => write.includes('EndpointSlice'))).toEqual([]);
});

test('HEE-2, F-7: copies go when nothing is exported any more', async () => {
  const model = await distributed();
  model.hub.remove(exported('a'));
  await model.settle();
  expect([copies(model), isHeld(model)]).toEqual([[], false]);
});

test('F-7: the slices of a conflicted cluster are withdrawn, and return when it is accepted', async () => {
  const model = await distributed(exported('b'));
  model.hub.apply(exported('a', { ports: [{ ...HTTP, port: 81 }] }));
  await model.settle();
  expect(copies(model)).toEqual([]);
  model.hub.apply(exported('a'));
  await model.settle();
  expect(copies(model)).toEqual(['fleet-member-c']);
});

test('HEE-3: with no importer there is no copy and no finalizer', async () => {
  const model = await distributed();
  expect(isHeld(model)).toBe(true);
  model.hub.remove(imported('c'));
  await model.settle();
  expect([copies(model), isHeld(model)]).toEqual([[], false]);
});

test.for(['{', undefined])('HEE-4: nothing is written while the claim is %j', async (text) => {
  const model = await distributed();
  model.hub.edit(serviceImport, ({ metadata }) => (metadata.annotations[`${N}/service-in-use-by`] = text));
  model.hub.apply(slice('a', ['10.0.0.2']));
  expect((await model.plan('distribute', KEY)).stages).toEqual([]);
  await model.settle();
  expect(addressesOf(model.hub.read(copy('a', 'c')))).toEqual(['10.0.0.2']);
});

test("F-7: a slice that speaks for another cluster gets a condition, and does not touch that cluster's copy", async () => {
  const forged = withMeta(slice('a', ['6.6.6.6']), { namespace: 'fleet-member-b' });
  const model = await distributed(exported('b'), forged);
  expect(model.hub.all('EndpointSliceImport').map(addressesOf)).toEqual([['10.0.0.1']]);
  expect(conditionIn(model.hub.read(forged), 'Distributed')).toMatchObject({
    status: 'False',
    message: expect.stringContaining('cluster "a"'),
  });

  model.hub.edit(forged, ({ spec }) => (spec.endpointSliceReference = origin('b', 'EndpointSlice')));
  await model.settle();
  expect(model.hub.read(forged).status).toEqual({});
});

test("F-7, F-9: two clusters' slices of one name are both served, and each is withdrawn alone", async () => {
  const twin = withMeta(slice('b', ['10.0.0.2']), { name: 'a-shop-web' });
  const model = await distributed(exported('b'));
  model.hub.apply(twin);
  await model.settle();
  expect(model.hub.all('EndpointSliceImport').map(addressesOf)).toEqual([['10.0.0.1'], ['10.0.0.2']]);
  model.hub.remove(slice('a'));
  await model.settle();
  expect(model.hub.all('EndpointSliceImport').map(addressesOf)).toEqual([['10.0.0.2']]);
  expect(await model.resync()).toEqual([]);
});

test('F-10: an edited copy is put right, and a deleted one is waited out and made again', async () => {
  const model = await distributed();
  model.hub.edit(copy('a', 'c'), (object) => {
    object.spec.endpoints = [];
    object.spec.endpointSliceReference.clusterId = 'z';
    Object.assign(object.metadata, MEMBER_HOLDS);
  });
  await model.settle();
  expect(model.hub.read(copy('a', 'c')).spec).toEqual(slice('a').spec);

  model.hub.remove(copy('a', 'c'));
  expect((await model.plan('distribute', KEY)).stages).toEqual([]);
  model.hub.destroy(copy('a', 'c'));
  await model.settle();
  expect(model.hub.read(copy('a', 'c')).metadata.deletionTimestamp).toBeUndefined();
});

test('a copy whose slice went without our finalizer is deleted', async () => {
  const model = await distributed();
  model.hub.destroy(slice('a'));
  await model.settle();
  expect(copies(model)).toEqual([]);
});

test('a failed read removes nothing', async () => {
  const model = await distributed();
  model.hub.before = (request) => {
    if (request.startsWith('get ServiceImport'))
      throw new KubeError('not served', { status: 404, kindNotServed: true });
  };
  expect(await model.pass('distribute', KEY)).toMatchObject({ type: 'error' });
  expect(model.hub.writes).toEqual([]);
});

test('a corrupt source annotation is repaired', async () => {
  const model = await distributed();
  model.hub.edit(copy('a', 'c'), ({ metadata }) => (metadata.annotations['fleetwire.dev/source'] = '{{'));
  await model.resync();
  await model.settle();
  expect(model.hub.read(copy('a', 'c')).metadata.annotations['fleetwire.dev/source']).toBe(KEY);
});
