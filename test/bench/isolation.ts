// An endpoint change from member-1 to member-2, while member-3, which imports the same service, answers and while it hangs.
import { EndpointSlice } from '../../shared/api/in-member.ts';
import { adminOf } from '../support/api-server.ts';
import { endpointsAt, member, memberManifests, namespace } from '../support/manifests.ts';
import { startProxy } from '../support/proxy.ts';
import { inParallel, judge, milliseconds, observer, sample, settled } from './measure.ts';

const SLICES = 100;
const SAMPLES = 300;

export const members = 3;
export const settings = { FLEETWIRE_IMPORT_POLICY: 'shared' };

export async function run(fleet) {
  const [hub, exporter, ...importers] = [fleet.hub, ...fleet.members].map(adminOf);
  const { service, serviceExport, slice, multiClusterService } = memberManifests('bench');
  const slices = Array.from({ length: SLICES }, (_, index) => slice([`10.1.0.${index}`], {}, String(index)));
  const stops = [];
  const proxy = await startProxy(fleet.members[2], (stop) => stops.push(stop));
  await hub.set(member('member-3'), proxy.address);
  for (const admin of [hub, exporter, ...importers]) await admin.create(namespace('bench'));
  await inParallel([service(), serviceExport(), ...slices], 4, (manifest) => exporter.create(manifest));
  for (const admin of importers) await admin.create(multiClusterService());
  await settled(fleet);

  const imported = await observer(fleet.members[1], EndpointSlice);
  let changes = 0;
  const change = async (turn) => {
    const address = `10.9.${++changes >> 8}.${changes & 255}`;
    const arrived = imported.next(({ endpoints }) => endpoints[0]?.addresses[0] === address);
    await exporter.set(slices[turn % SLICES], { '/endpoints': endpointsAt([address]) });
    await arrived;
  };
  // Otherwise the second measurement would have the advantage of warm processes.
  await sample(SAMPLES, change);
  const healthy = await sample(SAMPLES, change);
  await settled(fleet);
  proxy.intercept = () => 'hang';
  for (const watch of proxy.watches()) watch.silence();
  const hanging = await sample(SAMPLES, change);

  console.log(`All three answer: ${milliseconds(healthy)}; one hangs: ${milliseconds(hanging)}`);
  judge('p50 with one hanging', hanging.p50 / healthy.p50, 1.5);
  await Promise.all([imported.close(), ...stops.map((stop) => stop())]);
}
