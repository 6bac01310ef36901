// What is left of copies on the hub: version 1's messages and slices, and a cluster whose agents give way to a Member.
import { expect, test } from 'vitest';
import { member, memberManifests, N, namespace, serviceManifests, withMeta } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { leaveAsVersion1 } from '../support/version-1.ts';

const { service, slice, serviceExport, standardExport, multiClusterService } = memberManifests('shop');

async function onVersion1() {
  const model = new Model();
  model.relay = 'previous';
  const [a, b] = [model.join('a'), model.join('b')];
  a.apply(service(), slice(), serviceExport(), standardExport());
  b.apply(namespace('shop'), multiClusterService());
  await model.settle();
  leaveAsVersion1(model, b);
  model.inbox = [];
  model.rechecks = [];
  model.forget();
  return { model, a, b };
}

async function lead(model, relay) {
  model.relay = relay;
  await model.resync();
  await model.settle();
}

const records = ({ hub }) =>
  ['EndpointSliceImport', 'InternalServiceImport'].map((kind) => hub.all(kind).length);
const addresses = (cluster) => cluster.all('EndpointSlice').map(({ endpoints }) => endpoints[0].addresses[0]);

test('copies stay until a relay of this release leads, return under the previous one, and no slice is made again', async () => {
  const { model, b } = await onVersion1();
  for (const [relay, expected] of [
    ['previous', [2, 2]],
    [undefined, [2, 2]],
    ['current', [0, 1]],
    [undefined, [0, 1]],
    ['previous', [2, 2]],
  ]) {
    await lead(model, relay);
    expect([relay, records(model), await model.resync()]).toEqual([relay, expected, []]);
  }
  expect(b.writes.filter((write) => !write.startsWith('update EndpointSlice'))).toEqual([]);
});

test("version 1's messages take a change, and a withdrawal, to the importer", async () => {
  const { model, a, b } = await onVersion1();
  const deliverOnly = async (steps, key) => {
    for (const step of steps) {
      model.inbox = [];
      await model.pass(step, key, {});
      for (const message of model.inbox.splice(0)) await model.deliver(message);
    }
  };
  a.apply(slice(['10.0.0.2']));
  await deliverOnly(['export-slice', 'standard-export-slice'], 'a:shop/web-x');
  expect(addresses(b)).toEqual(['10.0.0.2', '10.0.0.2']);

  b.remove(...b.all('EndpointSlice'));
  for (const { metadata } of model.hub.all('EndpointSliceImport'))
    await deliverOnly(
      [metadata.labels['fleetwire.dev/api'] ? 'standard-import-slice' : 'import-slice'],
      `b:slice/${metadata.name}`,
    );
  expect(addresses(b)).toEqual(['10.0.0.2', '10.0.0.2']);

  a.remove(slice());
  await deliverOnly(['export-slice', 'standard-export-slice'], 'a:shop/web-x');
  expect(addresses(b)).toEqual([]);
});

test('a slice whose record went just before the upgrade is removed', async () => {
  const { model, a, b } = await onVersion1();
  a.remove(slice());
  for (const record of model.hub.all('EndpointSliceExport')) model.hub.destroy(record);
  model.hub.remove(...model.hub.all('EndpointSliceImport'));
  model.inbox = [];
  await lead(model, 'current');
  expect([addresses(b), records(model)]).toEqual([[], [0, 1]]);
});

test('a Member that has never been reached leaves the copies to its agents', async () => {
  const { exported, imported, slice: record } = serviceManifests('shop');
  const model = await new Model(exported('a'), record('a'), imported('b')).settled();
  model.hub.apply(withMeta(member('b'), { finalizers: [`${N}/other`] }));
  await model.pass('service', 'shop/web');
  expect([model.hub.writes, records(model)]).toEqual([[], [1, 1]]);
});
