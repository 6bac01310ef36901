// No endpoint that stays exported and ready may leave.
import { describe, expect, it } from 'vitest';
import { withMeta } from '../../support/manifests.ts';
import { ownedBy } from '../catalog.ts';
import { ADDRESSES, OURS, smallFleet, USERS } from '../small-fleet.ts';
import { containing, deleting, FIRST, SECOND } from './common.ts';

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
