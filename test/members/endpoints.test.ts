// The path of endpoints into an importer, on real API servers and for both APIs.
import { describe, expect, onTestFinished } from 'vitest';
import { runnerFor } from '../cli/viewer.ts';
import { quiet, record, test } from '../support/fleet.ts';
import { endpointsAt, stateOf } from '../support/manifests.ts';
import { behindProxy, withMember } from '../support/members.ts';
import { importedAddresses, importedSlices } from '../support/site.ts';
import { watch } from '../upgrade/watch.ts';

const APIS = [
  {
    api: 'fleet',
    step: 'endpoints',
    importers: ['member-3'],
    manifestsOf: (site) => [site.serviceExport(), site.derived(), site.multiClusterService()],
  },
  {
    api: 'standard',
    step: 'standard-endpoints',
    importers: ['member-1', 'member-2', 'member-3'],
    manifestsOf: (site) => [site.standardExport(), site.standardDerived()],
  },
];
const OVER_QUOTA = { status: 403, body: { reason: 'Forbidden', message: 'exceeded quota' } };

const addressesIn = ({ endpoints }) => (endpoints ?? []).flatMap(({ addresses }) => addresses);

/** Every set of addresses that member-3 has behind this Service from now on, however briefly. */
async function watchServed(fleet, importer, { metadata: { namespace, name } }) {
  const path = `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`;
  const slices = new Map();
  const history = [];
  const note = (type, slice) => {
    const isServing = type !== 'DELETED' && slice.metadata.labels?.['kubernetes.io/service-name'] === name;
    slices.set(slice.metadata.uid, isServing ? addressesIn(slice) : []);
  };
  const look = () => {
    const served = [...new Set([...slices.values()].flat())].sort();
    if (String(served) !== String(history.at(-1))) history.push(served);
  };
  const { items, metadata } = await importer.call('GET', path);
  for (const slice of items) note('ADDED', slice);
  look();
  const onChange = (type, slice) => {
    note(type, slice);
    look();
  };
  const onEnd = (why) => history.push([`the watch ended: ${why}`]);
  onTestFinished(watch(fleet.members[2], path, metadata.resourceVersion, onChange, onEnd));
  return history;
}

/** Runs the command as an administrator, and leaves member-1 in service. */
async function withCommand(fleet, work) {
  const { run } = runnerFor(fleet, fleet.kubeconfig);
  try {
    await work(run);
  } finally {
    await run('undrain', 'member-1', '--timeout', '0');
  }
}

