// A client in member-1, under continuous requests. member-2 is in its region, and member-3 is not.
import { expect, onTestFinished } from 'vitest';
import { quiet, test } from '../support/fleet.ts';
import { memberManifests, withMeta } from '../support/manifests.ts';
import { withMembers } from '../support/members.ts';
import { watch } from '../upgrade/watch.ts';
import { cannotSendPackets, openRig } from './rig/index.ts';

const REGION = 'topology.kubernetes.io/region';
const REGIONS = { 'member-1': 'west', 'member-2': 'west', 'member-3': 'east' };
const PREFERENCE = { 'fleetwire.dev/prefer': `cluster,${REGION}`, 'fleetwire.dev/failback-after': '1s' };
/** So many answers in a row from one pod show that no other is in use. */
const STREAK = 40;
/** What kube-proxy does when a Service has no endpoint. */
const REFUSED = expect.stringContaining('ECONNREFUSED');

/** A real failure would not say which pod it came from, so a dead pod answers with this. */
const deathOf = (name) => `${name} is dead`;

/** Every member exports one pod under these annotations, and member-1 imports them. */
async function openService({ fleet, site, rig, client }, name, api, annotations) {
  const manifests = memberManifests(site.namespace, name);
  const { service, slice } = manifests;
  const [serviceExport, derived] =
    api === 'standard'
      ? [manifests.standardExport(), manifests.standardDerived()]
      : [manifests.serviceExport(), manifests.derived()];
  const pods = await Promise.all(
    site.members.map(async (admin, index) => {
      const [{ name }, host] = [fleet.members[index], await rig.addHost()];
      const become = async (answer, ready) => {
        await host.serve(8080, answer);
        await admin.set(slice(), { '/endpoints/0/conditions': { ready } });
      };
      await host.serve(8080, name);
      await admin.create(service(), slice([host.addresses.IPv4]), withMeta(serviceExport, { annotations }));
      return { name, host, die: () => become(deathOf(name), false), recover: () => become(name, true) };
    }),
  );
  const [importer] = site.members;
  if (api === 'fleet') await importer.create(manifests.multiClusterService());
  await expect.poll(() => importer.read(derived)).toBeDefined();
  // Until the first member's export has arrived, another's is the nearest.
  await quiet(fleet);
  const url = `http://${(await importer.read(derived)).spec.clusterIP}`;
  await expect.poll(() => client.answers(url)).toEqual(['member-1']);
  return { pods, url, derived };
}

const answersSince = (before, now) => Object.keys(now).filter((answer) => now[answer] !== before[answer]);

/** Gives a list that gets an entry whenever member-1's slices of the Service lose their last ready endpoint. */
function watchGaps({ members: [importer] }, { metadata: { namespace, name } }) {
  const [serving, gaps] = [new Set(), []];
  const path = `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`;
  const listener = (type, { metadata, endpoints }) => {
    if (metadata.labels['kubernetes.io/service-name'] !== name) return;
    if (type !== 'DELETED' && endpoints?.some(({ conditions }) => conditions.ready))
      serving.add(metadata.uid);
    else if (serving.delete(metadata.uid) && serving.size === 0) gaps.push(`${type} ${metadata.name}`);
  };
  onTestFinished(watch(importer, path, '', listener, (end) => gaps.push(end)));
  return gaps;
}

/**
 * kube-proxy by itself refuses a lone request at about one in a thousand changes of its rules. Every gap of ours shows
 * in `watchGaps`.
 */
const isLoneRefusal = (answer, counts) => answer.includes('ECONNREFUSED') && counts[answer] === 1;

/** Gives a check that the client's requests settle on one answer, and that on the way they got no others than these. */
function followRequests(client) {
  let checked = {};
  return async (answer, ...onTheWay) => {
    let [start, now] = [await client.counts(), {}];
    const streak = async () => {
      now = await client.counts();
      const fresh = answersSince(start, now);
      if (fresh.length > 1) start = now;
      return { fresh, isLong: now[fresh[0]] - (start[fresh[0]] ?? 0) >= STREAK };
    };
    await expect.poll(streak).toEqual({ fresh: [answer], isLong: true });
    for (const seen of answersSince(checked, now).filter((one) => !isLoneRefusal(one, now)))
      expect([answer, ...onTheWay]).toContainEqual(seen);
    checked = now;
  };
}

async function spillAndComeBack(scene) {
  const { pods, url, derived } = await openService(scene, 'spilling', 'standard', PREFERENCE);
  const gaps = watchGaps(scene.fleet, derived);
  const [own, near, far] = pods;
  const stop = await scene.client.keepRequesting([url]);
  const settlesOn = followRequests(scene.client);
  await settlesOn(own.name);
  for (const [dying, next] of [
    [own, near],
    [near, far],
  ]) {
    await dying.die();
    await settlesOn(next.name, dying.name, deathOf(dying.name));
  }
  for (const [recovering, last] of [
    [near, far],
    [own, near],
  ]) {
    await recovering.recover();
    await settlesOn(recovering.name, last.name);
  }
  await stop();
  expect(gaps).toEqual([]);
}

async function stayInRegion(scene) {
  const { fleet, client } = scene;
  const strict = { ...PREFERENCE, 'fleetwire.dev/fallback': 'none' };
  const { pods, url, derived } = await openService(scene, 'staying', 'fleet', strict);
  const gaps = watchGaps(fleet, derived);
  const [own, near, far] = pods;
  const stop = await client.keepRequesting([url]);
  const settlesOn = followRequests(client);
  await own.die();
  await settlesOn(near.name, own.name, deathOf(own.name));
  expect(gaps).toEqual([]);
  await near.die();
  // So that whatever Fleetwire would do about it has been done.
  await quiet(fleet);
  await settlesOn(REFUSED, near.name, deathOf(near.name));
  expect(gaps).toHaveLength(1);
  await own.recover();
  await settlesOn(own.name, REFUSED);
  expect(await stop()).not.toHaveProperty(far.name);
  // It was there to answer.
  expect(await client.answers(`http://${far.host.addresses.IPv4}:8080`)).toEqual([far.name]);
}

test.skipIf(cannotSendPackets)(
  'requests stay in the cluster, spill to its region and beyond, and come back; with fallback: none they stay in the region',
  async ({ fleet, hub, site }) => {
    const rig = await openRig();
    const scene = { fleet, site, rig, client: await rig.addNode(fleet.members[0]) };
    const labels = Object.entries(REGIONS).map(([name, region]) => [
      name,
      { '/metadata/labels': { [REGION]: region } },
    ]);
    await withMembers(hub, Object.fromEntries(labels), async () => {
      await spillAndComeBack(scene);
      await stayInRegion(scene);
    });
  },
);
