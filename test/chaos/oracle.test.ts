// Each of the oracle's rules fails on the fault that it is there for, and passes what is only late.
import { describe, expect, it } from 'vitest';
import { withMeta } from '../support/manifests.ts';
import { ownedBy } from './catalog.ts';
import { RULES } from './oracle/index.ts';
import { ownerOf } from './oracle/state.ts';
import { ADDRESSES, CLAIM, DIRECT, NEEDLESS, OURS, RECORDS, smallFleet, USERS } from './small-fleet.ts';

const [FIRST, SECOND] = ADDRESSES;
const deleting = (object) =>
  withMeta(object, { deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: ['ours'] });
const containing = (...texts) => texts.map((text) => expect.stringContaining(text));

it('finds nothing wrong with a settled fleet, and guards each of its endpoints', () => {
  const { oracle, found } = smallFleet();
  expect([...found(), ...oracle.unsettled('exclusive')]).toEqual([]);
  expect(oracle.guarded()).toHaveLength(5);
});

describe('an endpoint that stayed exported and ready', () => {
  const unready = {
    ...OURS.slice(),
    endpoints: [{ addresses: [FIRST] }, { addresses: [SECOND], conditions: { ready: false } }],
  };
  it.each([
    ['is taken from its slice', OURS.slice([FIRST]), false, 'fleet'],
    ['is taken from a standard slice', OURS.standardSlice([FIRST]), false, 'standard'],
    ['is made unready', unready, false, 'fleet'],
    ['loses its slice', OURS.slice(), true, 'fleet'],
    ['loses its derived Service', OURS.derived, true, 'fleet'],
    ['has its derived Service marked for deletion', deleting(OURS.standardDerived), false, 'standard'],
  ])('is missed when it %s', (_how, object, isGone, api) => {
    const { oracle, found } = smallFleet();
    oracle.stored('west', object, isGone);
    expect(found().at(-1)).toContain(`${SECOND} of ${api} shop/web in west left`);
  });

  it.each([
    ['deleted', OURS.profile([])],
    ['disabled', OURS.profile([OURS.endpoint({ endpointStatus: 'Disabled' })])],
    ['deleted with its profile', undefined],
  ])('is missed when it is %s in Azure, though it comes back', (_how, profile) => {
    const { oracle, found } = smallFleet();
    oracle.wroteProfile('fleet-p', profile, true);
    oracle.wroteProfile('fleet-p', OURS.profile([OURS.endpoint()]), true);
    expect(found()).toEqual(containing("fleet-b#web#east of azure's fleet-p left"));
  });

  it('may move to another slice that is made first', () => {
    const { oracle, found } = smallFleet();
    oracle.stored('west', OURS.slice(ADDRESSES, 'other'));
    oracle.stored('west', OURS.slice(), true);
    expect(found()).toEqual([]);
  });

  it('is guarded from its arrival, so a write from an older reading is caught', () => {
    const { oracle, write, found } = smallFleet();
    write('east', USERS.slice([...ADDRESSES, '10.0.0.3']));
    oracle.stored('west', OURS.slice([...ADDRESSES, '10.0.0.3']));
    oracle.stored('west', OURS.slice());
    expect(found()).toEqual(containing('10.0.0.3'));
  });

  it('is still guarded when its neighbour, or its export through the other API, is withdrawn', () => {
    const { oracle, write, remove, found } = smallFleet();
    write('east', USERS.slice([FIRST]));
    remove('east', USERS.standardExport);
    oracle.stored('west', OURS.slice(), true);
    expect(found()).toEqual(containing(FIRST));
  });

  it.each([
    [[{ cluster: 'east' }, { cluster: 'west' }], 1],
    [[{ cluster: 'east' }], 0],
  ])('is guarded through a handover once the hub lists its cluster: %j', (listed, violations) => {
    const { oracle, write, remove, found } = smallFleet();
    for (const object of [USERS.service, USERS.slice(['10.9.0.1']), USERS.fleetExport()])
      write('west', object);
    oracle.stored('hub', OURS.summary(listed));
    remove('east', USERS.fleetExport());
    oracle.stored('west', OURS.slice(['10.9.0.1'], 'other'));
    oracle.stored('west', OURS.derived, true);
    expect(found()).toHaveLength(violations);
  });
});

