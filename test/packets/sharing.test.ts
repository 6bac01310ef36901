// member-1 is a dev cluster with the oldest export, and the other two are production.
import { expect, onTestFinished } from 'vitest';
import { policy, within } from '../steps/governed.ts';
import { quiet, test } from '../support/fleet.ts';
import { conditionIn, HTTP, stateOf, withMeta } from '../support/manifests.ts';
import { withMembers } from '../support/members.ts';
import { cannotSendPackets, openRig } from './rig/index.ts';

const NXDOMAIN = 'ENOTFOUND';
const ENVIRONMENTS = { 'member-1': 'dev', 'member-2': 'prod', 'member-3': 'prod' };
const STRICT = { annotations: { 'fleetwire.dev/prefer': 'cluster', 'fleetwire.dev/fallback': 'none' } };

async function keepDevApart({ fleet, hub, site }) {
  const { namespace } = site;
  const [dev, exporter, importer] = site.members;
  const rig = await openRig();
  const [devPod, prodPod] = [await rig.addHost(), await rig.addHost()];
  await Promise.all([devPod.serve(8080, 'dev'), prodPod.serve(8080, 'prod')]);
  const [inDev, inProd] = await Promise.all(
    [0, 2].map((index) => rig.addNode(fleet.members[index], { dns: true })),
  );
  const [prodOnly, devOnly] = ['prod', 'dev'].map((name) =>
    policy(`${namespace}-${name}`, { ...within(name).spec, namespaces: [namespace] }),
  );
  onTestFinished(async () => {
    for (const one of [prodOnly, devOnly]) if (await hub.read(one)) await hub.remove(one);
  });
  await hub.create(prodOnly);

  await dev.create(
    site.service({ ports: [{ ...HTTP, port: 81 }] }),
    site.slice([devPod.addresses.IPv4]),
    withMeta(site.serviceExport(), STRICT),
    withMeta(site.standardExport({ exportedLabels: { from: 'dev' } }), STRICT),
  );
  await expect
    .poll(async () => stateOf(await dev.read(site.standardExport()), 'Ready'))
    .toBe('False/NotAllowed');
  await expect
    .poll(async () => stateOf(await dev.read(site.serviceExport()), 'Conflict'))
    .toBe('True/NotAllowed');
  expect(conditionIn(await dev.read(site.standardExport()), 'Ready').message).toContain(
    prodOnly.metadata.name,
  );
  await dev.create(site.multiClusterService());
  await site.exportFrom(exporter, [prodPod.addresses.IPv4]);
  await exporter.create(site.standardExport());
  await quiet(fleet);
  await importer.create(site.multiClusterService());

  const domain = `web.${namespace}.svc.clusterset.local`;
  await expect.poll(() => importer.read(site.derived())).toBeDefined();
  const urls = [`http://${(await importer.read(site.derived())).spec.clusterIP}`, `http://${domain}`];
  for (const url of urls) await expect.poll(() => inProd.answers(url)).toEqual(['prod']);
  const expectNothingOfProdInDev = async () => {
    await quiet(fleet);
    const slices = await dev.list(withMeta(site.slice(), { namespace: '' }));
    expect(JSON.stringify(slices)).toContain(`"${devPod.addresses.IPv4}"`);
    expect(JSON.stringify(slices)).not.toContain(`"${prodPod.addresses.IPv4}"`);
  };
  await expectNothingOfProdInDev();
  expect([await inDev.resolve(domain), await dev.read(site.derived())]).toEqual([NXDOMAIN, undefined]);

  // With a policy of its own, dev has its own service of that name, which it then makes headless.
  const stop = await inProd.keepRequesting(urls);
  const before = await importer.read(site.standardImport());
  await hub.create(devOnly);
  await expect.poll(() => inDev.answers(`http://${domain}:81`)).toEqual(['dev']);
  await dev.remove(site.service());
  await dev.create(site.service({ clusterIP: 'None' }));
  await expect.poll(() => dev.read(site.standardImport())).toHaveProperty('spec.type', 'Headless');
  await quiet(fleet);
  expect(Object.keys(await stop())).toEqual(['prod']);
  expect(await importer.read(site.standardImport())).toEqual(before);
  expect(before.metadata.labels?.from).toBeUndefined();
  await expectNothingOfProdInDev();
}

test.skipIf(cannotSendPackets)(
  'a refused cluster gets no request, learns no address and changes nothing of the service, in either API',
  async ({ fleet, hub, site }) => {
    const labels = Object.entries(ENVIRONMENTS).map(([name, env]) => [name, { '/metadata/labels': { env } }]);
    await withMembers(hub, Object.fromEntries(labels), () => keepDevApart({ fleet, hub, site }));
  },
);
