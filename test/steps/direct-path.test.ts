// An endpoint change from its exporter to every importer: what it costs, and what it never does on the way.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { trafficTo } from '../../shared/cli/drain/drain.ts';
import { ReadCache } from '../../shared/runtime/engine/read-cache.ts';
import { view } from '../../shared/model/view.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import {
  HTTP,
  member,
  memberManifests,
  namespace,
  serviceManifests,
  withMeta,
} from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { chooser, choices, SEEDED } from '../support/seeded.ts';

const {
  service,
  serviceExport,
  standardExport,
  slice,
  multiClusterService,
  derived,
  standardDerived,
  summary,
} = memberManifests('shop');

const APIS = [
  {
    name: 'fleet',
    prefix: '',
    exported: serviceExport,
    asks: [multiClusterService()],
    derived,
    summary: serviceManifests('shop').serviceImport,
  },
  {
    name: 'standard',
    prefix: 'standard-',
    exported: standardExport,
    asks: [],
    derived: standardDerived,
    summary,
  },
];

const reached = (cluster) =>
  [
    ...new Set(
      cluster
        .all('EndpointSlice')
        .flatMap(({ endpoints }) => endpoints.flatMap(({ addresses }) => addresses)),
    ),
  ].sort();
const refusing =
  (start, status = 500) =>
  (request) => {
    if (request.startsWith(start)) throw new KubeError('refused', { status });
  };
const listsIn = (...clusters) =>
  clusters.flatMap(({ requests }) => requests.filter((one) => one.startsWith('list ')));
const drain = (model, name, value) =>
  model.hub.apply(
    withMeta(namespace(`fleet-member-${name}`), { annotations: { 'fleetwire.dev/drained': value } }),
  );

/** Gives a list that gets what the cluster reaches after each write to it. */
function history(cluster) {
  const states = [];
  cluster.afterChange = () => states.push(reached(cluster));
  return states;
}

