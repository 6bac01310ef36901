// Under policies, each importer of the standard API merges only the exports that reach it.
import { describe, expect, test } from 'vitest';
import { conditionIn, memberManifests, namespace, stateOf } from '../support/manifests.ts';
import { imported, OTHER_PORT, PODS, portsIn, twoEnvironments, within } from './governed.ts';
import { APIS, refusing } from './importers.ts';
import { disturbances } from './lost-hub.ts';
import { expectSilence } from './placed.ts';

const [, STANDARD] = APIS;
const OWN_IMPORT = memberManifests('shop').standardImport({
  type: 'ClusterSetIP',
  ports: [{ name: 'http', port: 80 }],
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
