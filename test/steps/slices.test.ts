// A slice's way out of its own cluster, and into an importer.
import { describe, expect, test } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import {
  addressesOf,
  memberManifests,
  N,
  namespace,
  serviceManifests,
  withMeta,
} from '../support/manifests.ts';
import { Model } from '../support/model.ts';

const { service, serviceExport, slice, multiClusterService, derived } = memberManifests('shop');
const hubSide = serviceManifests('shop');
const KEY = 'a:shop/web';
const named = (manifest, name) => withMeta(manifest, { annotations: { [`${N}/fleet-unique-name`]: name } });

async function fleetWith(...slices) {
  const model = new Model();
  const [a, b] = [model.join('a'), model.join('b')];
  a.apply(service(), serviceExport(), ...slices);
  b.apply(multiClusterService());
  await model.settled();
  return {
    model,
    a,
    b,
    records: () => model.hub.all('EndpointSliceExport'),
    imported: () => b.all('EndpointSlice'),
  };
}

describe('exporting', () => {
  test('MES-4, MES-5, MES-6: the ready addresses and the ports are exported under a derived name, and the slice is not written', async () => {
    const { model, a, records } = await fleetWith();
    const endpoints = [{ ready: true }, {}, { ready: false }].map((conditions, index) => ({
      addresses: [`10.0.0.${index}`],
      conditions,
    }));
    a.apply(slice([], { endpoints }));
    await model.settle();
    expect(records()).toMatchObject([
      {
        metadata: { namespace: 'fleet-member-a', name: expect.stringMatching(/^a-shop-web-x-[0-9a-f]{5}$/) },
        spec: {
          addressType: 'IPv4',
          endpoints: [{ addresses: ['10.0.0.0'] }, { addresses: ['10.0.0.1'] }],
          ports: slice().ports,
          ownerServiceReference: { namespacedName: 'shop/web' },
          endpointSliceReference: {
            clusterId: 'a',
            uid: a.read(slice()).metadata.uid,
            generation: 1,
            exportedSince: expect.any(String),
          },
        },
      },
    ]);
    expect(a.writes).toEqual([]);
  });

  test('MES-6: a slice with no endpoints is exported too', async () => {
    const { records, imported } = await fleetWith(slice([], { endpoints: null, ports: null }));
    expect([records().map(addressesOf), imported().length]).toEqual([[[]], 1]);
  });

  test('MES-4: a name that the reference stored is honoured, and one that cannot be derived is letters', async () => {
    const awkward = withMeta(slice(), { name: `${'x'.repeat(80)}.${'y'.repeat(100)}` });
    const { records } = await fleetWith(named(slice(), 'stored-name'), named(awkward, 'Not Valid'));
    expect(records().map(({ metadata }) => metadata.name)).toEqual([
      'stored-name',
      expect.stringMatching(/^[a-z]{25}$/),
    ]);
  });

  test("MES-7: a stored name that is another slice's is left to it", async () => {
    const { model, a, records } = await fleetWith(named(slice(), 'taken'));
    a.apply(named(slice(['10.0.0.2'], {}, 'y'), 'taken'));
    await model.settle();
    expect(records().map((record) => [record.metadata.name === 'taken', addressesOf(record)])).toEqual([
      [true, ['10.0.0.1']],
      [false, ['10.0.0.2']],
    ]);
  });

  test('MEE-2, MEE-3: a slice keeps one record, with no timer, and a second one is deleted', async () => {
    const { model, records } = await fleetWith(slice());
    expect(await model.plan('endpoints', KEY)).toEqual({ stages: [], outcome: { type: 'success' } });
    const [first] = records();
    model.time += 1000;
    model.hub.apply({ ...first, metadata: { namespace: 'fleet-member-a', name: 'second' } });
    await model.settle();
    expect(records().map(({ metadata }) => metadata.name)).toEqual([first.metadata.name]);
  });

  test.for([
    ['MES-1, MEE-1, F-6: is deleted', (a) => a.remove(slice())],
    ['MES-3: loses its service-name label', (a) => a.apply(withMeta(slice(), { labels: {} }))],
    ['MES-3: loses its export', (a) => a.remove(serviceExport())],
    ['MES-2: holds names', (a) => a.apply(slice(['example.com'], { addressType: 'FQDN' }))],
  ])('a slice is withdrawn from the importer at once when it (%s)', async ([, change]) => {
    const { model, a, records, imported } = await fleetWith(slice());
    change(a);
    await model.settle();
    expect([records(), imported()]).toEqual([[], []]);
  });

  test("MES-3: nothing is exported before the hub's verdict", async () => {
    const { model, a } = await fleetWith();
    a.edit(serviceExport(), ({ status }) => (status.conditions[1].status = 'Unknown'));
    a.apply(slice());
    expect((await model.plan('endpoints', KEY)).stages).toEqual([]);
  });

  test.for(['get EndpointSlice', 'get ServiceExport'])(
    'when "%s" fails in the exporter, nothing is withdrawn',
    async (start) => {
      const { model, a } = await fleetWith(slice());
      a.before = (request) => {
        if (request.startsWith(start))
          throw new KubeError('not served', { status: 404, kindNotServed: true });
      };
      a.apply(slice(['10.0.0.2']));
      expect(await model.pass('endpoints', KEY)).toMatchObject({ type: 'error' });
      expect(model.hub.writes).toEqual([]);
    },
  );
});

