// How the standard API merges exports that differ, on the model.
import { beforeEach, expect, test } from 'vitest';
import { conditionIn, HTTP } from '../support/manifests.ts';
import {
  a,
  b,
  c,
  conflictIn,
  exportFrom,
  GRPC,
  imported,
  joinMembers,
  model,
  service,
  sourceOf,
  standardExport,
  standardImport,
} from './standard-members.ts';

const sticky = (timeoutSeconds) => ({
  sessionAffinity: 'ClientIP',
  sessionAffinityConfig: { clientIP: { timeoutSeconds } },
});
const portsIn = (cluster) =>
  cluster.read(standardImport()).spec.ports.map(({ name, port }) => `${name}/${port}`);

beforeEach(joinMembers);

test.each([
  ['TypeConflict', {}, { clusterIP: 'None' }, { type: 'ClusterSetIP' }],
  ['SessionAffinityConflict,SessionAffinityConfigConflict', {}, sticky(10), { sessionAffinity: 'None' }],
  ['SessionAffinityConfigConflict', sticky(10), sticky(20), sticky(10)],
  [
    'InternalTrafficPolicyConflict',
    { internalTrafficPolicy: 'Local' },
    {},
    { internalTrafficPolicy: 'Local' },
  ],
  [
    'TrafficDistributionConflict',
    { trafficDistribution: 'PreferClose' },
    {},
    { trafficDistribution: 'PreferClose' },
  ],
  ['IPFamilyConflict', {}, { ipFamilies: ['IPv4', 'IPv6'] }, { ipFamilies: ['IPv4'] }],
  [
    'PortConflict',
    {},
    { ports: [{ ...HTTP, appProtocol: 'h2c' }] },
    { ports: [expect.not.objectContaining({ appProtocol: 'h2c' })] },
  ],
])(
  'KEP-5, KEP-8, KEP-10: %s goes on every export, and the loser still serves',
  async (reason, older, newer, spec) => {
    exportFrom(b, older);
    exportFrom(a, newer);
    await model.settle();
    expect([conflictIn(a), conflictIn(b)]).toEqual([`True/${reason}`, `True/${reason}`]);
    expect(conditionIn(a.read(standardExport()), 'Conflict').message).toMatch(
      /oldest, in cluster b, .* differs? in a/,
    );
    expect(c.read(standardImport()).spec).toMatchObject(spec);
    expect(
      imported(c)
        .map((one) => [sourceOf(one), one.ports.length])
        .sort(),
    ).toEqual([
      ['a', 1],
      ['b', 1],
    ]);
  },
);

test.each([
  ['older', () => 0],
  ['newer', (count) => count - 1],
])(
  'KEP-6, KEP-7, scenario 12: the union is the same when the %s export is handled first',
  async (_which, pick) => {
    exportFrom(c);
    exportFrom(a, { ports: [{ ...HTTP, port: 81 }, GRPC, { ...HTTP, name: 'web' }] });
    await model.settle(pick);
    expect(portsIn(b)).toEqual(['http/80', 'grpc/90']);
    expect(
      Object.fromEntries(imported(b).map((one) => [sourceOf(one), one.ports.map(({ name }) => name)])),
    ).toEqual({ c: ['http'], a: ['grpc'] });

    c.remove(standardExport());
    await model.settle(pick);
    expect([portsIn(b), conflictIn(a), imported(b)[0].ports.length]).toEqual([
      ['http/81', 'grpc/90', 'web/80'],
      'False/NoConflicts',
      3,
    ]);
  },
);

test('KEP-5: age is that of the ServiceExport, not of its record, and a tie goes to the lower cluster id', async () => {
  c.apply(standardExport());
  exportFrom(b, { ports: [{ ...HTTP, port: 82 }] });
  a.apply(service({ ports: [{ ...HTTP, port: 81 }] }), standardExport());
  await model.settle();
  expect(portsIn(b)).toEqual(['http/81']);
  exportFrom(c);
  await model.settle();
  expect(portsIn(b)).toEqual(['http/80']);
});

test('KEP-6: the order of ports and their target ports are no conflict', async () => {
  exportFrom(a, { ports: [HTTP, GRPC] });
  exportFrom(b, { ports: [GRPC, { ...HTTP, targetPort: 'web' }] });
  await model.settle();
  expect(conflictIn(a)).toBe('False/NoConflicts');
});