describe.for(APIS)('the $name API', (api) => {
  async function fleetOf(importerCount, ...slices) {
    const model = new Model();
    model.policy.importPolicy = 'shared';
    const a = model.join('a');
    const importers = Array.from({ length: importerCount }, (_, index) => model.join(`importer-${index}`));
    a.apply(service(), api.exported(), ...slices);
    for (const importer of importers) importer.apply(namespace('shop'), ...api.asks);
    await model.settled();
    return { model, a, importers, b: importers[0], c: importers[1] };
  }

  test('a slice that changes, comes or goes is one message, one write in each place, and no list', async () => {
    const { model, a, importers } = await fleetOf(8, slice(['10.0.0.1']), slice(['10.0.1.1'], {}, 'y'));
    const changes = [
      [() => a.apply(slice(['10.0.0.2'])), ['10.0.0.2', '10.0.1.1']],
      [() => a.apply(slice(['10.0.2.1'], {}, 'z')), ['10.0.0.2', '10.0.1.1', '10.0.2.1']],
      [() => a.remove(slice()), ['10.0.1.1', '10.0.2.1']],
    ];
    for (const [change, expected] of changes) {
      model.forget();
      change();
      await model.settle();
      expect([model.handled, model.hub.writes.length, listsIn(model.hub, a, ...importers)]).toEqual([
        [`${api.prefix}endpoints`],
        1,
        [],
      ]);
      for (const importer of importers)
        expect([reached(importer), importer.writes.length]).toEqual([expected, 1]);
    }
    expect(model.hub.all('EndpointSliceImport')).toEqual([]);
    expect(model.hub.all('InternalServiceImport')).toHaveLength(api.asks.length * 8);
  });

  test('an importer that fails gets a message of its own, and the others do not wait for it', async () => {
    const { model, a, b, c } = await fleetOf(2, slice(['10.0.0.1']));
    b.before = refusing('update EndpointSlice');
    a.apply(slice(['10.0.0.2']));
    await model.handle(1);
    expect([reached(b), reached(c)]).toEqual([['10.0.0.1'], ['10.0.0.2']]);
    b.before = () => undefined;
    a.before = refusing('');
    model.recheck();
    expect(model.inbox).toMatchObject([{ step: `${api.prefix}import`, key: 'importer-0:shop/web' }]);
    await model.settle();
    expect(reached(b)).toEqual(['10.0.0.2']);
  });

  test('an importer that hangs holds up one pass, and is then left out of the next', async () => {
    const { model, a, b, c } = await fleetOf(2, slice(['10.0.0.1']));
    const { systems } = model.setting;
    let asked = 0;
    b.client.update = (_kind, _seen, _changes, signal) =>
      new Promise(
        (_, reject) => (asked++, signal.addEventListener('abort', () => reject(new KubeError('aborted')))),
      );
    for (const address of ['10.0.0.2', '10.0.0.3']) {
      a.apply(slice([address]));
      expect(await model.pass(`${api.prefix}endpoints`, 'a:shop/web', undefined, { systems })).toEqual({
        type: 'success',
      });
      expect([reached(c), asked]).toEqual([[address], 1]);
    }
  });

  test('nothing reaches an importer past a write to the hub that fails', async () => {
    const { model, a, b } = await fleetOf(1, slice(['10.0.0.1']));
    model.hub.before = refusing('update EndpointSliceExport');
    a.apply(slice(['10.0.0.2']));
    await model.handle(1);
    expect(b.writes).toEqual([]);
  });

  test('endpoints that move between slices never leave, however late, reordered or lost the messages and writes', async () => {
    const pods = ['10.0.0.1', '10.0.0.2', '10.0.0.3'];
    const move = fc.record({
      pod: fc.constantFrom(...pods),
      to: fc.constantFrom('x', 'y', 'z'),
      passes: fc.nat(2),
      loses: fc.boolean(),
      fails: fc.boolean(),
      rechecks: fc.boolean(),
    });
    await fc.assert(
      fc.property(fc.array(move, { minLength: 3, maxLength: 10 }), choices, async (moves, numbers) => {
        const { model, a, b } = await fleetOf(1, slice(pods));
        const [states, choose, homes] = [
          history(b),
          chooser(numbers),
          new Map(pods.map((pod) => [pod, 'x'])),
        ];
        const write = (suffix) => {
          const own = pods.filter((pod) => homes.get(pod) === suffix);
          a[own.length > 0 ? 'apply' : 'remove'](slice(own, {}, suffix));
        };
        for (const { pod, to, passes, loses, fails, rechecks } of moves) {
          const from = homes.get(pod);
          homes.set(pod, to);
          write(to);
          if (loses) model.inbox = [];
          b.before = refusing(fails ? 'create EndpointSlice' : 'nothing');
          await model.handle(passes, choose);
          write(from);
          if (rechecks) model.recheck();
          await model.handle(passes, choose);
        }
        b.before = () => undefined;
        await model.resync();
        await model.settle(choose);
        expect(states.filter((state) => state.length < pods.length)).toEqual([]);
        expect([b.all('EndpointSlice').length, await model.resync()]).toEqual([
          new Set(homes.values()).size,
          [],
        ]);
      }),
      SEEDED,
    );
  });

  test('nor when they move again between any two requests of the passes', async () => {
    const pods = ['10.0.0.1', '10.0.0.2', '10.0.0.3'];
    const move = fc.tuple(fc.constantFrom(...pods), fc.constantFrom('x', 'y', 'z'), fc.nat(6));
    const moves = fc.array(move, { minLength: 6, maxLength: 14 });
    await fc.assert(
      fc.property(moves, fc.boolean(), fc.scheduler(), async (moves, fansOut, scheduler) => {
        const { model, a, b } = await fleetOf(1, slice(pods));
        const [states, homes] = [history(b), new Map(pods.map((pod) => [pod, 'x']))];
        const turn = () => scheduler.schedule(Promise.resolve());
        for (const { client } of [model.hub, a, b])
          for (const verb of ['get', 'create', 'update', 'delete']) {
            const request = client[verb];
            client[verb] = (...given) => turn().then(() => request(...given));
          }
        let isMoving = true;
        const mover = async () => {
          for (const [pod, to, waits] of moves) {
            for (let waited = 0; waited < waits; waited++) await turn();
            const from = homes.get(pod);
            homes.set(pod, to);
            for (const suffix of new Set([to, from])) {
              await turn();
              const own = pods.filter((one) => homes.get(one) === suffix);
              a[own.length > 0 ? 'apply' : 'remove'](slice(own, {}, suffix));
            }
          }
          isMoving = false;
        };
        const { systems } = model.setting;
        systems.limiter.isQuick = () => fansOut;
        const session = async (step, key) => {
          while (isMoving)
            await turn().then(() => model.pass(api.prefix + step, key, undefined, { systems }));
        };
        const all = [mover(), session('endpoints', 'a:shop/web'), session('import', 'importer-0:shop/web')];
        await scheduler.waitFor(Promise.all(all).then(() => model.settle()));
        expect([...states, reached(b)].filter((state) => state.length < pods.length)).toEqual([]);
      }),
      SEEDED,
    );
  });

  test('a slice that is refused does not keep dead endpoints in the importer', async () => {
    const { model, a, b } = await fleetOf(1, slice(['10.0.0.1']), slice(['10.0.1.1'], {}, 'y'));
    b.before = refusing('create EndpointSlice', 403);
    a.apply(slice(['10.0.2.1'], {}, 'z'));
    a.remove(slice());
    await model.handle(1, (count) => count - 1);
    expect(reached(b)).toEqual(['10.0.1.1']);
  });

  test.for([
    { where: 'importer', left: [] },
    { where: 'importer', left: ['10.0.0.3'] },
    { where: 'hub', left: [] },
    { where: 'hub', left: ['10.0.0.3'] },
  ])(
    'nor those of a slice that gave it an address: refused by the $where, with $left left',
    async ({ where, left }) => {
      const { model, a, b } = await fleetOf(1, slice(['10.0.0.1', '10.0.0.2', ...left]));
      const refuser = where === 'hub' ? model.hub : b;
      refuser.before = refusing('create EndpointSlice', 403);
      a.apply(slice(['10.0.0.1'], {}, 'z'));
      a[left.length > 0 ? 'apply' : 'remove'](slice(left));
      await model.settle();
      expect(reached(b)).toEqual(['10.0.0.1', ...left]);

      const states = history(b);
      refuser.before = () => undefined;
      await model.resync();
      await model.settle();
      expect(states.filter((state) => !state.includes('10.0.0.1'))).toEqual([]);
      expect([b.all('EndpointSlice').length, await model.resync()]).toEqual([left.length + 1, []]);
    },
  );

  test('an address stays while the slice that it moved to waits for an exporter that is down', async () => {
    const { model, a, b } = await fleetOf(1, slice(['10.0.0.1', '10.0.0.9']));
    a.apply(slice(['10.0.0.2'], {}, 'z'));
    await model.settled();
    const states = history(b);
    b.before = refusing('', 503);
    a.remove(slice([], {}, 'z'));
    a.apply(slice(['10.0.0.1', '10.0.0.2'], {}, 'z'));
    a.remove(slice());
    model.inbox = model.inbox.slice(-1);
    await model.settle();
    [a.before, b.before] = [refusing('', 503), () => undefined];
    await model.resync();
    await model.settle();
    expect(reached(b)).toEqual(['10.0.0.1', '10.0.0.2']);

    a.before = () => undefined;
    await model.resync();
    await model.settle();
    expect(states.filter((state) => state.length < 2)).toEqual([]);
    expect([b.all('EndpointSlice').length, await model.resync()]).toEqual([1, []]);
  });

  test.for(['importer', 'hub'])('or for a finalizer in the %s', async (where) => {
    const { model, a, b } = await fleetOf(1, slice(['10.0.0.2'], {}, 'z'));
    const [cluster, kind] = where === 'hub' ? [model.hub, 'EndpointSliceExport'] : [b, 'EndpointSlice'];
    const [held] = cluster.all(kind);
    a.apply(slice(['10.0.0.1', '10.0.0.9']));
    await model.settled();
    cluster.edit(held, ({ metadata }) => (metadata.finalizers = ['example.com/held']));
    cluster.remove(held);
    a.apply(slice(['10.0.0.1', '10.0.0.2'], {}, 'z'), slice(['10.0.0.3']));
    await model.settle();
    expect(reached(b)).toEqual(expect.arrayContaining(['10.0.0.1', '10.0.0.3']));
    expect(reached(b)).not.toContain('10.0.0.9');

    cluster.edit(held, ({ metadata }) => (metadata.finalizers = []));
    await model.settle();
    const sizes = b.all('EndpointSlice').map(({ endpoints }) => endpoints.length);
    expect([reached(b), sizes.sort()]).toEqual([
      ['10.0.0.1', '10.0.0.2', '10.0.0.3'],
      [1, 2],
    ]);
  });

  test('a drained cluster that is kept loses its dead endpoints though its new slice is refused', async () => {
    const { model, a, b } = await fleetOf(1, slice(['10.0.0.1', '10.0.0.2']));
    drain(model, 'a', 'true');
    await model.settled();
    b.before = refusing('create EndpointSlice', 403);
    a.apply(slice(['10.0.2.1'], {}, 'z'), slice(['10.0.0.1']));
    model.inbox = model.inbox.slice(-1);
    await model.settle();
    expect(reached(b)).toEqual(['10.0.0.1']);
  });

  test('a drained cluster that is down leaves an importer that missed its last slice being made again', async () => {
    const { model, a, b } = await fleetOf(1, slice(['10.0.0.1']));
    model.join('other').apply(service(), api.exported(), slice(['10.0.9.1']));
    await model.settled();
    b.before = refusing('', 503);
    a.remove(slice());
    a.apply(slice(['10.0.0.2']));
    await model.settle();
    a.before = refusing('', 503);
    b.before = () => undefined;
    drain(model, 'a', 'true');
    await model.settle();
    expect(reached(b)).toEqual(['10.0.9.1']);
  });

  test('a drained cluster goes only once its replacement is in the importer, and returns if that has nothing ready', async () => {
    await fc.assert(
      fc.property(choices, async (numbers) => {
        const { model, b } = await fleetOf(1, slice(['10.0.0.1']));
        const [other, states, choose] = [model.join('other'), history(b), chooser(numbers)];
        drain(model, 'a', 'true');
        other.apply(service(), api.exported());
        await model.settle(choose);
        expect(reached(b)).toEqual(['10.0.0.1']);
        other.apply(slice(['10.0.9.1']));
        await model.settle(choose);
        expect([reached(b), states.filter((state) => state.length === 0)]).toEqual([['10.0.9.1'], []]);
        other.apply(slice([]));
        await model.settle(choose);
        expect([reached(b), await model.resync()]).toEqual([['10.0.0.1'], []]);
      }),
      { ...SEEDED, numRuns: SEEDED.numRuns / 5 },
    );
  });

  test('an importer that refuses the replacement keeps the drained cluster, and does not say that it has the view', async () => {
    const { model, b } = await fleetOf(1, slice(['10.0.0.1']));
    const hasView = () => {
      const stored = model.hub.read(api.summary);
      return (
        stored.metadata.annotations['importer.fleetwire.dev/importer-0'] ===
        view(stored, 'importer-0').revision
      );
    };
    b.before = refusing('create EndpointSlice', 403);
    drain(model, 'a', 'true');
    model.join('other').apply(service(), api.exported(), slice(['10.0.9.1']));
    await model.settle();
    expect([reached(b), hasView()]).toEqual([['10.0.0.1'], false]);
    b.before = () => undefined;
    await model.pass(`${api.prefix}import`, 'importer-0:shop/web');
    expect([reached(b), hasView()]).toEqual([['10.0.9.1'], true]);
  });

  test('a record that the hub restored to an older state does not overwrite a slice, and a restored exporter does', async () => {
    const { model, a, b } = await fleetOf(1, slice(['10.0.0.1']));
    const [[record], source] = [model.hub.all('EndpointSliceExport'), a.read(slice())];
    a.apply(slice(['10.0.0.2']));
    await model.settled();
    model.hub.edit(record, (stored) => (stored.spec = record.spec));
    await model.pass(`${api.prefix}import`, 'importer-0:shop/web');
    expect(b.writes).toEqual([]);

    // As if the exporter's generations had gone back too.
    const [imported] = b.all('EndpointSlice');
    b.edit(
      imported,
      ({ metadata }) => (metadata.annotations['fleetwire.dev/source-revision'] = `${source.metadata.uid}/99`),
    );
    a.apply(slice(['10.0.0.3']));
    await model.settle();
    expect(reached(b)).toEqual(['10.0.0.3']);
  });

  test("none of a new service's writes wakes the step that made it, and another's edit of them does", async () => {
    const { model, a, b } = await fleetOf(1);
    const other = memberManifests('shop', 'other');
    a.apply(other.service(), other.slice(), withMeta(api.exported(), { name: 'other' }));
    // The slice is recorded before the service is listed.
    await model.settle((count) => count - 1);
    if (api.asks.length > 0) b.apply(other.multiClusterService());
    await model.settle();
    const fleet = ['export', 'service', 'export', 'endpoints', 'import', 'service', 'import'];
    const standard = ['export', 'service', 'endpoints', 'export', 'import'];
    expect(model.handled.toSorted()).toEqual(
      (api.prefix ? standard : fleet).map((step) => api.prefix + step).sort(),
    );

    b.edit(api.derived(), ({ spec }) => (spec.ports[0].port = 1));
    expect([await model.settle(), b.read(api.derived()).spec.ports[0].port]).toEqual([1, 80]);
  });

  test('a record that someone empties or deletes is put right before any importer has it', async () => {
    const { model, b } = await fleetOf(1, slice(['10.0.0.1']));
    const [record] = model.hub.all('EndpointSliceExport');
    model.hub.edit(record, ({ spec }) => (spec.endpoints = []));
    await model.settle();
    expect([model.hub.read(record).spec, b.writes]).toEqual([record.spec, []]);
    model.hub.remove(record);
    await model.settle();
    expect([model.hub.read(record).spec.endpoints, b.writes]).toEqual([record.spec.endpoints, []]);
  });

  test('a slice that a finalizer holds is made again once it has gone', async () => {
    const { model, b } = await fleetOf(1, slice(['10.0.0.1']));
    const [imported] = b.all('EndpointSlice');
    b.edit(imported, ({ metadata }) => (metadata.finalizers = ['example.com/held']));
    b.remove(imported);
    await model.settle();
    b.edit(imported, ({ metadata }) => (metadata.finalizers = []));
    await model.settle();
    expect(reached(b)).toEqual(['10.0.0.1']);
  });

  test("a user's copy of an imported slice, in another namespace, is left alone", async () => {
    const { model, b } = await fleetOf(1, slice(['10.0.0.1']));
    const [{ metadata, ...content }] = b.all('EndpointSlice');
    const { name, annotations, labels } = metadata;
    b.apply({ ...content, metadata: { namespace: 'elsewhere', name, annotations, labels } });
    await model.settle();
    expect([b.writes, b.all('EndpointSlice').length]).toEqual([[], 2]);
  });

  test('a new importer that refuses one slice still gets the changes of the others', async () => {
    const { model, a } = await fleetOf(0, slice(['10.0.0.1']), slice(['10.0.1.1'], {}, 'y'));
    const b = model.join('b');
    let refused;
    b.before = (request) => {
      if (request.startsWith('create EndpointSlice') && (refused ??= request) === request)
        throw new KubeError('over quota', { status: 403 });
    };
    b.apply(namespace('shop'), ...api.asks);
    await model.settle();
    expect(reached(b)).toHaveLength(1);
    a.apply(slice(['10.0.0.2']), slice(['10.0.1.2'], {}, 'y'));
    await model.settle();
    expect(reached(b)).toEqual([expect.stringMatching(/\.2$/)]);
  });

  test('`drain` waits for an importer that got half of an undrain', async () => {
    const { model, b } = await fleetOf(1, slice(['10.0.0.1']), slice(['10.0.1.1'], {}, 'y'));
    const pending = async () =>
      (await trafficTo(new ReadCache(model.hub.client, model.setting.signal), 'a', true)).pending;
    model.join('other').apply(service(), api.exported(), slice(['10.0.9.1']));
    drain(model, 'a', 'true');
    await model.settled();
    expect(await pending()).toEqual([]);

    let creates = 0;
    b.before = (request) => refusing(request.startsWith('create') && creates++ > 0 ? '' : 'nothing')(request);
    drain(model, 'a', undefined);
    await model.settle();
    b.before = refusing('', 503);
    drain(model, 'a', 'true');
    await model.settle();
    expect([reached(b).length, await pending()]).toEqual([2, ['the endpoints of shop/web in importer-0']]);
  });

  test('a message that is late for a withdrawal lists only the records of its exporter', async () => {
    const { model, a, b } = await fleetOf(1, slice(['10.0.0.1']));
    model.join('other').apply(service(), api.exported(), slice(['10.0.9.1']));
    await model.settled();
    b.before = refusing('update');
    a.apply(slice(['10.0.0.2']));
    await model.handle(1);
    model.recheck();
    const [late] = model.inbox.splice(0);
    a.apply(slice(['10.0.0.3']));
    await model.handle(1);
    b.before = () => undefined;
    model.forget();
    await model.deliver(late);
    expect([reached(b), listsIn(model.hub, b)]).toEqual([
      ['10.0.0.3', '10.0.9.1'],
      [expect.stringContaining('fleet-member-a')],
    ]);
  });

  test('more slices than a message can name are listed', async () => {
    const { model, a, b } = await fleetOf(1);
    for (let index = 0; index < 250; index++) a.apply(slice([`10.1.0.${index}`], {}, String(index)));
    model.inbox = model.inbox.slice(-1);
    expect([await model.settle(), reached(b).length]).toEqual([1, 250]);
  });
});

