// The hub is a cache: losing any of it takes nothing from an importer.
import { describe, expect, test } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import { conditionIn, HTTP, member, namespace, stateOf } from '../support/manifests.ts';
import { APIS, drain, FLEET, history, reached, refusing, service, slice } from './importers.ts';
import {
  DAY,
  disturbances,
  importersFirst,
  ORDERS,
  PODS,
  rebuild,
  RECORDS,
  refill,
  requesterIn,
  servedFleet,
  SUMMARIES,
} from './lost-hub.ts';

async function handleAllBut(model, isLeft) {
  const next = () => model.inbox.findIndex((one) => !isLeft(one));
  while (next() >= 0) await model.handle(1, next);
}

describe.each(APIS)('the $name API', (api) => {
  const isImport = ({ step, key }) => step === `${api.prefix}import` && key.startsWith('c:');

  describe.each(Object.keys(ORDERS))('with messages %s', (order) => {
    test.each([
      ...RECORDS.map((kind) => [[kind], 'remove']),
      [RECORDS, 'destroy'],
      [[...RECORDS, ...SUMMARIES], 'destroy'],
    ])('losing %j (%s) disturbs no importer, and changes flow again', async (kinds, verb) => {
      const { model, a, c } = await servedFleet(api);
      for (const object of kinds.flatMap((kind) => model.hub.all(kind))) model.hub[verb](object);
      await refill(model, ORDERS[order](model));
      expect([disturbances(c), stateOf(requesterIn(api, c), 'EndpointsKept')]).toEqual([[], undefined]);
      a.apply(slice(['10.0.0.2']));
      await model.settle();
      expect(reached(c)).toEqual(['10.0.0.2', PODS[1]]);
    });

    test('an empty hub that is given its Members one by one disturbs no importer', async () => {
      const { model, c } = await servedFleet(api);
      rebuild(model);
      for (const name of ['c', 'b', 'a']) {
        model.hub.apply(member(name));
        await refill(model, ORDERS[order](model));
        expect(disturbances(c)).toEqual([]);
      }
      expect([
        model.hub.all('EndpointSliceExport').length,
        stateOf(requesterIn(api, c), 'EndpointsKept'),
      ]).toEqual([2, undefined]);
    });

    test('an old backup brings back no dead endpoint and no old port, and takes no live one', async () => {
      const { model, a, b, c } = await servedFleet(api);
      const d = model.join('d');
      a.apply(slice(['10.0.0.7'], {}, 'gone'), slice(['10.0.0.8'], {}, 'emptied'));
      await model.settled();
      const backup = model.hub.objects;
      a.apply(slice(['10.0.0.2']), slice(['10.0.0.8'], {}, 'new'));
      a.remove(slice([], {}, 'gone'), slice([], {}, 'emptied'));
      b.remove(api.exported());
      await model.settle();
      const ports = [{ ...HTTP, port: 81 }];
      a.apply(service({ ports }));
      await model.settle();
      d.apply(service({ ports }), api.exported(), slice(['10.0.3.1']));
      await model.settled();
      expect(reached(c)).toEqual(['10.0.0.2', '10.0.0.8', '10.0.3.1']);

      model.hub.restore(backup);
      await refill(model, ORDERS[order](model));
      expect([disturbances(c), model.hub.all('EndpointSliceExport').length]).toEqual([[], 3]);
    });
  });

  test.each(['is edited', 'goes'])(
    'a message from before an exporter was listed again drops no address that left a slice which %s',
    async (fate) => {
      const { model, a, c } = await servedFleet(api);
      const isExport = ({ step }) => step.endsWith('export');
      const records = model.hub.all('InternalServiceExport');
      model.hub.destroy(records.find(({ metadata }) => metadata.namespace === 'fleet-member-a'));
      await handleAllBut(model, isExport);
      const states = history(c);
      // A message names one slice of each exporter anyway, which is the last.
      a.apply(slice([PODS[0]], {}, 'new'), slice(['10.0.0.2'], {}, 'other'), slice([]));
      if (fate === 'goes') a.remove(slice([]));
      await handleAllBut(model, (one) => isExport(one) || isImport(one));
      model.recheck();
      const late = model.inbox.findLast(isImport);
      await handleAllBut(model, isImport);
      await model.deliver(late);
      await refill(model);
      expect(states.filter((state) => !state.includes(PODS[0]))).toEqual([]);
      expect(reached(c)).toEqual([PODS[0], '10.0.0.2', PODS[1]]);
    },
  );

  test.each([
    ['is refused', false],
    ['is newer than the message', true],
  ])(
    'an address that moved while its record was lost stays, though its new record %s',
    async (_what, isLate) => {
      const { model, a, c } = await servedFleet(api);
      const states = history(c);
      for (const record of model.hub.all('EndpointSliceExport')) model.hub.destroy(record);
      a.apply(slice([PODS[0]], {}, 'new'), slice(['10.0.0.2'], {}, 'other'), slice([]));
      model.hub.before = refusing('create EndpointSliceExport fleet-member-a/a-shop-web-new');
      await handleAllBut(model, isImport);
      model.recheck();
      const late = model.inbox.findLast(isImport);
      if (!isLate) await model.deliver(late);
      model.hub.before = () => undefined;
      // The fan-out does not reach the importer.
      c.before = refusing('');
      await model.pass(`${api.prefix}endpoints`, 'a:shop/web');
      c.before = () => undefined;
      await model.deliver(late);
      await refill(model);
      expect(states.filter((state) => !state.includes(PODS[0]))).toEqual([]);
      expect(reached(c)).toEqual([PODS[0], '10.0.0.2', PODS[1]]);
    },
  );

  test('and though an earlier record of its slice is restored, whose count of writes happens to fit', async () => {
    const { model, a, c } = await servedFleet(api);
    const backup = model.hub.objects;
    for (const record of model.hub.all('EndpointSliceExport')) model.hub.destroy(record);
    a.apply(slice(['10.0.0.2']));
    await refill(model);
    model.hub.restore(backup);
    const states = history(c);
    a.apply(slice(['10.0.0.2'], {}, 'new'), slice([]));
    model.hub.before = refusing('create EndpointSliceExport fleet-member-a/a-shop-web-new');
    await model.pass(`${api.prefix}endpoints`, 'a:shop/web');
    await model.pass(`${api.prefix}import`, 'c:shop/web');
    model.hub.before = () => undefined;
    await refill(model);
    expect(states.filter((state) => !state.includes('10.0.0.2'))).toEqual([]);
    expect(reached(c)).toEqual(['10.0.0.2', PODS[1]]);
  });

  test.each(['its slice was made again', 'its record has since been written more often than before'])(
    'and though %s',
    async (how) => {
      const { model, a, c } = await servedFleet(api);
      const states = history(c);
      for (const record of model.hub.all('EndpointSliceExport')) model.hub.destroy(record);
      if (how === 'its slice was made again') a.remove(slice());
      a.apply(slice([PODS[0]], {}, 'new'));
      model.hub.before = refusing('create EndpointSliceExport fleet-member-a/a-shop-web-new');
      c.before = refusing('');
      for (const address of ['10.0.0.3', '10.0.0.4', '10.0.0.2']) {
        a.apply(slice([address]));
        await model.pass(`${api.prefix}endpoints`, 'a:shop/web');
      }
      c.before = () => undefined;
      await model.pass(`${api.prefix}import`, 'c:shop/web');
      model.hub.before = () => undefined;
      await refill(model);
      expect(states.filter((state) => !state.includes(PODS[0]))).toEqual([]);
      expect(reached(c)).toEqual([PODS[0], '10.0.0.2', PODS[1]]);
    },
  );

  test.each([
    ['none', []],
    ['only one that has since withdrawn', [{ cluster: 'b' }]],
  ])(
    'an import that has the slices of a cluster stays, though its status names %s',
    async (_what, clusters) => {
      const { model, b, c } = await servedFleet(api);
      c.edit(
        c.all('ServiceImport')[0],
        (one) => (one.status = clusters.length > 0 ? { ...one.status, clusters } : {}),
      );
      b.remove(api.exported());
      for (const object of [...RECORDS, ...SUMMARIES].flatMap((kind) => model.hub.all(kind)))
        model.hub.destroy(object);
      model.forget();
      await model.pass(`${api.prefix}import`, 'c:shop/web');
      await refill(model, importersFirst(model));
      expect([disturbances(c), reached(c)]).toEqual([
        [expect.stringMatching(/^delete EndpointSlice .*b-/)],
        [PODS[0]],
      ]);
    },
  );

  test.each(['hub', 'exporter'])('and whichever one read of the %s fails', async (where) => {
    const { model: before, a, c } = await servedFleet(api);
    for (const record of before.hub.all('EndpointSliceExport')) before.hub.destroy(record);
    a.apply(slice([PODS[0]], {}, 'new'), slice(['10.0.0.2']));
    before.hub.before = refusing('create EndpointSliceExport fleet-member-a/a-shop-web-new');
    c.before = refusing('');
    await handleAllBut(before, isImport);
    before.hub.before = c.before = () => undefined;
    const readsWith = async (failing) => {
      const model = before.fork();
      let reads = 0;
      (where === 'hub' ? model.hub : model.members.get('a')).before = (request) => {
        if (/^(get|list) /.test(request) && ++reads === failing) refusing('')(request);
      };
      await model.pass(`${api.prefix}import`, 'c:shop/web');
      expect([failing, reached(model.members.get('c'))]).toEqual([failing, PODS]);
      return reads;
    };
    const reads = await readsWith(0);
    expect(reads).toBeGreaterThan(2);
    for (let failing = 1; failing <= reads; failing++) await readsWith(failing);
  });

  test('a cluster that the hub does not know is kept for a day, with a condition, while the others change', async () => {
    const { model, a, c } = await servedFleet(api);
    rebuild(model, 'a', 'c');
    await refill(model);
    a.apply(slice(['10.0.0.2']));
    model.time += DAY - 1000;
    await refill(model);
    expect([reached(c), conditionIn(requesterIn(api, c), 'EndpointsKept')]).toMatchObject([
      ['10.0.0.2', PODS[1]],
      {
        status: 'True',
        reason: 'ClusterUnknown',
        message: expect.stringMatching(/cluster b.*2030-01-02T00:00:00Z.*fleetwire leave b/),
      },
    ]);
    model.time += 1000;
    await refill(model);
    expect([reached(c), stateOf(requesterIn(api, c), 'EndpointsKept')]).toEqual([['10.0.0.2'], undefined]);
  });

  test('a cluster that comes back starts a new wait when it is lost again', async () => {
    const { model, c } = await servedFleet(api);
    rebuild(model, 'a', 'c');
    await refill(model);
    model.hub.apply(member('b'));
    await refill(model);
    model.time += DAY;
    model.hub.destroy(member('b'));
    for (const record of RECORDS.flatMap((kind) => model.hub.all(kind))) model.hub.destroy(record);
    await refill(model);
    expect(reached(c)).toEqual(PODS);
  });

  test('a Member that does not answer keeps its endpoints until it is drained', async () => {
    const { model, b, c } = await servedFleet(api);
    b.before = refusing('', 503);
    rebuild(model, 'a', 'b', 'c');
    model.time += 3 * DAY;
    await refill(model);
    expect([reached(c), stateOf(requesterIn(api, c), 'EndpointsKept')]).toEqual([
      PODS,
      'True/ClusterUnreachable',
    ]);
    drain(model, 'b', 'true');
    await refill(model);
    expect(reached(c)).toEqual([PODS[0]]);
  });

  test('a port that is renamed or added while a cluster is kept gets its traffic', async () => {
    const { model, a, c } = await servedFleet(api);
    rebuild(model, 'a', 'c');
    await refill(model);
    a.apply(
      service({
        ports: [
          { ...HTTP, name: 'web' },
          { name: 'admin', protocol: 'TCP', port: 81 },
        ],
      }),
    );
    await refill(model);
    expect([c.read(api.derived()).spec.ports.map(({ name }) => name), reached(c)]).toEqual([
      ['web', 'admin'],
      PODS,
    ]);
  });

  test("a summary that outlives a cluster's Member and records is no proof", async () => {
    const { model, c } = await servedFleet(api);
    for (const object of model.hub.objects)
      if (object.metadata.namespace === 'fleet-member-b' || object.metadata.name === 'b')
        model.hub.destroy(object);
    await model.pass(`${api.prefix}import`, 'c:shop/web');
    expect(reached(c)).toEqual(PODS);
  });

  test('what was withdrawn while the hub was away goes', async () => {
    const { model, a, b, c } = await servedFleet(api);
    rebuild(model, 'a', 'b', 'c');
    a.remove(slice());
    b.destroy(api.exported());
    await refill(model);
    expect(reached(c)).toEqual([]);
  });

  test('a leave takes the endpoints away, even from an importer that was down at the time', async () => {
    const { model, c } = await servedFleet(api);
    c.before = refusing('', 503);
    model.hub.remove(member('b'));
    await refill(model);
    await model.pass('member', 'fleet-member-b/b');
    expect(model.hub.read(member('b'))).toBeUndefined();
    c.before = () => undefined;
    await refill(model);
    expect(reached(c)).toEqual([PODS[0]]);
  });

  test("deleting the Members' CRD is no leave", async () => {
    const { model, a, c } = await servedFleet(api);
    model.hub.deletingCrds = ['members.fleetwire.dev'];
    model.hub.remove(...model.hub.all('Member'));
    await refill(model);
    expect([model.hub.all('Member'), a.writes, c.writes]).toEqual([[], [], []]);
  });

  test.each([
    ['has no CRD', true, [PODS[1]]],
    ['serves only another version of it', false, PODS],
  ])('an exporter that %s for its export', async (_how, kindUndefined, left) => {
    const { model, a, c } = await servedFleet(api);
    a.before = (request) => {
      if (request.includes(' ServiceExport '))
        throw new KubeError('404', { status: 404, kindNotServed: true, kindUndefined });
    };
    await refill(model);
    expect(reached(c)).toEqual(left);
  });
});

