// Random edits of everything that routes traffic, watched after every single call to Azure.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ROUTING_METHODS } from '../../shared/api/traffic-manager.ts';
import { stateOf } from '../support/manifests.ts';
import { passing } from '../support/model-azure.ts';
import { Model } from '../support/model.ts';
import { chooser, choices, SEEDED } from '../support/seeded.ts';
import { backend, drain, key, lb, profile, slice } from '../support/traffic.ts';

const CLUSTERS = ['a', 'b', 'c', 'd'];
const REGIONS = ['WORLD', 'DE', 'FR', 'JP', 'US'];
const SUBNETS = ['10.1.0.0/16', '10.2.0.0/16', '10.3.0.0/16', '10.4.0.0/16', '2001:db8::/32'];

const often = (usual, rare) => fc.oneof({ weight: 6, arbitrary: fc.constant(usual) }, rare);
const shuffled = (list) => fc.shuffledSubarray(list, { minLength: list.length });
const target = fc.constantFrom('AzurePublicIP', 'Hostname', 'IP', 'IP');

/** Mostly sound settings, with a flaw in one cluster's now and then. */
const backendSpec = fc
  .record({
    weight: often(50, fc.constantFrom(0, 1000)),
    target,
    shift: often(undefined, fc.constant({ step: 500, intervalInSeconds: 60 })),
    priority: fc.constantFrom(undefined, 1, 2, 1000),
    chosen: often(CLUSTERS, fc.subarray(CLUSTERS, { minLength: 1 })),
    priorities: shuffled([1, 2, 3, 1000, undefined, undefined]),
    regions: shuffled(REGIONS),
    subnets: shuffled([...SUBNETS, undefined]),
    flaw: often(
      {},
      fc.oneof(
        fc.record({ target }),
        fc.constantFrom({ regions: undefined }, { regions: REGIONS }, { subnets: ['10.0.0.0/8'] }),
      ),
    ),
  })
  .map(({ chosen, priorities, regions, subnets, flaw, ...spec }) => ({
    ...spec,
    location: 'westeurope',
    otherClusters: 'Exclude',
    clusters: chosen.map((name, at) => ({
      name,
      priority: priorities[at],
      regions: at === 0 ? [regions[0], regions[4]] : [regions[at]],
      subnets: subnets[at] && [subnets[at]],
      ...(at === 1 && flaw),
    })),
  }));

const backendName = fc.constantFrom('web', 'web', 'second');
const cluster = fc.constantFrom(...CLUSTERS);
const method = fc.constantFrom(...ROUTING_METHODS);
const moved = (name) => ({ publicIPResourceID: `/ip/${name}2`, loadBalancer: { ip: `2001:db8::${name}` } });

const edit = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({ apply: fc.tuple(backendSpec, backendName).map((pair) => backend(...pair)) }),
  },
  { weight: 3, arbitrary: fc.record({ apply: method.map((routingMethod) => profile({ routingMethod })) }) },
  {
    weight: 2,
    arbitrary: fc.record({
      apply: fc
        .tuple(cluster, fc.constantFrom(0, 1, 7), often(false, fc.constant(true)))
        .map(([name, weight, isMoved]) => lb(name, weight, isMoved ? moved(name) : {})),
    }),
  },
  {
    weight: 2,
    arbitrary: fc.record({
      apply: fc.tuple(cluster, often(true, fc.constant(false))).map((pair) => drain(...pair)),
    }),
  },
  {
    weight: 2,
    arbitrary: fc.record({
      remove: fc.oneof(
        cluster.map((name) => lb(name)),
        backendName.map((name) => backend({}, name)),
      ),
    }),
  },
);

const enabledIn = ({ profile: { endpoints } }) =>
  endpoints.filter(({ endpointStatus }) => endpointStatus === 'Enabled');

const isShifting = ({ status }) => status?.shift?.nextStepTime;

/** Where each of some clients is sent, under the methods that give a client one endpoint. */
function answersOf(azure) {
  const enabled = enabledIn(azure);
  const find = (...tests) => tests.map((one) => enabled.find(one)?.target).find(Boolean) ?? 'nowhere';
  const inRegion = (region) => (endpoint) => endpoint.geoMapping.includes(region);
  const inSubnet = (cidr) => (endpoint) =>
    endpoint.subnets?.some(
      ({ first, scope }) => cidr === `${first}/${scope}` || (scope === 8 && cidr.startsWith('10.')),
    );
  const answer = {
    Priority: () => find(({ priority }) => enabled.every((other) => other.priority >= priority)),
    Geographic: (at) => find(inRegion(REGIONS[at]), inRegion('WORLD')),
    Subnet: (at) => find(inSubnet(SUBNETS[at]), ({ subnets }) => !subnets?.length),
  }[azure.profile.trafficRoutingMethod];
  return REGIONS.map((_, at) => answer?.(at) ?? 'anywhere');
}

