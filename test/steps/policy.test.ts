// The status of SharingPolicies.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import { conditionIn, member, namespace, serviceManifests, stateOf, withMeta } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { isAllowed, labelSets, policySpecs } from '../support/random-policies.ts';
import { env, labelled, policy, twoEnvironments, within } from './governed.ts';
import { APIS, FLEET, refusing, slice } from './importers.ts';
import { expectSilence } from './placed.ts';

const KEY = 'sharingpolicies/all';
const { exported, imported, backend } = serviceManifests('shop');

const statusOf = (model, name) => model.hub.read(policy(name)).status;
const readinessOf = (model, name) => stateOf(model.hub.read(policy(name)), 'Ready');
const passesOf = ({ handled }) => handled.filter((step) => step === 'policy').length;
const tally = (allowed, refused) => ({ allowed, refused });
const refusal = (type, cluster) => ({ type, service: 'shop/web', cluster });
const agents = (name, labels = {}) => withMeta(namespace(`fleet-member-${name}`), { labels });

describe.for(APIS)('the $name API', (api) => {
  async function exporting(...policies) {
    const fleet = await twoEnvironments(api, ...policies);
    for (const name of ['dev', 'prod']) await fleet.exportFrom(name);
    await fleet.model.settled();
    return fleet;
  }

  test('a policy counts what it allows itself, and what none allows', async () => {
    const { model, finish } = await exporting(within('prod'));
    expect(statusOf(model, 'prod')).toMatchObject({
      services: 1,
      exports: tally(1, 1),
      imports: tally(2, 2),
      refusals: [refusal('Export', 'dev'), refusal('Import', 'dev'), refusal('Import', 'dev-2')],
    });
    model.hub.apply(within('dev'), labelled('dev-2', 'prod'));
    await finish();
    expect(statusOf(model, 'prod')).toMatchObject({ exports: tally(1, 0), imports: tally(3, 0) });
    expect(statusOf(model, 'prod').refusals).toBeUndefined();
    await expectSilence(model);
  });

  test('those in Audit mode are judged with each other and the enforced, which they do not change', async () => {
    const { model, finish } = await exporting(within('prod', { mode: 'Audit' }));
    expect([readinessOf(model, 'prod'), statusOf(model, 'prod').exports]).toEqual([
      'True/Audited',
      tally(1, 1),
    ]);
    model.hub.apply(within('dev', { mode: 'Audit' }));
    await finish();
    expect(statusOf(model, 'prod').exports).toEqual(tally(1, 0));
    model.hub.apply(within('dev'));
    await finish();
    expect(['dev', 'prod'].map((name) => statusOf(model, name).exports)).toEqual([tally(1, 1), tally(1, 0)]);
  });

  test.for([
    ['other importers', { importers: {} }, 'True/Enforced'],
    ['another namespace', { namespaces: ['other'] }, 'True/Enforced'],
    ['Audit mode', { mode: 'Audit' }, 'True/Audited'],
  ])('after an edit to %s it is not Ready until the summary has followed', async ([_what, spec, state]) => {
    const { model, finish } = await exporting(within('prod'));
    expect(readinessOf(model, 'prod')).toBe('True/Enforced');
    model.hub.apply(within('prod', spec));
    // Without the policy's own message, only the summary's change is left to wake it again.
    model.recheck();
    const others = model.inbox.splice(0).filter(({ step }) => step !== 'policy');
    await model.pass('policy', KEY);
    expect(conditionIn(model.hub.read(policy('prod')), 'Ready')).toMatchObject({
      reason: 'Pending',
      observedGeneration: 2,
      message: expect.stringContaining('1 service, such as shop/web'),
    });
    model.inbox.push(...others);
    await finish();
    expect(readinessOf(model, 'prod')).toBe(state);
  });

  test('neither endpoints nor its own writes wake it', async () => {
    const { model, prod, finish } = await exporting(within('prod'));
    prod.apply(slice([]), slice(['10.1.0.2'], {}, 'y'));
    model.hub.edit(policy('prod'), (one) => delete one.status);
    await finish();
    expect([model.handled.length > 0, passesOf(model)]).toEqual([true, 0]);
    expect(await model.resync()).toMatchObject([{ step: 'policy', key: KEY, related: {} }]);
  });
});

test('with no policy it is never woken, and with one only by the namespaces that it may name', async () => {
  const { model, exportFrom } = await twoEnvironments(FLEET);
  await exportFrom('dev');
  expect([passesOf(model), await model.resync()]).toEqual([0, []]);
  model.hub.apply(policy('other', { namespaces: ['other'] }), policy('wide', { namespaces: ['sh*'] }));
  await model.settled();
  await exportFrom('prod');
  expect(statusOf(model, 'wide').exports).toEqual(tally(0, 2));
  model.hub.remove(policy('wide'));
  await model.settled();
  await exportFrom('prod-2');
  expect(passesOf(model)).toBe(0);
});

