// Webhooks, other controllers and backup tools work on the same objects.
import { describe, expect, test } from 'vitest';
import { conditionIn, HTTP, memberManifests, N, namespace, stateOf, withMeta } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { APIS, FLEET, fleetOf, reached, service, slice, standardExport } from './importers.ts';
import { refill } from './lost-hub.ts';

const [, STANDARD] = APIS;
const INTERNAL = 'service.beta.kubernetes.io/azure-load-balancer-internal';
const HINTS = { forZones: [{ name: 'west' }] };

describe.each(APIS)('the $name API', (api) => {
  test("others' labels, annotations, owners and defaults stay, and cause no write", async () => {
    const { model, a, b } = await fleetOf(api, 1, slice(['10.0.0.1']));
    const owner = { apiVersion: 'v1', kind: 'ConfigMap', name: 'inventory', uid: 'inventory' };
    for (const object of ['Service', 'EndpointSlice', 'ServiceImport'].flatMap((kind) => b.all(kind)))
      b.edit(object, ({ metadata, kind, spec, endpoints, ports }) => {
        metadata.labels = { ...metadata.labels, team: 'blue' };
        metadata.annotations = { ...metadata.annotations, [INTERNAL]: 'true' };
        metadata.ownerReferences = [...(metadata.ownerReferences ?? []), owner];
        if (spec) spec.trafficDistribution ??= kind === 'Service' ? 'PreferClose' : undefined;
        if (kind === 'Service')
          Object.assign(spec, { publishNotReadyAddresses: true, ipFamilyPolicy: 'PreferDualStack' });
        if (kind !== 'ServiceImport') (ports ?? spec.ports)[0].appProtocol = 'http';
        if (endpoints) Object.assign(endpoints[0], { hints: HINTS, zone: 'west' });
      });
    await model.settle();
    expect([b.writes, await model.resync()]).toEqual([[], []]);

    a.apply(
      service({ ports: [HTTP, { name: 'admin', protocol: 'TCP', port: 81 }] }),
      slice(['10.0.0.1', '10.0.0.2']),
    );
    await model.settle();
    expect(b.read(api.derived())).toMatchObject({
      metadata: {
        labels: { team: 'blue' },
        annotations: { [INTERNAL]: 'true' },
        ownerReferences: expect.arrayContaining([owner]),
      },
      spec: {
        trafficDistribution: 'PreferClose',
        publishNotReadyAddresses: true,
        ports: [{ appProtocol: 'http' }, { port: 81 }],
      },
    });
    expect(b.all('EndpointSlice')).toMatchObject([
      { metadata: { labels: { team: 'blue' } }, endpoints: [{ hints: HINTS }, {}] },
    ]);
  });

  test.each(['InternalServiceExport', 'EndpointSliceExport', 'ServiceImport'])(
    "a webhook's default on each %s holds nothing up, and causes no write",
    async (mutated) => {
      const model = new Model();
      const [a, b] = ['a', 'b'].map((name) => model.join(name));
      const admitted = ({ kind }, sent) => {
        const object = structuredClone(sent);
        for (const port of (kind === mutated && object.spec?.ports) || []) port.appProtocol ??= 'http';
        return object;
      };
      for (const { client } of [model.hub, b]) {
        const { create, update } = client;
        client.create = (kind, object) => create(kind, admitted(kind, object));
        client.update = (kind, seen, changes) => update(kind, seen, admitted(kind, changes));
      }
      a.apply(service(), api.exported(), slice(['10.0.0.1']));
      b.apply(namespace('shop'), ...api.asks);
      await refill(model);
      expect([
        reached(b),
        conditionIn(a.read(api.exported()), 'Conflict').status,
        await model.resync(),
      ]).toEqual([['10.0.0.1'], 'False', []]);
    },
  );

  test('a field that we set is taken back when the export drops it', async () => {
    const { model, a, b } = await fleetOf(api, 1, slice(['10.0.0.1']));
    a.apply(service({ ports: [{ ...HTTP, appProtocol: 'http' }] }));
    await model.settle();
    expect(b.read(api.derived()).spec.ports[0].appProtocol).toBe('http');
    a.apply(service());
    await model.settle();
    expect(b.read(api.derived()).spec.ports[0].appProtocol).toBeUndefined();
  });

  test.each([
    [{ 'multicluster.kubernetes.io/source-cluster': 'peer' }, false],
    [{ 'multicluster.kubernetes.io/service-name': 'web' }, false],
    [{ 'mirror.linkerd.io/cluster-name': 'peer' }, false],
    [{ 'endpointslice.kubernetes.io/managed-by': 'endpointslice.reflection.liqo.io' }, false],
    [{ 'endpointslice.kubernetes.io/managed-by': 'databases.example.com' }, true],
    [
      {
        'endpointslice.kubernetes.io/managed-by': 'endpointslice-controller.k8s.io',
        'multicluster.kubernetes.io/service-name': 'web',
      },
      true,
    ],
  ])('a slice with the labels %j is exported: %s', async (labels, isExported) => {
    const other = slice(['10.9.0.1'], {}, 'other');
    const { b } = await fleetOf(
      api,
      1,
      slice(['10.0.0.1']),
      withMeta(other, { labels: { ...other.metadata.labels, ...labels } }),
    );
    expect(reached(b).includes('10.9.0.1')).toBe(isExported);
  });
});

test('an internal load balancer that a MultiClusterService asked for ends with its annotation', async () => {
  const { model, b } = await fleetOf(FLEET, 1);
  const isInternalWith = async (value) => {
    b.apply(withMeta(FLEET.asks[0], { annotations: { [`${N}/azure-load-balancer-internal`]: value } }));
    await model.settle();
    return b.read(FLEET.derived()).metadata.annotations[INTERNAL];
  };
  expect([await isInternalWith('true'), await isInternalWith(undefined)]).toEqual(['true', undefined]);
});

