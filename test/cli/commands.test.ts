import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { fleetwire } from './run.ts';

const TOKEN = 'the-users-own-token';
const CA = '-----BEGIN CERTIFICATE-----\nQ0E=\n-----END CERTIFICATE-----\n';
const [RELAY, FUNCTIONS] = ['a', 'b'].map((digit) => `${digit.repeat(8)}-0000-0000-0000-000000000000`);

// Stands for every cluster, and hangs up on whoever calls.
let calls = 0;
const listener = createServer((socket) => {
  calls++;
  socket.destroy();
}).listen(0, '127.0.0.1');
await once(listener, 'listening');
const SERVER = `https://127.0.0.1:${(listener.address() as AddressInfo).port}`;

const dir = mkdtempSync(join(tmpdir(), 'fleetwire-cli-'));
afterAll(() => {
  listener.close();
  rmSync(dir, { recursive: true });
});

function save(name, text) {
  const path = join(dir, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

/** A context for each name, the first of them current. Its server's path tells which file it came from. */
const kubeconfig = (file, names, cluster = {}) =>
  save(
    file,
    stringify({
      'current-context': names[0],
      clusters: names.map((name) => ({ name, cluster: { server: `${SERVER}/${file}`, ...cluster } })),
      users: names.map((name) => ({ name, user: { token: TOKEN } })),
      contexts: names.map((name) => ({ name, context: { cluster: name, user: name } })),
    }),
  );

kubeconfig('.kube/config', ['west', 'hub', 'Admin@East'], {
  'certificate-authority-data': btoa(CA),
  'tls-server-name': 'api.west',
});

const run = (args, env = {}) => fleetwire(args, { HOME: dir, ...env });

async function dryRun(args, env = {}) {
  const { code, stdout, stderr } = await run(['join', '--dry-run', ...args], env);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const objects = parseAllDocuments(stdout, { version: '1.1' }).map((document) => document.toJS());
  return { stdout, objects, member: objects.find(({ kind }) => kind === 'Member') };
}

describe('join --dry-run', () => {
  test('prints both parts, with no credential or mark, and calls no cluster', async () => {
    const before = calls;
    const { stdout, member } = await dryRun([]);
    expect(member.metadata).toEqual({ name: 'west' });
    expect(member.spec).toEqual({
      server: `${SERVER}/.kube/config`,
      certificateAuthority: CA,
      tlsServerName: 'api.west',
      auth: { secretRef: { name: 'member-west-credentials' } },
    });
    expect(stdout).toContain('create secret generic member-west-credentials');
    expect(stdout).not.toMatch(new RegExp(`${TOKEN}|made-for|ownerReferences|kind: Secret`));
    const [forMember, forHub] = [await dryRun(['--only', 'member']), await dryRun(['--only', 'hub'])];
    expect(forMember.stdout + forHub.stdout).toBe(stdout);
    expect(forHub.objects.map(({ kind }) => kind)).toEqual(['Namespace', 'Member']);
    expect(forMember.stdout).toMatch(/name: fleetwire-view[^]*name: fleetwire-edit/);
    expect(calls).toBe(before);
  });

  test("takes kubectl's spelling, and quotes a name that YAML would read as a boolean", async () => {
    const { stdout } = await run(['join', '--dry-run=client', 'no', '--only', 'hub']);
    expect(stdout).toContain('name: "no"');
  });

  test('with Entra ID, the relay may only read', async () => {
    const { objects, member } = await dryRun([
      ...['--auth', 'entra', '--relay-principal', RELAY.toUpperCase(), '--functions-principal', FUNCTIONS],
      ...['--resource-group', 'ips', '--server', `${SERVER}/inside/`, '--system-namespace', 'wire'],
    ]);
    expect(member.spec).toMatchObject({ server: `${SERVER}/inside`, publicIPs: { resourceGroup: 'ips' } });
    expect(member.spec.auth).toEqual({ entra: {} });
    const grants = objects.flatMap(({ subjects = [], roleRef, metadata }) =>
      subjects.map(({ kind, name }) => `${kind} ${name} ${roleRef.name} ${metadata.namespace ?? '*'}`),
    );
    expect(grants).toEqual([
      `User ${RELAY} fleetwire-reader *`,
      `User ${FUNCTIONS} fleetwire-reader *`,
      `User ${FUNCTIONS} fleetwire-writer *`,
    ]);
    expect(objects.map(({ kind }) => kind)).not.toContain('ServiceAccount');
  });

  test('carries the network, the load balancers and the labels, and warns of EKS', async () => {
    const { stdout, stderr } = await run([
      ...['join', '--dry-run', '--network', 'west', '--load-balancer', 'eks'],
      ...['--label', 'example.com/live=true', '--label', 'env=test', '--label', 'env-', '--label', 'tier='],
    ]);
    const objects = parseAllDocuments(stdout, { version: '1.1' }).map((document) => document.toJS());
    const { metadata, spec } = objects.find(({ kind }) => kind === 'Member');
    expect(metadata.labels).toEqual({ 'example.com/live': 'true', tier: '' });
    expect(spec.loadBalancers.annotations).toHaveProperty(
      ['service.beta.kubernetes.io/aws-load-balancer-scheme'],
      'internal',
    );
    const { annotations } = objects.find((one) => one.metadata.name === 'fleetwire-writer').metadata;
    expect([spec.network, JSON.parse(annotations['fleetwire.dev/member-settings'])]).toEqual([
      'west',
      { network: 'west', loadBalancers: spec.loadBalancers, labels: metadata.labels },
    ]);
    expect(stderr).toMatch(/^warning: on EKS a load balancer has only a hostname/);
  });

  test('copies only the certificates of a CA file, found beside the kubeconfig', async () => {
    save('nested/ca.pem', `-----BEGIN PRIVATE KEY-----\nS0VZ\n-----END PRIVATE KEY-----\n${CA}`);
    const file = kubeconfig('nested/config', ['west'], { 'certificate-authority': 'ca.pem' });
    expect((await dryRun(['--kubeconfig', file])).member.spec.certificateAuthority).toBe(CA);
  });
});

test('KUBECONFIG merges its files, the first winning, and the flag overrides it', async () => {
  const [first, second] = [kubeconfig('first', ['a', 'both']), kubeconfig('second', ['b', 'both'])];
  const env = { KUBECONFIG: [join(dir, 'missing'), save('empty', ''), first, second].join(delimiter) };
  const chosen = async (...args) => {
    const { member } = await dryRun(args, env);
    return `${member.metadata.name} ${member.spec.server.split('/').at(-1)}`;
  };
  expect(await chosen()).toBe('a first');
  expect(await chosen('--context', 'b')).toBe('b second');
  expect(await chosen('--context', 'both')).toBe('both first');
  expect(await chosen('--kubeconfig', second)).toBe('b second');
});

const insecure = kubeconfig('insecure', ['west', 'hub'], { 'insecure-skip-tls-verify': true });
const broken = save('broken', `users:\n- user: {token: ${TOKEN}\n  name: [`);

test.for<[string, string[], object?]>([
  ['is not a valid member name', ['join', 'West.1']],
  ['is not a valid member name', ['leave', '../west']],
  ['is not a valid namespace', ['join', '--system-namespace', 'a/b']],
  ["cannot be a member's name", ['join', '--context', 'Admin@East']],
  ['the contexts are: west, hub', ['join', '--context', 'north']],
  ['there is no kubeconfig at', ['join', 'west'], { HOME: join(dir, 'nobody') }],
  ['is not a valid kubeconfig', ['join', '--kubeconfig', broken]],
  ['give --hub-context', ['join', '--hub-kubeconfig', kubeconfig('hubless', ['west'])]],
  ['insecure-skip-tls-verify', ['join', '--kubeconfig', insecure]],
  ['--server must be an https URL', ['join', '--server', SERVER.replace('//', `//me:${TOKEN}@`)]],
  ['--auth entra needs', ['join', '--auth', 'entra', '--relay-principal', RELAY]],
  ['need --auth entra', ['join', '--relay-principal', RELAY]],
  ['must be a GUID', ['join', '--subscription', 'mine']],
  ['lower-case letters, digits and inner hyphens', ['join', '--network', '']],
  ['Use a CIDR', ['join', '--address-range', '10.0.0.0/33']],
  ['Allowed choices are aks, gke, eks', ['join', '--load-balancer', 'azure']],
  ['Use KEY=VALUE, or KEY-', ['join', '--label', 'env']],
  ['A key has', ['join', '--label', 'a/b/c=d']],
  ['A value has', ['join', '--label', 'env=prod-']],
  ['--only needs --dry-run', ['join', '--only', 'hub']],
  ['Use a form like 90s', ['leave', 'west', '--timeout', 'soon']],
  ['cannot be reached at', ['join']],
  ['the hub (context "hub") cannot be reached', ['leave', 'west']],
])('one line says: %s', async ([message, args, env]) => {
  const { code, stdout, stderr } = await run(args, env);
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toContain(message);
  expect(stderr).not.toContain(TOKEN);
});

test.for(['join', 'leave'])('%s --help has examples', async (command) => {
  expect((await run([command, '--help'])).stdout).toContain(`Examples:\n  fleetwire ${command} `);
});
