import { describe, expect, test } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import { behind, conditionIn, N, serviceManifests, stateOf, withMeta } from '../support/manifests.ts';
import { passing, refused } from '../support/model-azure.ts';
import { Model, reasonsOf } from '../support/model.ts';

const { key, profile, backend, exported, serviceImport } = serviceManifests('shop');
const CLEANUP = `${N}/traffic-manager-backend-cleanup`;

const lb = (cluster, weight?, spec = {}) =>
  exported(cluster, { ...behind(`/ip/${cluster}`, weight), ...spec });
const serving = (...more) =>
  new Model(profile(), backend({ weight: 10 }), lb('a', 2), lb('b'), ...more).settled();
const read = (model) => model.hub.read(backend());
const state = (model) => stateOf(read(model), 'Accepted');
const message = (model) => conditionIn(read(model), 'Accepted').message;
const listed = (model) => read(model).status.endpoints?.map(({ from }) => from.cluster);
const failing = (start, failure) => (call) => (call.startsWith(start) ? failure : undefined);

describe('endpoints', () => {
  test('TMB-3, TMB-17, TMB-20: finalizer, endpoints with an Event each, then status', async () => {
    const model = await new Model(profile(), lb('b', 3), lb('a')).settled();
    model.hub.apply(withMeta(backend(), { finalizers: [`${N}/metrics-cleanup`] }));
    model.azure.afterWrite = () => expect(read(model).metadata.finalizers).toEqual([CLEANUP]);
    expect(await model.settle()).toBe(1);
    const name = (cluster) => `fleet-${read(model).metadata.uid}#web#${cluster}`;
    expect(read(model).status.endpoints).toEqual([
      {
        name: name('a'),
        resourceID: `/ENDPOINTS/${name('a')}`,
        target: 'dns/ip/a',
        health: 'Online',
        weight: 1,
        from: { cluster: 'a', weight: 1 },
      },
      {
        name: name('b'),
        resourceID: `/ENDPOINTS/${name('b')}`,
        target: 'dns/ip/b',
        health: 'Online',
        weight: 1,
        from: { cluster: 'b', weight: 3 },
      },
    ]);
    expect([state(model), message(model)]).toEqual(['True/Accepted', '2 endpoints accepted.']);
    expect(model.hub.events).toMatchObject(
      Array(2).fill({ reason: 'Accepted', from: 'trafficmanagerbackend-controller' }),
    );
  });

  test.for([
    [10, 2, 1, { a: 7, b: 4 }],
    [500, 100, 200, { a: 167, b: 334 }],
    [1000, Number.MAX_SAFE_INTEGER, 1, { a: 1000, b: 1 }],
    [10, 0, 5, { b: 10 }],
    [10, 0, 0, {}],
  ])('TMB-16, F-26: %d split %d:%d gives %j', async ([weight, a, b, expected]) => {
    const model = await new Model(profile(), backend({ weight }), lb('a', a), lb('b', b)).settled();
    expect(model.azure.weights).toEqual(expected);
    expect(state(model)).toBe('True/Accepted');
  });

  test.for([
    [{ type: 'ClusterIP', isInternalLoadBalancer: true }, '"ClusterIP", and must be LoadBalancer'],
    [{ isInternalLoadBalancer: true, publicIPResourceID: undefined }, 'internal load balancer'],
    [{ publicIPResourceID: undefined, isDNSLabelConfigured: false }, 'no Azure public IP'],
    [{ isDNSLabelConfigured: false }, 'no DNS label'],
    [{ weight: -1 }, 'weight -1'],
  ])(
    'TMB-15, TMB-21: an export with %j is named as unusable, the rest serve, and nothing is retried',
    async ([spec, cause]) => {
      const model = await serving();
      model.hub.apply(lb('b', 1, spec));
      expect(await model.pass('traffic', key)).toEqual({ type: 'success' });
      expect([state(model), listed(model), model.azure.weights]).toEqual(['False/Invalid', ['a'], { a: 10 }]);
      expect(message(model)).toMatch(new RegExp(`^1 cluster cannot be used; in cluster b, .*${cause}`));
    },
  );

  test('TMB-17: the finalizer is added even with nothing usable', async () => {
    const model = await new Model(profile(), backend(), exported('a')).settled();
    expect(read(model).metadata.finalizers).toEqual([CLEANUP]);
  });

  test.for([{ weight: 999 }, { endpointStatus: 'Disabled' }, { targetResourceId: '/ip/other' }])(
    "TMB-17, F-24: the drift %j is put right, and others' endpoints are left alone",
    async (drift) => {
      const model = await serving();
      const { endpoints } = model.azure.profile;
      Object.assign(
        endpoints.find(({ name }) => name.endsWith('#a')),
        drift,
      );
      endpoints.push({ name: 'fleet-another-uid#web#z', weight: 5 }, { name: 'theirs', weight: 6 });
      await model.resync();
      await model.settle();
      expect(model.azure.writes).toEqual(['putEndpoint a']);
      expect(model.azure.weights).toEqual({ a: 7, b: 4, z: 5, theirs: 6 });
    },
  );

  test('TMB-17: an endpoint of our name but of another type is replaced', async () => {
    const model = await serving();
    model.azure.profile.endpoints.find(({ name }) => name.endsWith('#a')).type =
      'Microsoft.Network/trafficManagerProfiles/externalEndpoints';
    await model.pass('traffic', key);
    expect(model.azure.writes).toEqual(['replaceProfile']);
    expect(model.azure.each('type').a).toMatch(/AZUREENDPOINTS$/);
  });

  test('F-25: names that Azure returns in upper case are neither rewritten nor leaked', async () => {
    const model = await serving();
    for (const endpoint of model.azure.profile.endpoints) endpoint.name = endpoint.name.toUpperCase();
    expect(await model.resync()).toEqual([]);
    model.hub.remove(backend());
    await model.settle();
    expect(model.azure.weights).toEqual({});
  });

  test('TMB-16, TMB-18, TMB-21: a refused endpoint is left out and named, the rest proceed, and it is retried', async () => {
    const model = await new Model(profile(), lb('a', 2), lb('b'), exported('c')).settled();
    model.azure.fault = failing('putEndpoint a', refused(403));
    model.hub.apply(backend({ weight: 10 }));
    expect(await model.pass('traffic', key)).toMatchObject({ type: 'error', class: 'user' });
    expect([state(model), listed(model), model.azure.weights]).toEqual(['False/Invalid', ['b'], { b: 4 }]);
    expect(message(model)).toMatch(
      /^Azure refused 1 endpoint; .*#a got 403: No\. 1 cluster cannot be used; in cluster c/,
    );
    expect(reasonsOf(model.hub).sort()).toEqual(['Accepted', 'AzureAPIError']);
  });

  test.for([
    ['putEndpoint', passing(500)],
    ['putEndpoint', passing(429, 9000)],
    ['putEndpoint', passing()],
    ['deleteEndpoint', refused(403)],
  ])(
    'TMB-19, F-21: when %s gets %j it is Pending with the cause, and keeps its endpoints',
    async ([verb, failure]) => {
      const model = await serving();
      model.azure.fault = failing(verb, failure);
      model.hub.apply(lb('b', 0));
      expect(await model.pass('traffic', key)).toMatchObject({
        type: 'error',
        retryAfterMs: failure.retryAfterMs,
      });
      expect([state(model), listed(model)]).toEqual(['Unknown/Pending', ['a', 'b']]);
      expect(message(model)).toMatch(new RegExp(`#web#[ab] of Azure profile fleet-.*${failure.message}`));
      expect(reasonsOf(model.hub)).toContain('AzureAPIError');
    },
  );

  test('after a 429 the pass makes no more Azure writes', async () => {
    const model = await serving();
    model.azure.fault = failing('putEndpoint', passing(429));
    model.hub.apply(backend({ weight: 100 }));
    await model.pass('traffic', key);
    expect(model.azure.writes).toHaveLength(1);
  });
});

