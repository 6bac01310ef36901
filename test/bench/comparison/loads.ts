// The loads that each side gets. They know nothing of the controller: `idle` waits until it has stopped writing.
import { setTimeout } from 'node:timers/promises';
import { inParallel, sample, spread, timed, times } from '../measure.ts';
import { REST_MS, writesIn } from '../rig.ts';
import { newAddress, newService, publish, setEndpoints, timeChange } from '../services.ts';

const LONG_WAIT_MS = 20 * 60_000;
const DELETION_WAIT_MS = 10_000;

const rested = async <T>(work: () => Promise<T>) => (await setTimeout(REST_MS), work());

/** The reference's: 80 services, each exported by three members and imported by the fourth, made by five workers. */
export async function peak({ exporters, importer, imports, idle }) {
  const services = times(80, () => ({ ...newService(), addresses: exporters.map(newAddress) }));
  const ms = await timed(async () => {
    await inParallel(
      services,
      5,
      async ({ service, slice, serviceExport, multiClusterService, addresses }) => {
        for (const [at, exporter] of exporters.entries())
          await exporter.create(service(), slice([addresses[at]]), serviceExport());
        await importer.create(multiClusterService());
      },
    );
    await imports.gains(
      services.flatMap(({ addresses }) => addresses),
      LONG_WAIT_MS,
    );
  });
  await idle();
  return { peak: ms };
}

/** The Service and its slice are there. The MultiClusterService is made with the export, or waits for it already. */
export async function firstExport({ fleet, exporters: [exporter], importer, imports, idle }) {
  let made = 0;
  const once = (isWaiting: boolean) => async () => {
    const [{ service, slice, serviceExport, multiClusterService }, address] = [newService(), newAddress()];
    const ask = () => importer.create(multiClusterService());
    made++;
    await Promise.all([exporter.create(service(), slice([address])), isWaiting && ask()]);
    return rested(() =>
      timed(() =>
        Promise.all([exporter.create(serviceExport()), isWaiting || ask(), imports.gains([address])]),
      ),
    );
  };
  const before = writesIn(fleet).length;
  const together = spread(await sample(40, once(false), 3));
  const waiting = spread(await sample(40, once(true), 3));
  await idle();
  return { together, waiting, writes: (writesIn(fleet).length - before) / made };
}

/** The control is a write that no controller acts on. It shows how the machine's speed differed between the sides. */
export async function endpointChange({ exporters: [exporter], importer, imports }) {
  const { slice, address } = await publish(exporter, importer);
  const unexported = newService().slice();
  await Promise.all([imports.gains([address]), exporter.create(unexported)]);
  const both = async () => ({
    change: await rested(() => timeChange(exporter, imports, slice)),
    control: await rested(() => timed(() => setEndpoints(exporter, unexported, [newAddress()]))),
  });
  const samples = await sample(100, both, 10);
  return {
    change: spread(samples.map(({ change }) => change)),
    control: spread(samples.map(({ control }) => control)),
  };
}

/** Pairs of an addition and its removal. Slices are left out once one has outlived the wait. */
export async function removal({ exporters: [exporter], importer, imports }) {
  const [{ service, slice, serviceExport, multiClusterService }, staying] = [newService(), newAddress()];
  await exporter.create(service(), slice([staying]), serviceExport());
  await importer.create(multiClusterService());
  await imports.gains([staying]);
  const pair = async (add, remove) => {
    const address = newAddress();
    const added = await rested(() => timed(() => Promise.all([add(address), imports.gains([address])])));
    const isGone = () => imports.within(DELETION_WAIT_MS, () => !imports.reaches(address));
    const removed = await rested(() => timed(() => Promise.all([remove(), isGone()])));
    return { added, removed: imports.reaches(address) ? Infinity : removed };
  };
  const endpoints = await sample(
    30,
    () =>
      pair(
        (address) => setEndpoints(exporter, slice(), [staying, address]),
        () => setEndpoints(exporter, slice(), [staying]),
      ),
    0,
  );
  const slices = [];
  while (slices.length < 30 && slices.at(-1)?.removed !== Infinity) {
    const another = (addresses?) => slice(addresses, {}, String(slices.length));
    slices.push(
      await pair(
        (address) => exporter.create(another([address])),
        () => exporter.remove(another()),
      ),
    );
  }
  return { pairs: { endpoint: endpoints, slice: slices } };
}
