import { EndpointSlice, Service } from '../../api/in-member.ts';
import { ANNOTATION, isObjectName, LABEL, SLICE_MANAGER } from '../../api/names.ts';
import { byAge, isDeleting, isSameName, type ObjectName, splitName } from '../../api/object.ts';
import { EndpointSliceImport } from '../../api/records.ts';
import type { World } from '../../runtime/step.ts';
import { serviceBehind } from '../import/derived.ts';
import type { Site } from '../per-member.ts';
import { locate, type Placement, usualAndSpare } from '../placement.ts';
import { getAll } from '../reading.ts';

export interface Observed {
  cluster: string;
  record: EndpointSliceImport | undefined;
  slice: Placement<EndpointSlice>;
  /** Only found by a name in the message. One that is not named has a message of its own on the way. */
  derived: Service | undefined;
}

/** The record that a slice was made from, if it is one of ours. The reference's have its name and no annotation. */
export function recordNameOf({ metadata }: EndpointSlice): string | undefined {
  const { name } = splitName(metadata.annotations[ANNOTATION.source] ?? '');
  if (isObjectName(name)) return name;
  return metadata.labels[LABEL.managedBy] === SLICE_MANAGER ? metadata.name : undefined;
}

export async function observe(
  world: World,
  { cluster, hubNamespace, reader }: Site,
  { name }: ObjectName,
): Promise<Observed> {
  const { systemNamespace } = world.policy;
  const [record, slice, services] = await Promise.all([
    world.hub.get(EndpointSliceImport, { namespace: hubNamespace, name }),
    locate(reader, EndpointSlice, {
      namespace: systemNamespace,
      names: usualAndSpare(name, name),
      related: world.related(EndpointSlice),
      isOurs: (candidate) => recordNameOf(candidate) === name,
    }),
    getAll(
      reader,
      Service,
      world.related(Service).filter(({ namespace }) => namespace === systemNamespace),
    ),
  ]);
  // While one MultiClusterService takes over from another there are two, and the newer stays.
  const derived = services
    .filter(
      (service) =>
        record &&
        !isDeleting(service) &&
        isSameName(serviceBehind(service), record.spec.ownerServiceReference),
    )
    .sort(byAge)
    .at(-1);
  return { cluster, record, slice, derived };
}