describe('make before break', () => {
  const green = serviceManifests('shop', 'green');
  const greenBackend = (weight) => backend({ backend: { name: 'green' }, weight }, 'green');
  const greenExport = green.exported('c', behind('/ip/c'));

  test.for([
    ['is refused', (model) => (model.azure.fault = failing('putEndpoint', refused(403)))],
    [
      'cannot be read',
      (model) => {
        model.hub.before = (request) => {
          if (request === 'get ServiceImport shop/green') throw new KubeError('busy', { status: 429 });
        };
      },
    ],
  ])('the old backend keeps serving while the new one %s', async ([, breakGreen]) => {
    const model = await serving(greenExport, greenBackend(0));
    breakGreen(model);
    model.hub.apply(backend({ weight: 0 }), greenBackend(10));
    await model.settle();
    expect(model.azure.weights).toEqual({ a: 7, b: 4 });
  });

  test('a backend that an old message does not know of still comes before the last endpoint goes', async () => {
    const model = await serving(greenExport);
    model.hub.apply(backend({ weight: 0 }), greenBackend(10));
    await model.settle();
    expect(model.azure.writes[0]).toBe('putEndpoint c');
  });

  test.for([passing(500), refused(403)])(
    'a swap of addresses stops halfway when its put gets %j',
    async (failure) => {
      const model = await serving();
      model.azure.fault = failing('putEndpoint', failure);
      model.hub.apply(exported('a', behind('/ip/b', 2)), exported('b', behind('/ip/a')));
      await model.settle();
      expect(model.azure.profile.endpoints).toHaveLength(1);
    },
  );

  test('the new endpoint comes before the old goes, across backends too', async () => {
    const model = await serving(greenExport, greenBackend(0));
    model.hub.apply(backend({ weight: 0 }), greenBackend(10));
    await model.settle();
    expect(model.azure.writes).toEqual([
      'putEndpoint c',
      expect.stringMatching(/^delete/),
      expect.stringMatching(/^delete/),
    ]);
  });

  test.for([passing(500), refused(403)])(
    'the last old endpoint stays while its replacement gets %j',
    async (failure) => {
      const model = await new Model(profile(), backend(), lb('a'), lb('b', 0)).settled();
      model.azure.fault = failing('putEndpoint', failure);
      model.hub.apply(lb('a', 0), lb('b'));
      await model.settle();
      expect(model.azure.weights).toEqual({ a: 1 });
      model.azure.fault = () => undefined;
      await model.pass('traffic', key);
      expect(model.azure.weights).toEqual({ b: 1 });
    },
  );

  test('two clusters that swap addresses, which Azure refuses as duplicates, never leave the profile empty', async () => {
    const model = await serving();
    model.hub.apply(exported('a', behind('/ip/b', 2)), exported('b', behind('/ip/a')));
    model.azure.afterWrite = () => expect(model.azure.profile.endpoints).not.toEqual([]);
    expect(await model.pass('traffic', key)).toEqual({ type: 'success' });
    expect(read(model).status.endpoints.map(({ target }) => target)).toEqual(['dns/ip/b', 'dns/ip/a']);
  });
});

