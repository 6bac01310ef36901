// A pass has lost its lock while one of its reads is still on its way. Another pass of its key goes by meanwhile.
import { expect, test } from 'vitest';
import { memberManifests, serviceManifests } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { backend, key, lb, routed } from '../support/traffic.ts';

const { service, serviceExport, slice, multiClusterService } = memberManifests('shop');

/** Runs a pass whose first call of `client[method]` that `isHeld` reaches the server only after `meanwhile`. */
async function overtaken(model, [step, passKey], [client, method, isHeld], meanwhile, lateMs = 1000) {
  const original = client[method];
  let held;
  client[method] = async (...args) => {
    if (!held && isHeld(...args)) {
      // The pass's other reads are answered first.
      held = new Promise(setImmediate).then(async () => {
        await meanwhile();
        await model.settled();
        model.time += lateMs;
      });
      await held;
    }
    return original(...args);
  };
  const outcome = await model.pass(step, passKey);
  expect(held, 'the held read').toBeDefined();
  return outcome;
}

async function importing() {
  const model = new Model();
  const [a, b] = [model.join('a'), model.join('b')];
  a.apply(service(), serviceExport(), slice(['10.0.0.1']));
  b.apply(multiClusterService());
  model.policy.importPolicy = 'shared';
  model.hub.apply(serviceManifests('shop').imported('agents'));
  await model.settled();
  return { model, a, b, name: model.hub.all('EndpointSliceExport')[0].metadata.name };
}

// The fence holds however promptly the other pass goes by.
test.for([
  ['endpoints', () => 'a:shop/web', 'hub', 'EndpointSliceExport'],
  ['endpoints', () => 'a:shop/web', 'b', 'EndpointSlice'],
  ['distribute', (name) => `fleet-member-a/${name}`, 'hub', 'EndpointSliceImport'],
  ['import', () => 'b:shop/web', 'b', 'EndpointSlice'],
])('%s does not put an older slice over the newer copy (%#)', async ([step, keyOf, where, copyKind]) => {
  const { model, a, b, name } = await importing();
  const { client } = where === 'hub' ? model.hub : b;
  if (step === 'endpoints') a.apply(slice(['10.0.0.3']));
  const outcome = await overtaken(
    model,
    [step, keyOf(name)],
    [client, 'get', ({ kind }) => kind === copyKind],
    () => a.apply(slice(['10.0.0.1', '10.0.0.2'])),
    0,
  );
  expect([outcome.type, ...model.hub.writes, ...b.writes]).toEqual(['success']);
  expect(b.all('EndpointSlice')[0].endpoints).toHaveLength(2);
});

test("traffic does not delete a newer pass's endpoint from Azure", async () => {
  const model = await routed('Weighted', backend(), lb('a'));
  await overtaken(model, ['traffic', key], [model.azure.client, 'read', () => true], () =>
    model.hub.apply(lb('b')),
  );
  expect(model.azure.writes).toEqual([]);
});

test('a pass still writes when every read of a copy is late', async () => {
  const { model, a } = await importing();
  a.apply(slice(['10.0.0.2']));
  model.hub.before = () => void (model.time += 1000);
  await model.pass('endpoints', 'a:shop/web');
  expect(model.hub.writes).toEqual([expect.stringContaining('EndpointSliceExport')]);
});

test('traffic does not bring back the endpoint of a backend that a newer pass has let go', async () => {
  const model = await routed('Weighted', backend(), lb('a'));
  model.hub.apply(backend({ weight: 7 }));
  const isExport = ({ kind }) => kind === 'InternalServiceExport';
  await overtaken(model, ['traffic', key], [model.hub.client, 'get', isExport], () =>
    model.hub.remove(backend()),
  );
  expect(model.azure.writes).toEqual([]);
});

test('neither a slow Azure nor a slow hub makes a pass read twice', async () => {
  const model = await routed('Weighted', backend(), lb('a'));
  const tick = () => void (model.time += 1000);
  const readsFor = async (weight) => {
    model.forget();
    model.hub.apply(backend({ weight }));
    await model.pass('traffic', key);
    expect(model.azure.each('weight')).toEqual({ a: weight });
    return model.azure.reads;
  };
  const usual = await readsFor(7);
  model.azure.fault = tick;
  expect(await readsFor(8)).toBe(usual);
  Object.assign(model.azure, { fault: () => undefined });
  model.hub.before = tick;
  expect(await readsFor(9)).toBe(usual);
});

test('a hub that takes a second over each answer is asked for each object once', async () => {
  const { model, a } = await importing();
  a.apply(service({ ports: [{ name: 'http', protocol: 'TCP', port: 81 }] }));
  await model.pass('export', 'a:shop/web');
  model.forget();
  model.hub.before = () => void (model.time += 1000);
  await model.pass('service', 'shop/web');
  const reads = model.hub.requests.filter((request) => request.startsWith('get '));
  expect([model.hub.writes.length > 0, reads]).toEqual([true, [...new Set(reads)]]);
});
