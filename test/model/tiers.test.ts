// Properties of `view` with networks and tiers, each against a naive statement of the rule.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ANNOTATION, IMPORTER_PREFIX, PLACE_PREFIX } from '../../shared/api/names.ts';
import { stillRecovering } from '../../shared/model/routing/tiers.ts';
import { choiceOf, chosenClusters, portsFrom, view, viewsOf } from '../../shared/model/view.ts';
import { SEEDED } from '../support/seeded.ts';

const CLUSTERS = ['a', 'b', 'c', 'd', 'e'];
const PORTS = ['http', 'admin'];
const maybe = (...values) => fc.constantFrom(undefined, ...values);

const cluster = fc.record({
  name: fc.constantFrom(...CLUSTERS),
  network: maybe(undefined, 'x', 'y'),
  region: maybe('eu', 'eu', 'us'),
  exports: fc.constantFrom(true, true, true, false),
  hasAddress: fc.boolean(),
  why: maybe(undefined, undefined, ['Drained'], ['ExportDrained'], ['Expired']),
  ready: fc.record({ http: fc.nat(3), admin: fc.constantFrom(0, 0, 1, 2) }),
});
const preferences = fc.record({
  tiers: fc.shuffledSubarray(['cluster', 'network', 'region'], { minLength: 1 }),
  minReady: fc.integer({ min: 1, max: 3 }),
  isStrict: fc.boolean(),
  failbackMs: fc.constant(30_000),
});
const fleets = fc.record({
  clusters: fc.uniqueArray(cluster, { selector: ({ name }) => name, minLength: 1 }),
  preference: fc.option(preferences, { nil: undefined }),
});

function summaryOf({ clusters, preference }, recovering = {}) {
  const exporters = clusters.filter(({ exports }) => exports);
  const each = (value) => JSON.stringify(Object.fromEntries(exporters.map((one) => [one.name, value(one)])));
  const placeOf = ({ network, region }) => ({ network, labels: region && { region } });
  const counts = ({ ready }) =>
    Object.fromEntries(
      PORTS.filter((port) => ready[port]).map((port) => [
        `IPv4/${port}`,
        Math.min(ready[port], preference?.minReady ?? 1),
      ]),
    );
  const annotations = {
    [ANNOTATION.absentClusters]: each(({ why }) => why),
    [ANNOTATION.readyPorts]: each((one) => Object.keys(counts(one))),
    [ANNOTATION.readyCounts]: each((one) => ({ ports: counts(one), records: [] })),
    [ANNOTATION.exporterPlaces]: each((one) => ({
      ...placeOf(one),
      frontend: one.hasAddress ? { ips: ['10.0.0.1'] } : undefined,
    })),
    [ANNOTATION.recovering]: JSON.stringify(recovering),
    ...(preference && { [ANNOTATION.preference]: JSON.stringify(preference) }),
  };
  for (const one of clusters)
    Object.assign(annotations, {
      [IMPORTER_PREFIX + one.name]: '',
      [PLACE_PREFIX + one.name]: JSON.stringify(placeOf(one)),
    });
  const ports = PORTS.map((name, index) => ({ name, port: 80 + index }));
  return {
    metadata: { annotations, finalizers: [] },
    status: { ports, clusters: exporters.map(({ name }) => ({ cluster: name })) },
  };
}

const isIn = (tier, importer, exporter) =>
  ({
    cluster: importer === exporter,
    network: importer.network === exporter.network,
    region: !!importer.region && importer.region === exporter.region,
  })[tier];

const mayUse = ({ clusters, preference }, importer) =>
  clusters.filter(
    (one) =>
      one.exports &&
      (one.network === importer.network || one.hasAddress) &&
      (!preference?.isStrict || preference.tiers.some((tier) => isIn(tier, importer, one))),
  );

/** Those that get a port's traffic. */
function expected(fleet, importer, port) {
  let ready = mayUse(fleet, importer).filter((one) => one.ready[port] > 0);
  for (const isOut of [({ why }) => why?.[0] === 'Expired', ({ why }) => why && why[0] !== 'Expired'])
    if (!ready.every(isOut)) ready = ready.filter((one) => !isOut(one));
  const chosen = new Set();
  for (const tier of fleet.preference?.tiers ?? []) {
    for (const one of ready) if (isIn(tier, importer, one)) chosen.add(one);
    if ([...chosen].reduce((sum, one) => sum + one.ready[port], 0) >= fleet.preference.minReady)
      return [...chosen];
  }
  return ready;
}

