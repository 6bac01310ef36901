// The standard API on real API servers: exporting, importing and conflicts.
import { expect } from 'vitest';
import { putPublicIp } from '../../infra/local/arm-admin.ts';
import { quiet, record, runResync, test, weightsOf } from '../support/fleet.ts';
import {
  clustersOf,
  conditionIn,
  memberManifests,
  N,
  namespace,
  newPublicIp,
  stateOf,
  withMeta,
} from '../support/manifests.ts';
import { importedAddresses } from '../support/site.ts';
import { DERIVED_SERVICE, standardSlices } from '../support/standard.ts';

const TCP = { name: 'tcp', protocol: 'TCP', port: 42 };
const UDP = { name: 'udp', protocol: 'UDP', port: 42, appProtocol: 'example.com/echo' };
const STICKY = { sessionAffinity: 'ClientIP', sessionAffinityConfig: { clientIP: { timeoutSeconds: 10 } } };

const specIn = async (admin, site) => (await admin.read(site.standardImport()))?.spec;

/** Waits until every member's import is ready, and has this spec. */
async function importedAs(site, spec) {
  for (const admin of site.members) {
    await expect
      .poll(() => admin.read(site.standardImport()))
      .toMatchObject({ spec, status: { endpointSliceObjects: 'Present', conditions: [{ status: 'True' }] } });
  }
}

async function toldOf(site, admins, state) {
  for (const admin of admins)
    await expect.poll(async () => stateOf(await admin.read(site.standardExport()), 'Conflict')).toBe(state);
}

async function goneEverywhere(site) {
  for (const admin of site.members) {
    await expect.poll(() => admin.read(site.standardImport())).toBeUndefined();
    await expect.poll(() => standardSlices(admin, site.namespace)).toEqual([]);
    expect(await admin.read(site.standardDerived())).toBeUndefined();
  }
}

test('KEP-1, KEP-2, KEP-11, DRV-6, CF-1, CF-4, CF-16, scenarios 7 and 28: each member that has the namespace imports, though the hub has none', async ({
  fleet,
  hub,
  site: { members },
}) => {
  const [a, b, c] = members;
  const site = { ...memberManifests('not-on-the-hub'), namespace: 'not-on-the-hub', members };
  const seen = record(fleet);
  for (const admin of [a, b]) await admin.create(namespace(site.namespace));
  await a.create(site.service(), site.slice(['10.1.0.1']), site.standardExport());
  await b.create(site.service(), site.slice(['10.2.0.1']));
  await importedAs({ ...site, members: [a, b] }, { type: 'ClusterSetIP' });
  await c.create(namespace(site.namespace));
  await importedAs(site, { type: 'ClusterSetIP' });
  const { uid } = (await a.read(site.standardImport())).metadata;
  await expect.poll(async () => stateOf(await a.read(site.standardExport()), 'Ready')).toBe('True/Exported');
  expect(stateOf(await a.read(site.standardExport()), 'Valid')).toBe('True/Valid');
  for (const admin of members) {
    await expect.poll(() => importedAddresses(admin, site.standardDerived())).toEqual(['10.1.0.1']);
    expect((await admin.read(site.standardImport())).metadata.annotations[DERIVED_SERVICE]).toBe(
      'derived-web',
    );
    expect((await standardSlices(admin, site.namespace))[0].metadata).toMatchObject({
      name: expect.stringMatching(/^derived-web-/),
      labels: {
        'multicluster.kubernetes.io/service-name': 'web',
        'multicluster.kubernetes.io/source-cluster': 'member-1',
        'endpointslice.kubernetes.io/managed-by': 'fleetwire.dev',
      },
    });
  }

  await b.create(site.standardExport());
  await expect.poll(() => importedAddresses(c, site.standardDerived())).toEqual(['10.1.0.1', '10.2.0.1']);
  await quiet(fleet);
  expect([seen.lists(), ...[fleet.hub, ...fleet.members].flatMap(seen.forbidden)]).toEqual([[]]);
  const settled = record(fleet);
  await runResync(fleet);
  await quiet(fleet);
  expect([settled.messages, ...[fleet.hub, ...fleet.members].flatMap(settled.writes)]).toEqual([[]]);

  await a.remove(site.standardExport());
  await expect.poll(() => importedAddresses(c, site.standardDerived())).toEqual(['10.2.0.1']);
  await expect.poll(async () => clustersOf(await a.read(site.standardImport()))).toEqual(['member-2']);
  expect((await a.read(site.standardImport())).metadata.uid).toBe(uid);
  await b.remove(site.standardExport());
  await goneEverywhere(site);
  await expect.poll(() => hub.read(site.summary)).toBeUndefined();
  expect(await hub.read(namespace(site.namespace))).toBeUndefined();
});