describe('the fleet API alone', () => {
  test('keeps serving until the hub has the namespace again, and the export says what is missing', async () => {
    const { model, a, c } = await servedFleet(FLEET);
    rebuild(model, 'a', 'b', 'c');
    model.hub.remove(namespace('shop'));
    await refill(model);
    expect([disturbances(c), stateOf(requesterIn(FLEET, c), 'EndpointsKept')]).toEqual([
      [],
      'True/HubBehind',
    ]);
    expect(conditionIn(a.read(FLEET.exported()), 'Refused').message).toContain(
      'until the hub has the namespace shop',
    );
    model.hub.apply(namespace('shop'));
    await refill(model);
    expect([disturbances(c), stateOf(a.read(FLEET.exported()), 'Refused')]).toEqual([[], undefined]);
  });

  test('follows the pods while the hub lacks the namespace', async () => {
    const { model, a, c } = await servedFleet(FLEET);
    rebuild(model, 'a', 'b', 'c');
    model.hub.remove(namespace('shop'));
    await refill(model);
    a.apply(slice(['10.0.0.2']));
    await refill(model);
    expect(reached(c)).toEqual(['10.0.0.2', PODS[1]]);
  });

  test('an export that was in conflict does not win by being back first', async () => {
    const { model, c } = await servedFleet(FLEET);
    const d = model.join('d');
    d.apply(service({ ports: [{ ...HTTP, port: 81 }] }), FLEET.exported(), slice(['10.0.3.1']));
    await model.settled();
    rebuild(model, 'c', 'd');
    await refill(model);
    model.time += 60_000;
    model.hub.apply(member('a'), member('b'));
    await refill(model);
    expect([disturbances(c), stateOf(d.read(FLEET.exported()), 'Conflict')]).toEqual([
      [],
      'True/ConflictFound',
    ]);
  });

  test.each([
    ['is back first', ['b', 'c'], 'a', false],
    ['is back first, and changes them then', ['b', 'c'], 'a', true],
    ['is back last', ['a', 'c'], 'b', false],
  ])(
    'an export whose ports change while the hub is lost ejects no other, if it %s',
    async (_when, first, last, isLate) => {
      const { model, a, b, c } = await servedFleet(FLEET);
      rebuild(model, ...first);
      if (isLate) await refill(model);
      b.apply(service({ ports: [{ ...HTTP, port: 81 }] }));
      await refill(model);
      model.hub.apply(member(last));
      await refill(model);
      expect([a, b].map((one) => stateOf(one.read(FLEET.exported()), 'Conflict'))).toEqual([
        'False/NoConflictFound',
        'True/ConflictFound',
      ]);
      expect([reached(c), c.read(FLEET.derived()).spec.ports[0].port]).toEqual([[PODS[0]], 80]);
    },
  );

  test("an export is not refused for the sake of a backup's old ports", async () => {
    const { model, a, b, c } = await servedFleet(FLEET);
    const backup = model.hub.objects;
    for (const cluster of [a, b]) cluster.apply(service({ ports: [{ ...HTTP, port: 81 }] }));
    await refill(model);
    model.forget();
    model.hub.restore(backup);
    await model.pass('export', 'a:shop/web');
    await model.pass('service', 'shop/web');
    await model.pass('export', 'a:shop/web');
    expect(stateOf(a.read(FLEET.exported()), 'Conflict')).toBe('False/NoConflictFound');
    await refill(model);
    expect(disturbances(c)).toEqual([]);
  });

  test('an exclusive import goes back to the cluster that had it', async () => {
    const { model, c } = await servedFleet(FLEET);
    const d = model.join('d');
    d.apply(namespace('shop'), ...FLEET.asks);
    await model.settled();
    rebuild(model, 'a', 'b', 'd');
    await refill(model);
    model.hub.apply(member('c'));
    await refill(model, importersFirst(model));
    expect([disturbances(c), reached(d)]).toEqual([[], []]);
  });

  test('a mistyped weight withdraws nothing when the record is lost', async () => {
    const { model, a, c } = await servedFleet(FLEET);
    a.apply(FLEET.exported('heavy'));
    await model.settled();
    rebuild(model, 'a', 'b', 'c');
    await refill(model);
    expect(disturbances(c)).toEqual([]);
  });
});
