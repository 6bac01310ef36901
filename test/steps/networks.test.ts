// Between networks: what an importer is given in place of pods, and what is said when nothing can cross.
import { describe, expect, test } from 'vitest';
import { conditionIn, HTTP, namespace, serviceManifests, stateOf } from '../support/manifests.ts';
import { APIS, FLEET, refusing, service, slice } from './importers.ts';
import { ORDERS, refill, requesterIn, saved } from './lost-hub.ts';
import {
  addressed,
  balanced,
  expectSilence,
  importedSlices,
  move,
  placedFleet,
  placedMember,
  steered,
  targets,
  watchTargets,
} from './placed.ts';

const POD = '10.244.0.5';
const [, STANDARD] = APIS;
const crossing = (object) => stateOf(object, 'CrossNetwork');

describe.each(APIS)('$name API', (api) => {
  const isWorking = (cluster) =>
    conditionIn(requesterIn(api, cluster), api === FLEET ? 'Valid' : 'Ready').status === 'True';

  /** `a` exports. `near` shares its network, and `far` does not. */
  async function fleetWith(exported = balanced('10.1.0.4'), { pick, networks = ['west', 'east'] } = {}) {
    const [here, there] = networks;
    const fleet = placedFleet({ a: { network: here }, near: { network: here }, far: { network: there } });
    const seen = watchTargets(fleet.far);
    fleet.a.apply(exported, slice([POD]), api.exported());
    for (const cluster of [fleet.a, fleet.near, fleet.far]) cluster.apply(...api.asks);
    await fleet.model.settle(pick?.(fleet.model));
    fleet.model.forget();
    return { ...fleet, seen };
  }

  describe.each(Object.entries(ORDERS))('with messages %s', (_name, pick) => {
    test.for([
      ['west', 'east'],
      ['west', undefined],
      [undefined, 'east'],
    ])('from network %s, %s gets the load balancer and never a pod', async (networks) => {
      const { model, a, near, far, seen } = await fleetWith(undefined, { pick, networks });
      expect([a, near, far].map(targets)).toEqual([[`${POD}:8080`], [`${POD}:8080`], ['10.1.0.4:80']]);
      expect(seen.flat()).not.toContain(`${POD}:8080`);
      expect([a.read(api.exported()), requesterIn(api, far), requesterIn(api, near)].map(crossing)).toEqual([
        'True/LoadBalancer',
        'True/LoadBalancer',
        undefined,
      ]);
      await expectSilence(model);
    });
  });

  test('the address is there while any slice has a ready pod, and each change is one message', async () => {
    const { model, a, far } = await fleetWith();
    const dying = { addresses: [POD], conditions: { ready: false, serving: true, terminating: true } };
    a.apply(slice(['10.244.0.6'], {}, 'y'));
    await model.settle();
    a.apply(slice([], { endpoints: [dying] }));
    await model.settle();
    expect(importedSlices(far).flatMap(({ endpoints }) => endpoints)).toEqual([
      { addresses: ['10.1.0.4'], conditions: { ready: true, serving: true, terminating: false } },
    ]);
    a.apply(slice([], {}, 'y'));
    await model.settle();
    expect(targets(far)).toEqual([]);
    expect(model.handled).toEqual(Array(3).fill(`${api.prefix}endpoints`));
  });

  test('a pod that moves to another slice leaves no gap', async () => {
    const { model, a, seen } = await fleetWith();
    seen.length = 0;
    a.apply(slice([POD], {}, 'y'));
    a.remove(slice());
    await model.settle();
    expect(new Set(seen.map(String))).toEqual(new Set(['10.1.0.4:80']));
  });

  test('a new address or port of the Service reaches every slice', async () => {
    const { model, a, far } = await fleetWith();
    a.apply(slice(['10.244.0.6'], {}, 'y'), slice(['10.244.0.7'], {}, 'z'));
    await model.settle();
    a.apply(balanced('10.1.0.9'));
    await model.settle();
    expect(targets(far)).toEqual(['10.1.0.9:80']);
    a.edit(service(), ({ spec }) => (spec.ports = [{ ...HTTP, port: 81 }]));
    await model.settle();
    expect(targets(far)).toEqual(['10.1.0.9:81']);
    await expectSilence(model);
  });

  test('each family gets its own address, and one that has none is said', async () => {
    const dual = service({ type: 'LoadBalancer', ipFamilies: ['IPv4', 'IPv6'] });
    const { model, a, far } = await fleetWith(addressed(dual, '10.1.0.4'));
    const said = () => [a.read(api.exported()), requesterIn(api, far)].map(crossing);
    a.apply(slice(['fd00::5'], { addressType: 'IPv6' }, 'v6'));
    await model.settle();
    expect([targets(far), said()]).toEqual([['10.1.0.4:80'], Array(2).fill('False/FamilyMissing')]);
    a.apply(addressed(dual, '10.1.0.4', 'FD01:0:0::4', '20.0.0.1', '127.0.0.1', 'fe80::1'));
    await model.settle();
    expect([targets(far), said()]).toEqual([
      ['10.1.0.4:80', 'fd01::4:80'],
      Array(2).fill('True/LoadBalancer'),
    ]);
  });

  test.for([
    ['NoLoadBalancer', service()],
    ['AddressPending', balanced()],
    ['HostnameOnly', balanced('lb.example')],
    ['PublicAddress', balanced('20.0.0.1')],
  ])('%s is said on the export and on the import, until there is an address', async ([reason, exported]) => {
    const { model, a, near, far, seen } = await fleetWith(exported);
    expect([a.read(api.exported()), requesterIn(api, far)].map(crossing)).toEqual([
      `False/${reason}`,
      `False/${reason}`,
    ]);
    expect([seen.flat(), isWorking(far), isWorking(near)]).toEqual([[], false, true]);
    await expectSilence(model);
    a.apply(balanced('10.1.0.4'));
    await model.settle();
    expect([targets(far), isWorking(far), crossing(a.read(api.exported()))]).toEqual([
      ['10.1.0.4:80'],
      true,
      'True/LoadBalancer',
    ]);
  });

  test('a public address is used while the export asks for it', async () => {
    const { model, a, far } = await fleetWith(balanced('20.0.0.1'));
    for (const [value, expected] of [
      ['true', ['20.0.0.1:80']],
      ['ture', ['20.0.0.1:80']],
      ['false', []],
    ]) {
      a.apply(steered(api, { 'allow-public-address': value }));
      await model.settle();
      expect(targets(far)).toEqual(expected);
    }
  });

  test.for(['a', 'far'])('when %s changes its network, the importer follows with no gap', async (moved) => {
    const { model, a, far, seen } = await fleetWith();
    seen.length = 0;
    move(model, moved, { network: moved === 'a' ? 'east' : 'west' });
    await model.settle();
    expect([targets(far), crossing(requesterIn(api, far))]).toEqual([[`${POD}:8080`], undefined]);
    move(model, moved, { network: 'north' });
    await model.settle();
    expect([targets(far), targets(a)]).toEqual([['10.1.0.4:80'], [`${POD}:8080`]]);
    expect(seen).not.toContainEqual([]);
    await expectSilence(model);
  });

  test('a slice that is given pod addresses again, as by a late pass, is put right', async () => {
    const { model, near, far } = await fleetWith();
    const [[theirs], [ours]] = [near, far].map(importedSlices);
    far.edit(ours, (one) => {
      Object.assign(one, { endpoints: theirs.endpoints, ports: theirs.ports });
      one.metadata.annotations = {
        ...theirs.metadata.annotations,
        'fleetwire.dev/writes': String(Number(ours.metadata.annotations['fleetwire.dev/writes']) + 1),
      };
    });
    await model.settle();
    expect(targets(far)).toEqual(['10.1.0.4:80']);
  });

  test("no pod that has gone since a backup takes its load balancer's place", async () => {
    const { model, a, far, seen } = await fleetWith();
    const backup = model.hub.objects;
    a.apply(slice(['10.244.0.6']));
    await model.settle();
    model.hub.restore(backup);
    // Made again while the exporter is down, the slice is as old as the record.
    far.remove(importedSlices(far)[0]);
    a.before = refusing('');
    await model.pass(`${api.prefix}import`, 'far:shop/web');
    a.before = () => undefined;
    move(model, 'far', { network: 'west' });
    await model.pass(`${api.prefix}import`, 'far:shop/web');
    expect(targets(far)).toEqual(['10.1.0.4:80']);
    await refill(model);
    expect(targets(far)).toEqual(['10.244.0.6:8080']);
    expect(seen.flat()).not.toContain(`${POD}:8080`);
  });

  describe.each(Object.entries(ORDERS))('a hub that is lost, with messages %s', (_name, pick) => {
    const members = [placedMember('far', { network: 'east' }), placedMember('a', { network: 'west' })];
    const confirm = (model, ...names) =>
      names.forEach((name) => move(model, name, { network: name === 'far' ? 'east' : 'west' }));

    test.for(['with', 'without'])('and rebuilt %s the namespace changes nothing', async (how) => {
      const { model, seen } = await fleetWith();
      seen.length = 0;
      model.hub.restore([]);
      model.hub.apply(...(how === 'with' ? [namespace('shop')] : []), ...members);
      confirm(model, 'far', 'a');
      await model.settle(pick(model));
      await model.resync();
      await model.settle(pick(model));
      expect(seen.filter((state) => String(state) !== '10.1.0.4:80')).toEqual([]);
    });

    test('and restored with an older address, before the Member of the exporter, changes nothing', async () => {
      const { model, a, far, seen } = await fleetWith(balanced('10.1.0.3'), {
        networks: ['west', undefined],
      });
      const backup = model.hub.all();
      a.apply(balanced('10.1.0.4'));
      await model.settle();
      seen.length = 0;
      model.hub.restore([]);
      model.hub.apply(...backup.filter(({ kind }) => kind !== 'Member').map(saved));
      move(model, 'far', {});
      await model.settle(pick(model));
      move(model, 'a', { network: 'west' });
      move(model, 'near', { network: 'west' });
      await refill(model, pick(model));
      expect(new Set([...seen, targets(far)].map(String))).toEqual(new Set(['10.1.0.4:80']));
    });
  });
});

