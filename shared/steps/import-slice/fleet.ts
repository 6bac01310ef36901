// The fleet API keeps imported slices in the system namespace, beside the derived Services.
import { EndpointSlice, Service } from '../../api/in-member.ts';
import { ANNOTATION, isObjectName, LABEL, SLICE_MANAGER } from '../../api/names.ts';
import { byAge, fullName, isDeleting, isSameName, type KubeObject, splitName } from '../../api/object.ts';
import { FLEET } from '../../model/apis.ts';
import { serviceBehind } from '../../model/fleet-marks.ts';
import { watch } from '../../runtime/step/step.ts';
import { liveOne, locate, usualAndSpare } from '../common/placement.ts';
import { getAll } from '../common/reading.ts';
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
    const [record, slice, services] = await Promise.all([
      reading,
      locate(reader, EndpointSlice, {
        namespace: systemNamespace,
        names: usualAndSpare(name, name),
        related: world.related(EndpointSlice),
        isOurs: (candidate) => recordNameOf(candidate) === name,
      }),
      getAll(reader, Service, named),
    ]);
    // While one MultiClusterService takes over from another there are two, and the newer stays.
    const derived = services
      .filter(
        (one) =>
          record && !isDeleting(one) && isSameName(serviceBehind(one), record.spec.ownerServiceReference),
      )
      .sort(byAge)
      .at(-1);
    // A Service that is not named has a message of its own on the way, and until then the slice keeps the one it has.
    const kept = named.length === 0 ? liveOne(slice)?.metadata.labels[LABEL.serviceName] : undefined;
    const serviceName = derived?.metadata.name ?? kept;
    if (!serviceName) return { slice, link: undefined };
    return {
      slice,
      link: { labels: { [LABEL.serviceName]: serviceName, [LABEL.managedBy]: SLICE_MANAGER } },
    };
  },
};
