// A drain outlasts the hub, and stays safe while the hub is being refilled.
import { describe, expect, test } from 'vitest';
import { forecastDrain } from '../../shared/cli/drain/effects.ts';
import { forecastLeave } from '../../shared/cli/leave/effects.ts';
import { HTTP, member, namespace, stateOf } from '../support/manifests.ts';
import { APIS, drain, history, reached, refusing, service, slice } from './importers.ts';
import { disturbances, ORDERS, PODS, rebuild, refill, saved, servedFleet } from './lost-hub.ts';

describe.each(APIS)('a drain in the $name API', (api) => {
  const drainedFleet = async () => {
    const fleet = await servedFleet(api);
    const before = fleet.model.hub.objects;
    drain(fleet.model, 'b', 'true');
    await fleet.model.settled();
    return { ...fleet, before };
  };

  test.each([[['c', 'b', 'a']], [['a', 'c', 'b']]])(
    'outlasts a hub that is rebuilt in the order %j',
    async (names) => {
      const { model, c } = await drainedFleet();
      const states = history(c);
      rebuild(model);
      for (const name of names) {
        model.hub.apply(member(name));
        await refill(model);
      }
      expect([
        new Set(states.flat()).has(PODS[1]),
        reached(c),
        stateOf(model.hub.read(member('b')), 'Drained'),
      ]).toEqual([false, [PODS[0]], 'True/Restored']);
      model.hub.edit(
        namespace('fleet-member-b'),
        ({ metadata }) => delete metadata.annotations['fleetwire.dev/drained'],
      );
      await refill(model);
      expect([reached(c), stateOf(model.hub.read(member('b')), 'Drained')]).toEqual([PODS, undefined]);
    },
  );

  test.each(Object.keys(ORDERS))('outlasts a backup from before it, with messages %s', async (order) => {
    const { model, c, before } = await drainedFleet();
    model.hub.restore(before);
    await refill(model, ORDERS[order](model));
    expect([disturbances(c), stateOf(model.hub.read(member('b')), 'Drained')]).toEqual([[], 'True/Restored']);
  });

  test.each(Object.keys(ORDERS))(
    'that has ended does not come back with a backup, with messages %s',
    async (order) => {
      const { model, c } = await drainedFleet();
      const backup = model.hub.objects;
      model.hub.edit(
        namespace('fleet-member-b'),
        ({ metadata }) => delete metadata.annotations['fleetwire.dev/drained'],
      );
      await model.settled();
      model.hub.restore(backup);
      await refill(model, ORDERS[order](model));
      expect([disturbances(c), reached(c)]).toEqual([[], PODS]);
    },
  );

  test('that the member cannot note says so', async () => {
    const { model, b, c } = await servedFleet(api);
    b.before = refusing('annotate ClusterRole', 403);
    drain(model, 'b', 'true');
    await model.settle();
    const stored = model.hub.read(member('b'));
    expect([reached(c), stateOf(stored, 'Drained'), stateOf(stored, 'Reachable')]).toEqual([
      [PODS[0]],
      'True/NotNoted',
      'True/Reachable',
    ]);
  });

  test('of a cluster whose Member is late, or does not answer, keeps the port that only it serves', async () => {
    const { model, a, b, c } = await servedFleet(api);
    const admin = { name: 'admin', protocol: 'TCP', port: 81 };
    for (const cluster of [a, b]) cluster.apply(service({ ports: [HTTP, admin] }));
    b.edit(slice(), ({ ports }) => ports.push(admin));
    drain(model, 'b', 'true');
    await refill(model);
    const homes = model.hub.all('Namespace').map(saved);
    rebuild(model, 'a', 'c');
    model.hub.apply(...homes);
    await refill(model);
    b.before = refusing('', 503);
    model.hub.apply(member('b'));
    await refill(model);
    expect(reached(c)).toEqual(PODS);
  });

  test('and a leave say that they cannot tell what a cluster serves that the hub has not heard from', async () => {
    const { model, b } = await servedFleet(api);
    b.before = refusing('', 503);
    rebuild(model, 'a', 'b', 'c');
    await refill(model);
    const { found: drained } = await forecastDrain(model.hub.client, 'b');
    const { found: left } = await forecastLeave(model.hub.client, {
      name: 'b',
      systemNamespace: 'fleet-system',
    });
    expect([drained.kept, left.losses]).toEqual([
      [expect.stringContaining('cannot ask')],
      [expect.stringContaining('cannot ask')],
    ]);
  });
});