describe("an endpoint that moves between its exporter's slices", () => {
  const other = (addresses) => USERS.slice(addresses, 'other');
  const moves = {
    'into a new slice, and out of its own': [[other([SECOND])], [USERS.slice([FIRST])]],
    'into a new slice, before its own is deleted': [[other(ADDRESSES)], [USERS.slice(), true]],
    'and back into a slice that is made again': [
      [other(ADDRESSES)],
      [USERS.slice(), true],
      [USERS.slice()],
      [other([]), true],
    ],
    'in a swap': [
      [other([FIRST])],
      [USERS.slice([SECOND])],
      [other(ADDRESSES)],
      [USERS.slice([FIRST])],
      [other([SECOND])],
    ],
  };
  const after = (writes) => {
    const fleet = smallFleet();
    for (const [object, isGone] of writes) fleet.write('east', object, isGone);
    return fleet;
  };

  it.each(Object.entries(moves))('is missed if an importer breaks before it makes: %s', (_how, writes) => {
    const { oracle, found } = after(writes);
    oracle.stored('west', OURS.slice([FIRST]));
    oracle.stored('west', OURS.slice([SECOND], 'other'));
    expect(found()).toEqual(containing(`${SECOND} of fleet shop/web in west left`));
  });

  it.each([
    ['it left its slice before it entered the other', [[USERS.slice([FIRST])], [other([SECOND])]]],
    [
      'the other slice has it unready',
      [
        [{ ...other([]), endpoints: [{ addresses: [SECOND], conditions: { ready: false } }] }],
        [USERS.slice([FIRST])],
      ],
    ],
    [
      "the other slice is another service's",
      [
        [ownedBy('user', withMeta(other([SECOND]), { labels: { 'kubernetes.io/service-name': 'db' } }))],
        [USERS.slice([FIRST])],
      ],
    ],
  ])('may leave if %s', (_why, writes) => {
    const { oracle, found } = after(writes);
    oracle.stored('west', OURS.slice([FIRST]));
    expect(found()).toEqual([]);
  });

  it('is expected in both slices for as long as its exporter has it in both', () => {
    const { oracle } = after([[other([SECOND])]]);
    const imported = expect.stringContaining(`routed slice of fleet shop/web in west: [${SECOND}]`);
    expect(oracle.unsettled('exclusive')).toContainEqual(imported);
    oracle.stored('west', OURS.slice([SECOND], 'other'));
    expect(oracle.unsettled('exclusive')).not.toContainEqual(imported);
  });
});

describe('an endpoint that was withdrawn and came back', () => {
  const lapses = {
    'its address': [
      ['east', USERS.slice([FIRST])],
      ['east', USERS.slice()],
    ],
    'its export': [
      ['east', deleting(USERS.fleetExport())],
      ['east', USERS.fleetExport()],
    ],
    "its export's weight": [
      ['east', USERS.fleetExport(0)],
      ['east', USERS.fleetExport(1)],
    ],
    'its Service': [
      ['east', deleting(USERS.service)],
      ['east', USERS.service],
    ],
    'its import': [
      ['west', deleting(USERS.request)],
      ['west', USERS.request],
    ],
  };
  it.each(Object.entries(lapses))(
    'may leave late after %s lapsed, until the fleet has caught up',
    (_what, writes) => {
      const { oracle, write, found } = smallFleet();
      for (const [cluster, object] of writes) write(cluster, object);
      oracle.stored('west', OURS.slice([FIRST]));
      oracle.stored('west', OURS.slice());
      expect(found()).toEqual([]);
      oracle.caughtUp();
      oracle.stored('west', OURS.slice([FIRST]));
      expect(found()).toEqual(containing(SECOND));
    },
  );

  it("may leave Azure late after its backend's weight was 0", () => {
    const { oracle, write, found } = smallFleet();
    for (const weight of [0, 10]) write('hub', USERS.backend(weight));
    oracle.wroteProfile('fleet-p', OURS.profile([]), true);
    expect(found()).toEqual([]);
  });
});

