// Who may export and import what, and what the refused are told.
import { describe, expect, test } from 'vitest';
import {
  clustersOf,
  conditionIn,
  HTTP,
  memberManifests,
  namespace,
  serviceManifests,
  stateOf,
  withMeta,
} from '../support/manifests.ts';
import { env, imported, labelled, PODS, policy, statesOf, twoEnvironments, within } from './governed.ts';
import { APIS, drain, FLEET, refusing, slice } from './importers.ts';
import { disturbances, requesterIn } from './lost-hub.ts';
import { expectSilence, steered } from './placed.ts';

const [, STANDARD] = APIS;
const OTHER_PORT = { ports: [{ ...HTTP, name: 'debug', port: 81 }] };
const OWN_IMPORT = memberManifests('shop').standardImport({
  type: 'ClusterSetIP',
  ports: [{ name: 'http', port: 80 }],
});
const portsIn = (cluster) => {
  const [{ spec, status }] = cluster.all('ServiceImport');
  return (spec?.ports ?? status.ports).map(({ port }) => port);
};

/** Has a step's messages handled after each write to a summary, while the pass that writes it goes on. */
function runBetweenWrites(model, api, step) {
  for (const verb of ['update', 'setStatus']) {
    const write = model.hub.client[verb];
    model.hub.client[verb] = async (kind, ...rest) => {
      const stored = await write(kind, ...rest);
      const due = kind.kind === api.summary.kind ? model.inbox.filter((one) => one.step.endsWith(step)) : [];
      model.inbox = model.inbox.filter((one) => !due.includes(one));
      for (const message of due) await model.deliver(message);
      return stored;
    };
  }
}