test("KEP-4, KEP-8, KEP-9, CF-2, CF-5 to CF-9: the import has the Service's settings and the export's metadata", async ({
  site,
}) => {
  const [a, , c] = site.members;
  const settings = { ...STICKY, trafficDistribution: 'PreferClose' };
  const service = site.service(
    { ports: [TCP, UDP], ipFamilyPolicy: 'PreferDualStack', ...settings },
    { own: 'x' },
  );
  const exported = { exportedLabels: { team: 'shop' }, exportedAnnotations: { 'example.com/note': 'a b' } };
  await a.create(withMeta(service, { labels: { own: 'x' } }), site.standardExport(exported));
  await importedAs(site, { ...settings, internalTrafficPolicy: 'Cluster' });

  const [{ metadata, spec }, derived] = [
    await c.read(site.standardImport()),
    await c.read(site.standardDerived()),
  ];
  expect(spec.ports).toEqual([TCP, UDP]);
  expect([spec.ips, spec.ipFamilies]).toEqual([[derived.spec.clusterIP], ['IPv4']]);
  expect(derived.spec).toMatchObject({ ...settings, ports: [TCP, UDP] });
  expect(metadata.labels).toEqual(exported.exportedLabels);
  expect(metadata.annotations).toMatchObject(exported.exportedAnnotations);
  expect(metadata.annotations).not.toHaveProperty('own');
});

test('KEP-5 to KEP-7, CF-3, CF-10, CF-11, CF-15, scenarios 12 and 13: the oldest export wins, and all are told', async ({
  site,
}) => {
  const [a, b, c] = site.members;
  const db = memberManifests(site.namespace, 'db');
  const labelled = (team) =>
    site.standardExport({ exportedLabels: { [team]: 'yes' }, exportedAnnotations: { [team]: 'yes' } });
  const sctp = { name: 'stcp', protocol: 'SCTP', port: 142 };
  await a.create(site.service({ ports: [TCP, UDP] }), labelled('a'), db.service(), db.standardExport());
  await b.create(
    site.service({ ports: [TCP, sctp] }),
    site.slice(['10.2.0.1'], { ports: [TCP, sctp] }),
    labelled('b'),
  );
  await toldOf(site, [a, b], 'True/PortConflict,LabelsConflict,AnnotationsConflict');
  await toldOf(db, [a], 'False/NoConflicts');
  await importedAs(site, { ports: [TCP, UDP, sctp] });
  const { labels, annotations } = (await c.read(site.standardImport())).metadata;
  expect([labels, annotations.a, annotations.b]).toEqual([{ a: 'yes' }, 'yes', undefined]);
  const offered = async () => (await standardSlices(c, site.namespace)).flatMap(({ ports }) => ports ?? []);
  await expect.poll(offered).toEqual([TCP, sctp]);

  await b.set(site.standardExport(), { '/spec': labelled('a').spec });
  await b.set(site.service(), { '/spec/ports': [{ ...TCP, port: 43 }] });
  await toldOf(site, [a, b], 'True/PortConflict');
  expect(conditionIn(await b.read(site.standardExport()), 'Conflict').message).toMatch(
    /oldest, in cluster member-1.*ports differ/,
  );
  await importedAs(site, { ports: [TCP, UDP] });
  await expect.poll(offered).toEqual([]);

  await b.remove(site.service());
  await b.create(site.service({ ports: [TCP, UDP], clusterIP: 'None', selector: { app: 'web' } }));
  await toldOf(site, [a, b], 'True/TypeConflict');
  await importedAs(site, { type: 'ClusterSetIP' });

  await b.remove(site.service());
  await b.create(site.service({ ports: [TCP, UDP] }));
  await toldOf(site, [a, b], 'False/NoConflicts');
  await expect.poll(offered).toEqual([TCP]);
});