describe('a fleet of one exporter and one importer', () => {
  const SLICES = ['x', 'y', 'z'].map((suffix, index) => slice([`10.0.${index}.1`], {}, suffix));

  async function fleetOf(...slices) {
    const model = new Model();
    model.policy.importPolicy = 'shared';
    const [a, b] = [model.join('a'), model.join('b')];
    a.apply(service(), serviceExport(), ...slices);
    b.apply(namespace('shop'), multiClusterService());
    await model.settled();
    return { model, a, b };
  }

  test.for(['x', 'y', 'z'])(
    'ties every slice to a new derived Service, though the write of %s fails',
    async (suffix) => {
      const { model, b } = await fleetOf(...SLICES);
      b.apply(multiClusterService('second'));
      await model.settled();
      let failures = 0;
      b.before = (request) => {
        if (
          request.startsWith('update EndpointSlice') &&
          request.includes(`web-${suffix}`) &&
          failures++ === 0
        )
          throw new KubeError('refused', { status: 500 });
      };
      b.remove(multiClusterService());
      await model.settle();
      const ties = b
        .all('EndpointSlice')
        .map(({ metadata }) => metadata.labels['kubernetes.io/service-name']);
      expect([failures > 1, ties]).toEqual([true, SLICES.map(() => b.all('Service')[0].metadata.name)]);
    },
  );

  test('keeps the copies for an agent when the only ready cluster is drained', async () => {
    const { model } = await fleetOf(slice(['10.0.0.1']));
    model.join('other').apply(service(), serviceExport(), slice([]));
    model.hub.apply(namespace('fleet-member-agent'), serviceManifests('shop').imported('agent'));
    await model.settled();
    drain(model, 'a', 'true');
    await model.settle(() =>
      Math.max(
        0,
        model.inbox.findIndex(({ step }) => step === 'distribute'),
      ),
    );
    expect([model.handled, model.hub.writes.filter((one) => one.includes('EndpointSliceImport'))]).toEqual([
      expect.arrayContaining(['service']),
      [],
    ]);
  });

  test('is drained without a wait for the drained cluster itself, once that is known to be down', async () => {
    const { model, a, b } = await fleetOf(slice(['10.0.0.1']));
    const pending = async () =>
      (await trafficTo(new ReadCache(model.hub.client, model.setting.signal), 'a', true)).pending;
    a.apply(namespace('shop'), multiClusterService());
    b.apply(service(), serviceExport(), slice(['10.0.9.1']));
    await model.settled();
    a.before = refusing('', 503);
    drain(model, 'a', 'true');
    await model.settle();
    expect(await pending()).toEqual(['the endpoints of shop/web in a']);
    model.hub.edit(
      member('a'),
      ({ status }) =>
        (status.conditions = [
          {
            type: 'Reachable',
            status: 'False',
            reason: 'Unreachable',
            message: '',
            lastTransitionTime: '2030-01-01T00:00:00Z',
          },
        ]),
    );
    expect(await pending()).toEqual([]);
  });
});

