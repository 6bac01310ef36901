// Random networks, tiers, pods and drains with shuffled messages, against a plain statement of the rules.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { namespace } from '../support/manifests.ts';
import { choices, chooser, SEEDED } from '../support/seeded.ts';
import { APIS, FLEET, service, slice } from './importers.ts';
import { addressed, move, placedFleet, REGION, steered, targets } from './placed.ts';

const NAMES = ['a', 'b', 'c'];
const FAMILIES = ['IPv4', 'IPv6'];
const SLICES = { x: 'IPv4', y: 'IPv4', z: 'IPv6' };
const FAILBACK_MS = 30_000;

const count = fc.constantFrom(0, 0, 1, 2);
const mostly = fc.constantFrom(true, true, true, false);
const rarely = mostly.map((value) => !value);
const FACTS = {
  network: fc.constantFrom(undefined, 'west', 'east'),
  region: fc.constantFrom(undefined, 'eu', 'us'),
  makes: mostly,
  own: fc.constantFrom('none', 'none', 'private', 'public'),
  exports: mostly,
  imports: mostly,
  drained: rarely,
  exportDrained: rarely,
  x: count,
  y: count,
  z: count,
};
const preferences = fc.option(
  fc.record({
    tiers: fc.shuffledSubarray(['cluster', 'network', REGION], { minLength: 1 }),
    least: fc.constantFrom(1, 1, 2, 3),
    isStrict: rarely,
    waits: fc.boolean(),
  }),
  { nil: undefined },
);
const changes = fc.oneof(
  ...[...Object.keys(FACTS), 'x', 'x', 'y'].map((fact) =>
    fc.record({ name: fc.constantFrom(...NAMES), fact: fc.constant(fact), value: FACTS[fact] }),
  ),
  fc.record({ fact: fc.constant('preference'), value: preferences }),
);
const stories = fc.record({
  clusters: fc.record(Object.fromEntries(NAMES.map((name) => [name, fc.record(FACTS)]))),
  preference: preferences,
  rounds: fc.array(fc.array(changes, { minLength: 1, maxLength: 3 }), {
    minLength: 1,
    maxLength: 6,
    size: 'max',
  }),
  order: choices,
});

/** The second part names the cluster, and the third what is there: a slice's pods, or a load balancer. */
const ip = (family, name, part, host = 1) =>
  family === 'IPv4'
    ? `10.${NAMES.indexOf(name)}.${part}.${host}`
    : `fd00:${NAMES.indexOf(name)}:${part}::${host}`;
const [OWN, MADE] = [8, 9];
const podsIn = (name, facts, suffix) =>
  Array.from({ length: facts[suffix] }, (_, index) =>
    ip(SLICES[suffix], name, 'xyz'.indexOf(suffix) + 1, index + 1),
  );

function tierOf({ clusters, preference }, importer, name) {
  const [here, there] = [clusters[importer], clusters[name]];
  const matches = {
    cluster: importer === name,
    network: here.network === there.network,
    [REGION]: !!here.region && here.region === there.region,
  };
  const index = preference?.tiers.findIndex((tier) => matches[tier]) ?? 0;
  return index < 0 ? Infinity : index;
}

/** Each exporter that the importer may use, with its ready pods and what stands for them. */
function usable(state, importer, family) {
  return NAMES.flatMap((name) => {
    const facts = state.clusters[name];
    const tier = tierOf(state, importer, name);
    const pods = Object.keys(SLICES).flatMap((one) =>
      SLICES[one] === family ? podsIn(name, facts, one) : [],
    );
    const balancer = facts.own === 'private' ? OWN : facts.makes && MADE;
    const sent =
      facts.network === state.clusters[importer].network
        ? pods.map((pod) => `${pod}:8080`)
        : balancer && [`${ip(family, name, balancer)}:80`];
    return facts.exports && pods.length > 0 && sent && !(state.preference?.isStrict && tier === Infinity)
      ? [{ tier, ready: pods.length, sent, isDrained: facts.drained || facts.exportDrained }]
      : [];
  });
}

function expectedIn(api, state, importer) {
  if (api === FLEET && !state.clusters[importer].imports) return [];
  return FAMILIES.flatMap((family) => {
    const all = usable(state, importer, family);
    const serving = all.some(({ isDrained }) => !isDrained) ? all.filter(({ isDrained }) => !isDrained) : all;
    const readyBefore = (tier) => serving.reduce((sum, one) => sum + (one.tier < tier ? one.ready : 0), 0);
    return serving.flatMap(({ tier, sent }) =>
      readyBefore(tier) < (state.preference?.least ?? 1) ? sent : [],
    );
  }).sort();
}

const madeIn = (cluster) =>
  cluster.all('Service').filter(({ metadata }) => metadata.annotations?.['fleetwire.dev/load-balancer-for']);

function needsBalancer(api, state, name) {
  const { exports, makes, own, network } = state.clusters[name];
  const isWanted = (importer) =>
    (api !== FLEET || state.clusters[importer].imports) &&
    state.clusters[importer].network !== network &&
    !(state.preference?.isStrict && tierOf(state, importer, name) === Infinity);
  return exports && makes && own !== 'private' && NAMES.some(isWanted);
}

