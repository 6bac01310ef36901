// What a member really exports, against what the hub's records say of it.
import { describe, expect, test } from 'vitest';
import { ANNOTATION } from '../../shared/api/names.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { memberManifests, serviceManifests, withMeta } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { backend, change, drain, key, lb, only, profile, routed, says, slice } from '../support/traffic.ts';
import { refill, writerRole } from './lost-hub.ts';

const { service, serviceExport, standardExport } = memberManifests('shop');
const { serviceImport } = serviceManifests('shop');

const balancer = (...addresses) => ({
  ...service({ type: 'LoadBalancer' }),
  status: {
    loadBalancer: { ingress: addresses.map((one) => (typeof one === 'string' ? { ip: one } : one)) },
  },
});

/** Members that export at these addresses, and then a backend. */
async function fleetOf(addresses, spec: object = { target: 'IP' }, exportOf = serviceExport) {
  const model = new Model(profile());
  for (const [name, own] of Object.entries(addresses)) model.join(name).apply(balancer(...own), exportOf());
  await model.settle();
  model.hub.apply(backend({ weight: 90, ...spec }));
  return model.settled();
}

const TWO = { a: ['192.0.2.1'], b: ['192.0.2.2'] };
const kept = (model) => says(model, backend(), 'EndpointsKept');
const targets = (model) => model.azure.each('target');
const recordOf = (model, cluster) =>
  model.hub.all('InternalServiceExport').find(({ metadata }) => metadata.namespace.endsWith(`-${cluster}`));

function loseRecords(model, ...kinds) {
  for (const object of kinds.flatMap((kind) => model.hub.all(kind))) model.hub.destroy(object);
}

function silence(model, cluster) {
  model.members.get(cluster).before = () => {
    throw new KubeError('no answer');
  };
}

describe('records that the hub has lost', () => {
  test.for([serviceExport, standardExport])('cost no write to Azure (%#)', async (exportOf) => {
    const model = await fleetOf(TWO, undefined, exportOf);
    loseRecords(model, 'InternalServiceExport', 'ServiceImport', 'ClusterSetService');
    await model.pass('traffic', key);
    expect(kept(model)).toMatch(/^True\/HubBehind: .*cluster a.*cluster b/);
    await model.settle();
    expect([model.azure.writes, kept(model)]).toEqual([[], undefined]);
  });

  test('do not keep the endpoint of a member that says it has no export', async () => {
    const model = await fleetOf(TWO);
    loseRecords(model, 'InternalServiceExport', 'ServiceImport');
    model.members.get('b').destroy(serviceExport());
    await model.pass('traffic', key);
    expect(Object.keys(targets(model))).toEqual(['a']);
  });

  test.for([true, false])(
    'keep a silent member at its share while the others follow their changes (status kept: %s)',
    async (hasStatus) => {
      const model = await fleetOf(TWO);
      silence(model, 'b');
      model.hub.destroy(recordOf(model, 'b'));
      if (!hasStatus) model.hub.edit(backend(), (object) => delete object.status);
      model.members.get('a').apply(balancer('192.0.2.9'));
      await model.settle();
      expect([targets(model), model.azure.weights]).toEqual([
        { a: '192.0.2.9', b: '192.0.2.2' },
        { a: 45, b: 45 },
      ]);
      expect(kept(model)).toMatch(/^True\/ClusterUnreachable: Cluster b/);
    },
  );

  test('keep a cluster that the hub does not know for the stated time', async () => {
    const model = await routed('Weighted', backend(), lb('a'), lb('b'));
    loseRecords(model, 'InternalServiceExport', 'ServiceImport');
    expect(await change(model, lb('a'))).toEqual([]);
    expect(kept(model)).toMatch(/^True\/ClusterUnknown: .*cluster b.*until 2030-01-02T/);
    model.time += model.policy.unknownClusterWaitMs;
    await model.resync();
    expect([await change(model), kept(model)]).toEqual([['deleteEndpoint b'], undefined]);
  });

  test('do not undo a drain', async () => {
    const model = await routed('Weighted', backend(), lb('a'), lb('b'), slice('a'), slice('b'), drain('a'));
    loseRecords(model, 'InternalServiceExport', 'ServiceImport', 'EndpointSliceExport');
    expect([await change(model), model.azure.each('endpointStatus')]).toEqual([
      [],
      { a: 'Disabled', b: 'Enabled' },
    ]);
  });

  test('keep an endpoint whose record came back while Azure could not tell its public IP', async () => {
    const model = await routed('Weighted', backend(), lb('a'), lb('b'));
    const unresolved = lb('b', 1, { publicIPResourceID: undefined, isDNSLabelConfigured: undefined });
    const marked = withMeta(unresolved, { annotations: { [ANNOTATION.publicIpUnknown]: 'true' } });
    expect(await change(model, marked)).toEqual([]);
    expect(await change(model, withMeta(unresolved, { annotations: {} }))).toContain('deleteEndpoint b');
  });
});

