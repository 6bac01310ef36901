// From a change to an EndpointSliceExport until a watcher sees it in the EndpointSliceImport, as for members that run agents.
import { EndpointSliceImport } from '../../shared/api/records.ts';
import { addressesOf, endpointsAt, namespace, serviceManifests } from '../support/manifests.ts';
import { inParallel, judge, milliseconds, sample, spread, timed, times } from './measure.ts';
import { observe } from './observer.ts';
import { NAMESPACE, settled } from './rig.ts';
import { newAddress } from './services.ts';

const SERVICES = 500;
const SAMPLES = 600;

export const fleetOptions = { members: 0 };

export async function run(rig) {
  const { fleet, hub } = rig;
  await hub.create(...['fleet-member-a', 'fleet-member-b'].map(namespace));
  const services = times(SERVICES, (index) => serviceManifests(NAMESPACE, `web-${index}`));
  await inParallel(services, 4, (one) => hub.create(one.exported('a'), one.imported('b'), one.slice('a')));
  await settled(fleet);

  const copies = await observe(rig, fleet.hub, [EndpointSliceImport]);
  const change = (alsoWriteCopy: boolean) => (turn: number) =>
    timed(async () => {
      const [one, address] = [services[turn % SERVICES], newAddress()];
      const values = { '/spec/endpoints': endpointsAt([address]) };
      const arrived = copies.until((copy) => addressesOf(copy)?.[0] === address);
      await hub.set(one.slice('a'), values);
      if (alsoWriteCopy) await hub.set(one.copy('a', 'b'), values);
      await arrived;
    });
  const product = spread(await sample(SAMPLES, change(false)));
  await settled(fleet);
  await fleet.relay.stop();
  const floor = spread(await sample(SAMPLES, change(true)));

  console.log(
    `A change: ${milliseconds(product)}; the same two writes made directly: ${milliseconds(floor)}`,
  );
  judge('p50 against that floor', product.p50 / floor.p50, 5);
}
