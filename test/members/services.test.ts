// From a Service in one real API server to endpoints in another, and in Traffic Manager.
import { expect } from 'vitest';
import { putPublicIp } from '../../infra/local/arm-admin.ts';
import { meanwhile, quiet, record, runResync, test, weightsOf } from '../support/fleet.ts';
import { metric } from '../support/metrics.ts';
import {
  addressesOf,
  conditionIn,
  endpointsAt,
  HTTP,
  memberManifests,
  N,
  newPublicIp,
  stateOf,
} from '../support/manifests.ts';
import { importedAddresses, importedSlices } from '../support/site.ts';

const WEIGHT = `/metadata/annotations/${N}~1weight`;

test('MSE-6, MES-6, MCS-7, MEI-4, MES-1: two members export and a third imports, with no list, nothing forbidden, and silence after', async ({
  fleet,
  site,
}) => {
  const [a, c, b] = site.members;
  const seen = record(fleet);
  await site.exportFrom(a, ['10.1.0.1']);
  await site.exportFrom(c, ['10.2.0.1']);
  await b.create(site.multiClusterService());
  await site.arrive(b, ['10.1.0.1', '10.2.0.1']);
  expect(stateOf(await a.read(site.serviceExport()), 'Conflict')).toBe('False/NoConflictFound');
  await expect.poll(() => a.eventsOf(site.serviceExport())).toContain('Normal ValidServiceExport');
  await expect.poll(() => b.eventsOf(site.multiClusterService())).toContain('Normal FoundValidService');

  await b.setStatus(site.derived(), {
    loadBalancer: { ingress: [{ ip: '203.0.113.5', ports: [{ port: 80, protocol: 'TCP' }] }] },
  });
  await expect
    .poll(async () => (await b.read(site.multiClusterService())).status.loadBalancer)
    .toMatchObject({ ingress: [{ ip: '203.0.113.5' }] });
  await a.set(site.slice(), { '/endpoints': endpointsAt(['10.1.0.2']) });
  await c.remove(site.slice());
  await site.arrive(b, ['10.1.0.2']);
  await quiet(fleet);
  expect([seen.lists(), ...[fleet.hub, ...fleet.members].flatMap(seen.forbidden)]).toEqual([[]]);

  const settled = record(fleet);
  for (let count = 0; count < 3; count++) await runResync(fleet);
  await quiet(fleet);
  expect([settled.messages, ...[fleet.hub, ...fleet.members].flatMap(settled.writes)]).toEqual([[]]);

  const url = `${fleet.functions.url}/api/health?format=prometheus`;
  expect(
    await metric(
      url,
      'fleet_networking_service_export_duration_milliseconds_count{origin_cluster_id="member-1"}',
    ),
  ).toBeGreaterThan(0);
  const labels = 'origin_cluster_id="member-1",destination_cluster_id="member-3",is_first_import="false"';
  expect(
    await metric(url, `fleet_networking_endpointslice_export_import_duration_milliseconds_count{${labels}}`),
  ).toBeGreaterThan(0);

  await b.remove(site.multiClusterService());
  await site.arrive(b, []);
  expect(await b.read(site.derived())).toBeUndefined();
});

test.for([8080, 'http-alt'])(
  'scenario 11: with the target port %j, the derived Service has 80 and the slice 8080, both named http',
  async (targetPort, { site }) => {
    const [a, b] = site.members;
    await a.create(site.service({ ports: [{ ...HTTP, targetPort }] }), site.slice(), site.serviceExport());
    await b.create(site.multiClusterService());
    await site.arrive(b, ['10.0.0.1']);
    expect((await b.read(site.derived())).spec.ports).toMatchObject([{ name: 'http', port: 80 }]);
    expect((await importedSlices(b, site.derived()))[0].ports).toEqual([
      { name: 'http', port: 8080, protocol: 'TCP' },
    ]);
  },
);

