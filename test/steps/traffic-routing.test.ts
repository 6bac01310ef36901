import { describe, expect, test } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import { behind, memberManifests, N, namespace, serviceManifests } from '../support/manifests.ts';
import { passing, refused } from '../support/model-azure.ts';
import { Model } from '../support/model.ts';
import { backend, change, each, key, lb, only, order, profile, routed, says } from '../support/traffic.ts';

const accepted = (model, name?) => says(model, backend({}, name), 'Accepted');
const programmed = (model) => says(model, profile(), 'Programmed');
const theirs = (more = {}) => ({
  name: 'theirs',
  type: 'Microsoft.Network/trafficManagerProfiles/externalEndpoints',
  target: 'theirs.example',
  endpointStatus: 'Enabled',
  weight: 9,
  priority: 77,
  ...more,
});
const otherExport = (cluster) =>
  serviceManifests('shop', 'other').exported(cluster, behind(`/ip/${cluster}`));
const ranked = (...clusters) =>
  backend(each(Object.fromEntries(clusters.map((name, at) => [name, { priority: at + 1 }]))));
const regions = (a, b) => backend(each({ a: { regions: a }, b: { regions: b } }));

describe('the profile', () => {
  test('the TTL, the DNS name and maxReturn reach Azure', async () => {
    const dnsConfig = { relativeName: 'chosen', ttl: 0 };
    const model = await new Model(profile({ dnsConfig, routingMethod: 'MultiValue' })).settled();
    expect(model.azure.profile).toMatchObject({ dnsConfig, maxReturn: 10 });
    expect(model.hub.read(profile()).status.dnsName).toBe('chosen.trafficmanager.net');
    expect(await change(model, profile({ dnsConfig, routingMethod: 'MultiValue', maxReturn: 2 }))).toEqual([
      'updateProfile',
    ]);
    expect([model.azure.profile.maxReturn, await model.resync()]).toEqual([2, []]);
  });

  test('status ranges go from Azure when they go from the spec', async () => {
    const expectedStatusCodeRanges = [{ min: 200, max: 399 }];
    const model = await new Model(profile({ monitorConfig: { expectedStatusCodeRanges } })).settled();
    expect(model.azure.profile.monitorConfig).toMatchObject({ expectedStatusCodeRanges });
    await change(model, profile());
    expect(model.azure.profile.monitorConfig.expectedStatusCodeRanges).toEqual([]);
    expect([Object.keys(model.azure.profile.tags).sort(), await model.resync()]).toEqual([
      ['fleetwire.dev.hub', `${N}.trafficManagerProfile`],
      [],
    ]);
  });
});

