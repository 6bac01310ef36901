// Policies and what only the fleet API has: one ServiceImport, exclusive imports, and clusters with their own agents.
import { describe, expect, test } from 'vitest';
import {
  clustersOf,
  conditionIn,
  namespace,
  serviceManifests,
  stateOf,
  withMeta,
} from '../support/manifests.ts';
import {
  imported,
  labelled,
  OTHER_PORT,
  PODS,
  policy,
  portsIn,
  runBetweenWrites,
  twoEnvironments,
  within,
} from './governed.ts';
import { FLEET } from './importers.ts';
import { requesterIn } from './lost-hub.ts';
import { expectSilence } from './placed.ts';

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