describe('F-8', () => {
  const rich = [
    {
      addresses: ['10.0.0.1'],
      hostname: 'web-0',
      zone: 'z1',
      conditions: { ready: true, serving: true, terminating: false },
    },
    { addresses: ['10.0.0.2'], conditions: { ready: false, serving: true, terminating: true } },
  ];
  const slices = [slice([], { endpoints: rich }), slice(['fd00::1'], { addressType: 'IPv6' }, 'v6')];

  test("IPv6, host names, zones and draining endpoints arrive, out of sight of the reference's agents", async () => {
    const { records, imported } = await fleetWith(...slices);
    expect(imported().sort((x, y) => x.addressType.localeCompare(y.addressType))).toMatchObject([
      { addressType: 'IPv4', endpoints: rich },
      { addressType: 'IPv6', endpoints: [{ addresses: ['fd00::1'] }] },
    ]);
    expect(records().flatMap(addressesOf)).toEqual(['10.0.0.1']);
  });

  test("on the reference's CRDs only ready IPv4 addresses are written, and that settles", async () => {
    const { model, a, records } = await fleetWith();
    model.hub.hasReferenceCrds = true;
    a.apply(...slices);
    await model.settle();
    expect(records().map(({ spec }) => [spec.endpoints, spec.otherEndpoints])).toEqual([
      [[{ addresses: ['10.0.0.1'] }], undefined],
    ]);
    expect(await model.resync()).toEqual([]);
  });
});

describe('importing', () => {
  test('MEI-4, MEI-5: a slice with exactly our labels and no owner, and no copy on the hub; each revision is sampled once', async () => {
    const { model, a, records, imported } = await fleetWith();
    a.apply(slice());
    model.hub.afterChange = () => void (model.time += 200_000);
    await model.settle();
    model.hub.afterChange = () => undefined;
    expect(model.hub.all('EndpointSliceImport')).toEqual([]);
    a.apply(slice(['10.0.0.2']));
    await model.settle();
    const [{ metadata, ports, endpoints }] = imported();
    expect([metadata.name, metadata.ownerReferences, ports, endpoints[0].addresses]).toEqual([
      records()[0].metadata.name,
      undefined,
      slice().ports,
      ['10.0.0.2'],
    ]);
    expect(metadata.labels).toEqual({
      'kubernetes.io/service-name': 'shop-web',
      'endpointslice.kubernetes.io/managed-by': `endpointsliceimport-controller.${N}`,
    });
    const sample = { of: 'slice', origin: 'a', destination: 'b' };
    expect(model.samples).toEqual([
      { ...sample, isFirst: true, ms: 100_000 },
      { ...sample, isFirst: false, ms: 1000 },
    ]);
  });

  test('MEI-2, MEI-3, F-10, F-11: with no derived Service it waits without a timer, and its coming is enough', async () => {
    const model = new Model(hubSide.exported('z'), hubSide.slice('z'));
    const b = model.join('b');
    b.apply(hubSide.serviceImport);
    await model.settle();
    expect([await model.pass('import', 'b:shop/web'), b.all('EndpointSlice')]).toEqual([
      { type: 'success' },
      [],
    ]);
    b.apply(multiClusterService());
    await model.settle();
    expect(b.all('EndpointSlice')).toHaveLength(1);
  });

  test.for([
    ['deleted', (b, one) => b.remove(one)],
    ['emptied', (b, one) => b.apply({ ...one, endpoints: [] })],
    [
      'given to another Service',
      (b, one) =>
        b.apply(withMeta(one, { labels: { ...one.metadata.labels, 'kubernetes.io/service-name': 'other' } })),
    ],
    ['relabelled', (b, one) => b.apply(withMeta(one, { labels: { other: 'label' } }))],
    [
      'replaced by one of another family',
      (b, one) => b.apply({ ...one, addressType: 'IPv6', endpoints: [] }),
    ],
  ])('F-10: an imported slice that is %s is put right', async ([, change]) => {
    const { model, b, imported } = await fleetWith(slice());
    const [before] = imported();
    change(b, before);
    await model.settle();
    expect(imported()).toMatchObject([{ addressType: 'IPv4', endpoints: before.endpoints }]);
    expect(imported()[0].metadata.labels).toMatchObject(before.metadata.labels);
  });

  test("a slice of the user's that has the name is never changed or deleted", async () => {
    const { model, a, b, imported } = await fleetWith();
    b.apply(withMeta(slice(['10.9.9.9']), { namespace: 'fleet-system', name: 'wanted' }));
    const [theirs] = imported();
    a.apply(named(slice(), 'wanted'));
    await model.settle();
    expect(imported()).toEqual([
      theirs,
      expect.objectContaining({ endpoints: [expect.objectContaining({ addresses: ['10.0.0.1'] })] }),
    ]);
    a.remove(slice());
    await model.settle();
    expect(imported()).toEqual([theirs]);
  });

  test('what was imported is never exported again', async () => {
    const { model, b, records } = await fleetWith(slice());
    model.hub.apply(namespace('fleet-system'));
    b.apply(withMeta(serviceExport(), derived().metadata));
    await model.settle();
    expect([model.hub.all('InternalServiceExport').length, records().length]).toEqual([2, 1]);
  });
});

test('scenario 9: with 900 slices, the resync after a restart finds work only in the one that changed', async () => {
  const { model, a, b } = await fleetWith();
  for (let index = 0; index < 900; index++) {
    a.apply(slice([`10.1.${index >> 8}.${index & 255}`], {}, String(index)));
    await model.settle();
  }
  model.forget();
  a.apply(slice(['10.9.9.9'], {}, '450'));
  model.inbox = [];
  expect((await model.resync()).map(({ key }) => key)).toEqual([KEY]);
  await model.settle();
  expect([b.all('EndpointSlice').length, model.hub.writes.length, b.writes.length]).toEqual([900, 1, 1]);
});