describe('priorities', () => {
  test('with none given they are distinct, nobody moves as clusters come and go, and one that returns goes last', async () => {
    const model = await routed('Priority', backend(), lb('b'), lb('c'), lb('d'));
    expect(model.azure.each('priority')).toEqual({ b: 500, c: 501, d: 502 });
    model.hub.remove(lb('b'));
    expect(await change(model)).toEqual(['deleteEndpoint b']);
    expect(await change(model, lb('b'))).toEqual(['putEndpoint b']);
    expect(await change(model, lb('a'))).toEqual(['putEndpoint a']);
    expect(model.azure.each('priority')).toEqual({ c: 501, d: 502, b: 503, a: 504 });
  });

  test('a cluster that has one gets that number, ahead of those that have none, and takes it back on its return', async () => {
    const model = await routed('Priority', ranked('c', 'b'), lb('a'), lb('b'));
    expect(await change(model, lb('c'))).toEqual(['putEndpoint c']);
    expect(model.azure.each('priority')).toEqual({ c: 1, b: 2, a: 500 });
    expect(
      model.hub.read(backend()).status.endpoints.map(({ priority, weight }) => priority ?? weight),
    ).toEqual([500, 2, 1]);
  });

  test("all of a backend's clusters stay ahead of the next backend's, which makes room in the same write", async () => {
    const primary = backend({ priority: 1, ...only('a', 'b', 'c') });
    const model = await routed(
      'Priority',
      backend({ priority: 2, ...only('d') }, 'standby'),
      primary,
      lb('b'),
      lb('c'),
      lb('d'),
    );
    expect(model.azure.each('priority')).toEqual({ b: 1, c: 2, d: 3 });
    expect([await change(model, lb('a')), order(model)]).toEqual([['replaceProfile'], 'bcad']);
    model.hub.remove(lb('b'));
    expect([await change(model), order(model)]).toEqual([['deleteEndpoint b'], 'cad']);
  });

  test('a message that does not name the primary does not put a new standby ahead of it', async () => {
    const model = await routed('Priority', backend({ priority: 5, ...only('a') }), lb('a'), lb('b'));
    model.hub.apply(backend({ priority: 5, ...only('b') }, 'standby'));
    await model.pass('traffic', key, { [`trafficmanagerbackends.${N}`]: ['shop/standby'] });
    expect([order(model), accepted(model)]).toEqual(['ab', 'True/Accepted: 1 endpoint accepted.']);
    expect(model.hub.requests).toContain('list TrafficManagerBackend shop');
  });

  test("while a backend's exports cannot be read nobody moves, and a newcomer goes last", async () => {
    const other = (spec) => backend({ backend: { name: 'other' }, ...spec }, 'other');
    const model = await routed(
      'Priority',
      backend({ priority: 900 }),
      other({ priority: 800 }),
      lb('a'),
      otherExport('c'),
    );
    model.hub.before = (request) => {
      if (request === 'get ServiceImport shop/other') throw new KubeError('busy', { status: 429 });
    };
    await change(model, backend({ priority: 1 }), lb('b'));
    expect(order(model)).toBe('cab');
    model.hub.before = () => undefined;
    await model.pass('traffic', key);
    expect(order(model)).toBe('abc');
  });

  test("others' numbers are stepped over, and the end of the range pushes back", async () => {
    const model = await routed('Priority', lb('a'), lb('b'), lb('c'));
    model.azure.profile.endpoints.push(theirs({ priority: 999 }));
    await change(model, backend({ priority: 1000 }));
    expect(model.azure.each('priority')).toEqual({ a: 997, b: 998, theirs: 999, c: 1000 });
    expect(await model.resync()).toEqual([]);
  });

  test.for([passing(409), passing(429), refused(403)])(
    'a swap is one write, and after %j nothing has moved',
    async (failure) => {
      const model = await routed('Priority', ranked('a', 'b', 'c'), lb('a'), lb('b'), lb('c'));
      model.azure.fault = (call) => (call === 'replaceProfile' ? failure : undefined);
      expect([await change(model, ranked('c', 'b', 'a')), order(model)]).toEqual([['replaceProfile'], 'abc']);
      expect([accepted(model), programmed(model)]).toEqual([
        expect.stringContaining(failure.message),
        expect.stringMatching(/^True/),
      ]);
      model.azure.fault = () => undefined;
      await model.pass('traffic', key);
      expect([order(model), accepted(model)]).toEqual(['cba', 'True/Accepted: 3 endpoints accepted.']);
    },
  );

  test('one endpoint that Azure refuses is found, and the rest of the change is made without it', async () => {
    const model = await routed('Priority', ranked('a', 'b', 'c'), lb('a'), lb('b'));
    const { write } = model.azure.client;
    model.azure.client.write = (one) =>
      JSON.stringify(one).includes('/ip/c') ? Promise.resolve(refused(403)) : write(one);
    await change(model, lb('c'));
    await change(model, ranked('b', 'a', 'c'));
    expect([order(model), accepted(model)]).toEqual([
      'ba',
      expect.stringMatching(/^False.*refused 1 endpoint; .*#c got 403/),
    ]);
  });
});

describe('regions, subnets and locations', () => {
  test('a region moves in one write, which carries along what is not ours', async () => {
    const model = await routed('Geographic', regions(['WORLD', 'DE'], ['GEO-EU']), lb('a'), lb('b'));
    model.azure.profile.endpoints.push(theirs({ geoMapping: ['JP'] }));
    Object.assign(model.azure.profile, { trafficViewEnrollmentStatus: 'Enabled' }).tags.team = 'shop';
    expect(await change(model, regions(['WORLD'], ['GEO-EU', 'DE']))).toEqual(['replaceProfile']);
    expect(model.azure.each('geoMapping')).toEqual({ a: ['WORLD'], b: ['GEO-EU', 'DE'], theirs: ['JP'] });
    expect(model.azure.profile).toMatchObject({
      tags: { team: 'shop' },
      trafficViewEnrollmentStatus: 'Enabled',
      endpoints: expect.arrayContaining([
        expect.objectContaining({ name: 'theirs', weight: 9, priority: 77 }),
      ]),
    });
    expect(await change(model, regions(['WORLD'], ['DE', 'GEO-EU']))).toEqual([]);
  });

  test('when that write is refused, the region is not given up by itself', async () => {
    const model = await routed('Geographic', regions(['WORLD', 'DE'], ['GEO-EU']), lb('a'), lb('b'));
    model.azure.fault = (call) => (call === 'replaceProfile' ? refused(403) : undefined);
    expect(await change(model, regions(['WORLD'], ['GEO-EU', 'DE']))).toEqual(['replaceProfile']);
  });

  test('a region claimed twice stays with its holder, both are named, and it moves once it is given up', async () => {
    const [first, second] = [
      (list) => backend({ regions: list, ...only('a') }),
      (list) => backend({ regions: list, ...only('b') }, 'west'),
    ];
    const model = await routed('Geographic', first(['WORLD']), second(['DE', 'FR']), lb('a'), lb('b'));
    expect(await change(model, first(['WORLD', 'DE']), second(['DE', 'FR', 'ES']))).toEqual([
      'putEndpoint b',
    ]);
    expect(accepted(model)).toMatch(
      /^False\/Invalid: 1 endpoint cannot be written; cluster b of backend "west" and cluster a of backend "web" both claim region DE\.$/,
    );
    expect([accepted(model, 'west'), await model.resync()]).toEqual([expect.stringMatching(/^True/), []]);
    expect(await change(model, second(['FR']))).toEqual(['replaceProfile']);
    expect(model.azure.each('geoMapping')).toEqual({ a: ['WORLD', 'DE'], b: ['FR'] });
  });

  test.for([
    ['cannot take it', { b: { regions: ['GEO-EU', 'DE', 'JP'] } }],
    ['does not export', { d: { regions: ['DE'] } }],
  ])('a region stays where it is while the cluster that it moves to %s', async ([, heir]) => {
    const settings = { a: { regions: ['US', 'DE'] }, b: { regions: ['GEO-EU'] }, c: { regions: ['JP'] } };
    const model = await routed('Geographic', backend(each(settings)), lb('a'), lb('b'), lb('c'));
    expect(await change(model, backend(each({ ...settings, a: { regions: ['US'] }, ...heir })))).toEqual([]);
    expect(accepted(model)).toMatch(/cluster a of backend "web" keeps its clients until cluster [bd] of/);
  });

  test.for([
    ['Weighted', {}],
    ['Geographic', { b: { regions: ['JP'] } }],
  ])(
    'with %s, a cluster that is struck out serves until the one named in its place exports',
    async ([method, rest]) => {
      const from = (cluster) =>
        backend({ otherClusters: 'Exclude', ...each({ [cluster]: { regions: ['DE'] }, ...rest }) });
      const model = await routed(method, from('a'), lb('a'), lb('b'));
      expect([await change(model, from('c')), accepted(model)]).toEqual([
        [],
        expect.stringMatching(/^Unknown.*no usable export: c\.$/),
      ]);
      expect([await model.pass('traffic', key), await model.resync()]).toEqual([{ type: 'success' }, []]);
      await change(model, lb('c'));
      expect(Object.keys(model.azure.weights).sort()).toEqual([...Object.keys(rest), 'c']);
    },
  );

  test('subnets of both families reach Azure without those that lie inside others, and no subnets is the fallback', async () => {
    const subnets = ['10.1.0.0/16', '10.0.0.0/8', '2001:DB8:0::/32'];
    const model = await routed('Subnet', backend(each({ a: { subnets } })), lb('a'), lb('b'));
    expect(model.azure.each('subnets')).toEqual({
      a: [
        { first: '10.0.0.0', scope: 8 },
        { first: '2001:db8::', scope: 32 },
      ],
      b: [],
    });
    expect(await model.resync()).toEqual([]);
  });

  test('a location is sent for an external endpoint, and its display name is no drift', async () => {
    const model = await routed(
      'Performance',
      backend(each({ b: { target: 'Hostname', location: 'westeurope' } })),
      lb('a'),
      lb('b'),
    );
    expect(model.azure.each('endpointLocation')).toEqual({ a: 'westus', b: 'westeurope' });
    for (const endpoint of model.azure.profile.endpoints) endpoint.endpointLocation = 'West Europe';
    expect(await model.resync()).toEqual([]);
  });
});

describe('what Azure would refuse is never sent', () => {
  const B = 'cluster b of backend "web"';
  const BOTH = `${B} and cluster a of backend "web"`;
  test.for([
    ['Geographic', { a: { regions: ['WORLD'] } }, {}, `${B} needs regions`],
    ['Performance', { b: { target: 'Hostname' } }, {}, `${B} needs a location`],
    ['MultiValue', { a: { target: 'IP' } }, {}, `${B} needs target IP`],
    ['Subnet', {}, {}, `${BOTH} both claim the clients outside all subnets`],
    [
      'Subnet',
      { a: { subnets: ['10.0.0.0/8'] }, b: { subnets: ['10.9.0.0/16'] } },
      {},
      `${BOTH} both claim subnet 10.9.0.0/16`,
    ],
    ...['10.0.0.1/8', '2001:db8::1:0/96', '010.0.0.0/8'].map((cidr) => [
      'Subnet',
      { b: { subnets: [cidr] } },
      {},
      `${B} has the subnet ${cidr}`,
    ]),
    ['Weighted', {}, { publicIPResourceID: '/IP/A' }, `${BOTH} have the same target, /ip/a`],
    ['Weighted', { b: { target: 'IP' } }, {}, `${BOTH} have an IPv4 address and a DNS name as targets`],
    [
      'Priority',
      { a: { target: 'IP' }, b: { target: 'IP' } },
      { loadBalancer: { ip: '2001:db8::1' } },
      'an IPv6 address and an IPv4',
    ],
    [
      'Weighted',
      { b: { target: 'Hostname' } },
      { loadBalancer: { ip: '192.0.2.1' } },
      'no hostname; set target to IP',
    ],
    ['Weighted', { b: { target: 'IP' } }, { loadBalancer: { ip: 'nonsense' } }, 'no IP address yet'],
    ['Weighted', {}, { publicIPResourceID: undefined }, 'outside Azure, set target to Hostname'],
  ])('%s with %j and the export %j', async ([method, settings, spec, cause]) => {
    const model = await routed(method, backend({ weight: 10, ...each(settings) }), lb('a'));
    await change(model, lb('b', 1, spec));
    expect(model.azure.writes).toEqual([]);
    expect(accepted(model)).toMatch(/^False\/Invalid/);
    expect(accepted(model)).toContain(cause);
    expect([Object.keys(model.azure.weights), model.azure.broken, await model.resync()]).toEqual([
      ['a'],
      [],
      [],
    ]);
  });

  test("another's endpoint is named as the other party", async () => {
    const model = await routed('Geographic', lb('a'));
    model.azure.profile.endpoints.push(theirs({ geoMapping: ['de'] }));
    expect(await change(model, backend({ regions: ['DE'] }))).toEqual([]);
    expect(accepted(model)).toContain('and endpoint "theirs" both claim region DE');
  });

  test('TMB-16: with no added field, a cluster whose target is taken still counts in the shares', async () => {
    const model = await routed('Weighted', backend({ weight: 10 }), lb('a'));
    await change(model, lb('b', 1, { publicIPResourceID: '/ip/a' }));
    expect([model.azure.weights, model.azure.broken]).toEqual([{ a: 5 }, []]);
  });

  test('a mix that Azure has already accepted is not questioned', async () => {
    const model = await routed('Weighted', backend(), lb('a'));
    model.azure.profile.endpoints.push(theirs({ target: '192.0.2.1' }));
    expect(await model.resync()).toEqual([]);
  });

  test('the 201st endpoint is told the limit, and gets the place that another leaves', async () => {
    const model = await routed('Weighted', backend(), lb('a'));
    for (let at = 1; at < 200; at++)
      model.azure.profile.endpoints.push(
        theirs({ name: `e${at}`, target: `e${at}.example`, priority: at + 1 }),
      );
    expect(await change(model, lb('b'))).toEqual([]);
    expect(accepted(model)).toContain(`${B} finds no room, as Azure allows a profile 200 endpoints`);
    expect(await change(model, lb('a', 0))).toEqual(['replaceProfile']);
    expect([model.azure.profile.endpoints.length, model.azure.weights.b, model.azure.broken]).toEqual([
      200,
      1,
      [],
    ]);
  });
});

describe('targets', () => {
  test.for([
    ['a region that is taken', { regions: ['DE', 'FR'] }, {}],
    ['a kind of target that the others do not share', { target: 'IP' }, {}],
    ['a kind of target that its export lacks', { target: 'Hostname' }, { loadBalancer: {} }],
  ])('an endpoint that cannot have %s still follows its load balancer', async ([, wish, spec]) => {
    const wishing = (more) => backend(each({ a: { regions: ['DE'], ...more }, b: { regions: ['FR'] } }));
    const model = await routed('Geographic', wishing({}), lb('a', 1, spec), lb('b'));
    expect(await change(model, wishing(wish))).toEqual([]);
    const movedTo = (publicIPResourceID) => change(model, lb('a', 1, { ...spec, publicIPResourceID }));
    expect([await movedTo('/ip/b'), await movedTo('/ip/new')]).toEqual([[], ['putEndpoint a']]);
    expect([model.azure.each('target').a, model.azure.each('geoMapping').a]).toEqual(['dns/ip/new', ['DE']]);
    expect([accepted(model), await model.resync()]).toEqual([expect.stringMatching(/^False/), []]);
  });

  test('a hostname stands beside Azure endpoints, and a change of kind for all is one write', async () => {
    const model = await routed('Weighted', backend(each({ b: { target: 'Hostname' } })), lb('a'), lb('b'));
    expect(model.azure.each('target')).toEqual({ a: 'dns/ip/a', b: 'b.example' });
    expect(await change(model, backend({ target: 'IP' }))).toEqual(['replaceProfile']);
    expect(model.azure.each('target')).toEqual({ a: '192.0.2.97', b: '192.0.2.98' });
    expect(await change(model, backend())).toEqual(['replaceProfile']);
    expect(model.azure.each('target')).toEqual({ a: 'dns/ip/a', b: 'dns/ip/b' });
  });

  test.for([
    ['that the export lacks', { target: 'Hostname' }, { loadBalancer: {} }],
    ['that the others do not share', { target: 'IP' }, {}],
  ])('a working endpoint that is given a kind of target %s stays as it is', async ([, settings, spec]) => {
    const model = await routed('Weighted', backend(), lb('a', 1, spec), lb('b'));
    expect([await change(model, backend(each({ a: settings }))), accepted(model)]).toEqual([
      [],
      expect.stringMatching(/^False.*cluster a/),
    ]);
  });

  test('a member outside Azure, exporting through the standard API, is reached by its hostname as that changes', async () => {
    const { service, standardExport } = memberManifests('shop');
    const at = (hostname) => ({
      ...service({ type: 'LoadBalancer' }),
      status: { loadBalancer: { ingress: [{ hostname }] } },
    });
    const model = await routed('Weighted', backend({ target: 'Hostname' }));
    const cluster = model.join('eks', { publicIPs: undefined });
    for (const hostname of ['one.elb.example', 'two.elb.example']) {
      cluster.apply(namespace('shop'), at(hostname), standardExport());
      expect([await change(model), model.azure.each('target')]).toEqual([
        ['putEndpoint eks'],
        { eks: hostname },
      ]);
    }
  });

  test('MultiValue mixes the two families', async () => {
    const model = await routed(
      'MultiValue',
      backend({ target: 'IP' }),
      lb('a'),
      lb('b', 1, { loadBalancer: { ip: '2001:db8::1' } }),
    );
    expect(model.azure.each('target')).toEqual({ a: '192.0.2.97', b: '2001:db8::1' });
  });

  test('a cluster moves between backends in one write, and a name that exports nothing is pointed out', async () => {
    const model = await routed('Weighted', backend(only('a')), backend(only('typo'), 'next'), lb('a'));
    expect(accepted(model, 'next')).toMatch(/^True.*no usable export: typo\.$/);
    expect(await change(model, backend(only('b')), backend(only('a'), 'next'))).toEqual(['replaceProfile']);
    expect(model.hub.read(backend({}, 'next')).status.endpoints).toHaveLength(1);
  });
});

describe('the whole profile is not written where single calls misroute nobody', () => {
  test('standbys come and go behind the primary', async () => {
    const model = await routed('Priority', backend(only('a')), lb('a'), lb('b'), lb('c'));
    const standby = backend(only('b', 'c'), 'standby');
    expect(await change(model, standby)).toEqual(['putEndpoint b', 'putEndpoint c']);
    model.hub.remove(standby);
    expect(await change(model)).toEqual(['deleteEndpoint b', 'deleteEndpoint c']);
  });

  test('endpoints get new addresses and keep their clients', async () => {
    const model = await routed('Geographic', regions(['WORLD'], ['DE']), lb('a'), lb('b'));
    const moved = ['a', 'b'].map((name) => lb(name, 1, { publicIPResourceID: `/ip/${name}2` }));
    expect(await change(model, ...moved)).toEqual(['putEndpoint a', 'putEndpoint b']);
  });
});

describe('changing the method', () => {
  test('the endpoints get their settings in the write that changes it', async () => {
    const model = await routed('Weighted', ranked('b', 'a'), lb('a'), lb('b'));
    expect([await change(model, profile({ routingMethod: 'Priority' })), order(model)]).toEqual([
      ['replaceProfile'],
      'ba',
    ]);
    expect([model.azure.profile.trafficRoutingMethod, programmed(model)]).toEqual([
      'Priority',
      expect.stringMatching(/^True/),
    ]);
    expect(await change(model, profile())).toEqual(['updateProfile']);
  });

  test('it waits for an endpoint that lacks its setting, while all else goes on under the old method', async () => {
    const model = await routed(
      'Weighted',
      backend({ weight: 10, ...each({ a: { regions: ['WORLD'] } }) }),
      lb('a'),
      lb('b'),
    );
    await change(model, profile({ routingMethod: 'Geographic', dnsConfig: { ttl: 5 } }), lb('a', 4));
    expect(programmed(model)).toMatch(
      /^False\/Invalid: The routing method stays Weighted .*cluster b of backend "web" needs regions/,
    );
    expect(model.azure.profile).toMatchObject({ trafficRoutingMethod: 'Weighted', dnsConfig: { ttl: 5 } });
    expect([model.azure.weights, await model.resync()]).toEqual([{ a: 8, b: 2 }, []]);
    expect(await change(model, regions(['WORLD'], ['DE']))).toEqual(['replaceProfile']);
    expect(model.azure.profile.trafficRoutingMethod).toBe('Geographic');
  });

  test('when Azure refuses the change, the backends go on under the old method', async () => {
    const model = await routed('Weighted', backend({ weight: 10 }), lb('a'));
    model.azure.fault = (call) => (call === 'replaceProfile' ? refused(403) : undefined);
    await change(model, profile({ routingMethod: 'Priority' }), lb('b'));
    expect([programmed(model), model.azure.weights]).toEqual([
      expect.stringMatching(/^False.*403/),
      { a: 5, b: 5 },
    ]);
  });
});
