// What a preference costs. Both members export each service, member-1 imports it, and so its own pods are the first tier.
import { setTimeout } from 'node:timers/promises';
import { withMeta } from '../support/manifests.ts';
import {
  judge,
  milliseconds,
  percentile,
  sample,
  spread,
  timed,
  times,
  untilStill,
  verdict,
} from './measure.ts';
import { observeImports } from './observer.ts';
import { hubReadsIn, memberReadsIn, NAMESPACE, REST_MS, settled, writesIn } from './rig.ts';
import { newAddress, newService, setEndpoints, timeChange } from './services.ts';

const FAILOVERS = 40;
const WARM_UP = 5;
const PODS = 5;
const COUNTED_CHANGES = 5;

const PREFER = { 'fleetwire.dev/prefer': 'cluster', 'fleetwire.dev/failback-after': '0s' };
const PREFERENCES = { prefer: PREFER, 'min-ready 2': { ...PREFER, 'fleetwire.dev/min-ready': '2' } };

const APIS = {
  'Fleet API': { exportOf: 'serviceExport', importOf: 'multiClusterService', importedInto: 'fleet-system' },
  'Standard API': { exportOf: 'standardExport', importOf: undefined, importedInto: NAMESPACE },
};

/** Gives each member's side of it, once the importer has what it should. */
async function openService({ fleet, members, api, imports }, pods: number, annotations?) {
  const manifests = newService();
  const [local, remote] = members.map((admin) => {
    const addresses = times(pods, newAddress);
    return { admin, addresses, slice: manifests.slice(addresses) };
  });
  for (const { admin, slice } of [local, remote])
    await admin.create(manifests.service(), slice, withMeta(manifests[api.exportOf](), { annotations }));
  if (api.importOf) await local.admin.create(manifests[api.importOf]());
  await imports.gains(local.addresses);
  await settled(fleet);
  if (imports.reaches(remote.addresses[0]) === !!annotations)
    throw new Error(`The importer does not follow ${JSON.stringify(annotations ?? 'the default')}`);
  return { local, remote };
}

const setReady = ({ admin, slice }, ready: boolean) =>
  admin.set(slice, { '/endpoints/0/conditions': { ready } });

/** The two take turns, so that a machine whose speed drifts slows both alike. */
async function timeFailovers(scene) {
  const { imports } = scene;
  const plain = (await openService(scene, 1)).remote;
  const { local, remote } = await openService(scene, 1, PREFER);
  const once = async () => {
    await setTimeout(REST_MS);
    const change = await timeChange(plain.admin, imports, plain.slice);
    await setTimeout(REST_MS);
    const spill = await timed(() => Promise.all([setReady(local, false), imports.gains(remote.addresses)]));
    await setTimeout(REST_MS);
    await setReady(local, true);
    await imports.until(() => imports.reaches(local.addresses[0]) && !imports.reaches(remote.addresses[0]));
    return { change, spill };
  };
  const turns = await sample(FAILOVERS, once, WARM_UP);
  const [change, spill] = ['change', 'spill'].map((what) => spread(turns.map((turn) => turn[what])));
  console.log(`One endpoint change: ${milliseconds(change)}\nA failover: ${milliseconds(spill)}`);
  judge('  p50 of a failover', spill.p50 / change.p50, 2.5);
}

const totalsOf = (fleet) => ({
  messages: fleet.queue.counts().sent,
  reads: hubReadsIn(fleet).length + memberReadsIn(fleet).length,
  writes: writesIn(fleet).length,
});

/** Of going from five pods to four and back. The median, since a member's check or a token's renewal may fall in any. */
async function costOf(fleet, { admin, slice, addresses }) {
  const once = async (turn: number) => {
    const before = totalsOf(fleet);
    await setEndpoints(admin, slice, addresses.slice(turn % 2 === 0 ? 1 : 0));
    // On a busy machine the queue can seem settled before the relay has heard of the change.
    await untilStill(() => fleet.queue.counts().sent > before.messages || undefined, 25);
    await settled(fleet, REST_MS);
    return { before, after: totalsOf(fleet) };
  };
  const turns = await sample(COUNTED_CHANGES, once, 0);
  const median = (unit: string) =>
    percentile(
      turns.map(({ before, after }) => after[unit] - before[unit]),
      0.5,
    );
  return Object.keys(turns[0].after).map((unit) => ({ unit, count: median(unit) }));
}

const inWords = (cost) => cost.map(({ unit, count }) => `${count} ${unit}`).join(', ');

async function podChanges(scene) {
  const services = { plain: await openService(scene, PODS) };
  for (const [name, annotations] of Object.entries(PREFERENCES))
    services[name] = await openService(scene, PODS, annotations);
  for (const side of ['local', 'remote']) {
    const most = await costOf(scene.fleet, services.plain[side]);
    console.log(`A ${side} pod goes or comes, with no preference: ${inWords(most)}`);
    for (const name of Object.keys(PREFERENCES)) {
      const cost = await costOf(scene.fleet, services[name][side]);
      // A cost of nothing means that it was not counted.
      const isMet = cost.every(({ count }, at) => count > 0 && count <= most[at].count);
      verdict(`  With ${name}: ${inWords(cost)}`, 'no more', isMet);
    }
  }
}

const forEachApi = (measure) => async (rig) => {
  for (const [name, api] of Object.entries(APIS)) {
    console.log(`\n${name}`);
    await measure({
      ...rig,
      api,
      imports: await observeImports(rig, rig.fleet.members[0], api.importedInto),
    });
  }
};

export const failover = { fleetOptions: { members: 2 }, run: forEachApi(timeFailovers) };

/** Apart from the timing, which an audit of every read would slow. */
export const tiers = { fleetOptions: { members: 2, audit: 'with-reads' }, run: forEachApi(podChanges) };
