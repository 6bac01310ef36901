// The same loads on Fleetwire, on Fleetwire with a slower queue, and on the reference. Each side has a fleet of its own.
import { statSync } from 'node:fs';
import { untilStill } from '../measure.ts';
import { observeImports } from '../observer.ts';
import { settled, unless, withFleet } from '../rig.ts';
import { endpointChange, firstExport, peak, removal } from './loads.ts';
import { startPeer } from './peer.ts';
import { report } from './report.ts';
import { sustained } from './sustained.ts';

/** In the order in which they run, which starts on cold processes. */
export const COMPARED = { peak, 'first-export': firstExport, change: endpointChange, removal, sustained };

const QUEUE_LATENCY_MS = 20;
/** Longer than the reference's slowest requeue. */
const PEER_STILL_MS = 6000;

const fleetwire = (latencyMs: number) => (rig) => {
  rig.fleet.queue.setLatency(latencyMs);
  return { idle: () => settled(rig.fleet) };
};

const reference = (folder: string) => async (rig) => {
  const logged = () =>
    [rig.fleet.hub, ...rig.fleet.members].map(({ auditFile }) => statSync(auditFile).size).join();
  return { ...(await startPeer(rig, folder)), idle: () => untilStill(logged, PEER_STILL_MS) };
};

async function measure(title: string, start, names: string[]) {
  return withFleet({ members: 4, audit: true }, async (rig) => {
    const { idle, failures = [] } = await start(rig);
    const { fleet, members } = rig;
    const imports = await observeImports(rig, fleet.members[3]);
    const site = { fleet, exporters: members.slice(0, 3), importer: members[3], imports, idle };
    const results = { title };
    for (const name of names) {
      await idle();
      console.error(`${title}: ${name}`);
      Object.assign(results, await unless(failures, COMPARED[name](site)));
    }
    return results;
  });
}

export async function compare(names: string[], { peer, chart }: { peer?: string; chart?: string }) {
  const ours = await measure('Fleetwire', fleetwire(0), names);
  const slower = await measure(
    `With ${QUEUE_LATENCY_MS} ms a queue operation`,
    fleetwire(QUEUE_LATENCY_MS),
    names,
  );
  await report(
    { ours, slower, peer: peer && (await measure('The reference', reference(peer), names)) },
    chart,
  );
}
