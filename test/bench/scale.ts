// One endpoint change from member to member: in a small fleet and a large one, and there during a resync and a relay's restart.
import { setTimeout } from 'node:timers/promises';
import { growingFleet, MEMBERS } from './growth.ts';
import { duration, judge, milliseconds, sample, spread, timed } from './measure.ts';
import { passesIn, settled, startResync } from './rig.ts';
import { timeChange } from './services.ts';

const SIZES = [500, 5000];
const SAMPLES = 200;
const REST_MS = 100;
const RESYNC_WAIT_MS = 10 * 60_000;

export const fleetOptions = { members: MEMBERS };

/** Runs `start`, and waits until that many resyncs have ended. */
async function resyncing(fleet, count: number, start: () => Promise<unknown>) {
  const read = () => passesIn(fleet, 'resync');
  const [wanted, deadline] = [(await read()) + count, Date.now() + RESYNC_WAIT_MS];
  await start();
  while ((await read()) < wanted) {
    if (Date.now() > deadline) throw new Error('The resync did not end');
    await setTimeout(500);
  }
}

export async function run(rig) {
  const { fleet } = rig;
  const { exporter, services, growTo } = await growingFleet(rig);
  let turn = 0;
  const change = async () => {
    await setTimeout(REST_MS);
    // A prime stride visits services all over the fleet.
    const { imports, slice } = services[(turn++ * 7919) % services.length];
    return timeChange(exporter, imports, slice);
  };
  const quiet = [];
  for (const size of SIZES) {
    await growTo(size);
    quiet.push(spread(await sample(SAMPLES, change)));
    console.log(`${size} services: ${milliseconds(quiet.at(-1))}`);
  }
  judge(`p50 with ${SIZES[1]} services against ${SIZES[0]}`, quiet[1].p50 / quiet[0].p50, 1.5);

  // Changes begin on a beat, not each after the last, or a stall would count as one slow change.
  const during = async (what: string, disturb: () => Promise<unknown>) => {
    const changes: Promise<number>[] = [];
    const beat = setInterval(() => changes.push(change()), 2 * REST_MS);
    const ms = await timed(disturb).finally(() => clearInterval(beat));
    const disturbed = spread(await Promise.all(changes));
    console.log(
      `During ${what}, of ${duration(ms)}: ${milliseconds(disturbed)}, of ${changes.length} changes`,
    );
    judge('  p50 against the quiet one', disturbed.p50 / quiet[1].p50, 2);
    await settled(fleet);
  };
  // A new leader asks for a resync of the hub and of each member.
  const handOver = (start) => resyncing(fleet, 1 + MEMBERS, start);
  await during('a full resync', () => resyncing(fleet, 1, () => startResync(fleet)));
  const standby = fleet.extraRelay();
  await standby.start();
  await during('the restart of one relay of two', () =>
    handOver(async () => (await fleet.relay.stop(), fleet.relay.start())),
  );
  await fleet.relay.stop();
  await during('the restart of the only relay', () =>
    handOver(async () => (await standby.stop(), standby.start())),
  );
}
