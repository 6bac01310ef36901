// What drain, leave and join say beforehand, on the model, each checked against what then happens.
import { beforeEach, describe, expect, test } from 'vitest';
import { trafficTo } from '../../shared/cli/drain/drain.ts';
import { drainWarnings, forecastDrain } from '../../shared/cli/drain/effects.ts';
import { conflictWarnings } from '../../shared/cli/join/conflicts.ts';
import { noteDeparture } from '../../shared/cli/leave/departure.ts';
import { forecastLeave } from '../../shared/cli/leave/effects.ts';
import { departureKey, isGone } from '../../shared/model/departures.ts';
import { ReadCache } from '../../shared/runtime/engine/read-cache.ts';
import { refusing } from '../steps/importers.ts';
import { placedFleet, steered } from '../steps/placed.ts';
import {
  HTTP,
  member,
  memberManifests,
  namespace,
  serviceManifests,
  withMeta,
} from '../support/manifests.ts';
import { refused } from '../support/model-azure.ts';
import { Model } from '../support/model.ts';
import { backend, change, drain, each, lb, only, profile, routed } from '../support/traffic.ts';

const { service, slice, serviceExport, standardExport, standardImport } = memberManifests('shop');
const { slice: sliceRecord, exported: exportRecord } = serviceManifests('shop');
const ADMIN = { name: 'admin', protocol: 'TCP', port: 90 };
const BOTH = { ports: [HTTP, ADMIN] };
const LEAVER = { name: 'a', systemNamespace: 'fleet-system' };
const HEADLESS = { clusterIP: 'None' };
const v6 = (address, fields = {}) => slice([address], { addressType: 'IPv6', ...fields }, 'v6');

/** The warnings of a dry run, which must write nothing and foretell what the drain then reports. */
async function drainOf(model) {
  model.forget();
  const { found, problems } = await forecastDrain(model.hub.client, 'a');
  expect([problems, model.hub.writes, model.azure.reads]).toEqual([[], [], 0]);
  await change(model, drain('a'));
  const reader = new ReadCache(model.hub.client, model.setting.signal);
  expect(await trafficTo(reader, 'a', true)).toEqual({ pending: [], ...found });
  return drainWarnings('a', found, 'would');
}

async function leaveOf(model) {
  model.forget();
  const { found, problems } = await forecastLeave(model.hub.client, LEAVER, new Date(model.time));
  expect([problems, model.hub.writes]).toEqual([[], []]);
  return [...found.losses.map((line) => `loss: ${line}`), ...found.notes];
}

/** Clusters a, b and so on, each a second younger, with these objects. */
async function fleet(exported, ...contents) {
  const model = new Model();
  contents.forEach((objects, index) => {
    model.time += 1000;
    model.join('abc'[index]).apply(namespace('shop'), ...objects, exported());
  });
  return model.settled();
}

const matching = (...texts) => texts.flat().map((text) => expect.stringContaining(text));

