import { describe, expect, test } from 'vitest';
import { drainStateOf } from '../../shared/model/dns-drain.ts';
import { behind, memberManifests, serviceManifests } from '../support/manifests.ts';
import { passing } from '../support/model-azure.ts';
import { reasonsOf } from '../support/model.ts';
import {
  backend,
  change,
  drain,
  each,
  key,
  lb,
  only,
  routed as routedTo,
  says,
  slice,
} from '../support/traffic.ts';

/** With a ready pod in each cluster. */
const routed = (method, ...more) => routedTo(method, ...more, ...['a', 'b', 'c'].map((one) => slice(one)));

const drained = (model, name?) => says(model, backend({}, name), 'Drained');
const enabled = (model) =>
  Object.entries(model.azure.each('endpointStatus'))
    .flatMap(([cluster, status]) => (status === 'Enabled' ? cluster : []))
    .sort();

const draining = (model, cluster?) => change(model, ...['a', 'b'].map((one) => drain(one, one === cluster)));

test('a drained cluster keeps its endpoint, disabled, and the others take its share until it is back', async () => {
  const model = await routed('Weighted', backend({ weight: 90 }), lb('a'), lb('b'), lb('c'));
  await draining(model, 'a');
  expect([enabled(model), model.azure.weights]).toEqual([['b', 'c'], { a: 30, b: 45, c: 45 }]);
  expect(model.hub.read(backend()).status.endpoints[0]).toMatchObject({ drained: true, health: 'Disabled' });
  expect([drained(model), says(model, backend(), 'Healthy')]).toEqual([
    'True/Drained: Disabled in Azure: a.',
    expect.stringMatching(/^True/),
  ]);
  await draining(model);
  expect([enabled(model), model.azure.weights, drained(model)]).toEqual([
    ['a', 'b', 'c'],
    { a: 30, b: 30, c: 30 },
    undefined,
  ]);
});

test('it keeps its priority', async () => {
  const model = await routed('Priority', backend(), lb('a'), lb('b'));
  expect([await draining(model, 'a'), enabled(model)]).toEqual([['putEndpoint a'], ['b']]);
  expect([await draining(model), model.azure.each('priority')]).toEqual([
    ['putEndpoint a'],
    { a: 500, b: 501 },
  ]);
});

test('it serves again before the last other endpoint goes, in another backend too, and says why', async () => {
  const model = await routed('Weighted', backend(only('a')), backend(only('b'), 'other'), lb('a'), lb('b'));
  await draining(model, 'a');
  model.hub.remove(backend({}, 'other'));
  expect(await change(model)).toEqual(['putEndpoint a', 'deleteEndpoint b']);
  expect(drained(model)).toBe(
    'False/StillNeeded: Cluster a is drained but keeps serving: the profile would have no enabled endpoint.',
  );
  expect(reasonsOf(model.hub)).toContain('StillNeeded');
});

test('when the drain moves on, the next cluster is not disabled until the last one is enabled', async () => {
  const model = await routed('Weighted', backend(), lb('a'), lb('b'));
  await draining(model, 'b');
  model.azure.fault = (call) => (call === 'putEndpoint b' ? passing(409) : undefined);
  await draining(model, 'a');
  expect([enabled(model), drained(model)]).toEqual([['a'], expect.stringMatching(/^Unknown\/Pending/)]);
});

test.for([
  ['Geographic', { regions: ['DE'] }, { regions: ['WORLD'] }, undefined],
  ['Geographic', { regions: ['US-CA'] }, { regions: ['US'] }, undefined],
  ['Geographic', { regions: ['DE'] }, { regions: ['FR'] }, 'clients in DE could get no answer'],
  ['Geographic', { regions: ['WORLD'] }, { regions: ['FR'] }, 'clients in WORLD could get no answer'],
  ['Subnet', { subnets: ['10.0.0.0/8'] }, {}, undefined],
  ['Subnet', {}, { subnets: ['10.0.0.0/8'] }, 'its clients would get no answer'],
])(
  'with %s, one with %j beside one with %j is disabled only if its clients still get an answer',
  async ([method, a, b, need]) => {
    const model = await routed(method, backend(each({ a, b })), lb('a'), lb('b'));
    await draining(model, 'a');
    expect([enabled(model), drained(model)]).toEqual([
      need ? ['a', 'b'] : ['b'],
      expect.stringContaining(need ?? 'True/Drained'),
    ]);
  },
);

