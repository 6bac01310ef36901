// What explain, status, drain and leave say of services that SharingPolicies govern.
import { describe, expect, test } from 'vitest';
import { trafficTo } from '../../shared/cli/drain/drain.ts';
import { drainWarnings, forecastDrain } from '../../shared/cli/drain/effects.ts';
import { explain, explanationText } from '../../shared/cli/explain/command.ts';
import { gather } from '../../shared/cli/explain/evidence.ts';
import { HUB_VIEW_KINDS } from '../../shared/cli/inspect/hub-view.ts';
import { flatten } from '../../shared/cli/inspect/tree.ts';
import { forecastLeave } from '../../shared/cli/leave/effects.ts';
import { statusOf } from '../../shared/cli/status/report.ts';
import { statusText } from '../../shared/cli/status/text.ts';
import { ReadCache } from '../../shared/runtime/engine/read-cache.ts';
import { env, labelled, policy, twoEnvironments, within } from '../steps/governed.ts';
import { APIS, drain, FLEET, refusing, slice } from '../steps/importers.ts';
import { move, steered } from '../steps/placed.ts';
import { HTTP, namespace, serviceManifests } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { lb, slice as sliceRecord } from '../support/traffic.ts';
import { sessionOver } from './model-session.ts';

const [, STANDARD] = APIS;

async function ask(model, from?, clusters?) {
  const question = { service: { namespace: 'shop', name: 'web' }, from };
  const explanation = explain(await gather(sessionOver(model, clusters), question, () => undefined));
  const warnings = flatten(explanation.path).filter(({ node }) => node.state === 'warning');
  return {
    cause: explanation.firstBroken?.cause,
    warnings: warnings.map(({ node }) => node.cause),
    text: explanationText(explanation),
  };
}

const statusIn = async (model) => statusOf(await sessionOver(model).readFleet(HUB_VIEW_KINDS), undefined);

async function leaveOf(model, name) {
  const { found, problems } = await forecastLeave(model.hub.client, {
    name,
    systemNamespace: 'fleet-system',
  });
  expect(problems).toEqual([]);
  return [...found.losses, ...found.notes];
}

/** The warnings of a dry run, which must foretell what the drain then reports. */
async function drainOf({ model, finish }, name) {
  const { found } = await forecastDrain(model.hub.client, name);
  drain(model, name, 'true');
  await finish();
  const reader = new ReadCache(model.hub.client, model.setting.signal);
  expect(await trafficTo(reader, name, true)).toEqual({ pending: [], ...found });
  return drainWarnings(name, found, 'would');
}

async function exporting(api, names, ...policies) {
  const scene = await twoEnvironments(api, ...policies);
  for (const name of names) await scene.exportFrom(name);
  return scene;
}

describe.each(APIS)('the $name API', (api) => {
  const web = `service shop/web (${api.name} API)`;

  test('a refused export is a warning while another serves, and no conflict', async () => {
    const { model, exportFrom } = await exporting(api, ['dev'], within('prod', { importers: {} }));
    expect(await ask(model)).toMatchObject({
      cause: 'NotAllowed',
      text: expect.stringContaining('Policies: prod.'),
    });
    const sharing = { policies: ['prod'], refusedExporters: ['dev'] };
    expect((await statusIn(model)).services).toMatchObject([{ exporters: [], conflicts: [], sharing }]);
    await exportFrom('prod');
    for (const clusters of [model.members, new Map()])
      expect(await ask(model, undefined, clusters)).toMatchObject({
        cause: undefined,
        warnings: ['NotAllowed'],
      });
    expect(statusText(await statusIn(model))).toMatch(
      /POLICIES\n.* prod\n! shop\/web: its policies refuse the export of dev\./,
    );
  });

  test('a refused importer is told why, whether or not it can be read', async () => {
    const { model } = await exporting(api, ['prod'], within('prod'));
    for (const clusters of [model.members, new Map()])
      expect(await ask(model, 'dev', clusters)).toMatchObject({
        cause: 'NotAllowed',
        text: expect.stringMatching(/reach cluster dev\.\nTo fix it: .*Policies: prod\./),
      });
    expect((await ask(model, 'prod-2')).cause).toBeUndefined();
    // Only under the fleet API has it asked.
    expect((await ask(model)).cause).toBe(api === FLEET ? 'NotAllowed' : undefined);
    expect((await statusIn(model)).services[0].sharing.refusedImporters).toEqual(
      api === FLEET ? ['dev', 'dev-2'] : [],
    );
  });

  test('an importer is not troubled by an exporter that does not reach it', async () => {
    const { model, dev, finish } = await exporting(api, ['dev', 'prod'], within('dev'), within('prod'));
    dev.apply(slice([]));
    await finish();
    expect(await ask(model, 'prod-2')).toMatchObject({
      cause: undefined,
      text: expect.stringMatching(/Uses prod by pod address\n.*✓ Does not use dev, which may not reach/),
    });
    expect((await ask(model, 'dev-2')).cause).toBe('NoEndpoints');
  });

  test('policies that cannot be read are named as the cause', async () => {
    const { model, exportFrom, finish } = await exporting(api, ['prod'], within('prod', { importers: {} }));
    model.hub.before = refusing('list SharingPolicy', 403);
    await exportFrom('prod-2');
    expect(await ask(model, 'prod')).toMatchObject({ cause: undefined, warnings: ['PoliciesUnavailable'] });
    expect(statusText(await statusIn(model))).toContain(
      "✗ shop/web: The hub's SharingPolicies cannot be read",
    );
    model.join('prod-3').apply(namespace('shop'), ...api.asks);
    model.hub.apply(labelled('prod-3'));
    await finish({ mayWait: true });
    expect((await ask(model, 'prod-3')).cause).toBe('PoliciesUnavailable');
  });

  test('a drain and a leave do not count on a cluster that does not reach an importer', async () => {
    const scene = await exporting(api, ['dev', 'prod'], within('dev'), within('prod'));
    const { model, exportFrom } = scene;
    expect(await leaveOf(model, 'prod')).toEqual([
      `${web} for prod, prod-2 would lose its last exporter, prod`,
    ]);
    expect(await drainOf(scene, 'prod')).toEqual([
      `prod would go on serving ${web} for prod, prod-2, because no other cluster can`,
    ]);
    expect((await ask(model)).text).toContain(
      'keeps the traffic that no other cluster can take for prod, prod-2',
    );
    expect((await ask(model, 'dev-2')).warnings).toEqual([]);
    expect((await statusIn(model)).services[0].readyEndpoints).toBe(2);
    await exportFrom('prod-2');
    expect([await leaveOf(model, 'prod'), await drainOf(scene, 'prod')]).toEqual([[], []]);
  });

  test("addresses outside a Member's ranges are a warning, and broken if they are all", async () => {
    const { model, prod, finish } = await exporting(api, ['prod']);
    move(model, 'prod', { addressRanges: ['10.1.0.0/16'] });
    prod.apply(slice(['10.1.0.1', '10.9.0.1']));
    await finish();
    expect(await ask(model)).toMatchObject({ cause: undefined, warnings: ['OutsideAddressRanges'] });
    prod.apply(slice(['10.9.0.1']));
    await finish();
    expect((await ask(model)).cause).toBe('OutsideAddressRanges');
  });

  test('a cluster that serves only itself is no loss', async () => {
    const { model, finish } = await exporting(api, ['dev', 'prod'], within('dev'), within('prod'));
    model.hub.apply(labelled('dev-2', 'prod'));
    await finish();
    expect(await leaveOf(model, 'dev')).toEqual([]);
  });
});

