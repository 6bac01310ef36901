// Who may export and import what, and what the refused are told.
import { describe, expect, test } from 'vitest';
import {
  clustersOf,
  conditionIn,
  memberManifests,
  namespace,
  stateOf,
  withMeta,
} from '../support/manifests.ts';
import {
  env,
  imported,
  labelled,
  OTHER_PORT,
  PODS,
  policy,
  portsIn,
  runBetweenWrites,
  statesOf,
  twoEnvironments,
  within,
} from './governed.ts';
import { APIS, drain, FLEET, refusing, slice } from './importers.ts';
import { disturbances, requesterIn } from './lost-hub.ts';
import { expectSilence, steered } from './placed.ts';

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