test('a generated port name gives way to the names that exports have', async () => {
  const model = new Model();
  const offers = [
    ['', 80],
    ['port-80-tcp', 81],
    ['port-80-tcp-2', 82],
  ];
  const [a] = offers.map(([name, port], index) => {
    const cluster = model.join(`exporter-${index}`);
    const ports = [{ name, protocol: 'TCP', port }];
    cluster.apply(
      namespace('shop'),
      service({ ports }),
      standardExport(),
      slice([`10.0.${index}.1`], { ports }),
    );
    return cluster;
  });
  await model.settle();
  const imported = a.all('EndpointSlice').filter(({ metadata }) => metadata.name.startsWith('derived-'));
  expect(a.read(STANDARD.derived()).spec.ports.map(({ name }) => name)).toEqual([
    'port-80-tcp-3',
    'port-80-tcp',
    'port-80-tcp-2',
  ]);
  expect(
    imported.map(({ ports, endpoints }) => `${endpoints[0].addresses[0]} ${ports[0].name}`).sort(),
  ).toEqual(['10.0.0.1 port-80-tcp-3', '10.0.1.1 port-80-tcp', '10.0.2.1 port-80-tcp-2']);
});

test("an older export that changes a service's type gives each importer a warning", async () => {
  const { model, b } = await fleetOf(STANDARD, 1, slice(['10.0.0.1']));
  const [address] = b.all('ServiceImport')[0].spec.ips;
  model
    .join('old')
    .apply(
      service({ clusterIP: 'None' }),
      withMeta(standardExport(), { creationTimestamp: '2020-01-01T00:00:00Z' }),
    );
  await model.settle();
  expect(b.events.filter(({ reason }) => reason === 'ServiceChanged')).toMatchObject([
    {
      type: 'Warning',
      message: expect.stringMatching(
        `type ClusterSetIP to Headless, and loses the address ${address}.*cluster old`,
      ),
    },
  ]);
});

describe('a namespace that is restored under another name', () => {
  const copy = memberManifests('copy');
  const restore = (cluster, kinds) => {
    for (const kind of kinds)
      for (const { metadata, spec, ...rest } of cluster
        .all(kind)
        .filter((one) => one.metadata.namespace === 'shop')) {
        const { name, labels, annotations } = metadata;
        const fields = spec && { spec: { ...spec, clusterIP: undefined, clusterIPs: undefined } };
        cluster.apply({ ...rest, ...fields, metadata: { namespace: 'copy', name, labels, annotations } });
      }
  };
  const inCopy = (cluster, kind) => cluster.all(kind).filter(({ metadata }) => metadata.namespace === 'copy');

  test.each([
    [['ServiceImport', 'Service', 'EndpointSlice']],
    [['ServiceImport']],
    [['Service', 'EndpointSlice']],
  ])("with its %j has its own endpoints, and never the original's address", async (kinds) => {
    const { model, a, b } = await fleetOf(STANDARD, 1, slice(['10.0.0.1']));
    const [address] = b.all('ServiceImport')[0].spec.ips;
    a.apply(copy.service(), copy.standardExport(), copy.slice(['10.0.5.1']));
    b.apply(namespace('copy'));
    restore(b, kinds);
    await model.settle();
    const imported = b.read(copy.standardImport());
    expect([
      stateOf(imported, 'Ready'),
      imported.spec.ips,
      inCopy(b, 'EndpointSlice').flatMap(({ endpoints }) => endpoints[0].addresses),
    ]).toEqual(['True/Ready', b.read(copy.standardDerived()).spec.clusterIPs, ['10.0.5.1']]);
    expect([
      JSON.stringify(inCopy(b, 'Service')).includes(`"${address}"`),
      b.writes.filter((one) => one.includes(' shop/')),
    ]).toEqual([false, []]);
  });

  test("gives an import that was written by hand an address that is not the original's", async () => {
    const model = new Model();
    const b = model.join('b');
    b.apply(
      namespace('shop'),
      memberManifests('shop').standardImport({ type: 'ClusterSetIP', ports: [{ port: 80 }] }),
    );
    await model.settled();
    b.apply(namespace('copy'));
    restore(b, ['ServiceImport']);
    await model.settle();
    const [original, copied] = b.all('ServiceImport').map(({ spec }) => spec.ips);
    expect([copied, copied[0] === original[0]]).toEqual([
      b.read(copy.standardDerived()).spec.clusterIPs,
      false,
    ]);
  });

  test('keeps nothing of ours where nothing is exported', async () => {
    const { model, a, b } = await fleetOf(STANDARD, 1, slice(['10.0.0.1']));
    a.before = () => {
      throw new Error('down');
    };
    b.apply(namespace('copy'));
    restore(b, ['ServiceImport', 'Service', 'EndpointSlice']);
    await model.settle();
    expect(['ServiceImport', 'Service', 'EndpointSlice'].flatMap((kind) => inCopy(b, kind))).toEqual([]);
  });
});

test('an import that is deleted, and its derived Service with it, comes back with the same address', async () => {
  const { model, b } = await fleetOf(STANDARD, 1, slice(['10.0.0.1']));
  const [{ spec, ...serviceImport }] = b.all('ServiceImport');
  b.remove(serviceImport, STANDARD.derived());
  await model.settle();
  expect([b.all('ServiceImport')[0].spec.ips, b.read(STANDARD.derived()).spec.clusterIPs]).toEqual([
    spec.ips,
    spec.ips,
  ]);
});
