// Random policies, labels and exports, against a plain statement of the rule.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Member } from '../../shared/api/member.ts';
import { chosenClusters, whyLeftOut } from '../../shared/model/view.ts';
import { viewFrom } from '../../shared/steps/common/place.ts';
import { kindOf } from '../support/kinds.ts';
import { conditionIn, HTTP, member, namespace, withMeta } from '../support/manifests.ts';
import { isAllowed, labelSets, policySpecs } from '../support/random-policies.ts';
import { choices, chooser, SEEDED } from '../support/seeded.ts';
import { imported, policy, retrying, statesOf } from './governed.ts';
import { APIS, FLEET, service, slice } from './importers.ts';
import { placedFleet, steered } from './placed.ts';

const NAMES = ['a', 'b', 'c'];
const POLICIES = [0, 1, 2];
const podOf = (name) => `10.0.${NAMES.indexOf(name)}.1`;

const rarely = fc.constantFrom(false, false, false, true);
const FACTS = {
  labels: labelSets,
  offer: fc.option(fc.record({ isHeadless: rarely, hasExtraPort: rarely, staysHome: rarely }), {
    nil: undefined,
  }),
  isDrained: rarely,
};
const specs = fc.option(policySpecs, { nil: undefined, freq: 3 });
const changes = fc.oneof(
  fc.record({ index: fc.constantFrom(...POLICIES), value: specs }),
  ...Object.entries(FACTS).map(([fact, value]) =>
    fc.record({ name: fc.constantFrom(...NAMES), fact: fc.constant(fact), value }),
  ),
  fc.record({ index: fc.constantFrom(...POLICIES), value: specs }),
);
const fleets = {
  clusters: fc.record(Object.fromEntries(NAMES.map((name) => [name, fc.record(FACTS)]))),
  policies: fc.tuple(...POLICIES.map(() => specs)),
};

/** Oldest first. `ages` has the clusters that export, in that order. */
const reaching = ({ clusters, policies, ages }, importer) =>
  ages.filter((name) => isAllowed(policies, clusters[name].labels, clusters[importer].labels));

function expectedIn(api, state, importer) {
  const all = reaching(state, importer);
  const { offer } = state.clusters[all[0]] ?? {};
  const isHeadless = api !== FLEET && !!offer?.isHeadless;
  const near = offer?.staysHome && !isHeadless ? all.filter((name) => name === importer) : all;
  const serving = near.filter((name) => !state.clusters[name].isDrained);
  const hasExtra = (name) => api !== FLEET && state.clusters[name].offer.hasExtraPort;
  // A drained cluster keeps a headless service's names, and a port that no other has.
  const stays = (name) => isHeadless || serving.length === 0 || (hasExtra(name) && !serving.some(hasExtra));
  return {
    clusters: near.filter((name) => serving.includes(name) || stays(name)).sort(),
    ports: all.length === 0 ? undefined : all.some(hasExtra) ? [80, 81] : [80],
    isHeadless,
  };
}

function enact(api, model, state, { name, fact, index }) {
  if (!name) {
    const manifest = JSON.parse(
      JSON.stringify(policy(`policy-${index}`, { namespaces: [], ...state.policies[index] })),
    );
    if (state.policies[index]) model.hub.apply(manifest);
    else if (model.hub.read(manifest)) model.hub.remove(manifest);
    return;
  }
  const [cluster, { labels, offer, isDrained }] = [model.members.get(name), state.clusters[name]];
  if (fact === 'labels') return model.hub.apply(withMeta(member(name), { labels }));
  if (fact === 'isDrained')
    return model.hub.edit(namespace(`fleet-member-${name}`), ({ metadata }) => {
      metadata.annotations = { ...metadata.annotations, 'fleetwire.dev/drained': String(isDrained) };
    });
  const serviceExport = steered(api, offer?.staysHome ? { prefer: 'cluster', fallback: 'none' } : {});
  if (!offer) {
    state.ages = state.ages.filter((one) => one !== name);
    return cluster.read(serviceExport) && cluster.remove(serviceExport);
  }
  const ports = api !== FLEET && offer.hasExtraPort ? [HTTP, { ...HTTP, name: 'extra', port: 81 }] : [HTTP];
  model.time += 1000;
  if (!state.ages.includes(name)) state.ages.push(name);
  cluster.apply(
    service({ ports, ...(api !== FLEET && offer.isHeadless && { clusterIP: 'None' }) }),
    slice([podOf(name)], { ports: ports.map((one) => ({ name: one.name, protocol: 'TCP', port: 8080 })) }),
    serviceExport,
  );
}