describe.each(APIS)('the $name API', (api) => {
  const verdict = api === FLEET ? 'Conflict' : 'Ready';
  const refusal = api === FLEET ? 'True/NotAllowed' : 'False/NotAllowed';

  test.each([
    ['names another namespace', within('prod', { namespaces: ['pay', 'shop-*'] })],
    ['names another service', within('prod', { services: ['db', '*-web'] })],
    ['only audits', within('prod', { mode: 'Audit' })],
  ])('a service is open while the only policy %s', async (_how, only) => {
    const { dev, prod, exportFrom } = await twoEnvironments(api, only);
    await exportFrom('dev');
    await exportFrom('prod');
    expect([imported(dev), imported(prod)]).toEqual([0, 1].map(() => [PODS.dev, PODS.prod]));
    expect(stateOf(dev.read(api.exported()), 'Allowed')).toBeUndefined();
  });

  test('a refused cluster never gets or gives an address, and is told which policies say so', async () => {
    const { model, dev, prod, prod2, exportFrom } = await twoEnvironments(
      api,
      within('prod'),
      policy('closed', { namespaces: ['*'] }),
    );
    const [inDev, inProd] = [statesOf(dev), statesOf(prod2)];
    await exportFrom('dev', OTHER_PORT);
    await exportFrom('prod');
    expect([[...inDev], [...inProd], portsIn(prod2)]).toEqual([[''], ['', PODS.prod], [80]]);
    const refused = dev.read(api.exported());
    expect([stateOf(refused, verdict), stateOf(refused, 'Allowed')]).toEqual([refusal, 'False/NotAllowed']);
    expect(conditionIn(refused, verdict).message).toMatch(/cluster dev .* Policies: closed, prod\.$/);
    expect(dev.events).toContainEqual(
      expect.objectContaining({ type: 'Warning', about: 'ServiceExport web' }),
    );
    expect(conditionIn(prod.read(api.exported()), 'Conflict').status).toBe('False');
    expect(model.hub.all('EndpointSliceExport')).toHaveLength(1);
    if (api === FLEET)
      expect(conditionIn(requesterIn(api, dev), 'Valid').message).toMatch(/reach cluster dev.*closed, prod/);
    else expect([dev.all('ServiceImport'), dev.read(api.derived())]).toEqual([[], undefined]);
    await expectSilence(model);
  });

  test('a new policy takes from those that it refuses alone, and deleting it gives back', async () => {
    const { model, dev, prod2, exportFrom, finish } = await twoEnvironments(api);
    await exportFrom('dev');
    await exportFrom('prod');
    const states = statesOf(prod2);
    model.hub.apply(within('prod'));
    await finish();
    expect([imported(dev), [...states]]).toEqual([[], [`${PODS.dev},${PODS.prod}`, PODS.prod]]);
    await expectSilence(model);
    model.hub.remove(within('prod'));
    await finish();
    expect([imported(dev), imported(prod2)]).toEqual([0, 1].map(() => [PODS.dev, PODS.prod]));
    expect(stateOf(dev.read(api.exported()), 'Allowed')).toBe('True/NoPolicy');
    await expectSilence(model);
  });

  test.each([
    ['alone', ['dev']],
    ['beside another', ['dev', 'prod']],
  ])('a refused exporter that does not answer loses its traffic, %s', async (_how, exporters) => {
    const { model, dev, prod2, exportFrom, finish } = await twoEnvironments(api);
    for (const name of exporters) await exportFrom(name);
    dev.before = refusing('');
    model.hub.apply(within('prod'));
    await finish({ mayWait: true });
    expect(imported(prod2)).toEqual(exporters.slice(1).map((name) => PODS[name]));
  });

  test('two policies keep two environments apart, even when one is drained', async () => {
    const { model, dev2, prod2, exportFrom, finish } = await twoEnvironments(
      api,
      within('dev'),
      within('prod'),
    );
    const [inDev, inProd] = [statesOf(dev2), statesOf(prod2)];
    await exportFrom('dev');
    await exportFrom('prod');
    drain(model, 'prod', 'true');
    await finish();
    expect([[...inDev], [...inProd]]).toEqual([
      ['', PODS.dev],
      ['', PODS.prod],
    ]);
    expect(clustersOf(prod2.all('ServiceImport')[0])).toEqual(['prod']);
    await expectSilence(model);
  });

  test("each environment has its own oldest export's locality, and no conflict over it", async () => {
    const scene = await twoEnvironments(api, within('dev'), within('prod'));
    const { model, dev, dev2, prod, prod2, exportFrom, finish } = scene;
    await exportFrom('dev', {}, steered(api, { prefer: 'cluster', fallback: 'none' }));
    for (const name of ['prod', 'prod-2'])
      await exportFrom(name, {}, steered(api, { prefer: 'cluster', 'failback-after': '0s' }));
    expect([dev, dev2, prod, prod2].map(imported)).toEqual([[PODS.dev], [], [PODS.prod], [PODS['prod-2']]]);
    expect([dev, prod].map((one) => conditionIn(one.read(api.exported()), 'Conflict').status)).toEqual([
      'False',
      'False',
    ]);
    prod.apply(slice([]));
    await finish();
    expect(imported(prod)).toEqual([PODS['prod-2']]);
    await expectSilence(model);
  });

  test("the hub's label moves a cluster in and out, as exporter and as importer", async () => {
    const { model, dev, prod2, exportFrom, finish } = await twoEnvironments(api, within('prod'));
    await exportFrom('dev');
    await exportFrom('prod');
    for (const [value, pods] of [
      ['prod', [PODS.dev, PODS.prod]],
      ['dev', []],
    ]) {
      model.hub.apply(labelled('dev', value));
      await finish();
      expect([imported(dev), imported(prod2)]).toEqual([pods, pods.length > 0 ? pods : [PODS.prod]]);
      await expectSilence(model);
    }
  });

  test.each([
    ['deleted', (hub) => hub.remove(within('prod'))],
    [
      'joined by a wider one',
      (hub) => hub.apply(policy('eu', { exporters: env('prod'), importers: env('eu') })),
    ],
  ])('an importer that is relabelled just after its policy was %s notices nothing', async (_how, change) => {
    const { model, prod2, exportFrom, finish } = await twoEnvironments(api, within('prod'));
    await exportFrom('prod');
    model.forget();
    change(model.hub);
    model.hub.apply(labelled('prod-2', 'eu'));
    await finish();
    expect([imported(prod2), disturbances(prod2)]).toEqual([[PODS.prod], []]);
    await expectSilence(model);
  });

  test('an importer keeps its Service when one edit exchanges all its exporters', async () => {
    const from = (value) => policy('only', { exporters: env(value), importers: {} });
    const { model, prod2, exportFrom, finish } = await twoEnvironments(api, from('dev'));
    await exportFrom('dev');
    await exportFrom('prod');
    const { uid } = prod2.read(api.derived()).metadata;
    runBetweenWrites(model, api, 'import');
    model.hub.apply(from('prod'));
    await finish();
    expect([imported(prod2), prod2.read(api.derived()).metadata.uid]).toEqual([[PODS.prod], uid]);
  });

  test('what a cluster says of itself changes nothing', async () => {
    const { model, dev, prod2, exportFrom, finish } = await twoEnvironments(api);
    await exportFrom('dev', {}, withMeta(api.exported(), { labels: { env: 'prod' } }));
    await exportFrom('prod');
    dev.apply(withMeta(namespace('shop'), { labels: { env: 'prod' } }));
    dev.edit(api.exported(), ({ status }) =>
      status.conditions.push({ ...status.conditions[0], type: 'Allowed', message: 'Policies: mine.' }),
    );
    await model.resync();
    await finish({ mayWait: true });
    model.hub.apply(within('prod'));
    await finish();
    expect([imported(dev), imported(prod2)]).toEqual([[], [PODS.prod]]);
  });

  test('the exporters are told once of a new one, and of no refused one', async () => {
    const { model, dev, prod, prod2, exportFrom } = await twoEnvironments(api, within('prod'));
    for (const name of ['prod', 'dev', 'prod-2']) await exportFrom(name);
    await expectSilence(model);
    const news = (cluster) => cluster.events.filter(({ reason }) => reason === 'ExporterAdded');
    expect([dev, prod, prod2].map(news)).toMatchObject([
      [],
      [{ about: 'ServiceExport web', message: expect.stringContaining('by cluster prod-2.') }],
      [],
    ]);
  });

  test('an endpoint change makes the same requests under 200 policies as under none', async () => {
    const requestsUnder = async (...policies) => {
      const { model, prod, exportFrom, finish } = await twoEnvironments(api, ...policies);
      await exportFrom('prod');
      model.forget();
      prod.apply(slice(['10.1.0.2']));
      await finish();
      expect(imported(prod)).toEqual(['10.1.0.2']);
      return [model.handled, ...[model.hub, ...model.members.values()].map((one) => one.requests.toSorted())];
    };
    const many = Array.from({ length: 200 }, (_, index) =>
      policy(`policy-${index}`, {
        namespaces: ['sh*'],
        exporters: {},
        importers: index ? env(`e${index}`) : {},
      }),
    );
    expect(await requestsUnder(...many)).toEqual(await requestsUnder());
  });

  test('an edit wakes only the services that the policy names or named, and not at once', async () => {
    const { model, prod, exportFrom, finish } = await twoEnvironments(
      api,
      within('prod', { services: ['web'] }),
    );
    await exportFrom('prod');
    for (const name of ['db', 'db-copy', 'cache']) {
      const { service, serviceExport, standardExport } = memberManifests('shop', name);
      prod.apply(service(), api === FLEET ? serviceExport() : standardExport());
    }
    await finish();
    const woken = () => model.inbox.filter(({ step }) => step.endsWith('service')).map(({ key }) => key);
    model.hub.apply(within('prod', { services: ['db*'] }));
    expect(woken()).toEqual([]);
    model.recheck();
    expect(woken().sort()).toEqual(['shop/db', 'shop/db-copy', 'shop/web']);
  });
});

