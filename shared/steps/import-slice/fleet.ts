// The fleet API keeps imported slices in the system namespace, beside the derived Services.
import { EndpointSlice, Service } from '../../api/in-member.ts';
import { ANNOTATION, isObjectName, isServiceName, LABEL, SLICE_MANAGER } from '../../api/names.ts';
import { byAge, fullName, isDeleting, isSameName, type KubeObject, splitName } from '../../api/object.ts';
import { watch } from '../../runtime/step.ts';
import { FLEET } from '../apis.ts';
import { serviceBehind } from '../import/derived.ts';
import { locate, usualAndSpare } from '../placement.ts';
import { getAll } from '../reading.ts';
import type { Destination } from './destination.ts';

/** The reference's slices have their record's name and no annotation. */
function recordNameOf({ metadata }: KubeObject): string | undefined {
  const { name } = splitName(metadata.annotations[ANNOTATION.source] ?? '');
  if (isObjectName(name)) return name;
  return metadata.labels[LABEL.managedBy] === SLICE_MANAGER ? metadata.name : undefined;
}

export const fleetDestination: Destination = {
  api: FLEET,
  source: ANNOTATION.source,
  recordNameOf,
  watches: [
    watch({
      kind: Service,
      announces: (derived) => {
        const service = serviceBehind(derived);
        return service && fullName(service);
      },
    }),
  ],

  async find(world, { reader }, name, reading) {
    const { systemNamespace } = world.policy;
    const named = world.related(Service).filter(({ namespace }) => namespace === systemNamespace);
    const [record, slice] = await Promise.all([
      reading,
      locate(reader, EndpointSlice, {
        namespace: systemNamespace,
        names: usualAndSpare(name, name),
        related: world.related(EndpointSlice),
        isOurs: (candidate) => recordNameOf(candidate) === name,
      }),
      // Asked for now so that the reads overlap; the reader keeps the answers.
      getAll(reader, Service, named),
    ]);
    // One that neither the message nor the slice names has a message of its own on the way.
    const labelled = slice.own
      .map(({ metadata }) => ({ namespace: systemNamespace, name: metadata.labels[LABEL.serviceName] ?? '' }))
      .filter((one) => isServiceName(one.name));
    const services = await getAll(reader, Service, [...named, ...labelled]);
    // While one MultiClusterService takes over from another there are two, and the newer stays.
    const derived = services
      .filter(
        (one) =>
          record && !isDeleting(one) && isSameName(serviceBehind(one), record.spec.ownerServiceReference),
      )
      .sort(byAge)
      .at(-1);
    const labels = derived && {
      [LABEL.serviceName]: derived.metadata.name,
      [LABEL.managedBy]: SLICE_MANAGER,
    };
    return { slice, link: labels && { labels } };
  },
};
