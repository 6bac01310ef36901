// Derived Services of the standard API, on real API servers.
import { expect } from 'vitest';
import { customResourceDefinition } from '../../shared/api/crd.ts';
import { StandardImport } from '../../shared/api/multicluster.ts';
import { meanwhile, quiet, record, runResync, test } from '../support/fleet.ts';
import { conditionIn, memberManifests, stateOf } from '../support/manifests.ts';
import { relayHoldsKeys } from '../support/metrics.ts';
import { importedAddresses } from '../support/site.ts';
import { DERIVED_SERVICE, standardSlices } from '../support/standard.ts';

const BY_HAND = { type: 'ClusterSetIP', ports: [{ name: 'http', port: 80, appProtocol: 'http' }] };
const CHOSEN_NAME = `/metadata/annotations/${DERIVED_SERVICE.replace('/', '~1')}`;

const readyIn = (admin, site) =>
  expect.poll(async () => stateOf(await admin.read(site.standardImport()), 'Ready'));

async function expectSilence(fleet) {
  await quiet(fleet);
  const seen = record(fleet);
  await runResync(fleet);
  await quiet(fleet);
  expect([seen.messages, ...fleet.members.flatMap(seen.writes)]).toEqual([[]]);
}

test('DRV-1, DRV-2, DRV-4, KEP-4: drift is repaired, the address never changes, and Events tell only of changes', async ({
  fleet,
  site,
}) => {
  const [a, , c] = site.members;
  await a.create(site.service(), site.slice(['10.1.0.1']), site.standardExport());
  await readyIn(c, site).toBe('True/Ready');
  const { spec, metadata } = await c.read(site.standardDerived());
  expect(spec).toMatchObject({ type: 'ClusterIP', ports: [{ name: 'http', port: 80 }] });
  expect(spec).not.toHaveProperty('selector');
  expect(metadata.ownerReferences).toMatchObject([{ kind: 'ServiceImport', name: 'web' }]);
  await expectSilence(fleet);
  expect(await c.eventsOf(site.standardImport())).toEqual(['Normal SyncDerivedServiceSucceed']);

  const derivedSpec = () => expect.poll(async () => (await c.read(site.standardDerived()))?.spec);
  const drift = {
    '/spec/selector': { a: 'b' },
    '/spec/type': 'NodePort',
    '/spec/externalIPs': ['192.0.2.1'],
    '/metadata/annotations': {},
  };
  await c.set(site.standardDerived(), drift);
  await derivedSpec().toEqual(spec);
  await c.remove(site.standardDerived());
  await derivedSpec().toEqual(spec);
  // With the functions stopped, the garbage collector is sure to take the derived Service first.
  await meanwhile(fleet.functions, 'stopped', async () => {
    await c.remove(site.standardImport());
    await derivedSpec().toBeUndefined();
    await expect.poll(() => relayHoldsKeys(fleet)).toBe(false);
  });
  await derivedSpec().toEqual(spec);

  const [slice] = await standardSlices(c, site.namespace);
  await c.set({ ...site.slice(), metadata: slice.metadata }, { '/metadata/labels': {} });
  await expect.poll(() => importedAddresses(c, site.standardDerived())).toEqual(['10.1.0.1']);
});

