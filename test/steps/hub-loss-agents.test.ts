// A cluster that runs its own agents cannot be asked, so the hub notes when it has gone.
import { describe, expect, test } from 'vitest';
import { memberCluster, namespace, serviceManifests, stateOf, withMeta } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { FLEET, reached } from './importers.ts';
import { DAY, disturbances, importersFirst, rebuild, refill, requesterIn } from './lost-hub.ts';

describe('an exporter that runs its own agents', () => {
  const { exported, slice: record } = serviceManifests('shop');
  const home = namespace('fleet-member-x');
  const agentsFleet = async (...more) => {
    const model = new Model(...more, home, exported('x'), record('x'));
    const c = model.join('c');
    c.apply(namespace('shop'), ...FLEET.asks);
    await model.settled();
    return { model, c };
  };

  test.each([
    ['its export', exported('x')],
    ['a slice', record('x')],
  ])('withdraws %s by deleting the record', async (_what, deleted) => {
    const { model, c } = await agentsFleet();
    model.hub.remove(deleted);
    await model.settle();
    expect(reached(c)).toEqual([]);
  });

  test.each([
    ['an empty hub', (model) => rebuild(model, 'c')],
    [
      'the deletion of its namespace',
      ({ hub }) => {
        hub.apply(withMeta(home, { finalizers: ['kubernetes'] }));
        hub.remove(home, record('x'), exported('x'));
      },
    ],
  ])('is kept through %s', async (_what, lose) => {
    const { model, c } = await agentsFleet();
    lose(model);
    await refill(model, importersFirst(model));
    expect([disturbances(c), stateOf(requesterIn(FLEET, c), 'EndpointsKept')]).toEqual([
      [],
      'True/ClusterUnknown',
    ]);
  });

  test('goes when KubeFleet removes it', async () => {
    const { model, c } = await agentsFleet(memberCluster('x'));
    model.hub.remove(memberCluster('x'));
    await model.settle();
    for (const object of [exported('x'), record('x')]) model.hub.destroy(object);
    await refill(model);
    expect(reached(c)).toEqual([]);
  });

  test.each([
    ['was lost', (model) => rebuild(model, 'c'), DAY + 1000],
    ['withdrew', (model) => model.hub.remove(exported('x'), record('x')), 1000],
  ])('that %s and came back is kept when it is lost later', async (_how, first, laterMs) => {
    const { model, c } = await agentsFleet();
    first(model);
    await refill(model);
    model.hub.apply(home, exported('x'), record('x'));
    await refill(model);
    model.time += laterMs;
    for (const object of [exported('x'), record('x')]) model.hub.destroy(object);
    await refill(model);
    expect(reached(c)).toEqual(['10.0.0.1']);
  });
});