describe('the profile and the service', () => {
  test.for(['absent', '', '../x'])('TMB-4: the profile %j is named as missing', async (name) => {
    const model = await new Model(backend({ profile: { name } })).settled();
    expect([state(model), message(model)]).toEqual([
      'False/Invalid',
      expect.stringContaining(`"${name}" does not exist`),
    ]);
  });

  test("TMB-4: a deleted profile empties its backends' endpoints", async () => {
    const model = await serving();
    model.hub.remove(profile());
    await model.settle();
    expect([state(model), listed(model)]).toEqual(['False/Invalid', undefined]);
  });

  test.for([
    ['TMB-5', refused(400), 'False/Invalid'],
    ['TMB-6', passing(500), 'Unknown/Pending'],
  ])(
    '%s, F-21: when its profile gets %j a backend is %s and keeps its endpoints',
    async ([, failure, expected]) => {
      const model = await serving();
      model.azure.fault = failing('updateProfile', failure);
      model.hub.apply(profile({ monitorConfig: { port: 81 } }));
      await model.settle();
      expect([state(model), listed(model), message(model)]).toEqual([
        expected,
        ['a', 'b'],
        expect.stringContaining('Profile "web"'),
      ]);
    },
  );

  test('TMB-6, F-21: an edit of the profile does not disturb its backends', async () => {
    const model = await serving();
    model.hub.apply(profile({ monitorConfig: { port: 81 } }));
    await model.settle();
    expect(model.hub.writes).toEqual(['status TrafficManagerProfile shop/web']);
  });

  test('TMB-7, F-24: a profile deleted in Azure is named while it cannot be made, and then comes back whole', async () => {
    const model = await serving();
    model.azure.profiles.clear();
    model.azure.fault = failing('createProfile', refused(403));
    await model.pass('traffic', key);
    expect([state(model), listed(model)]).toEqual(['False/Invalid', undefined]);
    expect(message(model)).toMatch(/Azure profile fleet-\S+ in resource group rg/);
    model.azure.fault = () => undefined;
    await model.pass('traffic', key);
    expect(model.azure.weights).toEqual({ a: 7, b: 4 });
  });

  test('TMB-8, F-21: when Azure cannot be read it is Pending with the error, and keeps its endpoints', async () => {
    const model = await serving();
    model.azure.fault = failing('read', passing(500));
    expect(await model.pass('traffic', key)).toMatchObject({ type: 'error' });
    expect([state(model), listed(model)]).toEqual(['Unknown/Pending', ['a', 'b']]);
    expect(message(model)).toMatch(/resource group rg could not be read: 500/);
    expect(model.hub.events).toContainEqual(
      expect.objectContaining({ about: 'TrafficManagerBackend web', reason: 'AzureAPIError' }),
    );
  });

  test.for([
    ['TrafficManagerProfile', 'TrafficManagerProfile'],
    ['ServiceImport', 'ServiceImport'],
    ['InternalServiceExport', 'ServiceImport'],
  ])(
    'TMB-9, F-22: when a %s cannot be read it is Pending, naming the %s, and Azure is untouched',
    async ([kind, named]) => {
      const model = await serving();
      model.hub.before = (request) => {
        if (request.startsWith(`get ${kind}`)) throw new KubeError('etcd is down', { status: 500 });
      };
      expect(await model.pass('traffic', key)).toMatchObject({ type: 'error', class: 'apiServer' });
      expect([state(model), listed(model), model.azure.writes]).toEqual(['Unknown/Pending', ['a', 'b'], []]);
      expect(message(model)).toMatch(new RegExp(`^${named} "web".*etcd is down`));
    },
  );

  test('TMB-10: with nothing exported the endpoints go, and the ServiceImport is named', async () => {
    const model = await serving();
    model.hub.remove(lb('a'), lb('b'));
    await model.settle();
    expect([state(model), listed(model), model.azure.weights]).toEqual(['False/Invalid', undefined, {}]);
    expect(message(model)).toContain('ServiceImport "web" does not exist');
  });

  test('TMB-11: weight 0 removes the endpoints and is accepted', async () => {
    const model = await serving();
    model.hub.apply(backend({ weight: 0 }));
    await model.settle();
    expect([state(model), listed(model), model.azure.weights]).toEqual(['True/Accepted', undefined, {}]);
    expect(reasonsOf(model.hub)).toEqual(['Accepted']);
  });

  test('TMB-12, F-22: when those deletes fail it is Pending with the cause', async () => {
    const model = await serving();
    model.azure.fault = failing('deleteEndpoint', passing(500));
    model.hub.apply(backend({ weight: 0 }));
    expect(await model.pass('traffic', key)).toMatchObject({ type: 'error' });
    expect([state(model), listed(model), reasonsOf(model.hub)]).toEqual([
      'Unknown/Pending',
      ['a', 'b'],
      ['AzureAPIError'],
    ]);
  });

  test.for([
    [
      'TMB-13: lists no cluster',
      (model) => model.hub.apply({ ...serviceImport, status: {} }),
      'lists no cluster',
    ],
    ['F-10: is about to be made again', (model) => model.hub.destroy(serviceImport), 'lists no cluster'],
    [
      'TMB-14: lists a cluster with no export',
      (model) => model.hub.edit(serviceImport, ({ status }) => status.clusters.push({ cluster: 'c' })),
      '"web" lists c,',
    ],
  ])('Azure is untouched while the ServiceImport (%s)', async ([, change, cause]) => {
    const model = await serving();
    change(model);
    await model.pass('traffic', key, { [`trafficmanagerbackends.${N}`]: [key] });
    expect([state(model), message(model), model.azure.writes]).toEqual([
      'Unknown/Pending',
      expect.stringContaining(cause),
      [],
    ]);
  });
});

