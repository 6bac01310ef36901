import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, expect } from 'vitest';
import { stringify } from 'yaml';
import { readManifests } from '../../shared/cli/check/files.ts';
import { findMistakes } from '../../shared/cli/check/rules.ts';
import { packagePath } from '../../shared/cli/common/package-path.ts';
import { test, until } from '../support/fleet.ts';
import {
  HTTP,
  kubeFleetCrd,
  member,
  memberManifests,
  N,
  serviceManifests,
  stateOf,
  withMeta,
} from '../support/manifests.ts';
import { fleetwire } from './run.ts';
import { viewerOf } from './viewer.ts';

const HOME = await mkdtemp(join(tmpdir(), 'fleetwire-check-'));
afterAll(() => rm(HOME, { recursive: true }));

const { service, serviceExport, standardExport, multiClusterService } = memberManifests('shop');
const { backend, profile } = serviceManifests('shop');
const AZURE = 'service.beta.kubernetes.io/azure-';
const balancer = (annotations = {}) =>
  service({ type: 'LoadBalancer' }, { [`${AZURE}dns-label-name`]: 'web', ...annotations });
const documents = (objects) => objects.map((one) => stringify(one)).join('---\n');

let serial = 0;

async function saved(content, name = `${++serial}.yaml`) {
  await mkdir(dirname(join(HOME, name)), { recursive: true });
  await writeFile(join(HOME, name), content);
  return join(HOME, name);
}

async function found(content) {
  const { manifests, problems } = await readManifests([await saved(content)], 'default');
  return [...problems, ...findMistakes(manifests, undefined)];
}

test.for([
  [[], [balancer(), serviceExport(5), standardExport(), multiClusterService(), profile(), backend()]],
  [['NoService'], [serviceExport(), memberManifests('other').service()]],
  [['ExternalName'], [service({ type: 'ExternalName' }), standardExport(), serviceExport()]],
  [['Headless'], [service({ clusterIP: 'None' }), serviceExport(), standardExport()]],
  [
    ['NoService'],
    [
      service({}, { 'fleetwire.dev/derived-as': 'web', 'fleetwire.dev/imported-service': 'shop/db' }),
      standardExport(),
      serviceExport(),
    ],
  ],
  [['Invalid'], [service({ ports: 80 }), serviceExport()]],
  [['InvalidWeight'], [service(), serviceExport(1001)]],
  [
    ['InvalidClusterSelector'],
    [service(), withMeta(standardExport(), { annotations: { 'fleetwire.dev/fallback': 'none' } })],
  ],
  [
    ['InvalidAnnotation'],
    [service(), withMeta(serviceExport(), { annotations: { 'fleetwire.dev/prefers': 'cluster' } })],
  ],
  [['ZeroWeight'], [service(), serviceExport(0)]],
  [['Invalid'], [service(), withMeta(serviceExport(), { annotations: { [`${N}/weight`]: 5 } })]],
  [['Invalid'], [service(), standardExport({ exportedLabels: { a: 'b c' } })]],
  [['Invalid'], [multiClusterService('web', {})]],
  [['Invalid'], [profile(), backend({ weight: 1001 })]],
  [['Invalid'], [profile(), backend({ backend: { namespace: 'a.b', name: 'web' } })]],
  [['Invalid'], [member('a', { addressRanges: ['10.0.0.0/33'] })]],
  [['Invalid'], [{ ...serviceExport(), kind: 'Serviceexport' }]],
  [['Invalid'], [service(), { ...serviceExport(), apiVersion: `${N}/v1` }]],
  [['UnknownField'], [profile({ monitorConfig: { prot: 'TCP' } })]],
  [
    ['PortConflict'],
    [service(), serviceExport(), service({ ports: [{ ...HTTP, port: 81 }] }), serviceExport()],
  ],
  [[], [service(), serviceExport(), service({ ports: [{ name: 'http', port: 80 }] })]],
  [['NotExported'], [balancer(), profile(), backend()]],
  [['NotLoadBalancer'], [service(), serviceExport(), profile(), backend()]],
  [
    ['InternalLoadBalancer'],
    [balancer({ [`${AZURE}load-balancer-internal`]: 'true' }), serviceExport(), profile(), backend()],
  ],
  [['NoDnsLabel'], [service({ type: 'LoadBalancer' }), standardExport(), profile(), backend()]],
  [[], [service({ type: 'LoadBalancer' }), standardExport(), profile(), backend({ target: 'Hostname' })]],
  [['NoProfile'], [backend()]],
])('check finds %j (%#)', async ([causes, objects]) => {
  expect((await found(documents(objects))).map(({ cause }) => cause)).toEqual(causes);
});

const OBJECTS = [service(), serviceExport('abc')];
const CLEAN = documents(OBJECTS);
const ANCHORED = `apiVersion: v1
kind: List
items:
  - { apiVersion: v1, kind: Service, metadata: &name { namespace: shop, name: web, creationTimestamp: null }, spec: { ports: [{ port: 80 }] } }
  - apiVersion: ${N}/v1beta1
    kind: ServiceExport
    spec:
    metadata: { <<: *name, labels: { released: 2030-01-01 }, annotations: { ${N}/weight: abc } }
`;

test.for([
  ['many documents', CLEAN],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['CR', CLEAN.replaceAll('\n', '\r')],
  ['a BOM', `\uFEFF${CLEAN}`],
  ['UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le')],
  ['comments, empty documents and other YAML', `# web\n---\n---\nreplicas: 3\n--- # next\n${CLEAN}---\n`],
  ['a List', stringify({ apiVersion: 'v1', kind: 'List', items: OBJECTS })],
  ['JSON', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: OBJECTS }, undefined, '\t')],
  ['anchors, merges and nulls', ANCHORED],
])('a file with %s reads like a clean one', async ([_form, content]) => {
  const [problem, ...rest] = await found(content);
  const text = typeof content === 'string' ? content : content.toString('utf16le');
  expect([problem.cause, text.split(/\r\n?|\n/)[problem.line - 1], rest]).toEqual([
    'InvalidWeight',
    expect.stringContaining('abc'),
    [],
  ]);
});

