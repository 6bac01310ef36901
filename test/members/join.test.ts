import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { fleetwire } from '../cli/run.ts';
import { adminOf, pathOf } from '../support/api-server.ts';
import { test, until } from '../support/fleet.ts';
import { member } from '../support/manifests.ts';
import { withMember } from '../support/members.ts';

const NAME = 'member-3';
const EXPORTS = 'serviceexports.networking.fleet.azure.com';
const ACCESS = 'clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts';

const run = (fleet, ...args) => fleetwire(args, { HOME: fleet.logDir, KUBECONFIG: fleet.kubeconfig });

async function succeed(fleet, ...args) {
  const result = await run(fleet, ...args);
  expect(result.code, result.stderr).toBe(0);
  return result;
}

const get = async (fleet, cluster, resources) =>
  JSON.parse(await fleet.kubectl(cluster, ['get', resources, '-A', '-o', 'json'])).items;

const label = ({ kind, metadata }) => `${kind} ${metadata.name}`;

/** All that join made for the member, on both sides. */
async function marked(fleet, name = NAME) {
  const objects = [
    ...(await get(fleet, 'hub', 'members.fleetwire.dev,namespaces,secrets')),
    ...(await get(fleet, NAME, `crds,namespaces,${ACCESS}`)),
  ];
  return objects.filter(({ metadata }) => metadata.annotations?.['fleetwire.dev/made-for'] === name);
}

const versions = async (fleet) =>
  (await marked(fleet)).map(
    // Fleetwire writes a Member's status whenever it likes.
    (one) =>
      `${label(one)} ${one.kind === 'Member' ? one.metadata.generation : one.metadata.resourceVersion}`,
  );

/** Has the member joined again after the test, with the spec that the local fleet gave it. */
async function restoreAfterwards(fleet) {
  const { spec } = (await marked(fleet)).find(({ kind }) => kind === 'Member');
  onTestFinished(async () => {
    await succeed(fleet, 'join', '--context', NAME);
    const patch = JSON.stringify({ spec });
    await fleet.kubectl('hub', ['patch', 'members.fleetwire.dev', NAME, '--type=merge', '-p', patch]);
  });
}

test("RT-11: leaving removes what is ours and keeps the user's, and both commands can be repeated", async ({
  fleet,
}) => {
  await restoreAfterwards(fleet);
  const metadata = { namespace: 'leaver', name: 'web' };
  const items = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: metadata.namespace } },
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ port: 80 }] } },
    { apiVersion: 'networking.fleet.azure.com/v1beta1', kind: 'ServiceExport', metadata },
  ];
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  await fleet.kubectl('hub', ['create', 'namespace', metadata.namespace]);
  await fleet.kubectl(NAME, ['create', '-f', '-'], list);
  onTestFinished(() => fleet.kubectl(NAME, ['delete', '-f', '-'], list).then(() => undefined));
  const inLeaver = async (cluster, resources) =>
    (await get(fleet, cluster, resources)).filter((one) => one.metadata.namespace === metadata.namespace);
  const imports = () => inLeaver('hub', 'serviceimports.networking.fleet.azure.com');
  await until(async () => expect(await imports()).toHaveLength(1));

  const before = await versions(fleet);
  const lastExporter = `warning: service leaver/web (fleet API) would lose its last exporter, ${NAME}\n`;
  const { stdout, ...dryRun } = await succeed(fleet, 'leave', NAME, '--context', NAME, '--dry-run');
  expect(dryRun.stderr).toContain(lastExporter);
  const doomed = parseAllDocuments(stdout).map((document) => label(document.toJS()));
  expect(doomed).toEqual(
    expect.arrayContaining([`Member ${NAME}`, 'ClusterRole fleetwire-writer', 'ClusterRole fleetwire-edit']),
  );
  expect(doomed).not.toContain(`CustomResourceDefinition ${EXPORTS}`);
  expect(await versions(fleet)).toEqual(before);

  const { stderr } = await succeed(fleet, 'leave', NAME, '--context', NAME);
  expect(stderr).toContain(lastExporter);
  expect(stderr).toMatch(new RegExp(`Keeping CustomResourceDefinition ${EXPORTS} .* holds ServiceExport`));
  await until(async () => {
    expect((await marked(fleet)).map(label)).toEqual([`CustomResourceDefinition ${EXPORTS}`]);
    expect(await imports()).toEqual([]);
  });
  const kept = await inLeaver(NAME, `services,${EXPORTS}`);
  expect(kept.map(label)).toEqual(['Service web', 'ServiceExport web']);
  expect(kept.flatMap((one) => one.metadata.finalizers ?? [])).toEqual([]);
  expect((await succeed(fleet, 'leave', NAME, '--context', NAME)).stderr).not.toContain('Deleting');

  await succeed(fleet, 'join', '--context', NAME);
  const counted = [
    ['hub', `namespace/fleet-member-${NAME}`],
    [NAME, 'clusterrole/fleetwire-writer'],
  ];
  for (const [cluster, object] of counted)
    await fleet.kubectl(cluster, ['annotate', '--overwrite', object, 'fleetwire.dev/drain-count=2']);
  const joined = await versions(fleet);
  const again = await succeed(fleet, 'join', '--context', NAME);
  expect(await versions(fleet)).toEqual(joined);
  expect(joined).toHaveLength(before.length);
  expect(again.stdout + again.stderr).not.toContain('eyJ');
  await until(async () => expect(await imports()).toHaveLength(1));
});