describe('a dead endpoint', () => {
  /** East has dropped an address and then its weight, and the importer and Azure have followed. */
  function afterDeath(couldNotAsk?) {
    const fleet = smallFleet(couldNotAsk);
    fleet.write('east', USERS.slice([FIRST]));
    for (const slice of [OURS.slice, OURS.standardSlice]) fleet.oracle.stored('west', slice([FIRST]));
    fleet.remove('east', USERS.standardExport);
    fleet.write('east', { ...USERS.service, status: {} });
    fleet.oracle.wroteProfile('fleet-p', OURS.profile([]), true);
    expect(fleet.found()).toEqual([]);
    return fleet;
  }
  const inAzure = (oracle) => oracle.wroteProfile('fleet-p', OURS.profile([OURS.endpoint()]), true);
  const inNewSlice = (oracle) => oracle.stored('west', OURS.slice([SECOND], 'other'));
  const inItsSlice = (oracle) => oracle.stored('west', OURS.slice());

  it.each([
    ['its slice', inItsSlice, `${SECOND} of fleet shop/web in west`],
    ['a new slice', inNewSlice, `${SECOND} of fleet shop/web in west`],
    ['a standard slice', (oracle) => oracle.stored('west', OURS.standardSlice()), `${SECOND} of standard`],
    ['Azure', inAzure, '/ip/east in shop-web came back'],
  ])('is seen to come back in %s', (_where, revive, what) => {
    const { oracle, found } = afterDeath();
    revive(oracle);
    expect([found(), oracle.violations[0].rule]).toEqual([containing(what), RULES.dead]);
  });

  it.each([
    ['east', 'a new slice', inNewSlice, 0],
    ['east', 'Azure', inAzure, 0],
    ['east', 'its slice', inItsSlice, 1],
    ['west', 'a new slice', inNewSlice, 1],
  ])('is judged when %s cannot be asked and it comes back in %s', (silent, _where, revive, violations) => {
    const { oracle, found } = afterDeath((_state, { cluster }) => cluster === silent);
    revive(oracle);
    expect([found().length, oracle.excused.length]).toEqual([violations, 1 - violations]);
  });

  it.each([
    ['may arrive late', false, []],
    ['may not once the fleet has caught up', true, containing(SECOND)],
  ])('that was ready again for a moment %s', (_what, hasCaughtUp, violations) => {
    const { oracle, write, found } = afterDeath();
    for (const addresses of [ADDRESSES, [FIRST]]) write('east', USERS.slice(addresses));
    if (hasCaughtUp) oracle.caughtUp();
    inItsSlice(oracle);
    expect(found()).toEqual(violations);
  });

  it('may arrive late only once', () => {
    const { oracle, write, found } = afterDeath();
    for (const addresses of [ADDRESSES, [FIRST]]) write('east', USERS.slice(addresses));
    for (const addresses of [ADDRESSES, [FIRST], ADDRESSES]) oracle.stored('west', OURS.slice(addresses));
    expect(found()).toEqual(containing(SECOND));
  });
});

describe("a derived Service's address", () => {
  const moved = (service) => ({ ...service, spec: { ...service.spec, clusterIP: '10.96.0.9' } });
  /** With no endpoint to miss, no other rule sees a derived Service go. */
  function withNoEndpoints() {
    const fleet = smallFleet();
    fleet.write('east', USERS.slice([]));
    return fleet;
  }

  it.each([
    ['fleet', OURS.derived],
    ['standard', OURS.standardDerived],
  ])('is seen to change in the %s API', (api, service) => {
    const { oracle, found } = withNoEndpoints();
    oracle.stored('west', service, true);
    oracle.stored('west', moved(service));
    expect([found(), oracle.violations[0].rule]).toEqual([
      [`${api} shop/web in west went from ${service.spec.clusterIP} to 10.96.0.9`],
      RULES.address,
    ]);
  });

  it.each([
    ['import', 'west', USERS.request],
    ['last export', 'east', USERS.fleetExport()],
  ])('may change after its %s was deleted and made again', (_what, cluster, object) => {
    const { oracle, write, remove, found } = withNoEndpoints();
    remove(cluster, object);
    write(cluster, object);
    oracle.stored('west', moved(OURS.derived));
    expect(found()).toEqual([]);
    oracle.caughtUp();
    oracle.stored('west', OURS.derived);
    expect(found()).toEqual(containing('went from 10.96.0.9'));
  });
});

