// Policies that cannot be read, or that the hub has lost, withdraw nothing and allow nothing new.
import { describe, expect, test } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import { conditionIn, namespace, stateOf } from '../support/manifests.ts';
import { imported, labelled, PODS, policy, statesOf, twoEnvironments, within } from './governed.ts';
import { APIS, FLEET, slice } from './importers.ts';
import { DAY, disturbances, ORDERS, saved } from './lost-hub.ts';
import { expectSilence } from './placed.ts';

const CRD = 'sharingpolicies.fleetwire.dev';
const MEMBERS = Object.keys(PODS).map((name) => labelled(name));

const refusingPolicies = (status) => (request) => {
  if (request.startsWith('list SharingPolicy'))
    throw new KubeError('refused', { status, kindNotServed: status === 404 });
};

/** From now on the messages are those of a relay that cannot watch the policies. */
function asBlindRelay(model) {
  const { deliver } = model;
  model.deliver = ({ related: { [CRD]: _policies, ...related }, ...rest }) => deliver({ ...rest, related });
}

describe.each(APIS)('the $name API', (api) => {
  /** dev has the older export. */
  async function separated(...policies) {
    const scene = await twoEnvironments(api, ...policies);
    const { model, exportFrom, finish } = scene;
    await exportFrom('dev', api === FLEET ? {} : { clusterIP: 'None' });
    await exportFrom('prod');
    const watch = (served = [...model.members.values()]) => {
      model.forget();
      const states = [...model.members.values()].map(statesOf);
      return () => {
        expect(states.map(({ size }) => size)).toEqual([1, 1, 1, 1]);
        expect(served.flatMap(disturbances)).toEqual([]);
      };
    };
    const catchUp = async (pick?) => {
      for (let round = 0; round < 3; round++) {
        await model.settle(pick);
        // One that could not read something reports that, after it has done the rest.
        await model.resync().catch((error: unknown) => expect(error).toHaveProperty('message', 'refused'));
        if (!model.hasWork()) break;
      }
      await finish({ mayWait: true });
    };
    return { ...scene, watch, catchUp };
  }

  async function expectFlowing({ model, prod, prod2, finish }) {
    prod.apply(slice(['10.1.0.2']));
    await finish();
    expect(imported(prod2)).toEqual(['10.1.0.2']);
    await expectSilence(model);
  }

  test.each([403, 404, 500])('while reading them gives %i, nothing goes and nobody joins', async (status) => {
    const scene = await separated(within('prod'));
    const { model, prod, prod2, exportFrom, watch, catchUp } = scene;
    const expectUndisturbed = watch();
    model.hub.before = refusingPolicies(status);
    const late = model.join('prod-3');
    model.hub.apply(labelled('prod-3'));
    late.apply(namespace('shop'), ...api.asks);
    model.hub.apply(labelled('prod', 'live'));
    await catchUp();
    expectUndisturbed();
    model.hub.apply(labelled('prod'));
    await exportFrom('prod-2');
    expect([imported(prod), imported(late)]).toEqual([[PODS.prod], []]);
    const told = conditionIn(prod2.read(api.exported()), api === FLEET ? 'Conflict' : 'Ready');
    expect(told.message).toContain('SharingPolicies cannot be read');
    expect(stateOf(prod2.read(api.exported()), 'Allowed')).toBe('Unknown/PoliciesUnavailable');

    // What takes away still works.
    prod.apply(slice(['10.1.0.3']));
    await model.settle();
    expect(imported(prod2)).toEqual(['10.1.0.3']);
    model.hub.before = () => undefined;
    await catchUp();
    expect(imported(late)).toEqual(['10.1.0.3', PODS['prod-2']]);
    await expectSilence(model);
  });

  describe.each(['last first', 'importers first'])('with messages %s', (order) => {
    test.each([
      ['its Members and then the policy', [within('prod')], (policies) => [...MEMBERS, ...policies]],
      ['the policy and then its Members', [within('prod')], (policies) => [...policies, ...MEMBERS]],
      ['one of two policies late', [within('dev'), within('prod')], ([dev, prod]) => [dev, ...MEMBERS, prod]],
    ])('an empty hub that is given %s opens nothing and cuts nothing', async (_what, policies, arrange) => {
      const scene = await separated(...policies);
      const { model, watch, catchUp } = scene;
      const expectUndisturbed = watch();
      model.hub.restore([]);
      for (const manifest of [namespace('shop'), ...arrange(policies)]) {
        model.hub.apply(manifest);
        await catchUp(ORDERS[order](model));
        expectUndisturbed();
      }
      await expectFlowing(scene);
    });

    test('nor does a backup from before there was a policy', async () => {
      const scene = await separated();
      const { model, dev, watch, catchUp } = scene;
      const backup = model.hub.objects;
      model.hub.apply(within('prod'));
      await catchUp();
      // The others may get an import with no endpoint, before the exports have told the hub what it lacks.
      const expectUndisturbed = watch([scene.prod, scene.prod2]);
      model.hub.restore(backup);
      await catchUp(ORDERS[order](model));
      const told = conditionIn(dev.read(api.exported()), 'Allowed');
      expect([told.status, told.message]).toEqual(['Unknown', expect.stringContaining('SharingPolicy prod')]);
      model.hub.apply(within('prod'));
      await catchUp(ORDERS[order](model));
      expectUndisturbed();
      await expectFlowing(scene);
    });

    test('nor does a tool that restores the records first and the policies last', async () => {
      const scene = await separated(within('dev'), within('prod'));
      const { model, watch, catchUp } = scene;
      const rank = ({ kind }) => ['Member', 'SharingPolicy'].indexOf(kind);
      const batches = Map.groupBy(model.hub.all().map(saved), (one) => (rank(one) < 1 ? rank(one) : one));
      const expectUndisturbed = watch();
      model.hub.restore([]);
      model.hub.crdUids[CRD] = 'another';
      for (const batch of [...batches.values()].sort(([a], [b]) => rank(a) - rank(b))) {
        model.hub.apply(...batch);
        await catchUp(ORDERS[order](model));
        expectUndisturbed();
      }
      await expectFlowing(scene);
    });
  });

  test.each([
    ['one export is allowed', within('prod')],
    ['none is', policy('prod')],
  ])('deleting their CRD and installing it again opens nothing, where %s', async (_where, only) => {
    const { model, dev, watch, catchUp } = await separated(only);
    const expectUndisturbed = watch();
    model.hub.deletingCrds = [CRD];
    model.hub.remove(only);
    await catchUp();
    model.hub.deletingCrds = [];
    model.hub.crdUids[CRD] = 'another';
    await catchUp();
    model.hub.apply(only);
    await catchUp();
    expectUndisturbed();

    // A policy that is deleted from the new CRD has gone.
    model.hub.remove(only);
    await catchUp();
    expect(imported(dev)).toEqual([PODS.dev, PODS.prod]);
  });

  test('they are listed for a new export unless the message says that none names its service', async () => {
    const { model, dev, exportFrom } = await twoEnvironments(api, policy('other', { namespaces: ['pay'] }));
    model.forget();
    await exportFrom('prod');
    expect([imported(dev), model.hub.requests.filter((one) => one.startsWith('list '))]).toEqual([
      [PODS.prod],
      [],
    ]);

    asBlindRelay(model);
    model.hub.apply(within('prod'));
    model.rechecks = [];
    await exportFrom('dev');
    expect(imported(dev)).toEqual([]);
  });

  test('a hub that has never had their CRD is open', async () => {
    const { model, dev, exportFrom } = await twoEnvironments(api);
    asBlindRelay(model);
    Object.assign(model.hub, { missingCrds: [CRD], before: refusingPolicies(404) });
    await exportFrom('prod');
    expect(imported(dev)).toEqual([PODS.prod]);
    await expectSilence(model);
  });

  test.each([
    ['at once, if the service was open before it came', ['prod'], 0],
    ['after a day, if it came first', [], DAY + 1000],
  ])('an export that knows of a missing policy waits alone: %s', async (_when, earlier, laterMs) => {
    const { model, dev, dev2, exportFrom, finish } = await twoEnvironments(api);
    for (const name of earlier) await exportFrom(name);
    const remembered = {
      type: 'Allowed',
      status: 'True',
      reason: 'Allowed',
      message: 'Policies: elsewhere.',
      lastTransitionTime: '2020-01-01T00:00:00Z',
    };
    await exportFrom('dev', {}, { ...api.exported(), status: { conditions: [remembered] } });
    await exportFrom('prod-2');
    if (laterMs > 0) expect(imported(dev2)).toEqual([]);
    model.time += laterMs;
    await model.resync();
    await finish();
    expect(imported(dev2)).toEqual([...earlier, 'prod-2'].map((name) => PODS[name]));
    expect(stateOf(dev.read(api.exported()), 'Allowed')).toBe('Unknown/PoliciesUnavailable');
  });

  test('a policy that is not to come back is ended as the condition says, however late', async () => {
    const { model, dev, prod, catchUp } = await separated(within('prod'));
    model.hub.restore([]);
    model.hub.apply(namespace('shop'), ...MEMBERS);
    await catchUp();
    model.time += 2 * DAY;
    await catchUp();
    const held = prod.read(api.exported());
    expect([stateOf(held, 'Allowed'), imported(dev)]).toEqual(['Unknown/PoliciesUnavailable', []]);
    expect(conditionIn(held, 'Allowed').message).toContain('apply it with mode Audit, and then delete it');
    model.hub.apply(within('prod', { mode: 'Audit' }));
    await catchUp();
    model.hub.remove(within('prod'));
    await catchUp();
    expect(imported(dev)).toEqual([PODS.dev, PODS.prod]);
    await expectSilence(model);
  });
});
