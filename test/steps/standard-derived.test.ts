// The Service that is derived from a standard import, on the model.
import { beforeEach, expect, test } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import { clustersOf, conditionIn, memberManifests, stateOf, withMeta } from '../support/manifests.ts';
import { DERIVED_SERVICE } from '../support/standard.ts';
import {
  a,
  b,
  c,
  exportFrom,
  GRPC,
  imported,
  joinMembers,
  model,
  service,
  standardDerived,
  standardExport,
  standardImport,
} from './standard-members.ts';

beforeEach(joinMembers);

test('KEP-3, DRV-5: the derived Service comes and goes with the type', async () => {
  exportFrom(a);
  await model.settle();
  a.apply(service({ clusterIP: 'None', ports: [] }));
  await model.settle();
  expect([c.all('Service'), c.read(standardImport()).spec.ips]).toEqual([[], undefined]);
  expect(c.read(standardImport()).metadata.annotations).not.toHaveProperty([DERIVED_SERVICE]);
  expect(imported(c)[0].metadata.labels).not.toHaveProperty(['kubernetes.io/service-name']);
  a.apply(service({ type: 'NodePort' }));
  await model.settle();
  expect(imported(c)[0].metadata.labels['kubernetes.io/service-name']).toBe('derived-web');
});

test('exporting a derived Service sends no imported endpoint round again', async () => {
  exportFrom(a);
  await model.settle();
  c.apply(memberManifests('team', 'derived-web').standardExport());
  await model.settle();
  expect(model.hub.all('EndpointSliceExport')).toHaveLength(1);
});

test("a user's copy of a derived Service, and their Service in its place, are neither changed nor routed to", async () => {
  exportFrom(a);
  await model.settle();
  const { metadata, spec } = c.read(standardDerived());
  c.apply({ ...withMeta(standardDerived('copy'), { annotations: metadata.annotations }), spec });
  c.remove(standardDerived());
  c.apply({ ...standardDerived(), spec: { ports: [GRPC] } });
  const theirs = c.all('Service');
  await model.settle();
  expect(c.all('Service')).toEqual(theirs);
  expect(imported(c)[0].metadata.labels).not.toHaveProperty(['kubernetes.io/service-name']);
});

test('a chosen name that no Service can have is reported, and the old Service serves on', async () => {
  exportFrom(a);
  await model.settle();
  c.edit(standardImport(), ({ metadata }) => (metadata.annotations[DERIVED_SERVICE] = 'No.Name'));
  await model.settle();
  expect(conditionIn(c.read(standardImport()), 'Ready').message).toContain('"No.Name" is not a valid name');
  expect(c.read(standardImport()).spec.ips).toEqual([c.read(standardDerived()).spec.clusterIP]);
  expect(imported(c)[0].metadata.labels['kubernetes.io/service-name']).toBe('derived-web');
});

test("a derived Service that takes the place of a deleted one is not exported by that one's export", async () => {
  for (const cluster of [a, c])
    exportFrom(cluster, {}, { exportedAnnotations: { [DERIVED_SERVICE]: 'web' } });
  await model.settle();
  a.remove(service());
  await model.settle();
  expect([a.read(service()).metadata.ownerReferences.length, clustersOf(b.read(standardImport()))]).toEqual([
    1,
    ['c'],
  ]);
  expect(conditionIn(a.read(standardExport()), 'Valid').message).toContain('is derived from an import');
  c.remove(standardExport());
  await model.settle();
  expect(b.read(standardImport())).toBeUndefined();
});

test('a rename that would be refused leaves the old Service serving', async () => {
  exportFrom(a);
  await model.settle();
  const derived = c.read(standardDerived());
  c.before = (request) => {
    if (/^(try|create) Service /.test(request)) throw new KubeError('denied by policy', { status: 403 });
  };
  c.edit(standardImport(), ({ metadata }) => (metadata.annotations[DERIVED_SERVICE] = 'other'));
  await model.settle();
  expect(conditionIn(c.read(standardImport()), 'Ready').message).toContain('denied by policy');
  expect([c.all('Service'), c.read(standardImport()).spec.ips]).toEqual([
    [derived],
    [derived.spec.clusterIP],
  ]);
});

test('DRV-2: a derived Service with a chosen name is still ours once its annotations are wiped', async () => {
  exportFrom(a, {}, { exportedAnnotations: { [DERIVED_SERVICE]: 'chosen' } });
  await model.settle();
  c.edit(standardDerived('chosen'), ({ metadata }) => (metadata.annotations = {}));
  await model.settle();
  expect(stateOf(c.read(standardImport()), 'Ready')).toBe('True/Ready');
  expect(imported(c)[0].metadata.labels['kubernetes.io/service-name']).toBe('chosen');
});

test('an import for which another system has derived a Service is left as it is', async () => {
  const theirs = standardImport({ type: 'ClusterSetIP', ports: [GRPC], ips: ['10.96.9.9'] });
  c.apply(withMeta(theirs, { uid: 'theirs', annotations: { [DERIVED_SERVICE]: 'derived-abc' } }));
  const ownerReferences = [
    { apiVersion: theirs.apiVersion, kind: theirs.kind, name: 'web', uid: 'theirs', controller: true },
  ];
  c.apply({ ...withMeta(standardDerived('derived-abc'), { ownerReferences }), spec: { ports: [GRPC] } });
  await model.settle();
  expect(c.writes).toEqual([]);
});

test('a name that the author of an import chose outlives its derived Service', async () => {
  const annotations = { [DERIVED_SERVICE]: 'mine' };
  c.apply(withMeta(standardImport({ type: 'ClusterSetIP', ports: [GRPC] }), { annotations }));
  await model.settle();
  c.edit(standardImport(), ({ spec }) => (spec.type = 'Headless'));
  await model.settle();
  expect([c.all('Service'), c.read(standardImport()).metadata.annotations]).toEqual([[], annotations]);
});

test('KEP-4: a second rename keeps the address, though the message names no Service', async () => {
  exportFrom(a);
  const addresses = [];
  for (const name of [undefined, 'first', 'second']) {
    if (name) c.edit(standardImport(), ({ metadata }) => (metadata.annotations[DERIVED_SERVICE] = name));
    await model.pass('standard-import', 'c:team/web', {});
    await model.settle();
    addresses.push(...c.read(standardImport()).spec.ips);
  }
  expect([new Set(addresses).size, c.writes.filter((write) => write.startsWith('delete Service'))]).toEqual([
    1,
    ['delete Service team/derived-web', 'delete Service team/first'],
  ]);
  expect(c.writes.indexOf('delete Service team/first')).toBeLessThan(
    c.writes.indexOf('create Service team/second'),
  );
});
