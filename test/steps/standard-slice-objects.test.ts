// A standard import's `status.endpointSliceObjects`, on the model.
import { beforeEach, expect, test } from 'vitest';
import { stateOf } from '../support/manifests.ts';
import type { ModelCluster } from '../support/model-cluster.ts';
import {
  a,
  b,
  c,
  exportFrom,
  GRPC,
  imported,
  joinMembers,
  model,
  slice,
  standardImport,
} from './standard-members.ts';

beforeEach(joinMembers);

const valueIn = (cluster: ModelCluster): string | undefined =>
  cluster.read(standardImport()).status.endpointSliceObjects;
const crdReads = (cluster: ModelCluster): string[] =>
  cluster.requests.filter((request) => request.startsWith('get CustomResourceDefinition'));

test.each([
  ['ClusterSetIP', {}],
  ['Headless', { clusterIP: 'None' }],
])('a %s import says Present, and once it does the CRD is not read', async (_type, spec) => {
  exportFrom(a, spec);
  await model.settled();
  expect([a, b, c].map(valueIn)).toEqual(['Present', 'Present', 'Present']);
  await model.pass('standard-import', 'c:team/web', {});
  expect([await model.resync(), crdReads(c), c.writes]).toEqual([[], [], []]);
});

test('endpoints come and go without a write to the import or a read of either CRD', async () => {
  b.lackedStatusFields = ['endpointSliceObjects'];
  exportFrom(a);
  await model.settled();
  a.apply(slice(['10.0.0.2']));
  await model.settle();
  expect(imported(b)[0].endpoints[0].addresses).toEqual(['10.0.0.2']);
  a.remove(slice([]));
  await model.settle();
  expect([imported(c), valueIn(c)]).toEqual([[], 'Present']);
  for (const cluster of [b, c])
    expect([crdReads(cluster), cluster.writes.filter((one) => one.includes('ServiceImport'))]).toEqual([
      [],
      [],
    ]);
});

test('it is left out where the CRD lacks it, and written once when the CRD is upgraded', async () => {
  c.lackedStatusFields = ['endpointSliceObjects'];
  exportFrom(a);
  await model.settled();
  expect([valueIn(b), valueIn(c)]).toEqual(['Present', undefined]);
  expect(stateOf(c.read(standardImport()), 'Ready')).toBe('True/Ready');
  expect([await model.resync(), crdReads(c).length]).toEqual([[], 1]);

  c.lackedStatusFields = [];
  await model.resync();
  await model.settle();
  expect([valueIn(c), c.writes]).toEqual(['Present', ['status ServiceImport team/web']]);
  expect(await model.resync()).toEqual([]);
});

test.each(['Absent', 'Present', 'OfALaterRelease', undefined])(
  "someone else's import keeps its value (%s) when we serve it and when we stop",
  async (endpointSliceObjects) => {
    c.apply({ ...standardImport({ type: 'ClusterSetIP', ports: [GRPC] }), status: { endpointSliceObjects } });
    await model.settle();
    expect([stateOf(c.read(standardImport()), 'Ready'), valueIn(c)]).toEqual([
      'True/Ready',
      endpointSliceObjects,
    ]);
    c.edit(standardImport(), ({ spec }) => (spec.type = 'Headless'));
    await model.settle();
    expect([c.all('Service'), valueIn(c)]).toEqual([[], endpointSliceObjects]);
  },
);
