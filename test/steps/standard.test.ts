// What the standard API exports and imports, on the model.
import { beforeEach, expect, test } from 'vitest';
import {
  clustersOf,
  conditionIn,
  member,
  memberManifests,
  N,
  namespace,
  withMeta,
} from '../support/manifests.ts';
import { DERIVED_SERVICE } from '../support/standard.ts';
import {
  a,
  b,
  c,
  conflictIn,
  exportFrom,
  GRPC,
  imported,
  joinMembers,
  model,
  multiClusterService,
  service,
  serviceExport,
  slice,
  sourceOf,
  standardDerived,
  standardExport,
  standardImport,
  summary,
} from './standard-members.ts';

beforeEach(joinMembers);

test("KEP-9: what is no longer exported leaves the import, and others' labels stay", async () => {
  exportFrom(
    a,
    {},
    { exportedLabels: { one: '1' }, exportedAnnotations: { [DERIVED_SERVICE]: 'web-everywhere' } },
  );
  await model.settle();
  const { clusterIP } = c.read(standardDerived('web-everywhere')).spec;
  c.edit(standardImport(), ({ metadata }) => (metadata.labels.theirs = 'yes'));
  a.apply(standardExport({ exportedLabels: { two: '2' } }));
  await model.settle();
  expect(c.read(standardImport()).metadata.labels).toEqual({ theirs: 'yes', two: '2' });
  expect(c.all('Service')).toMatchObject([{ metadata: { name: 'derived-web' }, spec: { clusterIP } }]);
  expect(imported(c).map(({ metadata }) => metadata.name)).toEqual([
    expect.stringMatching(/^derived-web-a-/),
  ]);
});

test.each([
  [{ exportedLabels: { good: 'x', bad: 'a b' } }, {}, '"bad" has the invalid value "a b"'],
  [{ exportedLabels: { good: 'x', 'no key': 'x' } }, {}, '"no key" is not a valid key'],
  [
    { exportedLabels: { good: 'x' }, exportedAnnotations: { 'fleetwire.dev/cluster-ips': 'x' } },
    {},
    'is reserved',
  ],
  [
    { exportedLabels: { good: 'x' }, exportedAnnotations: { big: 'x'.repeat(140_000) } },
    {},
    'larger than 128 KiB',
  ],
  [{ exportedLabels: { good: 'x' } }, { [`${N}/weight`]: 'abc' }, 'not a whole number'],
])(
  'KEP-9: a mistake in an export is named, and the rest is exported (%#)',
  async (spec, annotations, cause) => {
    exportFrom(a);
    a.apply(withMeta(standardExport(spec), { annotations }));
    await model.settle();
    expect(conditionIn(a.read(standardExport()), 'Ready')).toMatchObject({
      status: 'False',
      reason: 'Failed',
      message: expect.stringContaining(cause),
    });
    expect([c.read(standardImport()).metadata.labels, imported(c).length]).toEqual([{ good: 'x' }, 1]);
  },
);

test('KEP-8: slices carry what kube-proxy needs for the traffic policies', async () => {
  exportFrom(a, { internalTrafficPolicy: 'Local', trafficDistribution: 'PreferClose' });
  a.apply(slice([], { endpoints: [{ addresses: ['10.0.0.1'], nodeName: 'node-1', zone: 'west-1' }] }));
  await model.settle();
  const hints = { forZones: [{ name: 'west-1' }] };
  expect(
    [a, c].map((cluster) => imported(cluster)[0].endpoints.map((one) => [one.nodeName, one.hints])),
  ).toEqual([[['node-1', hints]], [[undefined, hints]]]);
});

test('KEP-2: an import follows its namespace, and a member that joins later gets it', async () => {
  exportFrom(a);
  const d = model.join('d');
  await model.settle();
  expect(d.all()).toEqual([]);
  d.apply(withMeta(namespace('team'), { finalizers: ['kubernetes'] }));
  await model.settle();
  expect(imported(d)).toHaveLength(1);
  d.remove(namespace('team'));
  await model.settle();
  expect(imported(d)).toEqual([]);
  expect(model.hub.all().filter(({ metadata }) => metadata.namespace === 'fleet-member-d')).toEqual([]);
});