describe.for([
  ['fleet', serviceExport],
  ['standard', standardExport],
])('a service of the %s API', ([api, exported]) => {
  const web = `service shop/web (${api} API)`;
  const ready = [service(), slice(['10.0.0.1'])];
  const kept = (where) => [`a would go on serving ${web}${where}, because no other cluster can`];
  const lost = (where) => [`loss: ${web} would lose its last exporter with ready endpoints${where}, a`];
  const empty = [`${web} would have no ready endpoint in any cluster`];

  test.for([
    ['that another cluster serves', [ready, ready], [], []],
    ['with one exporter', [ready], kept(''), [`loss: ${web} would lose its last exporter, a`]],
    ['whose other exporter has no ready pod', [ready, [service(), slice([])]], kept(''), lost('')],
    ['that nobody serves', [[service()], [service()]], empty, empty],
    [
      'with a port that only it serves',
      [
        [service(BOTH), slice(['10.0.0.1'], BOTH)],
        [service(BOTH), slice(['10.0.0.2'])],
      ],
      kept(' on port admin'),
      lost(' on port admin'),
    ],
    [
      'with a family that only it serves',
      [[...ready, v6('fd00::1')], ready],
      kept(' on IPv6'),
      lost(' on IPv6'),
    ],
    [
      'with a port that only it serves in one family',
      [
        [service(BOTH), slice(['10.0.0.1'], BOTH), v6('fd00::1', BOTH)],
        [service(BOTH), slice(['10.0.0.2'], BOTH), v6('fd00::2')],
      ],
      kept(' on port admin of IPv6'),
      lost(' on port admin of IPv6'),
    ],
  ])('%s', async ([, contents, onDrain, onLeave]) => {
    const model = await fleet(exported, ...contents);
    expect(await leaveOf(model)).toEqual(onLeave);
    expect(await drainOf(model)).toEqual(onDrain);
    expect(await leaveOf(model)).toEqual(onLeave);
  });

  test('whose other exporter is drained', async () => {
    const model = await fleet(exported, ready, ready);
    await change(model, drain('b'));
    expect(await leaveOf(model)).toEqual([`${web} would send its traffic to b, in spite of the drain there`]);
    expect(await drainOf(model)).toEqual(kept(''));
  });

  test('whose other exporter has expired', async () => {
    const model = await fleet(exported, ready, ready, [service()]);
    model.hub.edit(member('b'), (one) => {
      one.spec.expireAfterSeconds = 1;
      one.status.confirmedGeneration = 2;
    });
    model.members.get('b').before = refusing('', 503);
    await model.pass('connection', 'b:fleet-member-b/b');
    await model.settle();
    model.time += 60_000;
    await model.pass('member', 'fleet-member-b/b');
    // So that the drain need not wait for it as an importer.
    model.members.get('b').before = () => undefined;
    await model.settle();
    expect([await leaveOf(model), await drainOf(model)]).toEqual([lost(''), kept('')]);
  });
});

describe('a service of the standard API', () => {
  const pods = (spec) => [service(spec), slice(['10.0.0.1'])];

  test('that is headless keeps its names in a drain, and loses them in a leave', async () => {
    const model = await fleet(standardExport, pods(HEADLESS), pods(HEADLESS));
    expect([await leaveOf(model), await drainOf(model)]).toEqual([
      ['service shop/web (standard API) is headless, and would lose the DNS names of its pods in a'],
      matching('a would go on serving service shop/web (standard API), because it is headless'),
    ]);
  });

  test('that is headless and has no ports can lose its last ready exporter', async () => {
    const portless = (addresses) => [service({ ...HEADLESS, ports: [] }), slice(addresses, { ports: [] })];
    const model = await fleet(standardExport, portless(['10.0.0.1']), portless([]));
    expect(await leaveOf(model)).toEqual(matching('last exporter with ready endpoints, a', 'is headless'));
  });

  test('under the policy Local is kept for the clients in the drained cluster', async () => {
    const local = pods({ internalTrafficPolicy: 'Local' });
    expect(await drainOf(await fleet(standardExport, local, local))).toEqual(matching('to its own clients'));
  });

  test('changes type when its oldest exporter leaves', async () => {
    expect(await leaveOf(await fleet(standardExport, pods(), pods(HEADLESS)))).toEqual([
      expect.stringMatching(/^loss: .* from ClusterSetIP to Headless and lose its address/),
    ]);
  });
});

