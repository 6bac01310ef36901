// No dead endpoint may come back and no address change, even when the hub is lost.
import { describe, expect, it } from 'vitest';
import { withMeta } from '../../support/manifests.ts';
import { RULES } from '../oracle/index.ts';
import { ADDRESSES, CLAIM, OURS, smallFleet, USERS } from '../small-fleet.ts';
import { containing, FIRST, SECOND } from './common.ts';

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
    for (const held of [USERS.profile, USERS.backend()])
      fleet.write('hub', withMeta(held, { finalizers: ['ours'] }));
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
    ['holds the claim in the backup', true, 0, true],
  ])('a second exclusive importer is judged if it %s', (_when, wasAnswered, surplus, isRestored = false) => {
    const { oracle, write, replaceHub } = smallFleet();
    const request = withMeta(USERS.request, { uid: 'second' });
    if (wasAnswered) write('east', request);
    replaceHub();
    write('east', request);
    const claim = Object.entries(CLAIM).map(([key, value]) => [key, value.replaceAll('west', 'east')]);
    if (isRestored) oracle.hubFails();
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
