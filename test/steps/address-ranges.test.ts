// A Member's addressRanges, for the clusters that we drive and for those that run their own agents.
import { describe, expect, test } from 'vitest';
import { isWithin } from '../../shared/model/routing/ip.ts';
import {
  addressesOf,
  conditionIn,
  member,
  namespace,
  serviceManifests,
  stateOf,
} from '../support/manifests.ts';
import { imported, retrying, statesOf } from './governed.ts';
import { APIS, drain, FLEET, service, slice } from './importers.ts';
import { ORDERS, RECORDS, refill, SUMMARIES } from './lost-hub.ts';
import { balanced, expectSilence, move, placedFleet } from './placed.ts';

const OWN = ['10.1.0.0/16'];
const [POD, OTHER_POD, STRAY, FAR] = ['10.1.0.1', '10.1.0.2', '10.9.0.1', '10.2.0.1'];
const REFUSED = 'AddressesRefused';

test.for([
  ['10.1.0.0/16', '10.1.255.255', true],
  ['10.1.0.0/16', '10.2.0.0', false],
  ['10.1.2.3/16', '10.1.0.0', true],
  ['fd00:1::/48', 'FD00:1:0:0::9', true],
  ['fd00:1::/48', 'fd00:2::9', false],
  ['::/0', '10.1.0.1', false],
  ['0.0.0.0/0', '::ffff:10.1.0.1', false],
  ['0.0.0.0/0', '010.1.0.1', false],
])('%s holds %s: %s', ([range, address, isIn]) => {
  expect(isWithin([range])(address)).toBe(isIn);
});

/** Cluster a exports these, and c imports. */
async function fleetOf(api, place, ...manifests) {
  const { model, a, b, c } = placedFleet({ a: place, b: {}, c: {} });
  model.policy.trafficManager = false;
  a.apply(service(), api.exported(), ...manifests);
  c.apply(...api.asks);
  const finish = retrying(model);
  await finish();
  model.forget();
  const setRanges = (addressRanges) => {
    move(model, 'a', { ...place, addressRanges });
    return finish();
  };
  const said = (type = REFUSED) => conditionIn(a.read(api.exported()), type);
  return { model, a, b, c, finish, setRanges, said };
}

describe.for(APIS)('the $name API', (api) => {
  test('no stray address reaches the hub, be it second, terminating or of the other family', async () => {
    const terminating = { ready: false, serving: true, terminating: true };
    const endpoints = [{ addresses: [POD, STRAY] }, { addresses: ['10.9.0.2'], conditions: terminating }];
    const slices = [slice([], { endpoints }), slice(['fd00::1', 'fd00::2'], { addressType: 'IPv6' }, 'y')];
    const { model, a, c, said } = await fleetOf(api, { addressRanges: OWN }, ...slices);
    expect(imported(c)).toEqual([POD]);
    expect(JSON.stringify(model.hub.objects)).not.toMatch(/10\.9\.|fd00/);
    expect(said()).toMatchObject({
      status: 'True',
      reason: 'OutsideAddressRanges',
      message: expect.stringMatching(
        /: 10.9.0.1, 10.9.0.2, fd00::1 and more\. .*spec.addressRanges of Member a/,
      ),
    });
    if (api !== FLEET) expect(stateOf(a.read(api.exported()), 'Ready')).toBe('False/OutsideAddressRanges');
    await expectSilence(model);
  });

  test("an edit takes effect both ways with no resync, keeps the other addresses, and wakes only that member's exports", async () => {
    const slices = [slice([POD, STRAY]), slice([OTHER_POD], {}, 'y')];
    const { model, a, b, c, finish, setRanges, said } = await fleetOf(api, {}, ...slices);
    b.apply(service(), api.exported(), slice([FAR]));
    await finish();
    model.forget();
    const states = statesOf(c);
    move(model, 'a', { addressRanges: OWN });
    const woken = model.inbox.filter(({ step }) => !['member', 'connection'].includes(step));
    expect(new Set(woken.map(({ step, key }) => `${step} ${key}`))).toEqual(
      new Set([`${api.prefix}endpoints a:shop/web`]),
    );
    await finish();
    expect([imported(c), said().status]).toEqual([[POD, OTHER_POD, FAR], 'True']);
    expect(a.events.map(({ reason }) => reason)).toEqual(['OutsideAddressRanges']);
    for (const ranges of [[...OWN, `${STRAY}/32`], OWN, undefined]) {
      await setRanges(ranges);
      expect([imported(c).includes(STRAY), !said()]).toEqual([ranges !== OWN, ranges !== OWN]);
    }
    expect(states.size).toBe(2);
    await expectSilence(model);
  });

  test('the condition lasts until the last stray address has gone, whatever a message names', async () => {
    const slices = [slice([POD, STRAY]), slice([OTHER_POD], {}, 'y')];
    const { model, a, finish, said } = await fleetOf(api, { addressRanges: OWN }, ...slices);
    const late = { related: {}, slices: { sources: {}, copies: [], coverage: 'differing' } };
    await model.pass(`${api.prefix}endpoints`, 'a:shop/web', late);
    expect(said()).toBeDefined();
    a.apply(slice([POD]));
    await finish();
    expect(said()).toBeUndefined();
    await expectSilence(model);
  });

  test('an endpoint change costs the same with ranges as without', async () => {
    const costs = [];
    for (const addressRanges of [undefined, OWN]) {
      const { model, a, c, finish } = await fleetOf(
        api,
        { addressRanges },
        slice([POD]),
        slice(['10.1.1.1'], {}, 'y'),
      );
      a.apply(slice([OTHER_POD]));
      await finish();
      expect(imported(c)).toContain(OTHER_POD);
      costs.push([model.handled, model.hub.requests, a.requests, c.requests]);
    }
    expect(costs[1]).toEqual(costs[0]);
  });

  test('a cluster with only stray addresses replaces no drained one', async () => {
    const { model, b, c, finish, setRanges } = await fleetOf(api, { addressRanges: OWN }, slice([STRAY]));
    b.apply(service(), api.exported(), slice([FAR]));
    drain(model, 'b', 'true');
    await finish();
    expect(imported(c)).toEqual([FAR]);
    await setRanges(undefined);
    expect(imported(c)).toEqual([STRAY]);
  });

  test('a load balancer outside the ranges is not offered to other networks', async () => {
    const manifests = [balanced('10.200.0.1'), slice([POD])];
    const { model, c, setRanges, said } = await fleetOf(api, { network: 'west' }, ...manifests);
    await setRanges(OWN);
    expect(imported(c)).toEqual([]);
    expect(said('CrossNetwork')).toMatchObject({
      status: 'False',
      reason: 'OutsideAddressRanges',
      message: expect.stringContaining('10.200.0.1'),
    });
    await setRanges(undefined);
    expect([imported(c), said('CrossNetwork').status]).toEqual([['10.200.0.1'], 'True']);
    await expectSilence(model);
  });

  test.for(Object.keys(ORDERS))(
    'an importer that lost its records with the hub follows an edit (%s)',
    async (order) => {
      const { model, c } = await fleetOf(api, {}, slice([POD, STRAY]), slice(['10.9.0.2'], {}, 'y'));
      const states = statesOf(c);
      move(model, 'a', { addressRanges: OWN });
      for (const object of [...RECORDS, ...SUMMARIES].flatMap((kind) => model.hub.all(kind)))
        model.hub.destroy(object);
      await refill(model, ORDERS[order](model));
      expect([imported(c), [...states].every((state) => state.includes(POD))]).toEqual([[POD], true]);
    },
  );
});