test('F-8: IPv6, host names, zones, draining endpoints and affinity survive real API servers, and settle', async ({
  fleet,
  site,
}) => {
  const [a, b] = site.members;
  const endpoints = [
    {
      addresses: ['10.0.0.1'],
      hostname: 'web-0',
      zone: 'z1',
      conditions: { ready: true, serving: true, terminating: false },
    },
    { addresses: ['10.0.0.2'], conditions: { ready: false, serving: true, terminating: true } },
  ];
  const affinity = {
    sessionAffinity: 'ClientIP',
    sessionAffinityConfig: { clientIP: { timeoutSeconds: 10 } },
  };
  const slices = [
    site.slice([], { endpoints }),
    site.slice(['fd00::1'], { addressType: 'IPv6' }, 'v6'),
    site.slice([], { ports: [] }, 'empty'),
  ];
  await a.create(site.service(affinity), ...slices, site.serviceExport());
  await b.create(site.multiClusterService());
  await site.arrive(b, ['10.0.0.1', '10.0.0.2', 'fd00::1']);
  expect(await importedSlices(b, site.derived())).toContainEqual(expect.objectContaining({ endpoints }));
  expect((await b.read(site.derived())).spec).toMatchObject(affinity);
  await quiet(fleet);
  const seen = record(fleet);
  await runResync(fleet);
  expect(seen.messages).toEqual([]);
});

test('scenario 18, MCS-5: a second MultiClusterService gets a condition, and takes over when the first is deleted', async ({
  site,
}) => {
  const [a, b] = site.members;
  const second = site.multiClusterService('second');
  await site.exportFrom(a, ['10.1.0.1']);
  await b.create(site.multiClusterService());
  await site.arrive(b, ['10.1.0.1']);
  await b.create(second);
  await expect
    .poll(async () => conditionIn(await b.read(second), 'Valid')?.message)
    .toContain('held by MultiClusterService web');
  await b.remove(site.multiClusterService());
  await expect.poll(() => importedAddresses(b, site.derived('second'))).toEqual(['10.1.0.1']);
  expect([stateOf(await b.read(second), 'Valid'), await b.read(site.derived())]).toEqual([
    'True/FoundServiceImport',
    undefined,
  ]);
});

test("F-15: a Service of the user's with the derived name is neither changed nor deleted", async ({
  site,
}) => {
  const [a, b] = site.members;
  const theirs = await b.create({ ...site.derived(), spec: { ports: [{ port: 1 }] } });
  await site.exportFrom(a, ['10.1.0.1']);
  await b.create(site.multiClusterService());
  await expect
    .poll(async () => stateOf(await b.read(site.multiClusterService()), 'Valid'))
    .toBe('True/FoundServiceImport');
  await b.remove(site.multiClusterService());
  await expect.poll(() => b.read(site.multiClusterService())).toBeUndefined();
  expect(await b.read(theirs)).toEqual(theirs);
});

test('scenario 3: a slice and a whole Service deleted while no event flows leave the importer by resyncs alone', async ({
  fleet,
  site,
}) => {
  const [a, b] = site.members;
  const other = memberManifests(site.namespace, 'other');
  await site.exportFrom(a, ['10.1.0.1']);
  await a.create(other.service(), other.slice(['10.1.0.2']), other.serviceExport());
  await b.create(site.multiClusterService(), other.multiClusterService());
  const imported = async () => [
    ...(await importedAddresses(b, site.derived())),
    ...(await importedAddresses(b, other.derived())),
  ];
  await expect.poll(imported).toEqual(['10.1.0.1', '10.1.0.2']);

  // The functions are stopped and the queue emptied, so the relay has seen it all and will not say it again.
  await meanwhile(fleet.functions, 'stopped', async () => {
    const seen = record(fleet);
    await a.remove(site.slice(), other.service(), other.slice());
    await expect.poll(() => seen.messages.length).toBeGreaterThanOrEqual(3);
    await expect.poll(() => metric(`${fleet.relay.url}/metrics`, 'fleetwire_relay_pending_keys')).toBe(0);
    fleet.queue.purge();
  });
  await quiet(fleet);
  expect(await imported()).toHaveLength(2);
  await runResync(fleet);
  await expect.poll(imported).toEqual([]);
  await expect.poll(() => b.read(other.derived())).toBeUndefined();
});