test.for([false, true])("the status tells each cluster's state apart (CRDs prune: %s)", async (prunes) => {
  const regions = { a: { regions: ['DE'] }, b: { regions: ['US-CA'] }, c: { regions: ['US'] } };
  const model = await routed('Geographic', backend(each(regions)), lb('a'), lb('b'), lb('c'));
  model.hub.hasReferenceCrds = prunes;
  const states = () => ['a', 'b', 'c'].map((cluster) => drainStateOf(model.hub.read(backend()), cluster));
  model.azure.fault = (call) => (call === 'putEndpoint b' ? passing(409) : undefined);
  await change(model, drain('a', true), drain('b', true));
  expect(states()).toEqual(['needed', 'serving', 'serving']);
  model.azure.fault = () => undefined;
  await change(model, drain('a', false));
  expect([states(), enabled(model)]).toEqual([
    ['serving', 'disabled', 'serving'],
    ['a', 'c'],
  ]);
  await change(model, drain('a', true), drain('b', false));
  expect([states(), enabled(model)]).toEqual([
    ['needed', 'serving', 'serving'],
    ['a', 'b', 'c'],
  ]);
});

describe('a replacement', () => {
  const needed = (why) => `False/StillNeeded: Cluster a is drained but keeps serving: ${why}.`;
  const probed = (result) => async (model) => {
    model.azure.probes.b = result;
    await model.resync();
  };

  test.for([
    [
      'has no ready endpoints',
      (model) => model.hub.apply(slice('b', [])),
      (model) => model.hub.apply(slice('b')),
    ],
    ["fails Azure's probes", probed('Degraded'), probed('Online')],
  ])('that %s is none, before the drain or after it', async ([why, fail, recover]) => {
    const model = await routed('Priority', backend(), lb('a'), lb('b'));
    await fail(model);
    expect(await draining(model, 'a')).toEqual([]);
    expect(drained(model)).toBe(needed(`cluster b of backend "web" ${why}`));
    await recover(model);
    await model.settle();
    expect(enabled(model)).toEqual(['b']);
    await fail(model);
    await model.settle();
    expect([enabled(model), await model.resync()]).toEqual([['a', 'b'], []]);
  });

  test('that has expired is none', async () => {
    const model = await routed('Weighted', backend(), lb('a'), lb('b'));
    await draining(model, 'a');
    model.hub.edit(serviceManifests('shop').serviceImport, ({ metadata }) => {
      metadata.annotations['fleetwire.dev/absent-clusters'] = '{"a":["Drained"],"b":["Expired"]}';
    });
    await model.pass('traffic', key);
    expect([enabled(model), drained(model)]).toEqual([
      ['a', 'b'],
      needed('cluster b of backend "web" has expired'),
    ]);
  });

  test('that lacks a port of the drained cluster is none', async () => {
    const model = await routed('Weighted', backend({ target: 'IP' }));
    const { service, standardExport, slice: pods } = memberManifests('shop');
    const [http, admin] = ['http', 'admin'].map((name, at) => ({ name, protocol: 'TCP', port: 80 + at }));
    for (const [name, ports] of Object.entries({ a: [http, admin], b: [http] })) {
      const status = { loadBalancer: { ingress: [{ ip: `192.0.2.${ports.length}` }] } };
      model.hub.remove(slice(name));
      model
        .join(name)
        .apply(
          { ...service({ type: 'LoadBalancer', ports }), status },
          standardExport(),
          pods(undefined, { ports }),
        );
    }
    await model.settle();
    await draining(model, 'a');
    expect(drained(model)).toBe(needed('cluster b of backend "web" has no ready endpoints for port "admin"'));
  });

  test('of another service must be ready too', async () => {
    const green = serviceManifests('shop', 'green');
    const others = [backend({ backend: { name: 'green' } }, 'green'), green.exported('b', behind('/ip/b'))];
    const model = await routed('Weighted', backend(), lb('a'), ...others);
    await draining(model, 'a');
    expect(drained(model)).toBe(needed('cluster b of backend "green" has no ready endpoints'));
    model.hub.apply(green.slice('b'));
    await model.resync();
    await model.settle();
    expect(enabled(model)).toEqual(['b']);
  });

  test("that is someone else's counts only while it passes its probes", async () => {
    const model = await routed('Weighted', backend(), lb('a'));
    model.azure.profile.endpoints.push({ name: 'b', endpointStatus: 'Enabled' });
    await draining(model, 'a');
    expect(enabled(model)).toEqual(['b']);
    await probed('Degraded')(model);
    await model.settle();
    expect([enabled(model), drained(model)]).toEqual([
      ['a', 'b'],
      needed(`endpoint "b" fails Azure's probes`),
    ]);
  });

  test('must be in Azure before the drained cluster is disabled, whatever else is enabled there', async () => {
    const model = await routed('Weighted', backend(), lb('a'), lb('b'));
    await change(model, slice('b', []), drain('a'));
    model.azure.fault = (call) => (call === 'putEndpoint c' ? passing(500) : undefined);
    await change(model, lb('c'));
    expect(enabled(model)).toEqual(['a', 'b']);
  });
});
