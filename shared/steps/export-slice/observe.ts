import { conditionOf } from '../../api/conditions.ts';
import { EndpointSlice, ServiceExport } from '../../api/in-member.ts';
import { isShortName, LABEL, SLICE_MANAGER } from '../../api/names.ts';
import { isDeleting, isSameName, type ObjectName } from '../../api/object.ts';
import { EndpointSliceExport } from '../../api/records.ts';
import type { World } from '../../runtime/step.ts';
import { INVALID_WEIGHT } from '../export/plan.ts';
import type { Site } from '../per-member.ts';
import { liveOne, locate, type Placement } from '../placement.ts';
import { getAll, keepsField } from '../reading.ts';
import { contentOf, hasAdditions, recordNames } from './record.ts';

export interface Observed {
  cluster: string;
  slice: EndpointSlice | undefined;
  serviceExport: ServiceExport | undefined;
  record: Placement<EndpointSliceExport>;
  /** Whether the hub's CRDs store what we add to the reference's. Only known if the slice has any of it. */
  keepsAdditions: boolean;
}

/** The Service whose slice this is. What we imported is never exported again. */
export function ownerOf({ metadata: { namespace, labels } }: EndpointSlice): ObjectName | undefined {
  const name = labels[LABEL.serviceName] ?? '';
  return isShortName(name) && labels[LABEL.managedBy] !== SLICE_MANAGER ? { namespace, name } : undefined;
}

/** MES-3 with F-5: a mistyped weight withdraws nothing. */
export function isExporting(serviceExport: ServiceExport): boolean {
  const validity = conditionOf(serviceExport, 'Valid');
  const isValid = validity?.status === 'True' || validity?.reason === INVALID_WEIGHT;
  return !isDeleting(serviceExport) && isValid && conditionOf(serviceExport, 'Conflict')?.status === 'False';
}

export async function observe(
  world: World,
  { cluster, hubNamespace, reader }: Site,
  name: ObjectName,
): Promise<Observed> {
  const { hub } = world;
  const related = world.related(EndpointSliceExport);
  const [slice] = await Promise.all([
    reader.get(EndpointSlice, name),
    // Asked for now so that the reads overlap; the reader keeps the answers.
    getAll(reader, ServiceExport, world.related(ServiceExport)),
    getAll(hub, EndpointSliceExport, related),
  ]);
  const owner = slice && ownerOf(slice);
  const [serviceExport, record] = await Promise.all([
    owner && reader.get(ServiceExport, owner),
    locate(hub, EndpointSliceExport, {
      namespace: hubNamespace,
      names: recordNames(cluster, name, slice),
      related,
      isOurs: ({ spec }) => isSameName(spec.endpointSliceReference, name), // MES-7
    }),
  ]);
  const [content, stored] = [slice && contentOf(slice), liveOne(record)?.spec];
  const isInDoubt = serviceExport && content && hasAdditions(content) && !(stored && hasAdditions(stored));
  const keepsAdditions =
    !isInDoubt || (await keepsField(hub, EndpointSliceExport, ['spec', 'otherEndpoints']));
  return { cluster, slice, serviceExport, record, keepsAdditions };
}
