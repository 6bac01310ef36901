// A backup tool makes the hub's objects again, in any order, with new uids and no status.
import { describe, expect, test } from 'vitest';
import { HTTP, member, namespace, stateOf } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { backend, profile } from '../support/traffic.ts';
import { APIS, drain, FLEET, reached, service, slice } from './importers.ts';
import {
  disturbances,
  PODS,
  RECORDS,
  refill,
  saved,
  servedFleet,
  SUMMARIES,
  writerRole,
} from './lost-hub.ts';

const isMember =
  (...names) =>
  ({ kind, metadata }) =>
    kind === 'Member' && names.includes(metadata.name);

async function restoreWithout(model, backup, isLate) {
  model.forget();
  model.hub.restore([]);
  model.hub.apply(...backup.filter((object) => !isLate(object)));
  await refill(model);
}

async function behindDns(api) {
  const model = new Model(profile());
  const clusters = ['a', 'b'].map((name) => model.join(name));
  const balance = (index, ip) =>
    clusters[index].apply({
      ...service({ type: 'LoadBalancer' }),
      status: { loadBalancer: { ingress: [{ ip }] } },
    });
  for (const [index, cluster] of clusters.entries()) {
    balance(index, `192.0.2.${index + 1}`);
    cluster.apply(writerRole, api.exported(), slice([PODS[index]]));
  }
  model.hub.apply(backend({ weight: 90, target: 'IP' }));
  await model.settled();
  return { model, clusters, balance };
}

describe.each(APIS)('the $name API', (api) => {
  test.each([0, 1, 2, 3, 4, 5])('old objects disturb no importer, in order %i', async (order) => {
    const { model, a, c } = await servedFleet(api);
    a.apply(slice(['10.0.0.7'], {}, 'gone'));
    await model.settle();
    const backup = model.hub.all().map(saved);
    a.remove(slice([], {}, 'gone'));
    a.apply(slice(['10.0.0.2']));
    await model.settled();
    model.hub.restore([]);
    while (backup.length > 0) {
      const [object] = backup.splice((order * 7) % backup.length, 1);
      if (!model.hub.read(object)) model.applyInTurn(object);
      await model.settle();
    }
    await refill(model);
    expect(disturbances(c)).toEqual([]);
  });

  test("old ports are not believed while their exporters' Members are missing", async () => {
    const { model, a, b, c } = await servedFleet(api);
    const backup = model.hub.all().map(saved);
    for (const cluster of [a, b]) cluster.apply(service({ ports: [{ ...HTTP, port: 81 }] }));
    await refill(model);
    await restoreWithout(model, backup, isMember('a', 'b'));
    expect(disturbances(c)).toEqual([]);
  });

  test('nor are old load balancers', async () => {
    const { model, clusters, balance } = await behindDns(api);
    const backup = model.hub.all().map(saved);
    balance(0, '192.0.2.9');
    clusters[1].remove(api.exported());
    await model.settle();
    await restoreWithout(model, backup, isMember('a', 'b'));
    expect(model.azure.each('target')).toEqual({ a: '192.0.2.9' });
  });

  test('an old export that is on its way out again does not get its DNS endpoint back', async () => {
    const { model, clusters } = await behindDns(api);
    const backup = model.hub.objects;
    clusters[1].remove(api.exported());
    await model.settle();
    model.hub.restore(backup);
    await model.pass(`${api.prefix}export`, 'b:shop/web');
    await model.pass('traffic', `shop/${profile().metadata.name}`);
    expect(model.azure.each('target')).toEqual({ a: '192.0.2.1' });
  });

  test('nor does it bring back its ports', async () => {
    const { model, a, b, c } = await servedFleet(api);
    const [summary] = model.hub.all(api.summary.kind);
    a.remove(api.exported());
    b.apply(service({ ports: [{ ...HTTP, port: 81 }] }));
    await refill(model);
    model.forget();
    model.hub.restore(
      model.hub.objects.map((one) => (one.metadata.uid === summary.metadata.uid ? summary : one)),
    );
    await model.pass(`${api.prefix}import`, 'c:shop/web');
    await refill(model);
    expect(disturbances(c)).toEqual([]);
  });

  test.each([
    ['old', (backup) => backup],
    ['missing', (backup) => backup.filter(({ kind }) => kind !== 'EndpointSliceExport')],
  ])('the repair of a record that is %s brings back no endpoint of a deleted Service', async (_is, kept) => {
    const { model, a, c } = await servedFleet(api);
    const backup = model.hub.objects;
    a.apply(slice([PODS[0], '10.0.0.2']));
    await model.settle();
    model.hub.restore(kept(backup));
    a.remove(service());
    await model.pass(`${api.prefix}import`, 'c:shop/web');
    expect(reached(c)).toEqual([PODS[1]]);
    await model.pass(`${api.prefix}endpoints`, 'a:shop/web');
    expect(reached(c)).toEqual([PODS[1]]);
  });

  test('a drained cluster that DNS still needs stays while its Member is missing', async () => {
    const { model, clusters } = await behindDns(api);
    clusters[0].apply({ ...service(), status: {} });
    drain(model, 'b', 'true');
    await refill(model);
    const backup = model.hub.all().filter(({ kind }) => !/Export|Import|ClusterSet/.test(kind));
    await restoreWithout(model, backup.map(saved), isMember('b'));
    expect(model.azure.each('endpointStatus')).toEqual({ b: 'Enabled' });
  });

  test('an old record that says what is true again holds nothing up', async () => {
    const { model, a, c } = await servedFleet(api);
    const backup = model.hub.objects;
    for (const addresses of [[], [PODS[0]]]) {
      a.apply(slice(addresses));
      await model.settle();
    }
    model.hub.restore(backup);
    drain(model, 'b', 'true');
    await refill(model);
    expect(reached(c)).toEqual([PODS[0]]);
  });
});

describe('a cluster that had lost, and whose record is back first,', () => {
  async function restoreLoserFirst(model) {
    const records = [...RECORDS, ...SUMMARIES].flatMap((kind) => model.hub.all(kind));
    const rank = ({ kind, metadata }) =>
      metadata.namespace === 'fleet-member-d' ? 0 : kind === 'InternalServiceExport' ? 1 : 2;
    for (const record of [...records, member('c')]) model.hub.destroy(record);
    for (const record of [...records.toSorted((a, b) => rank(a) - rank(b)).map(saved), member('c')]) {
      if (!model.hub.read(record)) model.applyInTurn(record);
      await model.settle();
    }
    await refill(model);
  }

  test('does not win a conflict', async () => {
    const { model, c } = await servedFleet(FLEET);
    const d = model.join('d');
    d.apply(service({ ports: [{ ...HTTP, port: 81 }] }), FLEET.exported(), slice(['10.0.3.1']));
    await model.settled();
    await restoreLoserFirst(model);
    expect([disturbances(c), stateOf(d.read(FLEET.exported()), 'Conflict')]).toEqual([
      [],
      'True/ConflictFound',
    ]);
  });

  test('does not keep an exclusive import', async () => {
    const { model, c } = await servedFleet(FLEET);
    const d = model.join('d');
    d.apply(namespace('shop'), ...FLEET.asks);
    await model.settled();
    await restoreLoserFirst(model);
    expect([disturbances(c), reached(d)]).toEqual([[], []]);
  });
});
