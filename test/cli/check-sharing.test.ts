import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { Namespace } from '../../shared/api/foreign.ts';
import { Member } from '../../shared/api/member.ts';
import { SharingPolicy } from '../../shared/api/sharing-policy.ts';
import { parseManifests } from '../../shared/cli/check/documents.ts';
import { findMistakes } from '../../shared/cli/check/rules.ts';
import { snapshotOf } from '../../shared/cli/forecast/forecast.ts';
import { env, labelled, policy, within } from '../steps/governed.ts';
import { memberManifests, namespace, serviceManifests, withMeta } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { INVALID_SPECS, VALID_SPECS } from '../support/policy-specs.ts';

const { serviceExport, standardExport, multiClusterService } = memberManifests('shop');
const { backend } = serviceManifests('shop');

function mistakesIn(objects, live?) {
  const text = objects.map((one) => stringify(one, { aliasDuplicateObjects: false })).join('---\n');
  return findMistakes(parseManifests(text, 'f', 'default').manifests, live);
}

test('it accepts the policies that the API server does', () => {
  expect(mistakesIn(VALID_SPECS.map((spec) => policy('p', spec)))).toEqual([]);
});

test('and refuses the others, by their field', () => {
  for (const [spec, field] of INVALID_SPECS)
    expect(mistakesIn([policy('p', spec)]), field).toMatchObject([
      { severity: 'error', message: expect.stringContaining(field) },
    ]);
  expect(mistakesIn([policy('p'.repeat(64))])).toMatchObject([{ line: 4, cause: 'Invalid' }]);
  expect(mistakesIn([policy('p', { exporters: { env: 'prod' } })])).toMatchObject([
    { source: 'f', line: 9, object: 'SharingPolicy p', cause: 'UnknownField' },
  ]);
});

describe('--live', () => {
  async function warnings(onHub, ...objects) {
    const { hub } = new Model(labelled('dev'), ...onHub);
    const read = await snapshotOf(hub.client, [SharingPolicy, Member, Namespace]);
    const sharing = {
      policies: read.objects(SharingPolicy),
      members: read.objects(Member),
      namespaces: read.objects(Namespace),
    };
    return mistakesIn(objects, { exports: new Map(), backends: [], sharing })
      .filter(({ cause }) => ['NoMatchingMember', 'NotAllowed'].includes(cause))
      .map(({ severity, object, message }) => `${severity} ${object}: ${message}`);
  }

  test('warns of a selector that matches no cluster on the hub or in the files', async () => {
    const mixed = policy('p', { exporters: env('prod'), importers: env('dev') });
    expect(await warnings([], mixed)).toEqual([
      expect.stringMatching(/^warning SharingPolicy p: No Member matches spec.exporters\./),
    ]);
    expect(await warnings([], mixed, labelled('prod'))).toEqual([]);
    expect(
      await warnings([withMeta(namespace('fleet-member-agents'), { labels: { env: 'prod' } })], mixed),
    ).toEqual([]);
    expect(await warnings([], mixed, labelled('dev', 'prod'))).toEqual([
      expect.stringContaining('spec.importers'),
    ]);
  });

  test('warns of what would be refused in every cluster', async () => {
    const all = [serviceExport(), standardExport(), multiClusterService(), backend()];
    const kinds = async (onHub, ...more) =>
      (await warnings(onHub, ...all, ...more)).map((line) => line.split(' ')[1]).join();
    expect(await kinds([])).toBe('');
    expect(await kinds([within('dev')])).toBe('');
    expect(await kinds([policy('p', { mode: 'Audit' })])).toBe('');
    expect(await kinds([within('prod')])).toBe(
      'ServiceExport,ServiceExport,MultiClusterService,TrafficManagerBackend',
    );
    expect(await kinds([policy('p', { exporters: {} })])).toBe('MultiClusterService');
    expect(await kinds([within('dev', { backendNamespaces: [] })])).toBe('TrafficManagerBackend');
    expect(await kinds([policy('dev')], within('dev'))).toBe('');
    const elsewhere = withMeta(backend({ backend: { namespace: 'shop', name: 'web' } }), {
      namespace: 'team',
    });
    expect(await warnings([], elsewhere)).toEqual([
      expect.stringContaining('lets a backend in namespace team use service shop/web'),
    ]);
    expect(await warnings([within('dev', { backendNamespaces: ['t*'] })], elsewhere)).toEqual([]);
    expect(await warnings([policy('closed')], serviceExport())).toEqual([
      'warning ServiceExport shop/web: No SharingPolicy lets any cluster export service shop/web. Policies: closed.',
    ]);
  });
});
