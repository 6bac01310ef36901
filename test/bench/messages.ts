// What each kind of change costs in messages and passes. docs/cost.md is built on these.
import { setTimeout } from 'node:timers/promises';
import { duration, percentile, sample, timed, times, verdict } from './measure.ts';
import { observeImports } from './observer.ts';
import { passesIn, resync, settled, writesIn } from './rig.ts';
import { newAddress, newService, publish, setEndpoints } from './services.ts';

const SERVICES = 5;
const QUICK_UPDATES = 1000;
const IDLE_SECONDS = 50;
const COLD_STARTS = 7;

export const fleetOptions = { members: 3, audit: true, settings: { FLEETWIRE_IMPORT_POLICY: 'shared' } };

/** The mean cost of `change`. One at a time, so that the relay folds none into another's message. */
async function count(fleet, what: string, items: unknown[], change) {
  const totals = async () => [fleet.queue.counts().sent, await passesIn(fleet), writesIn(fleet).length];
  const before = await totals();
  for (const item of items) {
    await change(item);
    await settled(fleet);
  }
  const [messages, passes, writes] = (await totals()).map((total, at) => (total - before[at]) / items.length);
  console.log(
    `${what}: ${messages.toFixed(1)} messages, ${passes.toFixed(1)} passes, ${writes.toFixed(1)} writes`,
  );
  return { messages, passes, writes };
}

async function singleChanges({ fleet, members: [exporter, ...importers] }) {
  const moveEndpoint = ({ slice }) => setEndpoints(exporter, slice(), [newAddress()]);
  const [services, standard] = times(2, () => times(SERVICES, newService));
  for (const { service, slice } of [...services, ...standard]) await exporter.create(service(), slice());
  await count(fleet, 'An endpoint change, not exported', services, moveEndpoint);
  await count(fleet, 'An export', services, ({ serviceExport }) => exporter.create(serviceExport()));
  for (const [index, importer] of importers.entries()) {
    await count(fleet, `Import ${index + 1}`, services, ({ multiClusterService }) =>
      importer.create(multiClusterService()),
    );
    await count(fleet, `An endpoint change, imported by ${index + 1}`, services, moveEndpoint);
  }
  await count(fleet, 'A standard export, imported by 3', standard, ({ standardExport }) =>
    exporter.create(standardExport()),
  );
  await count(fleet, 'Its endpoint change, imported by 3', standard, moveEndpoint);
}

async function quickUpdates(fleet, { exporter, imports, slice }) {
  const addresses = times(QUICK_UPDATES, newAddress);
  const { passes } = await count(fleet, `${QUICK_UPDATES} quick updates to one slice`, [slice], async () => {
    for (const address of addresses) await setEndpoints(exporter, slice, [address]);
  });
  const hasLast = imports.reaches(addresses.at(-1));
  verdict(
    `  ${passes} passes of all steps, and the importer ${hasLast ? 'has' : 'LACKS'} the last`,
    `at most ${QUICK_UPDATES / 10}, and the last wins`,
    passes <= QUICK_UPDATES / 10 && hasLast,
  );
}

async function silence(fleet) {
  const { messages, writes } = await count(
    fleet,
    `${IDLE_SECONDS} idle seconds and a resync`,
    [fleet],
    async () => {
      await resync(fleet);
      await setTimeout(IDLE_SECONDS * 1000);
    },
  );
  verdict(`  ${messages + writes} writes and messages`, 'none', messages + writes === 0);
}

/** A change waits in the queue, and the host is started. */
async function coldStart(fleet, { exporter, imports, slice }) {
  const once = async () => {
    const address = newAddress();
    await fleet.functions.stop();
    await setEndpoints(exporter, slice, [address]);
    const [ms] = await Promise.all([timed(() => imports.gains([address])), fleet.functions.start()]);
    return ms;
  };
  console.log(
    `From a cold start until a waiting change has arrived: p50 ${duration(percentile(await sample(COLD_STARTS, once, 0), 0.5))}`,
  );
}

export async function run(rig) {
  const {
    fleet,
    members: [exporter, importer],
  } = rig;
  await settled(fleet);
  await singleChanges(rig);
  const imports = await observeImports(rig, fleet.members[1]);
  const site = { exporter, imports, ...(await publish(exporter, importer)) };
  await settled(fleet);
  await quickUpdates(fleet, site);
  await silence(fleet);
  await coldStart(fleet, site);
}