describe('when the hub is lost', () => {
  const [profile, backend] = [withMeta(USERS.profile, { uid: 'q' }), withMeta(USERS.backend(), { uid: 'c' })];
  const inAzure = (oracle) => oracle.unsettled('shared').filter((line) => line.includes('Azure'));
  function rebuilt(...objects) {
    const fleet = smallFleet();
    fleet.replaceHub();
    for (const object of objects) fleet.write('hub', object);
    return fleet;
  }

  it.each([
    ['nothing', []],
    ['the backend', [backend]],
    ['the profile', [profile]],
    ['both', [backend, profile]],
  ])('every endpoint is still guarded, with %s applied again', (_what, objects) => {
    const { oracle, found } = rebuilt(...objects);
    expect([found(), oracle.guarded().length]).toEqual([[], 5]);
    oracle.wroteProfile('fleet-p', undefined, true);
    expect(found()).toEqual(containing("fleet-b#web#east of azure's fleet-p left"));
  });

  it('an exporter that the hub had listed stays guarded when another goes', () => {
    const { oracle, write, remove, replaceHub, found } = smallFleet();
    for (const object of [USERS.service, USERS.slice(['10.9.0.1']), USERS.fleetExport()])
      write('west', object);
    oracle.stored('hub', OURS.summary([{ cluster: 'east' }, { cluster: 'west' }]));
    replaceHub();
    remove('west', USERS.fleetExport());
    oracle.stored('west', OURS.slice([FIRST]));
    expect(found()).toEqual(containing(SECOND));
  });

  it("others' objects on it may not be touched once it has started", () => {
    const { oracle, replaceHub, found } = smallFleet();
    replaceHub(USERS.profile);
    oracle.stored('hub', USERS.profile, true);
    expect(found()).toEqual(containing('shop/web in hub was deleted'));
  });

  it.each([
    ['first asked while the hub was lost', false, 0],
    ['had been turned away before', true, 1],
  ])('a second exclusive importer is judged if it %s', (_when, wasAnswered, surplus) => {
    const { oracle, write, replaceHub } = smallFleet();
    const request = withMeta(USERS.request, { uid: 'second' });
    if (wasAnswered) write('east', request);
    replaceHub();
    write('east', request);
    const claim = Object.entries(CLAIM).map(([key, value]) => [key, value.replaceAll('west', 'east')]);
    oracle.stored('hub', OURS.summary(undefined, Object.fromEntries(claim)));
    oracle.stored('east', OURS.derived);
    const lines = oracle.unsettled('exclusive');
    expect(lines.filter((line) => line.startsWith('surplus: derived Service'))).toHaveLength(surplus);
  });

  it('what is taken over is expected under its old name alone', () => {
    const { oracle } = rebuilt(profile, backend);
    oracle.hubIsRepaired();
    expect([inAzure(oracle), oracle.guarded().length]).toEqual([[], 5]);
    oracle.wroteProfile(
      'fleet-p',
      OURS.profile([OURS.endpoint(), OURS.endpoint({}, 'fleet-c#web#east')]),
      true,
    );
    expect(inAzure(oracle)).toEqual(containing('surplus: Azure endpoint fleet-c#'));
  });

  it.each([
    ['no object', [], ['fleet-p']],
    ['no backend', [profile], ['fleet-p/fleet-b#web#east']],
    [
      'a backend with no weight',
      [profile, withMeta(USERS.backend(0), { uid: 'c' })],
      ['fleet-p/fleet-b#web#east'],
    ],
  ])('what has %s again is an orphan', (_what, objects, orphans) => {
    const { oracle } = rebuilt(...objects);
    oracle.hubIsRepaired();
    expect([oracle.orphans(), inAzure(oracle)]).toEqual([orphans, []]);
  });

  it('what was taken over is no orphan, and must go with its new object', () => {
    const holder = { ...withMeta(profile, { finalizers: ['ours'] }), status: { resourceID: '/x/fleet-p' } };
    const { oracle, remove } = rebuilt(holder);
    oracle.hubIsRepaired();
    remove('hub', holder);
    expect(inAzure(oracle)).toEqual(containing('surplus: Azure profile fleet-p'));
  });
});

