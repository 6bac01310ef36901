// A profile, its backends and their clusters in the model.
import { ANNOTATION } from '../../shared/api/names.ts';
import { behind, conditionIn, namespace, serviceManifests, stateOf, withMeta } from './manifests.ts';
import { Model } from './model.ts';

export const { key, profile, backend, exported, slice } = serviceManifests('shop');

/** A cluster's export, with an Azure public IP, a hostname and an address. */
export const lb = (cluster, weight?, spec = {}) =>
  exported(cluster, {
    ...behind(`/ip/${cluster}`, weight),
    loadBalancer: { hostname: `${cluster}.example`, ip: `192.0.2.${cluster.charCodeAt(0)}` },
    ...spec,
  });

/** The spec that gives clusters their settings, from `{ a: { priority: 1 } }`. */
export const each = (settings) => ({
  clusters: Object.entries(settings).map(([name, own]) => ({ name, ...own })),
});

/** The spec of a backend for these clusters alone. */
export const only = (...clusters) => ({
  clusters: clusters.map((name) => ({ name })),
  otherClusters: 'Exclude',
});

export const routed = (routingMethod, ...more) => new Model(profile({ routingMethod }), ...more).settled();

/** Applies the manifests and settles. Gives the writes to Azure. */
export async function change(model, ...manifests) {
  model.forget();
  model.applyInTurn(...manifests);
  await model.settle();
  return model.azure.writes;
}

/** A condition as `False/Invalid: the message`. */
export function says(model, manifest, type) {
  const object = model.hub.read(manifest);
  return conditionIn(object, type) && `${stateOf(object, type)}: ${conditionIn(object, type).message}`;
}

/** The clusters in the order of their priorities. */
export const order = (model) =>
  Object.entries(model.azure.each('priority'))
    .sort(([, a], [, b]) => a - b)
    .map(([cluster]) => cluster)
    .join('');

/** The cluster's hub namespace, as `fleetwire drain` or `undrain` leaves it. */
export const drain = (cluster, isDrained = true) =>
  withMeta(namespace(`fleet-member-${cluster}`), {
    annotations: isDrained ? { [ANNOTATION.drained]: 'true' } : {},
  });