test('a headless service stays in its network, and says so', async () => {
  const { model, a, near, far } = placedFleet({
    a: { network: 'west', loadBalancers: {} },
    near: { network: 'west' },
    far: {},
  });
  a.apply(service({ clusterIP: 'None' }), slice([POD]), STANDARD.exported());
  await model.settle();
  expect([targets(near), targets(far), a.all('Service').length]).toEqual([[`${POD}:8080`], [], 1]);
  expect([a.read(STANDARD.exported()), requesterIn(STANDARD, far)].map(crossing)).toEqual([
    'False/Headless',
    'False/Headless',
  ]);
});

test('an import that can reach one of its exporters works, and names the other', async () => {
  const { model, a, b } = placedFleet({ a: { network: 'west' }, b: { network: 'east' } });
  for (const cluster of [a, b]) cluster.apply(service(), slice([POD]), STANDARD.exported());
  await model.settle();
  const serviceImport = requesterIn(STANDARD, b);
  expect([importedSlices(b).length, stateOf(serviceImport, 'Ready')]).toEqual([1, 'True/Ready']);
  expect(conditionIn(serviceImport, 'CrossNetwork').message).toMatch(
    /^Cluster a is in another network.*join a --load-balancer/,
  );
});

test('a cluster that runs its own agents is in the unnamed network, and its copies hold the load balancer', async () => {
  const { model, a } = placedFleet({ a: { network: 'west' } });
  a.apply(balanced('10.1.0.4'), slice([POD]), FLEET.exported());
  model.hub.apply(namespace('fleet-member-old'), serviceManifests('shop').imported('old'));
  await model.settle();
  const copies = () =>
    model.hub.all('EndpointSliceImport').map(({ spec }) => [spec.endpoints, spec.ports[0].port]);
  expect(copies()).toEqual([[[{ addresses: ['10.1.0.4'] }], 80]]);
  move(model, 'a', {});
  await model.settle();
  expect(copies()).toEqual([[[{ addresses: [POD] }], 8080]]);
});
