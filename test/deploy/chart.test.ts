// The chart alone. command.test.ts installs it.
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import { packagePath } from '../../shared/cli/common/package-path.ts';
import { helm, helmPath } from './tools.ts';

const CHART = packagePath('infra/chart');
const RELAY = [
  'relay.inCluster=true',
  'relay.image=relay',
  'relay.settings.AZURE_CLIENT_ID=id',
  'relay.settings.FLEETWIRE_SERVICE_BUS__fullyQualifiedNamespace=queue',
];

describe.skipIf(!helmPath)('the chart', () => {
  test('lints in each of its forms, and has the version of the package', async () => {
    for (const values of [['hub.enabled=true'], RELAY, ['hub.enabled=false', 'coredns.mode=multicluster']]) {
      expect(await helm(['lint', '--strict', CHART, '--set', values.join()])).toContain('0 chart(s) failed');
    }
    const { version } = manifest;
    expect(parse(await helm(['show', 'chart', CHART]))).toMatchObject({ version, appVersion: version });
  });

  test.each([
    [['relay.inCluser=true'], 'inCluser'],
    [['relay.shards=9'], 'shards'],
    [RELAY.slice(0, 3), 'needs relay.settings.FLEETWIRE_SERVICE_BUS__fullyQualifiedNamespace'],
    [[...RELAY, 'relay.image='], 'needs relay.image'],
    [[...RELAY, 'hub.enabled=false'], 'needs hub.enabled'],
  ])('refuses the values %j', async (values, complaint) => {
    await expect(helm(['template', CHART, '--set', values.join()])).rejects.toMatchObject({
      stderr: expect.stringContaining(complaint),
    });
  });
});