describe('a cluster that runs its own agents', () => {
  const shop = serviceManifests('shop');
  const agents = (addressRanges) => member('own', { heartbeatOnly: true, addressRanges });
  const record = (name, addresses) => {
    const { metadata, spec, ...rest } = shop.slice('own', addresses);
    const endpointSliceReference = { ...spec.endpointSliceReference, name, uid: name };
    return { ...rest, metadata: { ...metadata, name }, spec: { ...spec, endpointSliceReference } };
  };

  async function withAgents(ranges, ...records) {
    const { model, b, c } = placedFleet({ b: {}, c: {} });
    model.join('own', agents(ranges).spec);
    model.hub.apply(namespace('fleet-member-copy'));
    model.hub.apply(shop.exported('own'), shop.imported('copy'), ...records);
    c.apply(...FLEET.asks);
    const finish = retrying(model);
    await finish();
    const copied = () => model.hub.all('EndpointSliceImport').flatMap(addressesOf).sort();
    return { model, b, c, finish, copied };
  }

  test('has its ranges applied for both kinds of importer, and is told on its record', async () => {
    const stray = record('x', [POD, STRAY]);
    const { model, c, finish, copied } = await withAgents(undefined, stray, record('y', [OTHER_POD]));
    for (const ranges of [OWN, ['10.0.0.0/8'], OWN, undefined]) {
      model.hub.apply(agents(ranges));
      await finish();
      const expected = ranges === OWN ? [POD, OTHER_POD] : [POD, OTHER_POD, STRAY];
      expect([imported(c), copied()]).toEqual([expected, expected]);
      expect(conditionIn(model.hub.read(stray), REFUSED)?.message.includes(STRAY)).toBe(
        ranges === OWN || undefined,
      );
      await expectSilence(model);
    }
  });

  test('gives no stray address even for a moment, and is told with no importer that needs copies', async () => {
    const { model, c, finish } = await withAgents(OWN, record('x', [POD]));
    model.hub.remove(shop.imported('copy'));
    await finish();
    const states = statesOf(c);
    model.hub.apply(record('y', [OTHER_POD, STRAY]));
    await finish();
    expect([...states]).toEqual([POD, `${POD},${OTHER_POD}`]);
    expect(stateOf(model.hub.read(record('y', [])), REFUSED)).toBe('True/OutsideAddressRanges');
  });

  test.for([
    [[], [FAR]],
    [[record('y', [POD])], [POD]],
  ])('replaces a drained cluster only by addresses in its ranges (%#)', async ([more, expected]) => {
    const { model, b, c, finish, copied } = await withAgents(OWN, record('x', [STRAY, '10.9.0.2']), ...more);
    b.apply(service(), FLEET.exported(), slice([FAR]));
    await finish();
    drain(model, 'b', 'true');
    await finish();
    expect([imported(c), copied()]).toEqual([expected, expected]);
    await expectSilence(model);
  });
});
