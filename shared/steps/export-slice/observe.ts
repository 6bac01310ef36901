import type { HasConditions } from '../../api/conditions.ts';
import { EndpointSlice } from '../../api/in-member.ts';
import { isShortName, LABEL, SLICE_MANAGER, STANDARD_SLICE_MANAGER } from '../../api/names.ts';
import { isSameName, type ObjectName } from '../../api/object.ts';
import { EndpointSliceExport } from '../../api/records.ts';
import type { World } from '../../runtime/step/step.ts';
import type { ExportApi } from '../export/export-api.ts';
import type { Site } from '../common/per-member.ts';
import { liveOne, locate, type Placement } from '../common/placement.ts';
import { getAll, isAhead, keepsField } from '../common/reading.ts';
import { contentOf, hasAdditions, recordNames } from './record.ts';

export interface Observed {
  cluster: string;
  slice: EndpointSlice | undefined;
  serviceExport: HasConditions | undefined;
  record: Placement<EndpointSliceExport>;
  /** Whether the hub's CRDs store what we add to the reference's. Only known if the slice has any of it. */
  keepsAdditions: boolean;
}

/** The Service whose slice this is. What we imported is never exported again. */
export function ownerOf({ metadata: { namespace, labels } }: EndpointSlice): ObjectName | undefined {
  const name = labels[LABEL.serviceName] ?? '';
  const isImported = [SLICE_MANAGER, STANDARD_SLICE_MANAGER].includes(labels[LABEL.managedBy] ?? '');
  return isShortName(name) && !isImported ? { namespace, name } : undefined;
}

export async function observe(
  { api, kind }: ExportApi,
  world: World,
  { cluster, hubNamespace, reader }: Site,
  name: ObjectName,
): Promise<Observed> {
  const { hub } = world;
  const related = world.related(EndpointSliceExport);
  const [seen] = await Promise.all([
    reader.get(EndpointSlice, name),
    // Asked for now so that the reads overlap; the reader keeps the answers.
    getAll(reader, kind, world.related(kind)),
    getAll(hub, EndpointSliceExport, related),
  ]);
  const record = await locate(hub, EndpointSliceExport, {
    namespace: hubNamespace,
    names: recordNames(api, cluster, name, seen),
    related,
    isOurs: (one) => api.owns(one) && isSameName(one.spec.endpointSliceReference, name),
  });
  const stored = liveOne(record)?.spec;
  const slice = isAhead(stored?.endpointSliceReference, seen?.metadata)
    ? await reader.get(EndpointSlice, name, 'afresh')
    : seen;
  const owner = slice && ownerOf(slice);
  const serviceExport = owner && (await reader.get(kind, owner));
  const content = slice && contentOf(api, slice);
  const isInDoubt = serviceExport && content && hasAdditions(content) && !(stored && hasAdditions(stored));
  const keepsAdditions =
    !isInDoubt || (await keepsField(hub, EndpointSliceExport, ['spec', 'otherEndpoints']));
  return { cluster, slice, serviceExport, record, keepsAdditions };
}