test('a burst wakes one key, not at once, and its pass lists each kind once and writes what differs', async () => {
  const policies = Array.from({ length: 200 }, (_, index) =>
    policy(`p${index}`, { services: [`s${index}`] }),
  );
  const model = new Model(agents('a'), ...policies);
  await model.pass('policy', KEY);
  model.rechecks = [];
  model.forget();
  for (let index = 0; index < 80; index++)
    model.hub.apply(serviceManifests('shop', `s${index}`).exported('a'));
  const keys = () => new Set(model.inbox.filter(({ step }) => step === 'policy').map(({ key }) => key));
  expect(keys().size).toBe(0);
  model.recheck();
  expect([...keys()]).toEqual([KEY]);
  await model.pass('policy', KEY);
  expect([model.hub.writes.length, model.hub.requests.length]).toEqual([80, 88]);
});

test('the examples are bounded for each type, and a backend is refused when it may use no export', async () => {
  const names = Array.from({ length: 12 }, (_, index) => `c${index}`);
  const model = new Model(agents('a', { env: 'dev' }), exported('a'), backend(), within('dev'));
  model.hub.apply(...names.flatMap((name) => [agents(name), exported(name)]), imported('c0'));
  await model.pass('policy', KEY);
  expect(statusOf(model, 'dev')).toMatchObject({ exports: tally(1, 12), backends: tally(1, 0) });
  model.hub.apply(within('dev', { backendNamespaces: ['edge'] }));
  await model.pass('policy', KEY);
  expect(statusOf(model, 'dev').refusals.slice(10)).toEqual([
    refusal('Import', 'c0'),
    { type: 'Backend', service: 'shop/web', backend: `shop/${backend().metadata.name}` },
  ]);
});

test('a selector that matches no cluster is warned of once', async () => {
  const model = new Model(policy('p', { exporters: env('prod') }), agents('a'));
  const state = () => stateOf(model.hub.read(policy('p')), 'SelectorsMatch');
  await model.settle();
  model.hub.apply(exported('a'));
  await model.settle();
  expect([state(), statusOf(model, 'p').services]).toEqual(['False/NoMatchingMember', 1]);
  expect(model.hub.events.filter(({ about }) => about === 'SharingPolicy p')).toMatchObject([
    { type: 'Warning', message: expect.stringContaining('matches spec.exporters.') },
  ]);
  model.hub.apply(agents('a', { env: 'prod' }));
  await model.settle();
  expect(state()).toBe('True/Matched');
  model.join('a');
  await model.settle();
  expect(state()).toBe('False/NoMatchingMember');
});

test('a failed read keeps the counts and says so, and a hub with no such CRD is left alone', async () => {
  const model = await new Model(policy('p'), agents('a'), exported('a')).settled();
  model.hub.before = refusing('list InternalServiceExport');
  expect(await model.pass('policy', KEY)).toMatchObject({ type: 'error' });
  expect([readinessOf(model, 'p'), statusOf(model, 'p').exports]).toEqual([
    'Unknown/CountFailed',
    tally(0, 1),
  ]);
  model.hub.missingCrds = ['sharingpolicies.fleetwire.dev'];
  model.hub.before = (request) => {
    if (request.startsWith('list ')) throw new KubeError('not found', { status: 404, kindNotServed: true });
  };
  expect(await model.plan('policy', KEY)).toEqual({ stages: [], outcome: { type: 'success' } });
});

test('the refused counts are those of the rule stated plainly', async () => {
  const some = (one) => fc.array(one, { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.property(some(policySpecs), some(labelSets), async (specs, labels) => {
      const model = new Model(
        policy('probe', { mode: 'Audit' }),
        ...specs.map((spec, index) => policy(`p${index}`, spec)),
      );
      for (const [index, own] of labels.entries())
        model.hub.apply(
          withMeta(member(`c${index}`), { labels: own }),
          exported(`c${index}`),
          imported(`c${index}`),
        );
      await model.pass('policy', KEY);
      const all = [{ namespaces: ['shop'] }, ...specs.map((spec) => ({ ...spec, mode: 'Enforce' }))];
      expect(statusOf(model, 'probe')).toMatchObject({
        exports: tally(0, labels.filter((one) => !isAllowed(all, one)).length),
        imports: tally(0, labels.filter((to) => !labels.some((from) => isAllowed(all, from, to))).length),
      });
    }),
  );
});

test('a policy is not ready while an export that it lets go is still refused, though no summary shows that', async () => {
  const { model, exportFrom, finish } = await twoEnvironments(
    FLEET,
    policy('prod', { exporters: env('typo') }),
  );
  await exportFrom('prod');
  for (const edited of [policy('prod', { mode: 'Audit' }), within('prod')]) {
    model.hub.apply(edited);
    await model.pass('policy', KEY);
    expect(readinessOf(model, 'prod')).toBe('False/Pending');
  }
  await finish();
  expect(readinessOf(model, 'prod')).toBe('True/Enforced');
});
