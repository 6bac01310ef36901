// What the loads write in members.
import { endpointsAt, memberManifests } from '../support/manifests.ts';
import { timed } from './measure.ts';
import { NAMESPACE } from './rig.ts';

let addresses = 0;
let services = 0;

export function newAddress() {
  addresses++;
  return `10.${addresses >> 16}.${(addresses >> 8) & 255}.${addresses & 255}`;
}

export const newService = () => memberManifests(NAMESPACE, `web-${++services}`);

export const setEndpoints = (admin, slice, wanted: string[]) =>
  admin.set(slice, { '/endpoints': endpointsAt(wanted) });

/** Exports a new service of one slice, and imports it. It does not wait for the result. */
export async function publish(exporter, importer) {
  const [manifests, address] = [newService(), newAddress()];
  const slice = manifests.slice([address]);
  await Promise.all([
    exporter.create(manifests.service(), slice, manifests.serviceExport()),
    importer.create(manifests.multiClusterService()),
  ]);
  return { ...manifests, slice, address };
}

/** From the start of a write that replaces a slice's endpoint, until the importer has the new one. */
export function timeChange(exporter, imports, slice) {
  const address = newAddress();
  return timed(() =>
    Promise.all([setEndpoints(exporter, slice, [address]), imports.gains([address], 600_000)]),
  );
}
