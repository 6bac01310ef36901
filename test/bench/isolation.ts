// An endpoint change from member-1 to member-2, while member-3, which imports the same service, answers and while it hangs.
import { member } from '../support/manifests.ts';
import { startProxy } from '../support/proxy.ts';
import { inParallel, judge, milliseconds, sample, spread, times } from './measure.ts';
import { observeImports } from './observer.ts';
import { settled } from './rig.ts';
import { newAddress, newService, timeChange } from './services.ts';

const SLICES = 100;
const SAMPLES = 300;

export const fleetOptions = { members: 3, settings: { FLEETWIRE_IMPORT_POLICY: 'shared' } };

export async function run(rig) {
  const {
    fleet,
    hub,
    members: [exporter, ...importers],
  } = rig;
  const { service, serviceExport, slice, multiClusterService } = newService();
  const slices = times(SLICES, (index) => slice([newAddress()], {}, String(index)));
  const proxy = await startProxy(fleet.members[2], rig.atEnd);
  await hub.set(member('member-3'), proxy.address);
  await inParallel([service(), serviceExport(), ...slices], 4, (manifest) => exporter.create(manifest));
  for (const admin of importers) await admin.create(multiClusterService());
  await settled(fleet);

  const imports = await observeImports(rig, fleet.members[1]);
  const measure = async () =>
    spread(await sample(SAMPLES, (turn) => timeChange(exporter, imports, slices[turn % SLICES]), 0));
  // Otherwise the second measurement would have the advantage of warm processes.
  await measure();
  const healthy = await measure();
  await settled(fleet);
  proxy.intercept = () => 'hang';
  for (const watch of proxy.watches()) watch.silence();
  const hanging = await measure();

  console.log(`All three answer: ${milliseconds(healthy)}; one hangs: ${milliseconds(hanging)}`);
  judge('p50 with one hanging', hanging.p50 / healthy.p50, 1.5);
}
