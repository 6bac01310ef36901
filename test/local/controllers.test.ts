// Kubernetes' own controllers in the local fleet, and the kubelet's stand-in.
import { expect } from 'vitest';
import { test } from '../support/fleet.ts';

test('workloads get running pods, and Services get slices that follow them', async ({ site }) => {
  const [admin, { namespace }] = [site.members[0], site];
  const apps = `/apis/apps/v1/namespaces/${namespace}`;
  const pods = `/api/v1/namespaces/${namespace}/pods`;
  const labels = { app: 'web' };
  const podSpec = (containerPort) => ({
    containers: [{ name: 'main', image: 'none', ports: [{ name: 'named', containerPort }] }],
  });
  const workload = (name, port, spec) => ({
    metadata: { name },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: podSpec(port) },
      ...spec,
    },
  });
  const slices = () => admin.list(site.slice());
  const listed = async (family) =>
    (await slices())
      .filter(({ addressType }) => addressType === family)
      .flatMap(({ ports, endpoints }) => (endpoints ?? []).map((one) => ({ ...one, port: ports[0]?.port })));
  const endpoints = async () =>
    (await listed('IPv4'))
      .map(({ port, hostname = '-', conditions }) => `${port} ${hostname} ${conditions.ready}`)
      .sort();
  const addresses = async (family) => [...new Set((await listed(family)).map((one) => one.addresses[0]))];
  const set = (path, pointer, value) => admin.call('PATCH', path, [{ op: 'add', path: pointer, value }]);

  const service = site.service({
    selector: labels,
    clusterIP: 'None',
    ipFamilyPolicy: 'RequireDualStack',
    ports: [{ port: 80, targetPort: 'named' }],
  });
  const claim = {
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  };
  await admin.create(service);
  await admin.call('POST', `${apps}/deployments`, workload('front', 8080, { replicas: 2 }));
  await admin.call(
    'POST',
    `${apps}/statefulsets`,
    workload('db', 9090, { replicas: 2, serviceName: 'web', volumeClaimTemplates: [claim] }),
  );
  await admin.call('POST', pods, {
    metadata: { name: 'placed', labels },
    spec: { ...podSpec(7070), nodeName: 'elsewhere' },
  });
  await expect
    .poll(endpoints)
    .toEqual(['7070 - true', '8080 - true', '8080 - true', '9090 db-0 true', '9090 db-1 true']);
  expect(await addresses('IPv4')).toEqual(Array(5).fill(expect.stringMatching(/^10\.129\./)));
  await expect.poll(() => addresses('IPv6')).toEqual(Array(5).fill(expect.stringMatching(/^fd00:10:129::/)));

  await admin.call('DELETE', `${pods}/placed`);
  await set(`${apps}/deployments/front`, '/spec/replicas', 1);
  await set(`${apps}/deployments/front`, '/spec/template/spec', podSpec(8081));
  await set(`${pods}/db-1/status`, '/status/conditions', [{ type: 'Ready', status: 'False' }]);
  await expect.poll(endpoints).toEqual(['8081 - true', '9090 db-0 true', '9090 db-1 false']);

  // The garbage collector does the rest.
  for (const path of [`${apps}/deployments/front`, `${apps}/statefulsets/db`])
    await admin.call('DELETE', path);
  await admin.remove(service);
  await expect.poll(() => admin.call('GET', pods)).toHaveProperty('items', []);
  await expect.poll(slices).toEqual([]);
});

test("a service account's Secret is filled with a token that the cluster accepts", async ({ site }) => {
  const [admin, { namespace }] = [site.members[0], site];
  const core = `/api/v1/namespaces/${namespace}`;
  await admin.call('POST', `${core}/serviceaccounts`, { metadata: { name: 'robot' } });
  await admin.call('POST', `${core}/secrets`, {
    metadata: { name: 'robot', annotations: { 'kubernetes.io/service-account.name': 'robot' } },
    type: 'kubernetes.io/service-account-token',
  });
  const stored = async () => (await admin.call('GET', `${core}/secrets/robot`)).data?.token;
  await expect.poll(stored).toBeDefined();
  const spec = { token: Buffer.from(await stored(), 'base64').toString() };
  const { status } = await admin.call('POST', '/apis/authentication.k8s.io/v1/tokenreviews', { spec });
  expect(status.user.username).toBe(`system:serviceaccount:${namespace}:robot`);
});