describe('DNS', () => {
  const dns = (lines) => lines.filter((line) => line.includes('TrafficManager'));
  const WEB = 'TrafficManagerBackend shop/web of TrafficManagerProfile shop/web';
  const ours = (cluster) =>
    withMeta(namespace(`fleet-member-${cluster}`), { annotations: { 'fleetwire.dev/made-for': cluster } });
  const exporting = (...clusters) => clusters.flatMap((one) => [ours(one), lb(one), sliceRecord(one)]);

  test('says nothing while another cluster can take the clients', async () => {
    const model = await routed('Weighted', backend(), ...exporting('a', 'b'));
    expect([await leaveOf(model), await drainOf(model)]).toEqual([[], []]);
  });

  test.for([
    ['its only endpoint', 'Weighted', only('a'), 'no enabled endpoint'],
    ['a region', 'Geographic', each({ a: { regions: ['DE'] }, b: { regions: ['FR'] } }), 'clients in DE'],
  ])("gives the traffic step's reason when the cluster has %s", async ([, method, spec, why]) => {
    const model = await routed(method, backend(spec), ...exporting('a', 'b'));
    expect([await leaveOf(model), await drainOf(model)]).toEqual([
      [expect.stringMatching(`^loss: ${WEB} has no replacement for a: .*${why}`)],
      [expect.stringMatching(`^a would go on serving ${WEB}, because .*${why}`)],
    ]);
  });

  test.for([
    ["fails Azure's probes", (model) => (model.azure.probes.b = 'Degraded')],
    ['has no ready endpoints', (model) => model.hub.apply(sliceRecord('b', []))],
  ])('does not count a cluster that %s', async ([flaw, spoil]) => {
    const model = await routed('Weighted', backend(), ...exporting('a', 'b'));
    spoil(model);
    await model.resync();
    await model.settle();
    expect([dns(await leaveOf(model)), dns(await drainOf(model))]).toEqual([
      [expect.stringMatching(`^loss: ${WEB} .*${flaw}`)],
      [expect.stringMatching(`^a would go on serving ${WEB}, .*${flaw}`)],
    ]);
  });

  test('names a backend that is left with nothing in a profile that has others', async () => {
    const model = await routed(
      'Weighted',
      backend(only('a')),
      backend(only('b'), 'other'),
      ...exporting('a', 'b'),
    );
    expect([await leaveOf(model), await drainOf(model)]).toEqual([
      matching(`${WEB} would have no endpoint`),
      matching(`${WEB} would have no enabled endpoint`),
    ]);
  });

  test('a drained cluster replaces one that leaves, and not one that is drained', async () => {
    const model = await routed('Weighted', backend(), ...exporting('a', 'b'));
    await change(model, drain('b'));
    expect([dns(await leaveOf(model)), dns(await drainOf(model))]).toEqual([
      ['TrafficManagerProfile shop/web would send its traffic to b, in spite of the drain there'],
      matching(`a would go on serving ${WEB}`),
    ]);
  });

  test('says nothing of a profile that Azure does not have', async () => {
    const model = new Model(profile(), backend(only('a')), ...exporting('a', 'b'));
    model.azure.fault = (call) => (call === 'createProfile' ? refused(403) : undefined);
    await model.settled();
    expect([await leaveOf(model), await drainOf(model)]).toEqual([[], []]);
  });
});

test('a hub that may not be listed is a problem, and not an empty forecast', async () => {
  const model = await fleet(standardExport, [service()]);
  model.hub.before = refusing('list EndpointSliceExport', 403);
  for (const forecast of [forecastDrain(model.hub.client, 'a'), forecastLeave(model.hub.client, LEAVER)])
    expect(await forecast).toEqual({
      found: undefined,
      problems: matching('refused'),
    });
});

describe('leave, for a cluster with no Member', () => {
  test('says that the exports of one that runs its own agents stay', async () => {
    const model = await new Model(namespace('fleet-member-a'), exportRecord('a')).settled();
    expect(await leaveOf(model)).toEqual(matching('its exports stay'));
  });

  test('notes its departure once, and warns before it ends a wait', async () => {
    const model = await new Model().settled();
    const now = new Date(model.time);
    const notes = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace: 'fleet-system', name: 'fleetwire-departures' },
    };
    const note = (name) => noteDeparture(model.hub.client, { ...LEAVER, name }, now);
    expect([await leaveOf(model), await note('b'), await note('b')]).toEqual([[], true, false]);
    model.hub.edit(
      notes,
      ({ metadata }) => (metadata.annotations[departureKey('a')] = '2030-01-01T01:00:00Z'),
    );
    expect(await leaveOf(model)).toEqual([expect.stringMatching(/^loss: .* until 2030-01-01T01:00:00Z/)]);
    expect([await note('a'), await leaveOf(model)]).toEqual([true, []]);
    expect(['a', 'b', 'c'].map((name) => isGone(model.hub.read(notes), departureKey(name), now))).toEqual([
      true,
      true,
      false,
    ]);
  });
});