test('KEP-12: the source cluster is the Member name, which is one DNS label', async () => {
  const far = model.join('eu-west-2');
  exportFrom(far);
  await model.settle();
  expect([imported(c).map(sourceOf), clustersOf(c.read(standardImport()))]).toEqual([
    ['eu-west-2'],
    ['eu-west-2'],
  ]);
});

test('the two APIs share no import, and each export outlives the other', async () => {
  model.hub.apply(namespace('team'));
  exportFrom(a);
  b.apply(service({ ports: [GRPC] }), slice(['10.0.0.2']), serviceExport());
  c.apply(multiClusterService());
  await model.settle();
  const addresses = () =>
    c
      .all('EndpointSlice')
      .map(({ metadata, endpoints }) => `${metadata.namespace} ${endpoints[0].addresses}`)
      .sort();
  expect([addresses(), conflictIn(a)]).toEqual([
    ['fleet-system 10.0.0.2', 'team 10.0.0.1'],
    'False/NoConflicts',
  ]);
  b.apply(standardExport());
  await model.settle();
  b.remove(serviceExport());
  await model.settle();
  expect(addresses()).toEqual(['team 10.0.0.1', 'team 10.0.0.2']);
});

test.each(['remove', 'destroy'])("deleting the hub's summary (%s) disturbs no importer", async (verb) => {
  exportFrom(a);
  await model.settled();
  model.hub[verb](summary);
  await model.pass('standard-import', 'c:team/web');
  await model.settle((count) => count - 1);
  expect([c.writes, clustersOf(model.hub.read(summary))]).toEqual([[], ['a']]);
});

test("on the reference's hub CRDs an export says what is missing, and nothing is written there", async () => {
  model.hub.hasReferenceCrds = true;
  exportFrom(a);
  await model.settle();
  expect(conditionIn(a.read(standardExport()), 'Ready').message).toContain("Install Fleetwire's");
  expect([...model.hub.all('InternalServiceExport'), ...model.hub.all('EndpointSliceExport')]).toEqual([]);
});

test('RT-11: a member that leaves keeps what its users wrote, and nothing of ours', async () => {
  const byHand = memberManifests('team', 'db').standardImport({ type: 'ClusterSetIP', ports: [GRPC] });
  exportFrom(a);
  exportFrom(c);
  c.apply(byHand);
  await model.settle();
  model.hub.remove(member('c'));
  await model.settle();
  expect(
    c
      .all()
      .map(({ kind, metadata }) => `${kind} ${metadata.name}`)
      .sort(),
  ).toEqual([
    'EndpointSlice web-x',
    'Namespace team',
    'Service web',
    'ServiceExport web',
    'ServiceImport db',
  ]);
  expect(c.read(byHand)).toMatchObject({ metadata: { annotations: {} }, status: {} });
  expect([c.read(byHand).spec.ips, c.read(standardExport()).status, imported(a).map(sourceOf)]).toEqual([
    undefined,
    {},
    ['a'],
  ]);
});

test("a user's copies of an import and of an imported slice are not deleted", async () => {
  exportFrom(a);
  await model.settle();
  const copies = [c.read(standardImport()), imported(c)[0]].map(({ metadata: { annotations }, ...rest }) => ({
    ...rest,
    metadata: {
      namespace: 'team',
      name: 'copy',
      annotations: { ...annotations, [DERIVED_SERVICE]: undefined },
    },
  }));
  c.apply(...copies);
  a.remove(standardExport());
  await model.settle();
  expect(copies.map((copy) => c.read(copy)?.metadata.name)).toEqual(['copy', 'copy']);
});

test("KEP-8: an endpoint's new node reaches its own cluster's import", async () => {
  exportFrom(a);
  for (const nodeName of ['node-1', 'node-2']) {
    a.apply(slice([], { endpoints: [{ addresses: ['10.0.0.1'], nodeName }] }));
    await model.settle();
  }
  expect(imported(a)[0].endpoints[0].nodeName).toBe('node-2');
});

test('on a CRD that prunes the generation of conditions, an export settles', async () => {
  exportFrom(a);
  await model.settle();
  a.edit(standardExport(), ({ status }) => status.conditions.forEach((one) => delete one.observedGeneration));
  expect(await model.resync()).toEqual([]);
});