test('KEP-3, DRV-5, CF-12, CF-13, scenario 16: a headless service has no address, and its pods keep their names', async ({
  fleet,
  site,
}) => {
  const [a, b, c] = site.members;
  for (const [index, admin] of [a, b].entries()) {
    const endpoints = [{ addresses: [`10.${index + 1}.0.1`], hostname: 'web-0' }];
    await admin.create(
      site.service({ clusterIP: 'None', selector: { app: 'web' } }),
      site.slice([], { endpoints }),
      site.standardExport(),
    );
  }
  await importedAs(site, { type: 'Headless', ipFamilies: ['IPv4'] });
  const pods = async () =>
    (await standardSlices(c, site.namespace)).flatMap(({ metadata, endpoints }) =>
      // Kubernetes adds an empty slice, since the selector matches no pod.
      (endpoints ?? []).map(
        ({ hostname, addresses }) =>
          `${hostname}.${metadata.labels['multicluster.kubernetes.io/source-cluster']} ${addresses}`,
      ),
    );
  await expect.poll(pods).toEqual(['web-0.member-1 10.1.0.1', 'web-0.member-2 10.2.0.1']);
  await quiet(fleet);
  expect([(await specIn(c, site)).ips, await c.read(site.standardDerived())]).toEqual([undefined, undefined]);

  for (const admin of [a, b]) await admin.remove(site.standardExport());
  await goneEverywhere(site);
});

test('KEP-3, CF-14: a missing Service and an ExternalName are invalid, and nothing is imported', async ({
  fleet,
  site,
}) => {
  const [a] = site.members;
  const validity = async () => stateOf(await a.read(site.standardExport()), 'Valid');
  await a.create(site.standardExport());
  await expect.poll(validity).toBe('False/NoService');
  const { metadata } = await a.create(site.service({ type: 'ExternalName', externalName: 'example.com' }));
  await expect.poll(validity).toBe('False/InvalidServiceType');
  await quiet(fleet);
  for (const admin of site.members) expect(await specIn(admin, site)).toBeUndefined();
  expect((await a.read(site.service())).metadata.resourceVersion).toBe(metadata.resourceVersion);
  expect(await a.eventsOf(site.standardExport())).toContain('Warning InvalidServiceType');
});

test('KEP-10, CF-8, CF-16: each importer uses the families that it has, and one that has none of them says so', async ({
  site,
}) => {
  const [a, , c] = site.members;
  const v6 = site.slice(['fd00::1'], { addressType: 'IPv6' }, 'v6');
  await a.create(
    site.service({ ipFamilyPolicy: 'SingleStack', ipFamilies: ['IPv6'] }),
    v6,
    site.standardExport(),
  );
  await expect
    .poll(async () => stateOf(await c.read(site.standardImport()), 'Ready'))
    .toBe('False/IPFamilyNotSupported');
  await expect
    .poll(() => specIn(a, site))
    .toMatchObject({ ipFamilies: ['IPv6'], ips: [expect.stringContaining(':')] });
  const [first] = (await specIn(a, site)).ips;

  await c.create(site.service(), site.slice(['10.3.0.1']), site.standardExport());
  await toldOf(site, [a, c], 'True/IPFamilyConflict');
  await expect
    .poll(() => specIn(a, site))
    .toMatchObject({ ipFamilies: ['IPv6', 'IPv4'], ips: [first, expect.stringMatching(/^10\./)] });
  await expect
    .poll(() => specIn(c, site))
    .toMatchObject({ ipFamilies: ['IPv4'], ips: [expect.stringMatching(/^10\./)] });
  await expect.poll(() => importedAddresses(a, site.standardDerived())).toEqual(['10.3.0.1', 'fd00::1']);

  const [, second] = (await specIn(a, site)).ips;
  await a.remove(site.standardExport());
  await importedAs(site, { ipFamilies: ['IPv4'] });
  expect((await specIn(a, site)).ips).toEqual([second]);
});

test('a standard export can stand behind a TrafficManagerBackend, beside one of the fleet API', async ({
  fleet,
  hub,
  shop,
  site,
}) => {
  const [a, b] = site.members;
  const ip = newPublicIp();
  await putPublicIp(fleet, ip);
  const weighted = withMeta(site.standardExport(), { annotations: { [`${N}/weight`]: '3' } });
  await a.create(
    {
      ...site.service({ type: 'LoadBalancer' }),
      status: { loadBalancer: { ingress: [{ ip: ip.address }] } },
    },
    weighted,
  );
  const profile = await hub.create(shop.backend({ weight: 100 }), shop.profile());
  await expect.poll(() => weightsOf(fleet, profile)).toEqual({ 'member-1': 100 });
  await site.exportPublicly(b, ['10.2.0.1']);
  await expect.poll(() => weightsOf(fleet, profile)).toEqual({ 'member-1': 75, 'member-2': 25 });
  await a.remove(weighted);
  await expect.poll(() => weightsOf(fleet, profile)).toEqual({ 'member-2': 100 });
});