function openFleet(api, first, pick) {
  const state = { ...structuredClone(first), ages: [] };
  const { model } = placedFleet(Object.fromEntries(NAMES.map((name) => [name, {}])));
  for (const index of POLICIES) enact(api, model, state, { index });
  for (const name of NAMES) {
    model.members.get(name).apply(...api.asks);
    for (const fact of Object.keys(FACTS)) enact(api, model, state, { name, fact });
  }
  return { model, state, finish: retrying(model, pick) };
}

function check(api, model, state) {
  const summary = model.hub.all(api.summary.kind).map((one) => kindOf(one).schema.parse(one))[0];
  for (const [name, cluster] of model.members) {
    const { clusters, ports, isHeadless } = expectedIn(api, state, name);
    const seen = viewFrom(Member.schema.parse(model.hub.read(member(name))), summary);
    const exportable = state.ages.filter((one) => isAllowed(state.policies, state.clusters[one].labels));
    const [{ spec, status } = {}] = cluster.all('ServiceImport');
    expect(
      {
        chosen: chosenClusters(seen).sort(),
        barred: exportable.filter((one) => whyLeftOut(seen, one) === 'NotAllowed'),
        pods: imported(cluster),
        ports: (spec?.ports ?? status?.ports)?.map(({ port }) => port),
        isHeadless: spec?.type === 'Headless',
        isRefused: conditionIn(cluster.read(api.exported()), 'Allowed')?.status === 'False',
      },
      name,
    ).toEqual({
      chosen: clusters,
      barred: exportable.filter((one) => !reaching(state, name).includes(one)),
      pods: clusters.map(podOf),
      ports,
      isHeadless,
      isRefused: state.ages.includes(name) && !exportable.includes(name),
    });
  }
}

describe.each(APIS)('the $name API', (api) => {
  test('view and the importers end with what the rule says, and a change takes them through nothing worse', async () => {
    const rounds = fc.array(fc.array(changes, { minLength: 1, maxLength: 2 }), {
      minLength: 2,
      maxLength: 5,
    });
    const property = fc.property(fc.record(fleets), rounds, choices, async (first, story, order) => {
      const pick = chooser(order);
      const { model, state, finish } = openFleet(api, first, pick);
      await finish();
      check(api, model, state);
      for (const round of story) {
        const before = structuredClone(state);
        const states = NAMES.map((name) => statesOf(model.members.get(name)));
        for (const change of round) {
          if (change.name) state.clusters[change.name][change.fact] = change.value;
          else state.policies[change.index] = change.value;
          enact(api, model, state, change);
          await model.handle(pick(8), pick);
        }
        await finish();
        check(api, model, state);
        if (round.length > 1) continue;
        for (const [index, name] of NAMES.entries()) {
          const allowed = [before, state].flatMap((one) => reaching(one, name)).map(podOf);
          const [had, has] = [before, state].map((one) => expectedIn(api, one, name).clusters.map(podOf));
          for (const pods of [...states[index]].map((text) => text.split(',').filter(Boolean))) {
            expect(allowed, `Barred in ${name}`).toEqual(expect.arrayContaining(pods));
            if (had.some((pod) => has.includes(pod))) expect(pods, `A gap in ${name}`).not.toEqual([]);
          }
        }
      }
      expect(await model.resync()).toEqual([]);
    });
    await fc.assert(property, { ...SEEDED, numRuns: Math.ceil(SEEDED.numRuns / 10) });
  });
});