/** What must hold once settled, worked out without the planners. */
function expectSettled(model) {
  expect(model.azure.broken).toEqual([]);
  const object = model.hub.read(profile());
  const { trafficRoutingMethod } = model.azure.profile;
  expect(stateOf(object, 'Programmed')).toBe(
    object.spec.routingMethod === trafficRoutingMethod ? 'True/Programmed' : 'False/Invalid',
  );
  if (trafficRoutingMethod !== 'Priority') return;
  const ranks = model.hub
    .all('TrafficManagerBackend')
    .filter((one) => stateOf(one, 'Accepted') !== 'Unknown/Pending')
    .flatMap(({ spec, status }) =>
      (status.endpoints ?? []).map(({ priority, from }) => ({
        priority,
        rank: spec.clusters.find(({ name }) => name === from.cluster).priority ?? spec.priority ?? 1001,
      })),
    )
    .sort((a, b) => a.priority - b.priority)
    .map(({ rank }) => rank);
  expect(ranks).toEqual(ranks.toSorted((a, b) => a - b));
}

test('under 409s and 429s every change converges, and after every call the profile has an enabled endpoint and no client is misrouted', async () => {
  const seen = new Set();
  const changes = fc.array(fc.array(edit, { minLength: 1, maxLength: 3 }), { minLength: 4, maxLength: 8 });
  await fc.assert(
    fc.property(method, backendSpec, changes, choices, async (routingMethod, first, list, numbers) => {
      const model = await new Model(
        profile({ routingMethod }),
        backend(first),
        lb('a'),
        lb('b'),
        lb('c'),
        ...CLUSTERS.map((name) => slice(name)),
      ).settled();
      const { azure } = model;
      const choose = chooser(numbers);
      for (const edits of list) {
        const states: { isServing: boolean; answers: string[] }[] = [];
        const look = () => states.push({ isServing: enabledIn(azure).length > 0, answers: answersOf(azure) });
        look();
        azure.afterWrite = look;
        azure.fault = () => [passing(409), passing(429, 1000)][choose(7)];
        for (const { apply, remove } of edits) {
          const isNewExport = apply?.kind === 'InternalServiceExport' && !model.hub.read(apply);
          if (apply) model.applyInTurn(apply);
          else model.hub.remove(remove);
          // An export counts from when it is accepted, which would otherwise be a later change.
          if (isNewExport) await model.pass('service', key);
        }
        await model.settle(choose);
        for (let retries = 0; retries < 2; retries++) await model.pass('traffic', key);
        azure.fault = () => undefined;
        await model.pass('traffic', key);
        await model.settle(choose);
        for (let steps = 0; steps < 4 && model.hub.all('TrafficManagerBackend').some(isShifting); steps++) {
          model.time += 61_000;
          await model.pass('traffic', key);
        }

        const [before, after] = [states[0], states[states.length - 1]];
        if (before.isServing && after.isServing)
          expect(states.filter(({ isServing }) => !isServing)).toEqual([]);
        // Several edits reach the planner one by one, and each step between them is a state that was asked for.
        for (const { answers } of edits.length === 1 ? states : [])
          answers.forEach((answer, at) => expect([before.answers[at], after.answers[at]]).toContain(answer));
        expectSettled(model);
        expect((await model.plan('traffic', key)).stages).toEqual([]);
        if (before.isServing && after.isServing)
          for (const write of azure.writes)
            seen.add(`${azure.profile.trafficRoutingMethod} ${write.split(' ')[0]}`);
        model.forget();
      }
    }),
    { ...SEEDED, numRuns: Math.ceil(SEEDED.numRuns * 0.6) },
  );
  for (const name of ROUTING_METHODS)
    expect([...seen]).toEqual(
      expect.arrayContaining(
        ['putEndpoint', 'deleteEndpoint', 'replaceProfile'].map((verb) => `${name} ${verb}`),
      ),
    );
});