test("scenario 17: a user's Service of the derived name is left alone, and another name can be chosen", async ({
  site,
}) => {
  const [a, , c] = site.members;
  const theirs = await c.create(memberManifests(site.namespace, 'derived-web').service());
  await a.create(site.service(), site.slice(['10.1.0.1']), site.standardExport());
  await readyIn(c, site).toBe('False/NameTaken');
  expect(conditionIn(await c.read(site.standardImport()), 'Ready').message).toContain('derived-web');
  await expect.poll(() => standardSlices(c, site.namespace)).toHaveLength(1);
  expect(await importedAddresses(c, site.standardDerived())).toEqual([]);
  await expect.poll(() => c.eventsOf(site.standardImport())).toEqual(['Warning SyncDerivedServiceFailed']);

  await c.set(site.standardImport(), { [CHOSEN_NAME]: 'web' });
  await expect.poll(() => importedAddresses(c, site.standardDerived('web'))).toEqual(['10.1.0.1']);
  await readyIn(c, site).toBe('True/Ready');
  const { clusterIP } = (await c.read(site.standardDerived('web'))).spec;

  await c.set(site.standardImport(), { [CHOSEN_NAME]: 'derived-web' });
  await readyIn(c, site).toBe('False/NameTaken');
  expect(await importedAddresses(c, site.standardDerived('web'))).toEqual(['10.1.0.1']);
  expect(await c.read(site.standardDerived())).toEqual(theirs);
  await c.remove(site.standardDerived());
  await expect.poll(() => importedAddresses(c, site.standardDerived())).toEqual(['10.1.0.1']);
  expect([
    (await c.read(site.standardDerived())).spec.clusterIP,
    await c.read(site.standardDerived('web')),
  ]).toEqual([clusterIP, undefined]);
  c.created.pop();
});

test('scenario 17: a name of 63 characters, and ports of which one has no name, still give a valid Service', async ({
  site,
}) => {
  const [a, b, c] = site.members;
  const long = memberManifests(site.namespace, 'w'.repeat(63));
  await a.create(
    long.service({ ports: [{ port: 81 }] }),
    long.slice(['10.1.0.1'], { ports: [{ port: 8081 }] }),
    long.standardExport(),
  );
  await b.create(long.service(), long.standardExport());
  await expect.poll(async () => (await c.read(long.standardImport()))?.spec.ports).toHaveLength(2);
  await readyIn(c, long).toBe('True/Ready');
  const derived = long.standardDerived(
    (await c.read(long.standardImport())).metadata.annotations[DERIVED_SERVICE],
  );
  expect(derived.metadata.name).toMatch(/^derived-w+-[\da-f]{10}$/);
  const names = ({ ports }) => ports.map(({ name }) => name);
  expect(names((await c.read(derived)).spec)).toEqual(['port-81-tcp', 'http']);
  await expect
    .poll(async () => (await standardSlices(c, site.namespace)).flatMap(names))
    .toEqual(['port-81-tcp']);
});

test('DRV-1, DRV-3, DRV-5, DRV-6: an import written by hand is served, and never deleted', async ({
  fleet,
  site,
}) => {
  const [a, , c] = site.members;
  await c.create(site.standardImport(BY_HAND));
  await readyIn(c, site).toBe('True/Ready');
  const { clusterIP } = (await c.read(site.standardDerived())).spec;
  expect((await c.read(site.standardImport())).spec).toEqual({
    ...BY_HAND,
    ips: [clusterIP],
    ipFamilies: ['IPv4'],
  });

  await a.create(site.service(), site.slice(['10.1.0.1']), site.standardExport());
  await expect.poll(() => importedAddresses(c, site.standardDerived())).toEqual(['10.1.0.1']);
  await a.remove(site.standardExport());
  await expect.poll(() => importedAddresses(c, site.standardDerived())).toEqual([]);

  await c.set(site.standardImport(), { '/spec/ips': ['192.0.2.7'] });
  await expect
    .poll(() => c.read(site.standardDerived()))
    .toMatchObject({
      spec: {
        type: 'LoadBalancer',
        clusterIP,
        allocateLoadBalancerNodePorts: false,
        loadBalancerClass: expect.stringContaining('fleetwire.dev/'),
      },
      status: { loadBalancer: { ingress: [{ ip: '192.0.2.7' }] } },
    });
  await expectSilence(fleet);
  await c.set(site.standardImport(), { '/spec/ips': [] });
  await expect.poll(async () => (await c.read(site.standardImport())).spec.ips).toEqual([clusterIP]);
  expect((await c.read(site.standardDerived())).spec.type).toBe('ClusterIP');

  await c.set(site.standardImport(), { '/spec/type': 'Headless' });
  await expect.poll(() => c.read(site.standardDerived())).toBeUndefined();
  const { metadata, spec } = await c.read(site.standardImport());
  expect([metadata.annotations, spec.ips]).toEqual([undefined, undefined]);

  await c.set(site.standardImport(), { '/spec/type': 'ClusterSetIP' });
  await readyIn(c, site).toBe('True/Ready');
  await meanwhile(fleet.relay, 'stopped', async () => {
    await c.remove(site.standardImport());
    await runResync(fleet);
    await expect.poll(() => c.read(site.standardDerived())).toBeUndefined();
  });
});

