// Which exporters SharingPolicies let a backend use, in its own namespace or another.
import { describe, expect, test } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import {
  member,
  memberManifests,
  namespace,
  serviceManifests,
  stateOf,
  withMeta,
} from '../support/manifests.ts';
import { passing } from '../support/model-azure.ts';
import { Model } from '../support/model.ts';
import { backend, change, drain, each, key, lb, profile, says } from '../support/traffic.ts';
import { env, labelled, policy as named } from './governed.ts';
import { refusing } from './importers.ts';
import { DAY, ORDERS, refill, saved, writerRole } from './lost-hub.ts';
import { addressed } from './placed.ts';

const ENVS = { a: 'prod', b: 'prod', c: 'dev' };
const [PROD, DEV] = [env('prod'), env('dev')];
const SHARED = { backend: { namespace: 'edge', name: 'web' } };

const policy = (spec, name = 'rule') => named(name, { exporters: {}, importers: {}, ...spec });
const sharing = (spec = {}) => policy({ namespaces: ['edge'], backendNamespaces: ['sh*'], ...spec });
const byIp = (spec = {}, name?) => backend({ target: 'IP', weight: 60, ...spec }, name);
const accepted = (model, name?) => says(model, backend({}, name), 'Accepted');
const nameParts = (model) =>
  model.azure.profile.endpoints.map(({ name }) => name.replace(/^.*?#/, '')).sort();

function blind(model) {
  model.hub.before = refusing('list SharingPolicy', 403);
}

/** Three members that export `web` in both namespaces. */
async function fleetOf(api, ...manifests) {
  const model = new Model(namespace('edge'), profile());
  for (const [host, name] of Object.keys(ENVS).entries()) {
    const cluster = model.join(name);
    model.hub.apply(labelled(name, ENVS[name]));
    for (const [net, own] of [memberManifests('shop'), memberManifests('edge')].entries()) {
      const service = addressed(own.service({ type: 'LoadBalancer' }), `192.0.${net}.${host + 1}`);
      cluster.apply(writerRole, service, own[api](), own.slice([`10.${net}.${host}.1`]));
    }
  }
  await model.settle();
  await change(model, ...manifests);
  return model.settled();
}

describe.for(['serviceExport', 'standardExport'])('with %s', (api) => {
  test('a refused cluster loses its endpoint and its share though it is silent, and a label brings it back', async () => {
    const model = await fleetOf(api, byIp());
    const c = model.members.get('c');
    c.before = () => {
      throw new KubeError('no answer');
    };
    await change(model, policy({ exporters: PROD }));
    expect([model.azure.weights, accepted(model), says(model, backend(), 'EndpointsKept')]).toEqual([
      { a: 30, b: 30 },
      'True/Accepted: 2 endpoints accepted. Allowed by no SharingPolicy: c.',
      undefined,
    ]);
    c.before = () => undefined;
    await change(model, labelled('c', 'prod'));
    expect(model.azure.weights).toEqual({ a: 20, b: 20, c: 20 });
    expect(await model.resync()).toEqual([]);
  });

  test('a policy without backend namespaces empties the profile, until it is deleted', async () => {
    const model = await fleetOf(api, byIp());
    await change(model, policy({ backendNamespaces: [] }));
    expect(model.azure.weights).toEqual({});
    expect(accepted(model)).toMatch(/^False\/NotAllowed: Service shop\/web .* backendNamespaces/);
    model.hub.remove(policy({}));
    await change(model);
    expect(model.azure.weights).toEqual({ a: 20, b: 20, c: 20 });
  });

  test("another namespace's service is refused in the same words whatever is exported there", async () => {
    const model = await fleetOf(
      api,
      byIp(SHARED),
      byIp({ backend: { namespace: 'edge', name: 'no' } }, 'no'),
    );
    const words = accepted(model, 'no').replace('edge/no', 'edge/web');
    expect(words).toMatch(/^False\/NotAllowed: Service edge\/web has no export that a SharingPolicy lets/);
    expect([model.azure.weights, accepted(model)]).toEqual([{}, words]);
    for (const spec of [{ backendNamespaces: undefined }, { mode: 'Audit' }, { exporters: undefined }])
      expect([await change(model, sharing(spec)), accepted(model)]).toEqual([[], words]);
  });

  test('each policy lends only its own exporters, and its deletion takes them back', async () => {
    const model = await fleetOf(api, policy({ namespaces: ['edge'] }, 'all'), byIp(SHARED));
    await change(model, sharing({ exporters: PROD }));
    expect([model.azure.each('target'), accepted(model)]).toEqual([
      { a: '192.0.1.1', b: '192.0.1.2' },
      'True/Accepted: 2 endpoints accepted.',
    ]);
    model.hub.remove(policy({}, 'all'), sharing());
    await change(model);
    expect([model.azure.weights, accepted(model).split(':')[0]]).toEqual([{}, 'False/NotAllowed']);
  });

  test('one edit that swaps the exporters never empties the profile, whenever the profile looks', async () => {
    const model = await fleetOf(api, policy({ exporters: PROD }), byIp());
    const sizes = [];
    model.azure.afterWrite = () => sizes.push(model.azure.profile.endpoints.length);
    const halfway = [];
    model.hub.afterChange = () => halfway.push(model.fork());
    await change(model, policy({ exporters: DEV }));
    expect([model.azure.weights, sizes.includes(0)]).toEqual([{ c: 60 }, false]);
    for (const fork of halfway) {
      await fork.pass('traffic', key);
      expect(fork.azure.weights).not.toEqual({});
    }
  });

  test.for(Object.keys(ORDERS))(
    'a rebuilt hub changes nothing until its policy is back (%s)',
    async (order) => {
      const allowing = sharing({ namespaces: ['edge', 'shop'], exporters: PROD });
      const model = await fleetOf(api, allowing, byIp(), byIp(SHARED, 'shared'));
      const backup = [...model.hub.all('TrafficManagerProfile'), ...model.hub.all('TrafficManagerBackend')];
      model.hub.restore([]);
      model.hub.apply(namespace('shop'), namespace('edge'), ...backup.map(saved));
      model.hub.apply(...Object.keys(ENVS).map((name) => labelled(name, ENVS[name])));
      await refill(model, ORDERS[order](model));
      expect(model.azure.writes).toEqual([]);
      model.hub.apply(allowing);
      await refill(model, ORDERS[order](model));
      expect([model.azure.writes, accepted(model), accepted(model, 'shared')]).toEqual([
        [],
        expect.stringMatching(/^True.* 2 endpoints/),
        expect.stringMatching(/^True.* 2 endpoints/),
      ]);
      model.hub.remove(allowing);
      await change(model);
      expect(nameParts(model)).toEqual(['web#a', 'web#b', 'web#c']);
    },
  );
});

const fleet = (...manifests) => fleetOf('serviceExport', ...manifests);

test('naming its own namespace changes nothing, not even the names', async () => {
  const model = await fleet(byIp({ backend: { namespace: 'shop', name: 'web' } }));
  expect(nameParts(model)).toEqual(['web#a', 'web#b', 'web#c']);
});

test("a backend does not take over the endpoints of another namespace's service of its name", async () => {
  const model = await fleet(sharing({ exporters: DEV }), byIp(SHARED, 'shared'));
  model.hub.destroy(backend({}, 'shared'));
  await change(model, byIp());
  expect(nameParts(model)).toEqual(['edge_web#c', 'web#a', 'web#b', 'web#c']);
  expect(await change(model, byIp(SHARED, 'heir'))).toEqual([]);
  expect(accepted(model, 'heir')).toMatch(/^True/);
});

test('a drained cluster serves again before its replacement is refused', async () => {
  const model = await fleet(policy({ exporters: PROD }), byIp(), drain('a'));
  expect(model.azure.each('endpointStatus')).toEqual({ a: 'Disabled', b: 'Enabled' });
  expect(await change(model, labelled('b', 'dev'))).toEqual(['putEndpoint a', 'deleteEndpoint b']);
  expect(model.azure.each('endpointStatus')).toEqual({ a: 'Enabled' });
});

test('a refused primary makes way under Priority routing', async () => {
  const model = await fleet(profile({ routingMethod: 'Priority' }), byIp(each({ c: { priority: 1 } })));
  await change(model, policy({ exporters: PROD }));
  expect(Object.keys(model.azure.each('priority')).sort()).toEqual(['a', 'b']);
});

test('a refused endpoint waits for a failing put only while nothing else serves', async () => {
  const model = await fleet(policy({ exporters: DEV }), byIp());
  model.azure.fault = (call) => (call.startsWith('putEndpoint') ? passing(500) : undefined);
  await change(model, policy({ exporters: PROD }));
  expect(model.azure.weights).toEqual({ c: 60 });

  const other = await fleet(byIp());
  other.azure.fault = model.azure.fault;
  await change(other, policy({ exporters: PROD }));
  expect(other.azure.weights).toEqual({ a: 20, b: 20 });
});

describe('a summary that is behind the policies', () => {
  test.for([true, false])('gives an accepted export no endpoint (summary kept: %s)', async (isKept) => {
    const model = await fleet();
    if (!isKept) model.hub.destroy(serviceManifests('shop').serviceImport);
    model.hub.apply(policy({ exporters: PROD }), byIp());
    await model.pass('traffic', key);
    expect([model.azure.writes, accepted(model).split(':')[0]]).toEqual([[], 'Unknown/Pending']);
    await model.settle();
    expect(model.azure.weights).toEqual({ a: 30, b: 30 });
  });

  test('lets no record past that it does not list', async () => {
    const model = await fleet(policy({ exporters: PROD }), byIp());
    const accepting = model.hub
      .all('InternalServiceExport')
      .find(({ metadata }) => metadata.namespace.endsWith('-a'));
    model.hub.edit(lb('c'), (record) => (record.status = accepting.status));
    await model.pass('traffic', key);
    expect(model.azure.writes).toEqual([]);
  });
});

describe('policies that cannot be read', () => {
  test('allow nothing new, while the endpoints that exist follow their clusters', async () => {
    const model = await fleet(sharing(), byIp({ ...SHARED, ...each({ a: {} }), otherClusters: 'Exclude' }));
    blind(model);
    model.members
      .get('a')
      .apply(addressed(memberManifests('edge').service({ type: 'LoadBalancer' }), '192.0.1.9'));
    await change(model, byIp(SHARED));
    expect(model.azure.each('target')).toEqual({ a: '192.0.1.9' });
    expect(accepted(model)).toMatch(/^Unknown\/Pending: The hub's SharingPolicies cannot be read/);
  });

  test('withdraw nothing, though the summary has lost its rules', async () => {
    const model = await fleet(sharing(), byIp(SHARED));
    blind(model);
    model.hub.edit(serviceManifests('edge').serviceImport, ({ metadata }) => (metadata.annotations = {}));
    expect(await change(model)).toEqual([]);
    expect(accepted(model)).toMatch(/^Unknown\/Pending: .* cannot be read/);
  });

  test('are not asked for by a settled profile', async () => {
    const model = await fleet(sharing({ exporters: PROD }), byIp(SHARED));
    await model.pass('traffic', key);
    expect(model.hub.requests.filter((request) => !request.startsWith('get '))).toEqual([]);
  });
});

test('clusters with their own agents remember no policy, so a restored backend waits a day for it', async () => {
  const edge = serviceManifests('edge');
  const exported = { ...edge.exported('a'), spec: { ...lb('a').spec, ...edge.exported('a').spec } };
  const manifests = [namespace('shop'), namespace('edge'), profile(), exported, byIp(SHARED)];
  const model = await new Model(sharing(), ...manifests).settled();
  model.hub.restore([]);
  expect(await change(model, ...manifests)).toEqual([]);
  expect(accepted(model)).toMatch(/^Unknown\/Pending: It has taken over endpoints .* until 2030-01-02T/);

  const restored = model.fork();
  expect([await change(restored, sharing()), accepted(restored)]).toEqual([
    [],
    expect.stringMatching(/^True/),
  ]);
  model.time += DAY;
  await model.resync();
  expect(await change(model)).toEqual(['deleteEndpoint a']);
});

describe('the profile is never empty', () => {
  function watchProfile(model) {
    const states = [];
    model.azure.afterWrite = () => states.push(nameParts(model).join());
    return states;
  }

  test('when one apply moves it to a shared ingress', async () => {
    const model = await fleetOf('serviceExport', byIp());
    const states = watchProfile(model);
    model.hub.apply(sharing(), byIp(SHARED, 'shared'));
    model.hub.remove(byIp());
    await refill(model);
    expect([states.includes(''), nameParts(model)]).toEqual([
      false,
      ['edge_web#a', 'edge_web#b', 'edge_web#c'],
    ]);
  });

  test("when an edit swaps two backends' clusters, and the new endpoint's put fails", async () => {
    const only = (...names) => ({
      ...each(Object.fromEntries(names.map((name) => [name, {}]))),
      otherClusters: 'Exclude',
    });
    const model = await fleetOf(
      'serviceExport',
      policy({ exporters: PROD }),
      byIp(only('a', 'b')),
      byIp(only('c'), 'green'),
    );
    model.azure.fault = (call) => (call.startsWith('putEndpoint') ? passing(500) : undefined);
    await change(model, policy({ exporters: DEV }));
    expect(nameParts(model)).toEqual(['web#a', 'web#b']);
  });

  test('when a message from before a wider policy reads the labels from after it', async () => {
    const model = await fleetOf('serviceExport', policy({ exporters: PROD }), byIp());
    const states = watchProfile(model);
    model.hub.apply(labelled('c', 'test'));
    const either = { matchExpressions: [{ key: 'env', operator: 'In', values: ['prod', 'live'] }] };
    model.hub.apply(policy({ exporters: either }), labelled('a', 'live'), labelled('b', 'live'));
    await model.handle(1, () => model.inbox.findIndex(({ step }) => step === 'service'));
    expect(
      model.hub.all('InternalServiceExport').filter((one) => stateOf(one, 'Allowed') === 'True/Allowed'),
    ).toHaveLength(2);
    await refill(model);
    expect(states).toEqual([]);
  });

  test('when a cluster with its own agents gets a Member for its address ranges', async () => {
    const home = withMeta(namespace('fleet-member-own'), { labels: { env: 'prod' } });
    const model = new Model(profile(), byIp(), policy({ exporters: PROD }), home, lb('own'));
    await change(model);
    await change(model, member('own', { heartbeatOnly: true, addressRanges: ['10.1.0.0/16'] }));
    expect([nameParts(model), model.hub.read(policy({})).status.exports]).toEqual([
      ['web#own'],
      { allowed: 1, refused: 0 },
    ]);
  });
});

test('a backend that is made again under a narrower policy drops the refused endpoints that it took over', async () => {
  const model = await fleetOf('serviceExport', sharing(), byIp(SHARED));
  model.hub.destroy(byIp());
  await change(model, sharing({ exporters: PROD }));
  await change(model, byIp(SHARED));
  expect([model.azure.weights, accepted(model)]).toEqual([{ a: 30, b: 30 }, expect.stringMatching(/^True/)]);
});