describe('the standard API', () => {
  test('an older export that does not reach an importer changes none of its ports, type and labels', async () => {
    const scene = await twoEnvironments(STANDARD, within('dev'), within('prod'));
    const { model, dev, dev2, prod, prod2, exportFrom, finish } = scene;
    const labelledAs = (tier) => STANDARD.exported({ exportedLabels: { tier } });
    model.time += 60_000;
    await exportFrom('prod', {}, labelledAs('gold'));
    model.forget();
    model.time -= 60_000;
    await exportFrom('dev', { ...OTHER_PORT, clusterIP: 'None' }, labelledAs('tin'));
    expect([disturbances(prod2), prod2.writes]).toEqual([[], []]);
    expect([dev2, prod2].map((one) => one.all('ServiceImport')[0])).toMatchObject([
      { metadata: { labels: { tier: 'tin' } }, spec: { type: 'Headless', ports: [{ port: 81 }] } },
      { metadata: { labels: { tier: 'gold' } }, spec: { type: 'ClusterSetIP', ports: [{ port: 80 }] } },
    ]);
    const conflicts = () =>
      [dev, prod].map((one) => conditionIn(one.read(STANDARD.exported()), 'Conflict').status);
    expect(conflicts()).toEqual(['False', 'False']);

    // An importer that two policies select has both exports, and they then disagree.
    model.hub.apply(within('prod', { importers: {} }));
    await finish();
    expect([conflicts(), imported(dev2), portsIn(prod2)]).toEqual([
      ['True', 'True'],
      [PODS.dev, PODS.prod],
      [80],
    ]);
    await expectSilence(model);
  });

  test('a ServiceImport that a refused cluster writes by hand gets no address', async () => {
    const { model, dev, exportFrom, finish } = await twoEnvironments(STANDARD, within('prod'));
    await exportFrom('prod');
    dev.apply(OWN_IMPORT);
    await finish();
    expect([imported(dev), stateOf(dev.read(OWN_IMPORT), 'Ready')]).toEqual([[], 'False/NotAllowed']);
    await expectSilence(model);
  });

  test("an importer's trouble shows only on the exports that reach it", async () => {
    const { dev, dev2, prod, exportFrom } = await twoEnvironments(STANDARD, within('dev'), within('prod'));
    dev2.before = refusing('create ServiceImport', 403);
    await exportFrom('prod');
    await exportFrom('dev');
    expect([dev, prod].map((one) => stateOf(one.read(STANDARD.exported()), 'Ready'))).toEqual([
      'False/Failed',
      'True/Exported',
    ]);
  });

  test.each([
    ['alone', []],
    ['with an import of its own', [OWN_IMPORT]],
  ])(
    'a namespace that is made just after a policy, %s, gets no address before the summary has that',
    async (_how, own) => {
      const { model, exportFrom, finish } = await twoEnvironments(STANDARD);
      await exportFrom('prod');
      const late = model.join('late');
      await finish();
      model.hub.apply(within('prod'));
      late.apply(namespace('shop'), ...own);
      await finish();
      expect(late.writes.filter((one) => /^create (EndpointSlice|ServiceImport)/.test(one))).toEqual([]);
    },
  );
});