describe('join', () => {
  let model, a;
  beforeEach(async () => {
    model = await fleet(standardExport, [service(), slice(['10.0.0.1'])]);
    a = model.members.get('a');
  });

  /** Gives the warnings for a cluster whose export was made so long before or after a's, and then joins it. */
  async function join(spec, offsetMs = -60_000, exported = standardExport) {
    const elsewhere = new Model();
    elsewhere.time = model.time + offsetMs;
    const objects = [namespace('shop'), service(spec), exported()];
    const cluster = elsewhere.join('new');
    cluster.apply(...objects);
    const warnings = await conflictWarnings({ hub: model.hub.client, member: cluster.client }, 'new');
    expect(model.hub.writes).toEqual([]);
    model.time += offsetMs;
    model.join('new').apply(...objects);
    model.time -= offsetMs;
    await model.settle();
    return warnings;
  }

  test.for([
    [HEADLESS, 'change type from ClusterSetIP to Headless and lose its address', { type: 'Headless' }],
    [{ ports: [{ ...HTTP, port: 81 }] }, 'no longer reach a on port http 80/TCP', { ports: [{ port: 81 }] }],
    [
      { ports: [{ ...HTTP, name: 'web' }] },
      'no longer reach a on port http 80/TCP',
      { ports: [{ name: 'web' }] },
    ],
    [
      { internalTrafficPolicy: 'Local' },
      'take internalTrafficPolicy Local',
      { internalTrafficPolicy: 'Local' },
    ],
  ])('warns of an older export with %j, which still wins', async ([spec, effect, result]) => {
    expect(await join(spec)).toEqual([
      expect.stringMatching(`service shop/web .* in new is older .* ${effect}`),
    ]);
    expect(a.read(standardImport()).spec).toMatchObject(result);
  });

  test.for([
    ['a newer export that disagrees', HEADLESS, 60_000],
    ['an older one that agrees', {}],
    ['an older one that adds a port', BOTH],
    ['an older one of another family', { ipFamilies: ['IPv6'] }],
    ['an older one of the fleet API', { ports: [ADMIN] }, -60_000, serviceExport],
  ])('says nothing of %s, and the import keeps its type, address and port', async ([, ...given]) => {
    const { type, ips, ports } = a.read(standardImport()).spec;
    expect(await join(...given)).toEqual([]);
    expect(a.read(standardImport()).spec).toMatchObject({
      type,
      ips: expect.arrayContaining(ips),
      ports: expect.arrayContaining(ports),
    });
  });

  test('says so when it cannot tell', async () => {
    a.before = refusing('list ServiceExport', 403);
    expect(await conflictWarnings({ hub: model.hub.client, member: a.client }, 'a')).toEqual(
      matching('not known'),
    );
  });
});

describe('with networks', () => {
  async function parted(spec = {}) {
    const { model, a, b } = placedFleet({ a: { network: 'west' }, b: {}, near: { network: 'west' } });
    for (const cluster of [a, b]) cluster.apply(service(spec), slice(), standardExport());
    return { model: await model.settled(), a };
  }

  test('a drain names the importers that can use no other cluster', async () => {
    expect(await drainOf((await parted()).model)).toEqual([
      expect.stringMatching(
        /^a would go on serving .* to a, near, where no other cluster that can be reached/,
      ),
    ]);
  });

  test.for([{}, HEADLESS])('for them a leave is a loss, with the spec %j', async (spec) => {
    expect((await leaveOf((await parted(spec)).model)).slice(0, 1)).toEqual([
      expect.stringMatching(/^loss: .* would have no ready exporter that near can reach and may use$/),
    ]);
  });

  test('an undrain does not wait for an export that is drained by itself', async () => {
    const { model, a } = await parted();
    a.apply(steered({ exported: standardExport }, { drained: 'true' }));
    await model.settle();
    const reader = new ReadCache(model.hub.client, model.setting.signal);
    expect((await trafficTo(reader, 'a', false)).pending).toEqual([]);
  });
});