describe.for(APIS)('the $api API', ({ step, importers, manifestsOf }) => {
  /** member-1 exports these slices, and member-3 imports. */
  async function open(site, ...slices) {
    const [exporter, other, importer] = site.members;
    const [serviceExport, derived, ...requests] = manifestsOf(site);
    const served = () => importedAddresses(importer, derived);
    await exporter.create(site.service(), ...slices, serviceExport);
    await importer.create(...requests);
    await expect.poll(served).toEqual(slices.flatMap(addressesIn).sort());
    return {
      exporter,
      importer,
      derived,
      served,
      exportFromOther: () => other.create(site.service(), site.slice(['10.2.0.1']), serviceExport),
    };
  }

  test('endpoints that move between slices never leave the importer', async ({ fleet, site }) => {
    const [p, q, r, s] = ['10.1.0.1', '10.1.0.2', '10.1.0.3', '10.1.0.4'];
    const slice = (suffix, ...addresses) => site.slice(addresses, {}, suffix);
    const { exporter, importer, derived } = await open(site, slice('x', p, q), slice('y', r, s));
    const history = await watchServed(fleet, importer, derived);
    const put = (suffix, ...addresses) =>
      exporter.set(slice(suffix), { '/endpoints': endpointsAt(addresses) });
    const grouped = async () => (await importedSlices(importer, derived)).map(addressesIn).sort();

    // Into a slice that exists, and then into a new one whose predecessor is deleted.
    await put('y', q, r, s);
    await put('x', p);
    await expect.poll(grouped).toEqual([[p], [q, r, s]]);
    await exporter.create(slice('z', q, r, s));
    await exporter.remove(slice('y'));
    await quiet(fleet);
    expect(await grouped()).toEqual([[p], [q, r, s]]);

    // One pass sees a whole swap, for which no order of two writes is safe.
    await fleet.queue.suspend();
    try {
      await put('x', p, q);
      await put('z', p, r, s);
      await put('x', q);
    } finally {
      await fleet.queue.resume();
    }
    await expect.poll(grouped).toEqual([[p, r, s], [q]]);

    // A real withdrawal shows that the watch has seen all that came before.
    await exporter.remove(slice('x'));
    await expect.poll(() => history.at(-1)).toEqual([p, r, s]);
    expect(history).toEqual([
      [p, q, r, s],
      [p, r, s],
    ]);
  });

  test("an edit of a Member's address ranges takes only the stray address, and gives it back", async ({
    fleet,
    hub,
    site,
  }) => {
    const { exporter, importer, derived, served } = await open(site, site.slice(['10.1.0.1', '192.0.2.1']));
    const history = await watchServed(fleet, importer, derived);
    const told = async () => stateOf(await exporter.read(manifestsOf(site)[0]), 'AddressesRefused');
    await withMember(hub, 'member-1', { '/spec/addressRanges': ['10.0.0.0/8', 'fd00::/8'] }, async () => {
      await expect.poll(served).toEqual(['10.1.0.1']);
      await expect.poll(told).toBe('True/OutsideAddressRanges');
    });
    await expect
      .poll(() => history)
      .toEqual([['10.1.0.1', '192.0.2.1'], ['10.1.0.1'], ['10.1.0.1', '192.0.2.1']]);
  });

  test("a drained sole exporter is withdrawn only once its replacement's endpoints are in the importer", async ({
    fleet,
    hub,
    site,
  }) => {
    const { importer, derived, exportFromOther } = await open(site, site.slice(['10.1.0.1']));
    const history = await watchServed(fleet, importer, derived);
    await withCommand(fleet, async (run) => {
      expect(await run('drain', 'member-1')).toMatchObject({
        code: 0,
        stderr: expect.stringContaining(`member-1 goes on serving service ${site.namespace}/web`),
      });
      await behindProxy(fleet, hub, fleet.members[2], async (proxy) => {
        let refusals = 0;
        proxy.intercept = ({ method, url }) => {
          if (method !== 'POST' || !url.includes('/endpointslices')) return undefined;
          refusals++;
          return OVER_QUOTA;
        };
        await exportFromOther();
        await expect.poll(() => refusals).toBeGreaterThanOrEqual(2);
        await quiet(fleet);
        expect(history).toEqual([['10.1.0.1']]);

        proxy.intercept = () => undefined;
        await expect.poll(() => history.at(-1)).toEqual(['10.2.0.1']);
        expect(history).toEqual([['10.1.0.1'], ['10.1.0.1', '10.2.0.1'], ['10.2.0.1']]);
      });
    });
  });

  test('drain and undrain name an importer that is unreachable, and return only when it has the result', async ({
    fleet,
    hub,
    site,
  }) => {
    const { derived, served, exportFromOther } = await open(site, site.slice(['10.1.0.1']));
    const both = ['10.1.0.1', '10.2.0.1'];
    const admins = site.members.filter((_admin, index) => importers.includes(fleet.members[index].name));
    await exportFromOther();
    await expect.poll(served).toEqual(both);
    await withCommand(fleet, (run) =>
      behindProxy(fleet, hub, fleet.members[2], async (proxy) => {
        for (const [verb, before, after] of [
          ['drain', both, ['10.2.0.1']],
          ['undrain', ['10.2.0.1'], both],
        ]) {
          proxy.intercept = () => ({ status: 503 });
          await run(verb, 'member-1', '--timeout', '0');
          await quiet(fleet);
          expect(await run(verb, 'member-1', '--timeout', '1')).toMatchObject({
            code: 1,
            stderr: expect.stringContaining(
              `not reached the endpoints of ${site.namespace}/web in member-3.`,
            ),
          });
          expect(await served()).toEqual(before);

          const waiting = run(verb, 'member-1', '--timeout', '60');
          proxy.intercept = () => undefined;
          const { code, stderr } = await waiting;
          const found = await Promise.all(admins.map((admin) => importedAddresses(admin, derived)));
          expect([code, found], stderr).toEqual([0, admins.map(() => after)]);
        }
      }),
    );
  });

  test("someone's edit of an imported slice or of the derived Service is undone with no resync", async ({
    fleet,
    site,
  }) => {
    const { importer, derived, served } = await open(site, site.slice(['10.1.0.1']));
    await quiet(fleet);
    const seen = record(fleet);
    const [{ metadata, endpoints, ports }] = await importedSlices(importer, derived);
    const slice = { ...site.slice(), metadata };
    const { spec } = await importer.read(derived);
    for (const [object, edit, restored] of [
      [slice, { '/endpoints': endpointsAt(['192.0.2.1']) }, { endpoints }],
      [slice, { '/ports/0/port': 1 }, { ports }],
      [derived, { '/spec/ports/0/port': 1 }, { spec: { ports: [{ port: 80 }], clusterIP: spec.clusterIP } }],
    ]) {
      await importer.set(object, edit);
      await expect.poll(() => importer.read(object)).toMatchObject(restored);
      // No pass is left over to undo the next edit by chance.
      await quiet(fleet);
    }
    await importer.remove(slice);
    await expect.poll(served).toEqual(['10.1.0.1']);
    expect(seen.messages.filter((message) => message.step === 'resync')).toEqual([]);
  });

  test('an endpoint change is one message, one write in the hub and in each importer, and no list', async ({
    fleet,
    site,
  }) => {
    const { exporter, served } = await open(
      site,
      site.slice(['10.1.0.1']),
      site.slice(['10.1.1.1'], {}, 'y'),
    );
    await quiet(fleet);
    const seen = record(fleet);
    await exporter.set(site.slice(), { '/endpoints': endpointsAt(['10.1.0.2']) });
    await expect.poll(served).toEqual(['10.1.0.2', '10.1.1.1']);
    await quiet(fleet);
    expect(seen.messages).toMatchObject([{ step, key: `member-1:${site.namespace}/web` }]);
    const clusters = [fleet.hub, ...fleet.members];
    // On a timer of its own, the relay asks whether KubeFleet's kinds have been installed.
    const isProbe = ({ user, responseStatus }) =>
      user.username === 'fleetwire-relay' && responseStatus.code === 404;
    const lists = clusters.flatMap(seen.requests).filter((one) => one.verb === 'list' && !isProbe(one));
    expect(lists.map(({ requestURI }) => requestURI)).toEqual([]);
    expect(clusters.map((cluster) => seen.writes(cluster).length)).toEqual([
      1,
      ...fleet.members.map(({ name }) => Number(importers.includes(name))),
    ]);
  });
});
