// The load balancers that Fleetwire makes for other networks.
import { describe, expect, test } from 'vitest';
import { conditionIn, HTTP, member, namespace, stateOf, withMeta } from '../support/manifests.ts';
import { APIS, FLEET, refusing, service, slice } from './importers.ts';
import { DAY, refill } from './lost-hub.ts';
import {
  addressed,
  balanced,
  expectSilence,
  move,
  placedFleet,
  steered,
  targets,
  watchTargets,
} from './placed.ts';

const POD = '10.244.0.5';
const WEST = {
  network: 'west',
  loadBalancers: { annotations: { 'cloud.example/internal': 'true' }, class: 'cloud.example/lb' },
};
const SELECTING = service({ selector: { app: 'web' } });

const made = (cluster) =>
  cluster.all('Service').filter(({ metadata }) => metadata.annotations?.['fleetwire.dev/load-balancer-for']);
const copies = (cluster) =>
  cluster.all('EndpointSlice').filter(({ metadata }) => metadata.annotations?.['fleetwire.dev/copy-of']);

describe.each(APIS)('$name API', (api) => {
  const crossing = (cluster) => stateOf(cluster.read(api.exported()), 'CrossNetwork');
  const startImport = (cluster) => cluster.apply(namespace('shop'), ...api.asks);
  const endImport = (cluster) =>
    api === FLEET ? cluster.remove(...api.asks) : cluster.remove(namespace('shop'));

  /** `address` is what the cloud gives the load balancer. */
  async function fleetWith(address, exported = SELECTING, prepare = (_fleet) => undefined) {
    const fleet = placedFleet({ a: WEST, b: { network: 'east' } });
    const { model, a, b } = fleet;
    prepare(fleet);
    a.apply(exported, slice([POD]), api.exported());
    startImport(b);
    await model.settle();
    if (address) a.apply(addressed(made(a)[0], address));
    await model.settled();
    return fleet;
  }

  test('one is made for another network, with the selector and ports of the Service, which is not changed', async () => {
    const { model, a, b } = await fleetWith();
    expect(made(a)).toMatchObject([
      {
        metadata: { namespace: 'shop', annotations: WEST.loadBalancers.annotations },
        spec: {
          type: 'LoadBalancer',
          loadBalancerClass: 'cloud.example/lb',
          selector: { app: 'web' },
          ports: [HTTP],
        },
      },
    ]);
    expect([a.read(service()).spec, crossing(a), targets(b)]).toEqual([
      SELECTING.spec,
      'False/AddressPending',
      [],
    ]);
    a.apply(addressed(made(a)[0], '10.1.0.4'));
    await model.settle();
    expect([crossing(a), targets(b)]).toEqual(['True/LoadBalancer', ['10.1.0.4:80']]);
    await expectSilence(model);
  });

  test.for([
    ['has a private one', balanced('10.1.0.2'), 0],
    ['waits for its own', balanced(), 0],
    ['has only a hostname', balanced('lb.example'), 0],
    ['has only a public one', balanced('20.0.0.1'), 1],
  ])('a Service that %s', async ([, exported, count]) => {
    expect(made((await fleetWith(undefined, exported)).a)).toHaveLength(count);
  });

  test('none is made for importers in its own network, or that may not use it', async () => {
    const { model, a, near, b } = placedFleet({ a: WEST, near: { network: 'west' }, b: { network: 'east' } });
    a.apply(SELECTING, slice([POD]), steered(api, { prefer: 'network', fallback: 'none' }));
    for (const importer of [near, b]) startImport(importer);
    await model.settle();
    expect([a.writes.filter((write) => write.includes('lb-web')), crossing(a)]).toEqual([[], undefined]);
    a.apply(steered(api, { prefer: 'network' }));
    await model.settle();
    expect(made(a)).toHaveLength(1);
  });

  test.for([
    ['the import ends', ({ b }) => endImport(b)],
    ['the export ends', ({ a }) => a.remove(api.exported())],
    ['the Service goes', ({ a }) => a.remove(service())],
    ['the importer joins its network', ({ model }) => move(model, 'b', { network: 'west' })],
    ['the Member asks for none', ({ model }) => move(model, 'a', { network: 'west' })],
    ['the Service gets its own', ({ a }) => a.apply(balanced('10.1.0.2'))],
    ['the importer leaves', ({ model }) => model.hub.remove(member('b'))],
    ['the exporter leaves', ({ model }) => model.hub.remove(member('a'))],
  ])('it is removed when %s, and not while an importer has its address', async ([, change]) => {
    const fleet = await fleetWith('10.1.0.4');
    const { model, a, b } = fleet;
    const dangling = [];
    a.afterChange = () => dangling.push(made(a).length === 0 && targets(b).includes('10.1.0.4:80'));
    change(fleet);
    await refill(model);
    expect([made(a), copies(a)]).toEqual([[], []]);
    expect(dangling).not.toContain(true);
  });

  test('a hub that was lost does not remove it, even before the importer has joined again', async () => {
    const { model, a, b } = await fleetWith('10.1.0.4');
    const [{ metadata }, seen] = [made(a)[0], watchTargets(b)];
    model.hub.restore([]);
    model.hub.apply(namespace('shop'));
    move(model, 'a', WEST);
    await refill(model);
    move(model, 'b', { network: 'east' });
    await refill(model);
    expect([made(a)[0]?.metadata.uid, seen.filter((state) => state.length === 0)]).toEqual([
      metadata.uid,
      [],
    ]);
  });

  test('an importer that never returns to a lost hub holds it for a day', async () => {
    const { model, a } = await fleetWith('10.1.0.4');
    model.hub.restore([]);
    model.hub.apply(namespace('shop'));
    move(model, 'a', WEST);
    await refill(model);
    model.time += DAY + 1000;
    await refill(model);
    expect(made(a)).toEqual([]);
  });

  test('one that gets a public address is deleted, never imported, and not made again until the Member changes', async () => {
    const { model, a, b } = await fleetWith();
    const seen = watchTargets(b);
    a.apply(addressed(made(a)[0], '20.0.0.1'));
    await model.settle();
    expect([made(a), seen.flat(), a.writes.filter((write) => write.startsWith('create Service'))]).toEqual([
      [],
      [],
      [],
    ]);
    expect([crossing(a), stateOf(model.hub.read(member('a')), 'LoadBalancers')]).toEqual([
      'False/PublicAddressRemoved',
      'False/PublicAddressRemoved',
    ]);
    expect(conditionIn(a.read(api.exported()), 'CrossNetwork').message).toContain('20.0.0.1');
    await expectSilence(model);
    move(model, 'a', { ...WEST, loadBalancers: { annotations: { other: 'true' } } });
    await model.settle();
    expect([made(a).length, stateOf(model.hub.read(member('a')), 'LoadBalancers')]).toEqual([1, undefined]);
  });

  test.for([
    ['the hub refuses the note', ({ model }) => (model.hub.before = refusing('status Member', 403))],
    ['the export cannot be told', ({ a }) => (a.before = refusing('status ServiceExport', 403))],
  ])('a public one goes, and is not made again, even if %s', async ([, refuse]) => {
    const fleet = await fleetWith();
    refuse(fleet);
    fleet.a.apply(addressed(made(fleet.a)[0], '20.0.0.1'));
    await fleet.model.settle();
    expect(made(fleet.a)).toEqual([]);
  });

  test('a public one that its export allowed is used, and its going blames nobody', async () => {
    const { model, a, b } = await fleetWith();
    a.apply(steered(api, { 'allow-public-address': 'true' }), addressed(made(a)[0], '20.0.0.1'));
    await model.settle();
    expect(targets(b)).toEqual(['20.0.0.1:80']);
    a.remove(api.exported());
    await model.settle();
    expect([made(a), stateOf(model.hub.read(member('a')), 'LoadBalancers')]).toEqual([[], undefined]);
  });

  test('it outlives its export while an importer that does not answer may have its address', async () => {
    const { model, a, b } = await fleetWith('10.1.0.4');
    b.before = refusing('', 503);
    a.remove(api.exported());
    await model.settle();
    expect(made(a)).toHaveLength(1);
    b.before = () => undefined;
    await refill(model);
    expect(made(a)).toEqual([]);
  });

  test('it is made again for another class while it has no address', async () => {
    const { model, a } = await fleetWith();
    move(model, 'a', { ...WEST, loadBalancers: {} });
    await model.settle();
    expect(made(a)[0].spec.loadBalancerClass).toBeUndefined();
  });

  test('it follows the Service and the Member, keeps what others add, and undoes their edits of ours', async () => {
    const { model, a } = await fleetWith('10.1.0.4');
    const { uid } = made(a)[0].metadata;
    a.edit(made(a)[0], (one) => {
      one.metadata.annotations.theirs = 'x';
      one.spec = { ...one.spec, selector: { app: 'other' }, ports: [{ ...HTTP, nodePort: 30_001 }] };
    });
    await model.settle();
    expect(made(a)[0].spec.selector).toEqual({ app: 'web' });
    a.edit(service(), ({ spec }) => (spec.selector = { app: 'next' }));
    move(model, 'a', { ...WEST, loadBalancers: { annotations: { subnet: 's' }, class: 'other.example/lb' } });
    await model.settle();
    const [{ metadata, spec }] = made(a);
    expect([metadata.uid, spec.selector, spec.ports[0].nodePort]).toEqual([uid, { app: 'next' }, 30_001]);
    expect(
      Object.keys(metadata.annotations)
        .filter((key) => !key.startsWith('fleetwire.dev/'))
        .sort(),
    ).toEqual(['subnet', 'theirs']);
  });

  test('a refusal is said on the export', async () => {
    const { a } = await fleetWith(
      undefined,
      SELECTING,
      (fleet) => (fleet.a.before = refusing('create Service shop/fleetwire', 403)),
    );
    expect(crossing(a)).toBe('False/LoadBalancerRefused');
  });

  test("a user's Service of its name is left alone", async () => {
    const theirs = withMeta(service(), { name: `fleetwire-${api.prefix}lb-web` });
    const { a, b } = await fleetWith('10.1.0.4', SELECTING, (fleet) => fleet.a.apply(theirs));
    expect([a.read(theirs).spec, targets(b)]).toEqual([theirs.spec, ['10.1.0.4:80']]);
  });

  test('slices that no selector made are copied to it, and nothing that was imported', async () => {
    const { model, a } = await fleetWith('10.1.0.4', service());
    const labelled = (suffix, labels) =>
      withMeta(slice([`10.244.1.${suffix}`], {}, suffix), {
        labels: { 'kubernetes.io/service-name': 'web', ...labels },
      });
    a.apply(
      slice(['10.244.0.6']),
      labelled('1', {}),
      labelled('2', { 'endpointslice.kubernetes.io/managed-by': 'endpointslice-controller.k8s.io' }),
      labelled('3', { 'multicluster.kubernetes.io/source-cluster': 'elsewhere' }),
    );
    await model.settle();
    const behind = () =>
      copies(a).flatMap(({ metadata, endpoints }) =>
        endpoints.map(({ addresses }) => `${metadata.labels['kubernetes.io/service-name']} ${addresses[0]}`),
      );
    const { name } = made(a)[0].metadata;
    expect(behind().sort()).toEqual([`${name} 10.244.0.6`, `${name} 10.244.1.1`]);
    a.remove(slice());
    await model.settle();
    expect(behind()).toEqual([`${name} 10.244.1.1`]);
    await expectSilence(model);
  });
});

test('a Service that is made again in another family gets a load balancer of that family', async () => {
  const { model, a, b } = placedFleet({ a: WEST, b: {} });
  a.apply(service({ ipFamilies: ['IPv4'] }), slice([POD]), FLEET.exported());
  b.apply(...FLEET.asks);
  await model.settle();
  a.apply(addressed(made(a)[0], '10.1.0.4'), service({ ipFamilies: ['IPv6'] }));
  await model.settle();
  expect(made(a)[0].spec.ipFamilies).toEqual(['IPv6']);
});