test('scenario 23, MSE-16: a DNS label that Azure sets later makes the backend accepted, unprompted', async ({
  fleet,
  hub,
  shop,
  site,
}) => {
  const ip = newPublicIp();
  const seen = record(fleet);
  const annotations = { 'service.beta.kubernetes.io/azure-dns-label-name': ip.dnsLabel };
  await site.exportPublicly(site.members[0], ['10.1.0.1'], {
    ip: { ...ip, dnsLabel: undefined },
    annotations,
  });
  await hub.create(shop.profile(), shop.backend());
  await expect
    .poll(async () => conditionIn(await hub.read(shop.backend()), 'Accepted')?.message)
    .toContain('no DNS label');
  await expect
    .poll(() => seen.messages.some(({ step, attempt }) => step === 'export' && attempt >= 4))
    .toBe(true);
  await putPublicIp(fleet, ip);
  await expect.poll(async () => stateOf(await hub.read(shop.backend()), 'Accepted')).toBe('True/Accepted');
});

test('scenario 24, MSE-4, MSE-5: status and traffic follow the weights 1, 0, abc and 50, and a later typo changes no traffic', async ({
  fleet,
  hub,
  shop,
  site,
}) => {
  const [a, c, b] = site.members;
  await site.exportPublicly(a, ['10.1.0.1'], { weight: 1 });
  await site.exportPublicly(c, ['10.2.0.1'], { weight: 50 });
  await b.create(site.multiClusterService());
  const profile = await hub.create(shop.backend({ weight: 102 }), shop.profile());
  const [both, one] = [['10.1.0.1', '10.2.0.1'], ['10.2.0.1']];
  for (const [weight, says, weights, addresses] of [
    ['1', 'is valid', { 'member-1': 2, 'member-2': 100 }, both],
    ['0', 'weight is 0', { 'member-2': 102 }, one],
    ['abc', '"abc"', { 'member-2': 102 }, one],
    ['50', 'is valid', { 'member-1': 51, 'member-2': 51 }, both],
  ]) {
    await a.set(site.serviceExport(), { [WEIGHT]: weight });
    await expect
      .poll(async () => conditionIn(await a.read(site.serviceExport()), 'Valid')?.message)
      .toContain(says);
    await expect.poll(() => weightsOf(fleet, profile)).toEqual(weights);
    await site.arrive(b, addresses);
  }
  await quiet(fleet);
  const seen = record(fleet);
  for (const typo of ['1.5', ' 10']) {
    await a.set(site.serviceExport(), { [WEIGHT]: typo });
    await expect
      .poll(async () => conditionIn(await a.read(site.serviceExport()), 'Valid').message)
      .toContain(`"${typo}"`);
  }
  await quiet(fleet);
  expect([seen.writes(), seen.writes(fleet.members[2]), seen.azureWrites()]).toEqual([[], [], []]);
});

test('a mixed fleet: records that agents write reach a Member, and its own reach them, untouched by the member steps', async ({
  hub,
  shop,
  site,
}) => {
  const [a, b] = site.members;
  await hub.create(shop.exported('a'), shop.slice('a', ['10.9.0.1']));
  await site.exportFrom(a, ['10.1.0.1']);
  await b.create(site.multiClusterService());
  await site.arrive(b, ['10.1.0.1', '10.9.0.1']);
  await b.remove(site.multiClusterService());
  await hub.create(shop.imported('b'));
  const copies = async () =>
    (await hub.list(shop.copy('a', 'b'))).map((copy) => [addressesOf(copy), copy.metadata.finalizers]);
  await expect.poll(copies).toEqual([
    [['10.9.0.1'], undefined],
    [['10.1.0.1'], undefined],
  ]);
});