test('what join made is owned by the Member or the writer role, so that it is collected with them', async ({
  fleet,
}) => {
  const objects = await marked(fleet);
  const ownedBy = (owner) => {
    const { uid } = objects.find((one) => label(one) === owner).metadata;
    return objects
      .filter(({ metadata }) => metadata.ownerReferences?.[0].uid === uid)
      .map(({ kind }) => kind);
  };
  expect(ownedBy(`Member ${NAME}`)).toEqual(['Namespace', 'Secret']);
  expect(ownedBy('ClusterRole fleetwire-writer').join(' ')).toBe(
    'ClusterRole ClusterRole ClusterRole ClusterRoleBinding ClusterRoleBinding ServiceAccount',
  );
});

test("joining again brings a CRD's release label up to date with its schema, and keeps others' labels", async ({
  fleet,
}) => {
  const [crd, release] = [
    'crd/serviceimports.multicluster.x-k8s.io',
    'multicluster.x-k8s.io/release-version',
  ];
  await restoreAfterwards(fleet);
  await fleet.kubectl(NAME, ['label', '--overwrite', crd, `${release}=v0.5.0`, 'team=platform']);
  await succeed(fleet, 'join', '--context', NAME);
  const { metadata } = JSON.parse(await fleet.kubectl(NAME, ['get', crd, '-o', 'json']));
  expect(metadata.labels).toMatchObject({ [release]: 'v0.5.2', team: 'platform' });
});

test("join warns of the network, and keeps a Member's settings even when the hub has lost them", async ({
  fleet,
  hub,
}) => {
  const REGION = 'topology.kubernetes.io/region';
  const [peer, , own] = fleet.members.map(adminOf);
  const node = {
    metadata: { name: 'placed', labels: { [REGION]: 'westus' } },
    spec: { podCIDRs: ['10.250.0.0/24'] },
  };
  for (const admin of [peer, own]) await admin.call('POST', '/api/v1/nodes', node);
  onTestFinished(async () => {
    for (const admin of [peer, own]) await admin.call('DELETE', '/api/v1/nodes/placed').finally(admin.close);
  });
  const joinWith = async (...flags) =>
    (await succeed(fleet, 'join', '--context', NAME, '--timeout', '0', ...flags)).stderr;
  const settings = async () => {
    const { metadata, spec } = await hub.read(member(NAME));
    return [spec.network, spec.loadBalancers, metadata.labels];
  };
  const loadBalancers = {
    annotations: { 'service.beta.kubernetes.io/azure-load-balancer-internal': 'true' },
  };
  const expected = ['west', loadBalancers, { env: 'prod', theirs: 'kept', [REGION]: 'westus' }];

  await withMember(hub, NAME, { '/metadata/labels': { theirs: 'kept' } }, async () => {
    const RANGES = ['10.0.0.0/8', 'fd00::/8'];
    const ranges = async () => (await hub.read(member(NAME))).spec.addressRanges;
    const limits = RANGES.flatMap((range) => ['--address-range', range]);
    const first = await joinWith(
      '--network',
      'west',
      '--load-balancer',
      'aks',
      '--label',
      'env=prod',
      ...limits,
    );
    expect(first).toContain(`Labelling ${NAME} ${REGION}=westus`);
    expect(first).not.toContain('warning');
    await joinWith();
    expect([await settings(), await ranges()]).toEqual([expected, RANGES]);

    // It must go without its finalizer, which Fleetwire may put back in between.
    await until(async () => {
      const { resourceVersion } = (await hub.set(member(NAME), { '/metadata/finalizers': [] })).metadata;
      await hub.call('DELETE', pathOf(member(NAME)), { preconditions: { resourceVersion } });
    });
    expect(await joinWith()).toContain('restoring from its last join: the network west');
    expect([await settings(), await ranges()]).toEqual([expected, undefined]);
    expect((await hub.read(member(NAME))).metadata.generation).toBe(1);

    expect(await joinWith('--address-range', '10.1.0.0/16')).toContain(
      'outside its address ranges (10.250.0.0/24)',
    );

    const removals = ['env', 'theirs', REGION].flatMap((key) => ['--label', `${key}-`]);
    expect(await joinWith('--no-network', '--no-load-balancer', '--no-address-range', ...removals)).toContain(
      `warning: The pod range 10.250.0.0/24 of ${NAME} overlaps one of member-1`,
    );
    expect([await settings(), await ranges()]).toEqual([[undefined, undefined, undefined], undefined]);
  });
});