/** Makes the cluster, or its Member, say that fact. */
function enact(api, model, { clusters, preference }, name, fact) {
  const [cluster, facts] = [model.members.get(name), clusters[name]];
  const { network, region, makes, own } = facts;
  const settings = preference && {
    prefer: preference.tiers.join(),
    'min-ready': String(preference.least),
    fallback: preference.isStrict ? 'none' : 'any',
    'failback-after': preference.waits ? '30s' : '0s',
  };
  if (fact in SLICES && facts[fact] === 0 && fact !== 'x') {
    if (cluster.read(slice([], {}, fact))) cluster.remove(slice([], {}, fact));
  } else if (fact in SLICES)
    cluster.apply(slice(podsIn(name, facts, fact), { addressType: SLICES[fact] }, fact));
  else if (fact === 'drained')
    model.hub.edit(namespace(`fleet-member-${name}`), ({ metadata }) => {
      metadata.annotations = { ...metadata.annotations, 'fleetwire.dev/drained': String(facts.drained) };
    });
  else if (['network', 'region', 'makes'].includes(fact))
    move(model, name, { region, ...(network && { network }), ...(makes && { loadBalancers: {} }) });
  else if (fact === 'own') {
    const addresses = { none: [], private: FAMILIES.map((one) => ip(one, name, OWN)), public: ['20.0.0.1'] };
    cluster.apply(
      addressed(service({ type: own === 'none' ? 'ClusterIP' : 'LoadBalancer' }), ...addresses[own]),
    );
  } else if (fact === 'imports')
    for (const ask of api.asks) {
      if (facts.imports) cluster.apply(ask);
      else if (cluster.read(ask)) cluster.remove(ask);
    }
  else if (facts.exports) cluster.apply(steered(api, { ...settings, drained: String(facts.exportDrained) }));
  else if (cluster.read(api.exported())) cluster.remove(api.exported());
}

/** Plays the cloud and the queue's retries and timers, with no resync, until nothing is left to do. */
function runnerOf(model, pick) {
  const later = new Map();
  model.deliver = async (message) => {
    const { step, key, related, slices } = message;
    const { type } = await model.pass(step, key, { related, slices });
    if (type !== 'success') later.set(JSON.stringify(message), message);
  };
  return async () => {
    for (let round = 0; round < 10; round++) {
      await model.settle(pick);
      for (const [name, cluster] of model.members)
        for (const made of madeIn(cluster).filter(({ status }) => !status?.loadBalancer?.ingress))
          cluster.apply(addressed(made, ...FAMILIES.map((family) => ip(family, name, MADE))));
      if (model.hasWork()) continue;
      if (later.size === 0) return;
      model.time += FAILBACK_MS;
      model.inbox.push(...later.values());
      later.clear();
    }
    expect([...later.keys()], 'Still retrying').toEqual([]);
  };
}

const familyOf = (target) => (target.startsWith('fd') ? 'IPv6' : 'IPv4');

describe.each(APIS)('$name API', (api) => {
  test('importers end with what the rules say, and one change takes them through nothing worse', async () => {
    const property = fc.property(stories, async ({ rounds, order, ...first }) => {
      const state = structuredClone(first);
      const { model } = placedFleet(Object.fromEntries(NAMES.map((name) => [name, {}])));
      const pick = chooser(order);
      const finish = runnerOf(model, pick);
      const each = (read) =>
        Object.fromEntries([...model.members].map(([name, one]) => [name, read(name, one)]));
      const check = async () => {
        await finish();
        expect(each((_name, one) => targets(one))).toEqual(each((name) => expectedIn(api, state, name)));
        expect(each((_name, one) => madeIn(one).length)).toEqual(
          each((name) => Number(needsBalancer(api, state, name))),
        );
      };
      for (const name of NAMES) for (const fact of Object.keys(FACTS)) enact(api, model, state, name, fact);
      await check();

      for (const round of rounds) {
        const before = structuredClone(state);
        const seen = each(() => []);
        for (const [name, one] of model.members) one.afterChange = () => seen[name].push(targets(one));
        for (const { name, fact, value } of round) {
          (name ? state.clusters[name] : state)[fact] = value;
          for (const one of name ? [name] : NAMES) enact(api, model, state, one, fact);
          await model.handle(pick(8), pick);
        }
        await check();
        if (round.length > 1) continue;
        for (const name of NAMES)
          for (const family of FAMILIES) {
            const inFamily = (all) => all.filter((one) => familyOf(one) === family);
            const allowed = [before, state].flatMap((one) =>
              usable(one, name, family).flatMap(({ sent }) => sent),
            );
            expect(
              inFamily(seen[name].flat()).filter((one) => !allowed.includes(one)),
              `Barred in ${name}`,
            ).toEqual([]);
            // A load balancer that has yet to be made leaves a gap, as docs/networks.md says.
            const mustWait = NAMES.some(
              (one) => needsBalancer(api, state, one) && !needsBalancer(api, before, one),
            );
            if (!mustWait && [before, state].every((one) => inFamily(expectedIn(api, one, name)).length > 0))
              expect(seen[name].map(inFamily), `A gap in ${name} ${family}`).not.toContainEqual([]);
          }
      }
      expect(await model.resync()).toEqual([]);
    });
    await fc.assert(property, { ...SEEDED, numRuns: Math.ceil(SEEDED.numRuns / 25) });
  });
});