const LAUGHS = [
  'a0: &a0 [x]',
  ...Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`),
].join('\n');

test.for([
  ['a tab', 'kind: A\n---\nkind: B\n\tname: b\n', 4, /tab/i],
  ['a repeated key', 'kind: A\nkind: B\n', 2, /unique/],
  [
    'an object with no apiVersion',
    'a: b\n---\nkind: Service\nmetadata: { name: web }\n',
    3,
    /needs an apiVersion/,
  ],
  ['an alias bomb', LAUGHS, 1, /aliases expand more than 1000 times/],
  ['endless nesting', '['.repeat(20_000), undefined, /./],
  ['too many bytes', Buffer.alloc(9 * 2 ** 20, 'a'), undefined, /larger than 8 MiB/],
])('a file with %s is refused', async ([_fault, content, line, message]) => {
  expect(await found(content)).toEqual([
    expect.objectContaining({
      cause: 'Unreadable',
      message: expect.stringMatching(message),
      ...(line && { line }),
    }),
  ]);
});

test('check reads folders and standard input with no kubeconfig, and its exit code tells the result', async () => {
  await saved(documents([service()]), 'app/base/service.yml');
  await saved('not: [checked', 'app/.git/config.yaml');
  await symlink(join(HOME, 'app'), join(HOME, 'app/loop'));
  const file = await saved(documents([serviceExport('\u001B[2J')]), 'app/export.yaml');
  const check = (...args) => fleetwire(['check', ...args], { HOME });
  expect(await check('-f', join(HOME, 'app'))).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(
      `^${file}:7: error: ServiceExport shop/web: .*"\\\\u001b\\[2J".*\n2 objects checked: 1 error`,
    ),
  });
  expect(
    await check('-f', await saved('a: [', 'broken\u001B.yaml'), '-f', join(HOME, 'app/base')),
  ).toMatchObject({ code: 1, stderr: expect.stringMatching(/^error: .*broken\\u001b\.yaml:1: /) });
  expect(await check('-f', join(HOME, 'absent'))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('absent does not exist'),
  });

  const stdout = await new Promise((resolve, reject) => {
    const args = [packagePath('dist/cli.js'), 'check', '-f', '-', '-n', 'shop'];
    const child = execFile(process.execPath, args, { env: { HOME } }, (error, text) =>
      error ? reject(new Error(text)) : resolve(text),
    );
    child.stdin?.end(documents([withMeta(service(), { namespace: undefined }), serviceExport()]));
  });
  expect(stdout).toBe('2 objects checked: 0 errors, 0 warnings.\n');
});

test("SNP-1 to SNP-4: check reads a placement's latest group whole or not at all, and compares it with the hub", async ({
  fleet,
  hub,
  shop,
}) => {
  const GROUP = 'placement.kubernetes-fleet.io';
  const SNAPSHOTS = `/apis/${GROUP}/v1beta1/clusterresourcesnapshots`;
  const { run, json } = await viewerOf(fleet);
  await hub.create(kubeFleetCrd('ClusterResourceSnapshot', 'Cluster', GROUP), shop.backend());
  const existing = await hub.create(shop.exported('a', { ports: [{ ...HTTP, port: 81 }] }));
  await until(() => hub.call('GET', SNAPSHOTS));
  await expect.poll(async () => stateOf(await hub.read(existing), 'Conflict')).toBe('False/NoConflictFound');
  const own = memberManifests(shop.namespace);
  const snapshot = (name, placement, index, count, selectedResources) =>
    hub.call('POST', SNAPSHOTS, {
      apiVersion: `${GROUP}/v1beta1`,
      kind: 'ClusterResourceSnapshot',
      metadata: {
        name,
        labels: {
          'kubernetes-fleet.io/parent-CRP': placement,
          'kubernetes-fleet.io/resource-index': index,
          ...(count !== undefined && { 'kubernetes-fleet.io/is-latest-snapshot': 'true' }),
        },
        annotations: count ? { 'kubernetes-fleet.io/number-of-resource-snapshots': count } : {},
      },
      spec: { selectedResources },
    });
  const fails = async (placement, cause) =>
    expect(await run('check', '--placement', placement)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(cause),
    });

  await snapshot('old', 'shop', '0', undefined, [own.serviceExport('abc')]);
  await snapshot('first', 'shop', '1', '2', [own.serviceExport()]);
  await fails('shop', 'has 1 of the 2 snapshots');
  await snapshot('second', 'shop', '1', undefined, [own.service()]);
  expect(await json('check', '--placement', 'shop')).toMatchObject({
    code: 2,
    objects: 2,
    problems: [
      { source: 'second', cause: 'PortConflict', severity: 'warning' },
      { source: 'second', cause: 'NotLoadBalancer' },
    ],
  });

  await snapshot('single', 'one', '0', '1', [service()]);
  await snapshot('stray', 'one', '0', undefined, [serviceExport('abc')]);
  expect(await json('check', '--placement', 'one')).toMatchObject({ code: 0, objects: 1 });
  await snapshot('no-count', 'no-count', '0', '', []);
  await snapshot('bad-index', 'bad-index', 'x', '1', []);
  await Promise.all([
    fails('no-count', 'number-of-resource-snapshots is ""'),
    fails('bad-index', 'resource-index is "x"'),
    fails('absent', 'no latest snapshot'),
  ]);
});
