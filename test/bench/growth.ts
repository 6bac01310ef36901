// A fleet of many services, which member-1 exports and the other members import in turn.
import { inParallel, times } from './measure.ts';
import { observeImports } from './observer.ts';
import { settled } from './rig.ts';
import { publish } from './services.ts';

/** Two import, because each derived Service takes a node port, and a cluster has 2,768. */
export const MEMBERS = 3;

export async function growingFleet(rig) {
  const [exporter, ...admins] = rig.members;
  const views = await Promise.all(rig.fleet.members.slice(1).map((cluster) => observeImports(rig, cluster)));
  const services = [];
  const add = async (turn: number) => {
    const [importer, imports] = [admins[turn % admins.length], views[turn % views.length]];
    const published = await publish(exporter, importer);
    await imports.gains([published.address]);
    return { ...published, importer, imports };
  };
  const growTo = async (size: number) => {
    console.error(`Growing the fleet to ${size} exported and imported services`);
    await inParallel(
      times(size - services.length, (turn) => turn),
      12,
      async (turn) => services.push(await add(turn)),
    );
    await settled(rig.fleet);
  };
  return { exporter, services, add, growTo };
}
