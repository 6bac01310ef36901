import { readFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { clientConfig } from '../../infra/local/clusters.ts';
import { MultiClusterService, ServiceExport } from '../../shared/api/services.ts';
import { SharingPolicy } from '../../shared/api/sharing-policy.ts';
import { Arm } from '../../shared/azure/arm.ts';
import { TrafficManager } from '../../shared/azure/traffic-manager.ts';
import { KubeClient } from '../../shared/kube/client.ts';
import { test } from '../support/fleet.ts';
import { N } from '../support/manifests.ts';

function kubeAs(fleet, user) {
  const client = new KubeClient(clientConfig(fleet.hub, user));
  onTestFinished(() => client.close());
  return client;
}

function trafficManager({ arm, caFile }, subscriptionId = arm.subscriptionId) {
  const credential = { getToken: () => Promise.resolve({ token: arm.token, expiresOnTimestamp: Infinity }) };
  return new TrafficManager(
    new Arm({ endpoint: arm.url, subscriptionId, ca: readFileSync(caFile, 'utf8') }, credential),
  );
}

const signal = new AbortController().signal;

test('RT-9: a stale write is refused, and deleting what is already gone is success', async ({
  fleet,
  shop,
}) => {
  const client = kubeAs(fleet, 'admin');
  const kind = MultiClusterService;
  const { metadata: stale } = await client.create(kind, {
    metadata: { namespace: shop.namespace, name: 'x' },
    spec: {},
  });
  const { metadata: fresh } = await client.update(kind, stale, { annotations: { changed: 'yes' } });
  await expect(client.update(kind, stale, { finalizers: [`${N}/x`] })).rejects.toMatchObject({ status: 409 });
  await expect(client.setStatus(kind, stale, {})).rejects.toMatchObject({ status: 409 });
  await expect(client.delete(kind, stale)).rejects.toMatchObject({ status: 409 });
  await client.delete(kind, fresh);
  await client.delete(kind, fresh);
  expect(await client.get(kind, fresh)).toBeUndefined();
});

test('annotating needs only the uid, and leaves other annotations alone', async ({ fleet, shop }) => {
  const [client, kind] = [kubeAs(fleet, 'admin'), MultiClusterService];
  const { metadata } = await client.create(kind, {
    metadata: { namespace: shop.namespace, name: 'x', annotations: { kept: '1', old: '1' } },
    spec: {},
  });
  await Promise.all(['a', 'b'].map((key) => client.annotate(kind, metadata, { [key]: '2' })));
  const after = await client.annotate(kind, metadata, { old: undefined });
  expect(after.metadata.annotations).toEqual({ kept: '1', a: '2', b: '2' });
  await expect(client.annotate(kind, { ...metadata, uid: 'other' }, { a: '3' })).rejects.toMatchObject({
    status: 409,
  });
});

test('a labelled list has only the objects with every label', async ({ fleet, shop: { namespace } }) => {
  const [client, kind] = [kubeAs(fleet, 'admin'), MultiClusterService];
  for (const [name, labels] of Object.entries({ one: { a: '1' }, both: { a: '1', b: '2' } }))
    await client.create(kind, { metadata: { namespace, name, labels }, spec: {} });
  const pages = await Array.fromAsync(client.pages(kind, { namespace, labelSelector: 'a=1,b=2' }));
  expect(pages.flatMap(({ objects }) => objects.map(({ metadata }) => metadata.name))).toEqual(['both']);
});

test('a kind that is not served is an error, not a missing object', async ({ fleet }) => {
  const get = kubeAs(fleet, 'admin').get(
    { ...MultiClusterService, version: 'v9' },
    { namespace: 'default', name: 'x' },
  );
  await expect(get).rejects.toMatchObject({ kindNotServed: true });
});

test("the relay may not write, and the functions may not read others' Secrets or delete what users wrote", async ({
  fleet,
}) => {
  const may = (user, ...what) =>
    fleet.kubectl('hub', ['auth', 'can-i', `--as=${user}`, '-A', ...what]).then(
      () => true,
      () => false,
    );
  expect(await may('fleetwire-relay', 'watch', `serviceimports.${N}`)).toBe(true);
  expect(await may('fleetwire-relay', 'patch', `serviceimports.${N}`)).toBe(false);
  expect(await may('fleetwire-functions', 'get', 'secrets')).toBe(false);
  expect(await may('fleetwire-functions', 'delete', 'trafficmanagerprofiles')).toBe(false);
});

test.for(['', '..', 'a/b', 'a?b', '%2e%2e'])(
  'the name %j never becomes part of a path',
  async (name, { fleet }) => {
    const [kube, azure] = [kubeAs(fleet, 'admin'), trafficManager(fleet)];
    const profile = { resourceGroup: 'rg', name: 'p' };
    for (const call of [
      () => kube.get(MultiClusterService, { namespace: 'default', name }),
      () => kube.get(MultiClusterService, { namespace: name, name: 'x' }),
      () => azure.read({ ...profile, resourceGroup: name }, signal),
      () => azure.write({ verb: 'deleteProfile', profile: { ...profile, name } }, signal),
      () => azure.write({ verb: 'deleteEndpoint', profile, type: 'AzureEndpoints', name }, signal),
    ]) {
      await expect(call()).rejects.toThrow(RangeError);
    }
  },
);

test('TMB-1, TMP-1: deleting what Azure no longer has is success', async ({ fleet }) => {
  const profile = { resourceGroup: 'rg', name: 'absent' };
  for (const write of [
    { verb: 'deleteProfile' },
    { verb: 'deleteEndpoint', type: 'AzureEndpoints', name: 'x' },
  ]) {
    expect(await trafficManager(fleet).write({ ...write, profile }, signal)).toBeUndefined();
  }
});

test('the id and time of a request are left out of an Azure error, so that a retry does not look like news', () => {
  const arm = new Arm(
    { endpoint: 'https://127.0.0.1:1', subscriptionId: 's' },
    { getToken: () => Promise.resolve(null) },
  );
  const error = new Error(`Failed. Activity Id: '${crypto.randomUUID()}' Timestamp: 2030-01-01T00:00:00Z`);
  expect(arm.describe(Object.assign(error, { statusCode: 500 })).message).toBe('500: Failed.');
});

test('a wrong subscription is a failure, not proof that a profile is gone', async ({ fleet }) => {
  const profile = { resourceGroup: 'rg', name: 'absent' };
  expect(await trafficManager(fleet).read(profile, signal)).toEqual({ state: 'missing' });
  expect(await trafficManager(fleet, crypto.randomUUID()).read(profile, signal)).toMatchObject({
    state: 'failed',
  });
});

test('a kind that the hub lacks is not served, even where rights are checked first', async ({ fleet }) => {
  const list = (kind) => kubeAs(fleet, 'fleetwire-relay').list(kind);
  await expect(list({ ...SharingPolicy, plural: 'laterkinds' })).rejects.toMatchObject({
    kindNotServed: true,
  });
  await expect(list(ServiceExport)).rejects.toMatchObject({ status: 403, kindNotServed: false });
});
