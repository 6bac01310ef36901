// A service that many clusters export and import costs their sum, and not their product.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { KeyIndex } from '../../shared/runtime/index/key-index.ts';
import { LargeFleet } from '../support/large-fleet.ts';
import { HTTP, namespace } from '../support/manifests.ts';
import { APIS, drain, service, slice } from './importers.ts';
import { DAY } from './lost-hub.ts';
import { expectSilence, placedFleet, REGION, steered, targets, watchTargets } from './placed.ts';

test('half as many exporters and importers again cost about half as much again, but for their own slices', async () => {
  const [small, large] = await Promise.all(
    [10, 15].map((clusters) => LargeFleet.start({ clusters, services: 0, wide: 4 })),
  );
  for (const act of Object.keys(small.acts)) {
    const [few, many] = await Promise.all([small.count(act), large.count(act)]);
    expect([act, many.sliceWrites > 0]).toEqual([act, act !== 'a resync']);
    // A slice that is written takes a read of its own and two of its record.
    const costsOf = (counts) => ({
      messages: counts.messages,
      hubRequests: counts.hubRequests - 2 * counts.sliceWrites,
      memberRequests: counts.memberRequests - counts.sliceWrites,
      hubObjects: counts.hubObjects,
      summaryBytes: counts.summaryBytes,
    });
    for (const [what, cost] of Object.entries(costsOf(many)))
      expect(cost, `${what} of ${act}`).toBeLessThanOrEqual(1.6 * costsOf(few)[what]);
  }
});

test("a resync indexes each of the hub's objects once for a step, however many members there are", async () => {
  const { model } = await LargeFleet.start({ clusters: 8, services: 4, wide: 0 });
  const spy = vi.spyOn(KeyIndex.prototype, 'note');
  onTestFinished(() => spy.mockRestore());
  await model.resync();
  const noted = spy.mock.calls.flatMap(([kind, , object], at) =>
    object && !kind.inMember
      ? [`${spy.mock.contexts[at].step.name} ${kind.kind} ${object.metadata.uid}`]
      : [],
  );
  expect(noted).toContainEqual(expect.stringMatching(/^standard-import ClusterSetService /));
  expect(noted).toEqual([...new Set(noted)]);
});

test('resyncs that each reach only half of the members reach them all within three periods', async () => {
  const { model } = await LargeFleet.start({ clusters: 20, services: 0, wide: 0 });
  const reached = new Set();
  for (let period = 0; period < 3; period++, model.time += DAY) {
    const asked = new Set();
    for (const [name, cluster] of model.members) cluster.before = () => void asked.add(name);
    await model.resync();
    for (const name of [...asked].slice(0, 10)) reached.add(name);
  }
  expect(reached.size).toBe(20);
});

describe.for(APIS)('with ten exporters of the $name API', (api) => {
  const NAMES = [...'abcdefghij'];
  const podOf = (name) => `10.0.${NAMES.indexOf(name)}.1`;
  const unready = (name) =>
    slice([], { endpoints: [{ addresses: [podOf(name)], conditions: { ready: false } }] });
  const isImport = ({ step }) => step.endsWith('import');

  /** Three of them are in the importer's region. */
  async function tenExporters(settings?, spec = {}) {
    const regions = NAMES.map((name, index) => [name, { region: index < 3 ? 'near' : 'far' }]);
    const fleet = placedFleet({ ...Object.fromEntries(regions), importer: { region: 'near' } });
    for (const name of NAMES) {
      fleet[name].apply(service(spec), slice([podOf(name)]), steered(api, settings));
      if (api.asks.length === 0) fleet[name].remove(namespace('shop'));
    }
    fleet.importer.apply(...api.asks);
    await fleet.model.settled();
    return fleet;
  }

  test('a failover does not wait for the summary, and lists nothing', async () => {
    const { model, importer, ...clusters } = await tenExporters({ prefer: REGION });
    const states = watchTargets(importer);
    for (const name of 'abc') {
      clusters[name].apply(unready(name));
      await model.pass(`${api.prefix}endpoints`, `${name}:shop/web`);
      for (const message of model.inbox.splice(0).filter(isImport)) await model.deliver(message);
    }
    expect([targets(importer).length, states.filter((state) => state.length === 0)]).toEqual([7, []]);
    expect(model.hub.requests.filter((one) => one.startsWith('list'))).toEqual([]);
  });

  test('nor when the pods fail after a message was sent that names only some exporters', async () => {
    const { model, importer, ...clusters } = await tenExporters({ prefer: REGION });
    drain(model, 'c', 'true');
    await model.pass(`${api.prefix}service`, 'shop/web');
    const late = model.inbox.findLast(isImport);
    expect(late.slices.isSampled).toBe(true);
    const states = watchTargets(importer);
    for (const name of 'ba') {
      clusters[name].apply(unready(name));
      await model.pass(`${api.prefix}endpoints`, `${name}:shop/web`);
      await model.deliver(late);
    }
    expect([targets(importer).length, states.filter((state) => state.length === 0)]).toEqual([7, []]);
  });

  test('a drained one keeps the port that only it has ready, and no other', async () => {
    const ports = [HTTP, { ...HTTP, name: 'admin', port: 81 }];
    const { model, importer, e } = await tenExporters(undefined, { ports });
    e.apply(
      slice([podOf('e')], {
        ports: [
          { name: 'http', port: 8080 },
          { name: 'admin', port: 8081 },
        ].map((port) => ({ ...port, protocol: 'TCP' })),
      }),
    );
    await model.settle();
    const ofDrained = () => targets(importer).filter((one) => one.startsWith(podOf('e')));
    drain(model, 'e', 'true');
    await model.settle();
    expect(ofDrained()).toEqual([`${podOf('e')}:8081`]);
    model.hub.edit(
      namespace('fleet-member-e'),
      ({ metadata }) => delete metadata.annotations['fleetwire.dev/drained'],
    );
    await model.settle();
    expect(ofDrained()).toHaveLength(2);
    await expectSilence(model);
  });
});
