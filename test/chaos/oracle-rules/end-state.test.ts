// Others' objects are untouched, the settled state is exact, and nothing is left behind.
import { describe, expect, it } from 'vitest';
import { withMeta } from '../../support/manifests.ts';
import { ownedBy } from '../catalog.ts';
import { ownerOf } from '../oracle/state.ts';
import { ADDRESSES, CLAIM, DIRECT, NEEDLESS, OURS, RECORDS, smallFleet, USERS } from '../small-fleet.ts';
import { containing, deleting, FIRST } from './common.ts';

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
