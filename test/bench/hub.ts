// From a change to an EndpointSliceExport until a watcher sees it in the EndpointSliceImport.
import { EndpointSliceImport } from '../../shared/api/records.ts';
import { adminOf } from '../support/api-server.ts';
import { addressesOf, endpointsAt, namespace, serviceManifests } from '../support/manifests.ts';
import { inParallel, judge, milliseconds, observer, sample, settled } from './measure.ts';

const SIZES = [500, 5000];
const SAMPLES = 600;

export const members = 0;
export const settings = {};

export async function run(fleet) {
  const hub = adminOf(fleet.hub);
  await hub.create(...['bench', 'fleet-member-a', 'fleet-member-b'].map(namespace));
  const services = [];
  const results = [];
  let changes = 0;

  for (const size of SIZES) {
    console.error(`Growing the hub to ${size} exported and imported services`);
    const added = Array.from({ length: size - services.length }, (_, index) =>
      serviceManifests('bench', `web-${services.length + index}`),
    );
    await inParallel(added, 4, (one) => hub.create(one.exported('a'), one.imported('b'), one.slice('a')));
    services.push(...added);
    await settled(fleet);

    const copies = await observer(fleet.hub, EndpointSliceImport);
    const change = (alsoWriteCopy) => async (turn) => {
      // A prime stride visits services all over the hub.
      const one = services[(turn * 7919) % size];
      const address = `10.9.${++changes >> 8}.${changes & 255}`;
      const values = { '/spec/endpoints': endpointsAt([address]) };
      const arrived = copies.next((copy) => addressesOf(copy)[0] === address);
      await hub.set(one.slice('a'), values);
      if (alsoWriteCopy) await hub.set(one.copy('a', 'b'), values);
      await arrived;
    };
    const product = await sample(SAMPLES, change(false));
    await settled(fleet);
    await fleet.relay.stop();
    const floor = await sample(SAMPLES, change(true));
    await copies.close();
    await fleet.relay.start();
    await settled(fleet);

    console.log(
      `${size} services: ${milliseconds(product)}; the same two writes made directly: ${milliseconds(floor)}`,
    );
    judge(`  p50 against that floor`, product.p50 / floor.p50, 5);
    results.push(product);
  }
  judge(`p50 with ${SIZES[1]} services against ${SIZES[0]}`, results[1].p50 / results[0].p50, 1.5);
  hub.close();
}