describe("what is not Fleetwire's", () => {
  const theirs = ownedBy('foreign', withMeta(OURS.derived, { name: 'theirs', labels: {} }));
  it.each([
    ['a foreign Service is adopted', 'west', withMeta(OURS.derived, { name: 'theirs' }), false, 'changed'],
    [
      'a foreign Service gets a finalizer',
      'west',
      withMeta(theirs, { finalizers: ['ours'] }),
      false,
      'changed',
    ],
    ['a foreign Service is deleted', 'west', theirs, true, 'deleted'],
    ["a user's slice is edited", 'east', USERS.slice([FIRST]), false, 'changed'],
    ["a user's export is deleted", 'east', deleting(USERS.fleetExport()), false, 'deleted'],
  ])('is touched when %s', (_how, cluster, object, isGone, verb) => {
    const { oracle, write, found } = smallFleet();
    write('west', theirs);
    oracle.stored(cluster, object, isGone);
    expect(found()).toEqual(containing(`${object.metadata.name} in ${cluster} was ${verb}`));
  });

  it("is not touched by a finalizer on a user's object, or by the end of its namespace", () => {
    const { oracle, write, found } = smallFleet();
    oracle.stored('west', withMeta(USERS.request, { finalizers: ['ours'] }));
    write('west', deleting(USERS.namespace));
    oracle.stored('west', USERS.request, true);
    expect(found()).toEqual([]);
  });

  it('is touched by any write to a foreign profile or a public IP', () => {
    const { oracle, found } = smallFleet();
    for (const isByFleetwire of [false, true])
      oracle.wroteProfile('other', OURS.profile([], 'other'), isByFleetwire);
    oracle.wrotePublicIp('/ip/east', '192.0.2.1', true);
    expect(found()).toEqual(containing('profile other', '/ip/east'));
  });

  it.each([
    ['dropped', [], 1],
    ['changed', [OURS.endpoint({ weight: 1 }, 'manual')], 1],
    ['carried along', [OURS.endpoint({}, 'manual')], 0],
  ])("is judged when another's endpoint in our profile is %s", (_how, others, violations) => {
    const { oracle, found } = smallFleet();
    oracle.wroteProfile('fleet-p', OURS.profile([OURS.endpoint(), OURS.endpoint({}, 'manual')]), false);
    oracle.wroteProfile('fleet-p', OURS.profile([OURS.endpoint(), ...others]), true);
    expect(found()).toHaveLength(violations);
  });
});

