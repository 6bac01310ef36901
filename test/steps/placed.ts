// Members of the model that have networks and regions, for the tests of where traffic goes.
import { expect } from 'vitest';
import { member, namespace, withMeta } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { service } from './importers.ts';
import { writerRole } from './lost-hub.ts';

export const REGION = 'topology.kubernetes.io/region';

export const placedMember = (name, { region, ...spec } = {}) =>
  withMeta(member(name, spec), { labels: region ? { [REGION]: region } : {} });

/** Every cluster has the namespace. `places` gives each its region, and its Member's spec. */
export function placedFleet(places) {
  const model = new Model();
  model.policy.importPolicy = 'shared';
  const clusters = Object.entries(places).map(([name, { region, ...spec }]) => {
    const cluster = model.join(name, spec);
    model.hub.apply(placedMember(name, { region, ...spec }));
    cluster.apply(namespace('shop'), writerRole);
    return [name, cluster];
  });
  return { model, ...Object.fromEntries(clusters) };
}

/** As the connection step would leave it. */
export function move(model, name, place) {
  model.hub.apply(placedMember(name, place));
  model.hub.edit(
    member(name),
    (one) => (one.status = { ...one.status, confirmedGeneration: one.metadata.generation }),
  );
}

/** An export with annotations such as `{ prefer: 'cluster' }`. */
export const steered = (api, settings = {}) =>
  withMeta(api.exported(), {
    annotations: Object.fromEntries(
      Object.entries(settings).map(([key, value]) => [`fleetwire.dev/${key}`, value]),
    ),
  });

export const addressed = (manifest, ...addresses) => ({
  ...manifest,
  status: {
    loadBalancer: {
      ingress: addresses.map((one) => (/^[\d.]+$|:/.test(one) ? { ip: one } : { hostname: one })),
    },
  },
});

export const balanced = (...addresses) => addressed(service({ type: 'LoadBalancer' }), ...addresses);

export const importedSlices = (cluster) =>
  cluster
    .all('EndpointSlice')
    .filter(({ metadata }) => metadata.annotations?.['fleetwire.dev/source-record']);

/** Where the cluster's clients are sent, as `address:port`. */
export const targets = (cluster) =>
  [
    ...new Set(
      importedSlices(cluster).flatMap(({ endpoints, ports }) =>
        endpoints
          .filter(({ conditions }) => conditions.ready)
          .flatMap(({ addresses }) => ports.map(({ port }) => `${addresses[0]}:${port}`)),
      ),
    ),
  ].sort();

/** Gives a list that gets the cluster's targets after each write to it. */
export function watchTargets(cluster) {
  const states = [];
  cluster.afterChange = () => states.push(targets(cluster));
  return states;
}

export async function expectSilence(model) {
  await model.settle();
  expect(await model.resync()).toEqual([]);
}