describe('a record from an old backup', () => {
  const stale = [
    { loadBalancer: { ip: '192.0.2.99' } },
    { loadBalancer: undefined },
    { weight: 0 },
    { type: 'ClusterIP' },
  ];

  test.for(stale)('with %j changes no endpoint, whether or not its member answers', async (old) => {
    const model = await fleetOf(TWO);
    model.hub.edit(recordOf(model, 'b'), ({ spec }) => Object.assign(spec, old));
    expect(await model.pass('traffic', key)).toEqual({ type: 'requeue' });
    silence(model, 'b');
    await model.pass('traffic', key);
    expect(model.azure.writes).toEqual([]);
  });

  test.for([true, false])(
    'from before a drain began or ended (%s) switches no endpoint',
    async (isDrained) => {
      const model = await fleetOf(TWO);
      for (const [index, cluster] of [...model.members.values()].entries())
        cluster.apply(writerRole, memberManifests('shop').slice([`10.0.${index}.1`]));
      const mark = (value) =>
        model.hub.edit(drain('b'), ({ metadata }) => {
          metadata.annotations = { ...metadata.annotations, [ANNOTATION.drained]: String(value) };
        });
      mark(!isDrained);
      await model.settle();
      const backup = model.hub.objects;
      mark(isDrained);
      await model.settled();
      expect(model.azure.each('endpointStatus').b).toBe(isDrained ? 'Disabled' : 'Enabled');
      model.hub.restore(backup);
      await model.pass('traffic', key);
      await refill(model);
      expect(model.azure.writes).toEqual([]);
    },
  );

  test('makes no endpoint for an export that has ended', async () => {
    const model = await fleetOf(TWO);
    const saved = [recordOf(model, 'b'), model.hub.read(serviceImport)];
    model.members.get('b').remove(serviceExport());
    await model.settled();
    model.hub.apply(...saved);
    await model.pass('traffic', key);
    expect([model.azure.writes, says(model, backend(), 'Accepted')]).toEqual([
      [],
      expect.stringMatching(/^Unknown/),
    ]);
  });

  test('keeps the last endpoint until the one that replaces it is confirmed', async () => {
    const model = await fleetOf(TWO, { target: 'IP', ...only('a') });
    model.hub.edit(recordOf(model, 'b'), ({ spec }) => (spec.loadBalancer.ip = '192.0.2.99'));
    model.hub.apply(backend({ target: 'IP', ...only('b') }, 'second'));
    model.hub.remove(backend());
    await model.pass('traffic', key);
    expect(model.azure.writes).toEqual([]);
    await model.resync();
    await model.settle();
    expect(targets(model)).toEqual({ b: '192.0.2.2' });
  });

  test('is not suspected by a settled profile, or by a change of weight', async () => {
    const model = await fleetOf(TWO);
    expect(await change(model, backend({ target: 'IP', weight: 10 }))).toHaveLength(2);
    expect([...model.members.values()].flatMap(({ requests }) => requests)).toEqual([]);
  });
});

describe("of a load balancer's several addresses", () => {
  test.for([
    ['a public one', { a: ['10.0.0.4', 'fd00::4', '100.64.0.4', '192.0.2.1'] }, { a: '192.0.2.1' }],
    ['a private one if there is no other', { a: ['10.0.0.4'] }, { a: '10.0.0.4' }],
    ['IPv4 when all have both', { a: ['2001:db8::1', '192.0.2.1'] }, { a: '192.0.2.1' }],
    [
      'the family that all have',
      { a: ['192.0.2.1', '2001:db8::1'], b: ['2001:db8::2'] },
      { a: '2001:db8::1', b: '2001:db8::2' },
    ],
  ])('target IP takes %s', async ([, addresses, expected]) => {
    expect(targets(await fleetOf(addresses))).toEqual(expected);
  });

  test('target Hostname takes the hostname, wherever it stands', async () => {
    const a = ['192.0.2.1', { ip: '10.0.0.4', hostname: 'inside.example' }, { hostname: 'edge.example' }];
    expect(targets(await fleetOf({ a }, { target: 'Hostname' }))).toEqual({ a: 'edge.example' });
  });

  test('an endpoint keeps its address, and a profile its family, as others appear', async () => {
    const model = await fleetOf({ a: ['2001:db8::1'] });
    model.members.get('a').apply(balancer('192.0.2.1', '2001:db8::9', '2001:db8::1'));
    model.join('b').apply(balancer('192.0.2.2', '2001:db8::2'), serviceExport());
    await model.settle();
    expect(targets(model)).toEqual({ a: '2001:db8::1', b: '2001:db8::2' });
  });

  test('an Azure endpoint takes the public IP that Azure knows with a DNS label, and later passes list nothing', async () => {
    const model = await fleetOf({ a: ['192.0.2.1', '192.0.2.2', '192.0.2.3'] }, {});
    for (const last of [2, 3]) {
      model.azure.ips.push({ id: `/ip/${last}`, address: `192.0.2.${last}`, hasDnsLabel: last === 3 });
      await model.pass('export', `a:${key}`);
    }
    await model.settled();
    await model.pass('export', `a:${key}`);
    expect([targets(model), model.azure.ipCalls]).toEqual([{ a: 'dns/ip/3' }, ['get /ip/3']]);
  });
});
