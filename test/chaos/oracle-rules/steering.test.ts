// What drains, policies, networks, conflicts and shifts allow, and what they do not.
import { describe, expect, it } from 'vitest';
import { HTTP, member, namespace, withMeta } from '../../support/manifests.ts';
import { ownedBy } from '../catalog.ts';
import { ADDRESSES, OURS, smallFleet, USERS } from '../small-fleet.ts';
import { containing, deleting, FIRST } from './common.ts';

const NEW = '10.0.0.3';
const drained = withMeta(namespace('fleet-member-east'), {
  annotations: { 'fleetwire.dev/drained': 'true' },
});
const named = (name, spec?) => withMeta(member(name, spec), { labels: { name } });
const among = (...values) => ({ matchExpressions: [{ key: 'name', operator: 'In', values }] });
const policy = (importer) =>
  ownedBy('user', {
    apiVersion: 'fleetwire.dev/v1alpha1',
    kind: 'SharingPolicy',
    metadata: { name: 'web' },
    spec: { namespaces: ['shop'], services: ['web'], exporters: among('east'), importers: among(importer) },
  });

function labelledFleet() {
  const fleet = smallFleet();
  for (const name of ['east', 'west']) fleet.write('hub', named(name));
  return fleet;
}

/** West exports a pod of its own too. */
function withSecondExporter(spec = {}) {
  const fleet = smallFleet();
  const service = { ...USERS.service, spec: { ...USERS.service.spec, ...spec }, status: undefined };
  for (const object of [service, USERS.slice([NEW]), USERS.fleetExport()]) fleet.write('west', object);
  fleet.oracle.caughtUp();
  return fleet;
}

describe.for([
  { what: "a policy's leave", change: policy('east') },
  { what: 'one network', change: named('east', { network: 'apart' }) },
])('without $what', ({ what, change }) => {
  it('an endpoint may leave, and one may still arrive until the fleet has caught up', () => {
    const { oracle, write, found } = labelledFleet();
    write('hub', change);
    write('east', USERS.slice([...ADDRESSES, NEW]));
    oracle.stored('west', OURS.slice([NEW]));
    expect(found()).toEqual([]);
    oracle.caughtUp();
    oracle.stored('west', OURS.slice([NEW, FIRST]));
    expect(found()).toEqual(containing(`${FIRST} of fleet shop/web came to west without ${what}`));
  });

  it('that still holds once the hub has lost it', () => {
    const { oracle, write, replaceHub, found } = labelledFleet();
    write('hub', change);
    oracle.stored('west', OURS.slice(), true);
    oracle.caughtUp();
    replaceHub();
    oracle.stored('west', OURS.slice([FIRST]));
    expect(found()).toEqual(containing(`without ${what}`));
  });
});

it('an export in conflict, or an address that nobody exports, is not imported', () => {
  const { oracle, found } = withSecondExporter({ ports: [{ ...HTTP, port: 81 }] });
  oracle.stored('west', OURS.slice([NEW, '192.0.2.9'], 'other'));
  expect(found()).toEqual(containing('without agreed ports', 'without an export'));
});

describe('a drained cluster', () => {
  it('makes way for another, and not for nothing', () => {
    const { oracle, write, found } = withSecondExporter();
    write('hub', drained);
    oracle.stored('west', OURS.slice([NEW], 'other'));
    oracle.stored('west', OURS.slice(), true);
    expect(found()).toEqual([]);
    oracle.stored('west', OURS.standardSlice(), true);
    expect(found()).toEqual(
      containing(...ADDRESSES.map((one) => `${one} of standard shop/web in west was the last`)),
    );
  });

  it.for([true, false])(
    'must be there before the last pod of the other goes, with no faults: %s',
    (isFaultFree) => {
      const { oracle, write, found } = withSecondExporter();
      write('hub', drained);
      oracle.stored('west', OURS.slice([NEW], 'other'));
      oracle.stored('west', OURS.slice(), true);
      oracle.isFaultFree = isFaultFree;
      write('west', USERS.slice([]));
      oracle.stored('west', OURS.slice([], 'other'));
      expect(found()).toEqual(
        isFaultFree ? containing(`though ${FIRST} of fleet shop/web in west could serve`) : [],
      );
    },
  );

  it('is missing from the settled state only where another has a ready pod', () => {
    const { oracle, write } = withSecondExporter();
    write('hub', drained);
    expect(oracle.unsettled('shared').filter((line) => /^surplus: routed slice/.test(line))).toEqual(
      containing(`fleet shop/web in west: [${ADDRESSES.join(' ')}]`),
    );
  });
});

it('a cluster that leaves takes its endpoints along', () => {
  const { oracle, found } = smallFleet();
  oracle.stored('hub', deleting(member('east')));
  oracle.stored('west', OURS.slice(), true);
  expect(found()).toEqual([]);
});

it("pods whose network is the importer's again may return once, though their cluster has since begun to leave", () => {
  const { oracle, write, found } = labelledFleet();
  oracle.caughtUp();
  write('hub', named('east', { network: 'apart' }));
  write('hub', named('east'));
  oracle.stored('hub', deleting(named('east')));
  const leaveAndReturn = () =>
    [true, false].forEach((isGone) => oracle.stored('west', OURS.slice([FIRST]), isGone));
  leaveAndReturn();
  expect(found()).toEqual([]);
  leaveAndReturn();
  expect(found()).toEqual(containing(`${FIRST} of fleet shop/web in west came back`));
});

it('a shift may not skip a step', () => {
  const { oracle, write, found } = smallFleet();
  const backend = USERS.backend();
  const at = (weight) => ({
    ...backend,
    spec: { ...backend.spec, shift: { step: 2 } },
    status: { shift: { weight } },
  });
  write('hub', at(2));
  for (const weight of [4, 8]) oracle.stored('hub', at(weight));
  expect(found()).toEqual(containing('went from 4 to 8'));
});