describe('the settled state', () => {
  it.each([
    ['a stale address', 'west', OURS.slice([...ADDRESSES, '10.0.0.9']), false, 'surplus: routed slice'],
    ['a slice twice', 'west', OURS.slice(ADDRESSES, 'twin'), false, 'surplus: routed slice'],
    ['no derived Service', 'west', OURS.standardDerived, true, 'missing: derived Service of standard'],
    ['no record', 'hub', RECORDS.slice, true, 'missing: hub slice fleet shop/web from east:'],
    ['a summary with no cluster', 'hub', OURS.summary([]), false, 'missing: hub summary of fleet'],
    ['no condition', 'west', { ...USERS.request, status: {} }, false, 'missing: MultiClusterService'],
    [
      'a lasting EndpointsKept',
      'west',
      {
        ...USERS.request,
        status: {
          conditions: [...USERS.request.status.conditions, { type: 'EndpointsKept', status: 'True' }],
        },
      },
      false,
      'EndpointsKept=True',
    ],
    ['an old condition', 'hub', withMeta(USERS.profile, { generation: 2 }), false, '(outdated)'],
    [
      'a copy for a member',
      'hub',
      NEEDLESS.copy,
      false,
      'surplus: hub slice fleet shop/web from east for west',
    ],
    ['a standard import record', 'hub', NEEDLESS.standardImport, false, 'surplus: hub import of standard'],
    [
      'a standard claim',
      'hub',
      OURS.standardSummary({ ...DIRECT, ...CLAIM }),
      false,
      'surplus: hub claim on standard',
    ],
    ['no fleet claim', 'hub', OURS.summary(undefined, DIRECT), false, 'missing: hub claim on fleet'],
    ['no note of an importer', 'hub', OURS.standardSummary({}), false, 'missing: hub note of standard'],
    [
      'a needless finalizer',
      'hub',
      withMeta(RECORDS.slice, { finalizers: ['ours'] }),
      false,
      'with the finalizers [ours]',
    ],
    ['a hanging finalizer', 'hub', deleting(RECORDS.exported), false, 'held by [ours]'],
  ])('is not reached with %s', (_what, cluster, object, isGone, difference) => {
    const { oracle } = smallFleet();
    oracle.stored(cluster, object, isGone);
    expect(oracle.unsettled('shared')).toContainEqual(expect.stringContaining(difference));
  });

  it.each([{ weight: 9 }, { targetResourceId: '/ip/west' }])(
    'is not reached with %j in Azure',
    (properties) => {
      const { oracle } = smallFleet();
      oracle.wroteProfile('fleet-p', OURS.profile([OURS.endpoint(properties)]), true);
      expect(oracle.unsettled('shared')).toEqual(
        containing('missing: Azure endpoint', 'surplus: Azure endpoint'),
      );
    },
  );

  it('has a second importer served only under the shared policy', () => {
    const { oracle, write } = smallFleet();
    write('east', USERS.request);
    const served = expect.stringContaining('missing: derived Service of fleet shop/web in east');
    expect(oracle.unsettled('shared')).toContainEqual(served);
    expect(oracle.unsettled('exclusive')).not.toContainEqual(served);
  });
});

it('lets nothing wait in the queue but the retries of a profile whose DNS name is taken', () => {
  const { oracle } = smallFleet();
  const retry = { sessionId: 'traffic:shop/web', body: 'retry' };
  const queue = { scheduled: [retry], deadLetters: [{ ...retry, body: 'dead' }] };
  expect(oracle.unfinished(queue)).toEqual(['dead letter: dead', 'scheduled: retry']);
  oracle.wroteProfile('other', OURS.profile([], 'other', { owner: 'foreign' }), false);
  expect(oracle.unfinished(queue)).toEqual(['dead letter: dead']);
});

describe('after deleting everything', () => {
  function emptied() {
    const fleet = smallFleet();
    const all = [...fleet.oracle.state.all()].filter(({ object }) => object.kind !== 'Member');
    for (const owner of ['user', 'fleetwire'])
      for (const { cluster, object } of all) if (ownerOf(object) === owner) fleet.remove(cluster, object);
    fleet.oracle.wroteProfile('fleet-p', undefined, true);
    expect([...fleet.found(), ...fleet.oracle.leftovers()]).toEqual([]);
    return fleet;
  }

  it.each([
    ['a finalizer', 'east', deleting(USERS.fleetExport()), 'held by [ours]'],
    ['a hub record', 'hub', RECORDS.slice, 'hub slice'],
    ['a derived Service', 'west', OURS.derived, 'derived Service'],
    ['an imported slice', 'west', OURS.standardSlice(), 'slice of standard'],
  ])('%s is a leftover', (_what, cluster, object, line) => {
    const { oracle } = emptied();
    oracle.stored(cluster, object);
    expect(oracle.leftovers()).toEqual(containing(line));
  });

  it('so is an Azure profile', () => {
    const { oracle } = emptied();
    oracle.wroteProfile('fleet-p', OURS.profile([]), true);
    expect(oracle.leftovers()).toEqual(containing('Azure profile fleet-p'));
  });
});