const serving = ({ clusters }, seen, port) =>
  clusters.filter(
    ({ name, ready }) =>
      ready[port] > 0 && portsFrom(seen, name, 'IPv4')?.some((one) => one === port || one === '*'),
  );
const names = (clusters) => clusters.map(({ name }) => name).sort();

const MANY = { ...SEEDED, numRuns: SEEDED.numRuns * 5 };
const always = (check) =>
  fc.assert(
    fc.property(fleets, (fleet) => {
      for (const importer of fleet.clusters) check(fleet, importer, view(summaryOf(fleet), importer.name));
    }),
    MANY,
  );

test('each port goes to the nearest clusters that have enough', () =>
  always((fleet, importer, seen) => {
    for (const port of PORTS)
      expect(names(serving(fleet, seen, port))).toEqual(names(expected(fleet, importer, port)));
  }));

test('a port is without an endpoint only when nothing may be used', () =>
  always((fleet, importer, seen) => {
    for (const port of PORTS)
      expect(serving(fleet, seen, port).length > 0).toBe(
        mayUse(fleet, importer).some(({ ready }) => ready[port] > 0),
      );
  }));

test('no pod address crosses, nothing leaves strict tiers, and every other cluster has a reason', () =>
  always((fleet, importer, seen) => {
    const allowed = names(mayUse(fleet, importer));
    expect(allowed).toEqual(expect.arrayContaining(chosenClusters(seen)));
    for (const { name, network } of fleet.clusters.filter((one) => choiceOf(seen, one.name)))
      expect(!!choiceOf(seen, name).via).toBe(network !== importer.network);
    const told = [...seen.chosen, ...seen.leftOut].map((one) => one.cluster).sort();
    expect(told).toEqual(names(fleet.clusters.filter(({ exports }) => exports)));
  }));

test('the order of the inputs does not matter, nor which importer is asked about first', () =>
  always((fleet, importer, seen) => {
    const clusters = fleet.clusters.toReversed();
    const viewOf = viewsOf(summaryOf({ ...fleet, clusters }));
    const other = clusters.map(({ name }) => viewOf(name))[clusters.indexOf(importer)];
    expect({ ...other, chosen: other.chosen.toReversed(), leftOut: other.leftOut.toReversed() }).toEqual(
      seen,
    );
  }));

test('a flapping pod does not flap a tier: none is dropped within failback-after of when it was last needed', () => {
  const flaps = fc.array(
    fc.record({ afterMs: fc.constantFrom(1000, 10_000, 29_000, 31_000), who: fc.nat(4), http: fc.nat(2) }),
    { minLength: 5 },
  );
  return fc.assert(
    fc.property(fleets, preferences, flaps, ({ clusters: given }, preference, changes) => {
      // A cluster that is out of service goes as soon as it can be spared.
      let clusters = given.map((one) => ({ ...one, why: undefined, ready: { http: 1, admin: 0 } }));
      let [now, recovering] = [0, {}];
      const lastNeeded = new Map();
      const usedBy = (importer, holds) =>
        chosenClusters(view(summaryOf({ clusters, preference }, holds), importer.name));
      const pairs = (holds) =>
        clusters.flatMap((importer) => usedBy(importer, holds).map((one) => `${importer.name} uses ${one}`));
      for (const { afterMs, who, http } of changes) {
        now += afterMs;
        for (const pair of pairs({})) lastNeeded.set(pair, now);
        const before = summaryOf({ clusters, preference }, recovering);
        clusters = clusters.map((one, index) =>
          index === who % clusters.length ? { ...one, ready: { http, admin: 0 } } : one,
        );
        recovering = stillRecovering(summaryOf({ clusters, preference }), before, new Date(now));
        const recent = [...lastNeeded].flatMap(([pair, time]) =>
          now - time < preference.failbackMs ? [pair] : [],
        );
        expect(pairs(recovering).sort()).toEqual([...new Set([...pairs({}), ...recent])].sort());
      }
    }),
    SEEDED,
  );
});
