// One exporter and its importers on the model, for the tests of how endpoints travel.
import { KubeError } from '../../shared/kube/errors.ts';
import { memberManifests, namespace, serviceManifests, withMeta } from '../support/manifests.ts';
import { Model } from '../support/model.ts';

const shop = memberManifests('shop');
export const { service, serviceExport, standardExport, slice, multiClusterService } = shop;

export const FLEET = {
  name: 'fleet',
  prefix: '',
  exported: serviceExport,
  asks: [multiClusterService()],
  derived: shop.derived,
  summary: serviceManifests('shop').serviceImport,
};
const STANDARD = {
  name: 'standard',
  prefix: 'standard-',
  exported: standardExport,
  asks: [],
  derived: shop.standardDerived,
  summary: shop.summary,
};
export const APIS = [FLEET, STANDARD];

export const reached = (cluster) =>
  [
    ...new Set(
      cluster.objects
        .filter(({ kind }) => kind === 'EndpointSlice')
        .flatMap(({ endpoints }) => endpoints.flatMap(({ addresses }) => addresses)),
    ),
  ].sort();
export const refusing =
  (start, status = 500) =>
  (request) => {
    if (request.startsWith(start)) throw new KubeError('refused', { status });
  };
export const drain = (model, name, value) =>
  model.hub.apply(
    withMeta(namespace(`fleet-member-${name}`), { annotations: { 'fleetwire.dev/drained': value } }),
  );

/** Gives a list that gets what the cluster reaches after each write to it. */
export function history(cluster) {
  const states = [];
  cluster.afterChange = () => states.push(reached(cluster));
  return states;
}

export async function fleetOf(api, importerCount, ...slices) {
  const model = new Model();
  model.policy.importPolicy = 'shared';
  const a = model.join('a');
  const importers = Array.from({ length: importerCount }, (_, index) => model.join(`importer-${index}`));
  a.apply(service(), api.exported(), ...slices);
  for (const importer of importers) importer.apply(namespace('shop'), ...api.asks);
  await model.settled();
  return { model, a, importers, b: importers[0], c: importers[1] };
}