describe('deletion', () => {
  test('TMB-1: its endpoints are deleted, then both finalizers go in one write', async () => {
    const model = await serving();
    model.hub.apply(withMeta(backend(), { finalizers: [CLEANUP, `${N}/metrics-cleanup`] }));
    model.hub.remove(backend());
    await model.settle();
    expect([model.azure.weights, read(model), reasonsOf(model.hub)]).toEqual([{}, undefined, ['Deleted']]);
    expect(model.hub.writes.filter((write) => write.includes('Backend'))).toEqual([
      'update TrafficManagerBackend shop/web',
    ]);
  });

  test.for([
    ['the profile object', (model) => model.hub.destroy(profile())],
    ['the Azure profile', (model) => model.azure.profiles.clear()],
    ['its endpoints', (model) => (model.azure.profile.endpoints = [])],
  ])('TMB-1: it succeeds without %s', async ([, lose]) => {
    const model = await serving();
    lose(model);
    model.hub.remove(backend());
    await model.settle();
    expect(read(model)).toBeUndefined();
  });

  test.for(['read', 'deleteEndpoint'])('TMB-2: while %s fails, the finalizer stays', async (call) => {
    const model = await serving();
    model.azure.fault = failing(call, passing(500));
    model.hub.remove(backend());
    expect(await model.pass('traffic', key)).toMatchObject({ type: 'error' });
    expect(read(model).metadata.finalizers).toEqual([CLEANUP]);
    expect(model.hub.events).toContainEqual(
      expect.objectContaining({ about: 'TrafficManagerBackend web', reason: 'AzureAPIError' }),
    );
  });

  test('a backend that a message does not name keeps its endpoints', async () => {
    const model = await serving();
    await model.pass('traffic', key, {});
    expect([model.azure.writes, model.hub.writes]).toEqual([[], []]);
  });
});