test('the hub cannot join itself', async ({ fleet }) => {
  const { stderr } = await run(fleet, 'join', 'itself', '--context', 'hub');
  expect(stderr).toContain('the hub cannot be a member');
});

test('join refuses a name that is taken and a second name, before it writes', async ({ fleet }) => {
  const before = await versions(fleet);
  expect((await run(fleet, 'join', 'member-1', '--context', NAME)).stderr).toContain(
    'taken by another cluster',
  );
  expect((await run(fleet, 'join', 'twin', '--context', NAME)).stderr).toContain(`already joined as ${NAME}`);
  const notHub = await run(fleet, 'join', '--context', NAME, '--hub-context', 'member-1');
  expect(notHub.stderr).toContain('has no Member CRD');
  expect(await versions(fleet)).toEqual(before);
});

test('leave never cleans another cluster, and succeeds when the member does not answer', async ({
  fleet,
}) => {
  const before = await versions(fleet);
  const wrong = await succeed(fleet, 'leave', 'unknown', '--context', NAME);
  expect(wrong.stderr).toContain(`is the member ${NAME}`);
  const notes = (await get(fleet, 'hub', 'configmaps')).find(
    (one) => label(one) === 'ConfigMap fleetwire-departures',
  );
  expect(notes.metadata.annotations).toHaveProperty(['gone.fleetwire.dev/unknown']);

  const config = parse(readFileSync(fleet.kubeconfig, 'utf8'));
  // It answers, but not as an API server would.
  config.clusters.find(({ name }) => name === NAME).cluster.server = fleet.functions.url.replace(
    'http:',
    'https:',
  );
  const file = join(fleet.logDir, 'gone.kubeconfig');
  writeFileSync(file, stringify(config), { mode: 0o600 });
  const gone = await succeed(fleet, 'leave', 'unknown', '--kubeconfig', file, '--context', NAME);
  expect(gone.stderr).toMatch(/only the hub's half.*cannot be reached/);
  expect(await versions(fleet)).toEqual(before);
});

test("the API servers accept a dry run's YAML", async ({ fleet }) => {
  for (const [part, cluster] of Object.entries({ member: NAME, hub: 'hub' })) {
    const { stdout } = await succeed(fleet, 'join', '--context', NAME, '--dry-run', '--only', part);
    const args = ['apply', '--server-side', '--dry-run=server', '-f', '-'];
    const applied = await fleet.kubectl(cluster, args, stdout);
    expect(applied.trim().split('\n')).toHaveLength(parseAllDocuments(stdout).length);
  }
});

test('Fleetwire may read no Secret, and write no pod or namespace', async ({ fleet }) => {
  const may = async (verb, resource, namespace) => {
    const spec = {
      user: 'system:serviceaccount:fleet-system:fleetwire-member',
      resourceAttributes: { verb, resource, namespace },
    };
    const review = JSON.stringify({
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SubjectAccessReview',
      spec,
    });
    const args = ['create', '--raw', '/apis/authorization.k8s.io/v1/subjectaccessreviews', '-f', '-'];
    return JSON.parse(await fleet.kubectl(NAME, args, review)).status.allowed;
  };
  for (const verb of ['get', 'list', 'watch']) {
    expect(await may(verb, 'services', 'default')).toBe(true);
    expect(await may(verb, 'secrets', 'default')).toBe(false);
    expect(await may(verb, 'secrets', 'fleet-system')).toBe(false);
  }
  for (const verb of ['create', 'patch', 'delete']) {
    expect(await may(verb, 'services', 'default')).toBe(true);
    for (const resource of ['pods', 'namespaces']) expect(await may(verb, resource, 'default')).toBe(false);
  }
});

test("Kubernetes' own roles let teams read imports and write exports, and no more", async ({ fleet }) => {
  const admin = adminOf(fleet.members[2]);
  onTestFinished(admin.close);
  const rightsOf = async (role) =>
    (await admin.call('GET', `/apis/rbac.authorization.k8s.io/v1/clusterroles/${role}`)).rules
      .filter(({ apiGroups }) => /fleet|multicluster/.test(apiGroups[0]))
      .map(({ apiGroups, resources, verbs }) => `${verbs.join()} ${resources.join()}.${apiGroups.join()}`)
      .sort();
  const written = [
    EXPORTS,
    'serviceexports.multicluster.x-k8s.io',
    'multiclusterservices.networking.fleet.azure.com',
  ];
  const reads = [
    ...written,
    'serviceimports.multicluster.x-k8s.io',
    'serviceimports.networking.fleet.azure.com',
  ].map((resource) => `get,list,watch ${resource}`);
  const writes = written.map((resource) => `create,update,patch,delete,deletecollection ${resource}`);
  await until(async () => {
    expect(await rightsOf('view')).toEqual(reads.toSorted());
    for (const role of ['edit', 'admin']) expect(await rightsOf(role)).toEqual([...reads, ...writes].sort());
  });
});