test('an export that waits for its namespace on the hub is not said to wait for the policies', async () => {
  const { model, exportFrom } = await twoEnvironments(FLEET);
  model.hub.remove(namespace('shop'));
  await exportFrom('prod');
  expect([(await ask(model)).cause, (await statusIn(model)).services[0].sharing]).toEqual([
    'HubNamespaceMissing',
    undefined,
  ]);
});

test('under the exclusive policy, only a holder that shares an exporter is blamed', async () => {
  const { model, exportFrom } = await twoEnvironments(FLEET, within('dev'), within('prod'));
  model.policy.importPolicy = 'exclusive';
  for (const name of ['dev', 'prod']) await exportFrom(name);
  expect(await ask(model, 'prod-2')).toMatchObject({
    cause: 'ImportedElsewhere',
    text: expect.stringContaining('already imported by cluster prod, and only'),
  });
});

describe('an importer of the standard API', () => {
  test('has the ports, the type and the preference of the exports that reach it', async () => {
    const scene = await twoEnvironments(STANDARD, within('dev'), within('prod'));
    const { model, exportFrom } = scene;
    await exportFrom('dev', { clusterIP: 'None', ports: [{ ...HTTP, port: 81 }] });
    for (const name of ['prod', 'prod-2'])
      await exportFrom(name, {}, steered(STANDARD, { prefer: 'cluster' }));
    const [dev, prod] = [await ask(model, 'dev-2'), await ask(model, 'prod-2')];
    expect([dev.cause, dev.text.includes('Locality'), prod.cause]).toEqual([undefined, false, undefined]);
    expect(prod.text).toMatch(/Locality: .*cluster[^]*ServiceImport: ClusterSetIP, http 80/);
    expect([await leaveOf(model, 'prod'), await drainOf(scene, 'prod')]).toEqual([[], []]);
    expect(await drainOf(scene, 'dev')).toEqual([
      expect.stringContaining('for dev, dev-2, because it is headless'),
    ]);
  });

  test("changes type when the oldest of those leaves, and not for another's", async () => {
    const { model, exportFrom } = await twoEnvironments(STANDARD, within('dev'), within('prod'));
    for (const name of ['dev', 'prod', 'dev-2']) await exportFrom(name);
    await exportFrom('prod-2', { clusterIP: 'None' });
    expect([await leaveOf(model, 'dev'), await leaveOf(model, 'prod')]).toEqual([
      [],
      [expect.stringMatching(/API\) for prod-2 would follow .* from ClusterSetIP to Headless/)],
    ]);
  });

  test('that is refused is listed, and is a fault if nobody else imports', async () => {
    const { model, finish } = await exporting(STANDARD, ['prod'], within('prod'));
    expect((await ask(model)).text).toContain('The policies keep its standard import from dev, dev-2');
    model.hub.apply(policy('prod', { exporters: env('prod') }));
    await finish();
    expect((await ask(model)).cause).toBe('NotAllowed');
  });
});

test('a backend in another namespace is named by explain, and kept by a drain', async () => {
  const team = serviceManifests('team');
  const model = await new Model(
    ...['team', 'fleet-member-a'].map(namespace),
    policy('ingress', { exporters: {}, backendNamespaces: ['team'] }),
    lb('a'),
    sliceRecord('a'),
    team.profile(),
    team.backend({ backend: { namespace: 'shop', name: 'web' } }),
  ).settled();
  expect((await ask(model)).text).toContain('TrafficManagerBackend team/web');
  expect(await drainOf({ model, finish: () => model.settle() }, 'a')).toContainEqual(
    expect.stringContaining('serving TrafficManagerBackend team/web'),
  );
});