test('DRV-4, KEP-10: an import that no Service can match says why, and recovers when fixed', async ({
  site,
}) => {
  const [, , c] = site.members;
  await c.create(site.standardImport({ ...BY_HAND, ipFamilies: ['IPv4', 'IPv6'] }));
  await readyIn(c, site).toBe('False/IPFamilyNotSupported');
  await c.set(site.standardImport(), { '/spec': { ...BY_HAND, ports: [{ port: 70000 }] } });
  await readyIn(c, site).toBe('False/Failed');
  expect(conditionIn(await c.read(site.standardImport()), 'Ready').message).toContain('70000');
  await c.set(site.standardImport(), { '/spec': BY_HAND });
  await readyIn(c, site).toBe('True/Ready');

  const derived = await c.read(site.standardDerived());
  for (const ipFamilies of [['IPv6'], ['IPv4', 'IPv6']]) {
    const { generation } = (await c.set(site.standardImport(), { '/spec/ipFamilies': ipFamilies })).metadata;
    await expect
      .poll(() => c.read(site.standardImport()))
      .toMatchObject({
        spec: { ipFamilies },
        status: { conditions: [{ reason: 'IPFamilyNotSupported', observedGeneration: generation }] },
      });
    expect(await c.read(site.standardDerived())).toEqual(derived);
  }
});

test('KEP-4: an import whose address another Service took meanwhile gets a new one', async ({
  fleet,
  site,
}) => {
  const [, , c] = site.members;
  await c.create(site.standardImport(BY_HAND));
  await readyIn(c, site).toBe('True/Ready');
  const { clusterIP } = (await c.read(site.standardDerived())).spec;
  await quiet(fleet);
  await meanwhile(fleet.relay, 'stopped', async () => {
    await c.remove(site.standardDerived());
    await c.create(site.service({ clusterIP }));
  });
  await expect.poll(() => c.read(site.standardDerived())).toMatchObject({ spec: { type: 'ClusterIP' } });
  const next = (await c.read(site.standardDerived())).spec.clusterIP;
  await expect.poll(async () => (await c.read(site.standardImport())).spec.ips).toEqual([next]);
  expect(next).not.toBe(clusterIP);
});

test('on an older CRD, what it would prune is left out and the import settles', async ({ fleet, site }) => {
  const [a, , c] = site.members;
  const crd = JSON.parse(JSON.stringify(customResourceDefinition(StandardImport)));
  const older = structuredClone(crd.spec.versions);
  for (const { properties } of older.map(({ schema }) => schema.openAPIV3Schema)) {
    for (const field of ['ipFamilies', 'internalTrafficPolicy', 'trafficDistribution'])
      properties.spec.properties[field] = undefined;
    delete properties.status.properties.conditions;
    delete properties.status.properties.endpointSliceObjects;
  }
  const stores = (families) =>
    expect
      .poll(
        async () =>
          (await c.dryRun(site.standardImport({ ...BY_HAND, ipFamilies: ['IPv4'] }))).spec.ipFamilies,
      )
      .toEqual(families);
  await c.set(crd, { '/spec/versions': older });
  try {
    await stores(undefined);
    await a.create(site.service(), site.slice(['10.1.0.1']), site.standardExport());
    await expect.poll(() => importedAddresses(c, site.standardDerived())).toEqual(['10.1.0.1']);
    await expect.poll(async () => (await c.read(site.standardImport())).spec.ips).toHaveLength(1);
    await expectSilence(fleet);
    await a.remove(site.standardExport());
    await expect.poll(() => c.read(site.standardImport())).toBeUndefined();
  } finally {
    await c.set(crd, { '/spec/versions': crd.spec.versions });
    await stores(['IPv4']);
  }
});