describe('the fleet API', () => {
  const home = (name, value) => withMeta(namespace(`fleet-member-${name}`), { labels: { env: value } });

  test('the ports go to an allowed export once the one that had won is refused', async () => {
    const { model, prod, prod2, exportFrom, finish } = await twoEnvironments(FLEET);
    await exportFrom('dev', OTHER_PORT);
    await exportFrom('prod');
    model.hub.apply(within('prod'));
    await finish();
    expect([imported(prod2), portsIn(prod2)]).toEqual([[PODS.prod], [80]]);
    expect(stateOf(prod.read(FLEET.exported()), 'Conflict')).toBe('False/NoConflictFound');
  });

  test('an exclusive import keeps out only those that share an exporter with it', async () => {
    const scene = await twoEnvironments(FLEET, within('dev'), within('prod'));
    const { model, dev, dev2, prod, prod2, exportFrom } = scene;
    model.policy.importPolicy = 'exclusive';
    await exportFrom('prod');
    await exportFrom('dev');
    expect([dev, dev2, prod, prod2].map(imported)).toEqual([[PODS.dev], [], [PODS.prod], []]);
    expect(conditionIn(requesterIn(FLEET, prod2), 'Valid').message).toContain(
      'imported by cluster prod, and',
    );
    await expectSilence(model);
  });

  test('an importer that loses to one holder keeps nobody from another', async () => {
    const orTools = (value) =>
      within(value, {
        importers: { matchExpressions: [{ key: 'env', operator: 'In', values: [value, 'tools'] }] },
      });
    const { model, dev, dev2, prod, exportFrom } = await twoEnvironments(
      FLEET,
      orTools('dev'),
      orTools('prod'),
    );
    model.policy.importPolicy = 'exclusive';
    model.hub.apply(labelled('dev-2', 'tools'));
    await exportFrom('dev');
    await exportFrom('prod');
    expect([dev, dev2, prod].map(imported)).toEqual([[PODS.dev], [], [PODS.prod]]);
  });

  test('an importer that runs its own agents keeps its copies while its selector is edited and an exporter joins', async () => {
    const { model, exportFrom, finish } = await twoEnvironments(FLEET, within('prod'));
    model.hub.apply(home('y', 'prod'), serviceManifests('shop').imported('y'));
    await exportFrom('prod');
    await exportFrom('dev');
    runBetweenWrites(model, FLEET, 'distribute');
    model.hub.apply(policy('prod', { exporters: {}, importers: {} }));
    await finish();
    expect(
      model.hub.writes.filter((one) => one.includes('EndpointSliceImport')).map((one) => one.split(' ')[0]),
    ).toEqual(['create', 'create']);
  });

  test("clusters that run their own agents obey, by their hub namespaces' labels", async () => {
    const { exported, imported: asked, slice: record, copy } = serviceManifests('shop');
    const { model, prod2, exportFrom, finish } = await twoEnvironments(FLEET);
    const { hub } = model;
    for (const [name, value, address] of [
      ['x', 'dev', '10.8.0.1'],
      ['y', 'prod', '10.9.0.1'],
    ])
      hub.apply(home(name, value), exported(name), record(name, [address]), asked(name));
    await finish();
    model.forget();
    await exportFrom('prod');
    expect(hub.events.filter(({ reason }) => reason === 'ExporterAdded')).toHaveLength(2);
    hub.apply(within('prod'));
    await finish();
    const copiesFor = (name) =>
      hub.all('EndpointSliceImport').filter(({ metadata }) => metadata.namespace === `fleet-member-${name}`);
    expect([imported(prod2), copiesFor('x'), copiesFor('y').length, hub.read(copy('x', 'y'))]).toEqual([
      [PODS.prod, '10.9.0.1'],
      [],
      2,
      undefined,
    ]);
    expect([stateOf(hub.read(exported('x')), 'Conflict'), hub.read(asked('x')).status]).toMatchObject([
      'True/NotAllowed',
      { conditions: [{ reason: 'NotAllowed' }] },
    ]);
    expect(clustersOf(hub.read(asked('x')))).toBeUndefined();
    await expectSilence(model);
    hub.apply(home('x', 'prod'));
    await finish();
    expect([imported(prod2).length, copiesFor('x').length]).toEqual([3, 3]);
  });
});
