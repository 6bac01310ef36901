// Make before break between slices: an endpoint that moves stays in the importer, and a dead one still goes.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { chooser, choices, SEEDED } from '../support/seeded.ts';
import { APIS, fleetOf, history, reached, refusing, slice } from './importers.ts';
import { refill } from './lost-hub.ts';

describe.for(APIS)('the $name API', (api) => {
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
        const { model, a, b } = await fleetOf(api, 1, slice(pods));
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
        // The second stands for the retry of an importer that found the hub behind.
        for (let resyncs = 0; resyncs < 2; resyncs++) {
          await model.resync();
          await model.settle(choose);
        }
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
        const { model, a, b } = await fleetOf(api, 1, slice(pods));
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
    const { model, a, b } = await fleetOf(api, 1, slice(['10.0.0.1']), slice(['10.0.1.1'], {}, 'y'));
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
      const { model, a, b } = await fleetOf(api, 1, slice(['10.0.0.1', '10.0.0.2', ...left]));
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
    const { model, a, b } = await fleetOf(api, 1, slice(['10.0.0.1', '10.0.0.9']));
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
    // Only the exporter can confirm that a slice has gone.
    expect(reached(b)).toEqual(['10.0.0.1', '10.0.0.2', '10.0.0.9']);

    a.before = () => undefined;
    await refill(model);
    expect(states.filter((state) => state.length < 2)).toEqual([]);
    expect([b.all('EndpointSlice').length, await model.resync()]).toEqual([1, []]);
  });

  test.for(['importer', 'hub'])('or for a finalizer in the %s', async (where) => {
    const { model, a, b } = await fleetOf(api, 1, slice(['10.0.0.2'], {}, 'z'));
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
});