describe('a service of the standard API with two ports', () => {
  const BOTH = [HTTP, { name: 'grpc', protocol: 'TCP', port: 90 }];
  const exporting = (ports, ...addresses) => [
    service({ ports }),
    slice(addresses, { ports }),
    standardExport(),
  ];
  const routes = (cluster) =>
    cluster
      .all('EndpointSlice')
      .flatMap(({ endpoints, ports }) => ports.map(({ name }) => `${endpoints[0].addresses[0]}:${name}`))
      .sort();

  async function fleetOf(ports, others?) {
    const model = new Model();
    const [a, b] = [model.join('a'), model.join('b')];
    a.apply(...exporting(ports, '10.0.0.1'));
    b.apply(namespace('shop'));
    if (others) model.join('other').apply(...exporting(others, '10.0.9.1'));
    await model.settled();
    return { model, a, b };
  }

  /** Everything else happens between the pass's reading of the summary and its reading of the importer. */
  async function overtake(model, importer, meanwhile) {
    const [{ get }, [reached, resumed]] = [
      importer.client,
      [Promise.withResolvers(), Promise.withResolvers()],
    ];
    importer.client.get = (...given) => (reached.resolve(), resumed.promise.then(() => get(...given)));
    const late = model.pass('standard-endpoints', 'a:shop/web');
    await reached.promise;
    importer.client.get = get;
    await meanwhile();
    resumed.resolve();
    await late;
    await model.settle();
  }

  test('keeps a new port that a late pass did not know of', async () => {
    const { model, a, b } = await fleetOf([HTTP]);
    a.apply(...exporting(BOTH, '10.0.0.1'));
    await overtake(model, b, () => model.settle());
    expect(routes(b)).toEqual(['10.0.0.1:grpc', '10.0.0.1:http']);
  });

  test('keeps a port drained though a late pass did not know of the drain', async () => {
    const { model, a, b } = await fleetOf(BOTH, [HTTP]);
    a.apply(...exporting(BOTH, '10.0.0.2'));
    await overtake(model, b, () => (drain(model, 'a', 'true'), model.settle()));
    expect(routes(b)).toEqual(['10.0.0.2:grpc', '10.0.9.1:http']);
  });

  test('carries the endpoints of a cluster that is kept for one port in one message', async () => {
    const { model, a, b } = await fleetOf(BOTH, [HTTP]);
    drain(model, 'a', 'true');
    await model.settled();
    a.apply(...exporting(BOTH, '10.0.0.2'));
    await model.handle(1);
    expect(routes(b)).toEqual(['10.0.0.2:grpc', '10.0.9.1:http']);
  });

  test("keeps a drained cluster's port until the slice that takes it over has it", async () => {
    const { model, a, b } = await fleetOf(BOTH, [HTTP]);
    a.apply(...exporting(BOTH, '10.0.0.1', '10.0.0.2'));
    drain(model, 'a', 'true');
    await model.settled();
    b.before = refusing('update EndpointSlice', 403);
    a.apply(...exporting(BOTH, '10.0.0.1'));
    drain(model, 'a', undefined);
    drain(model, 'other', 'true');
    await model.settle();
    expect(routes(b)).toEqual(['10.0.0.1:grpc', '10.0.9.1:http']);
  });
});
