import { EndpointSlice } from '../../../api/in-member.ts';
import { LABEL, SLICE_MANAGER } from '../../../api/names.ts';
import { isSameName, type ObjectName } from '../../../api/object.ts';
import { type Api, FLEET } from '../../../model/apis.ts';
import { provenanceOf, recordNameOf } from '../../../model/slice-marks.ts';
import type { ClusterReader, Label, World } from '../../../runtime/step/step.ts';
import { locate } from '../placement.ts';
import { type LinkState, sliceNamespaceOf, sliceNamesOf } from './link.ts';
import { exporterOf, type Pair } from './plan.ts';

/** All that an importer has of a service, or all that it has tied to the Service `derivedName`. */
export async function listImported(
  api: Api,
  world: World,
  reader: ClusterReader,
  service: ObjectName,
  derivedName?: string,
): Promise<EndpointSlice[]> {
  const all: Label = api === FLEET ? [LABEL.managedBy, SLICE_MANAGER] : [LABEL.importName, service.name];
  const label: Label = derivedName ? [LABEL.serviceName, derivedName] : all;
  const slices = await reader.list(EndpointSlice, sliceNamespaceOf(api, world, service), label);
  return slices.filter((one) => isSameName(provenanceOf(api, one)?.service, service));
}

export function exportersOf(api: Api, slices: readonly EndpointSlice[]): string[] {
  return [...new Set(slices.flatMap((slice) => provenanceOf(api, slice) ?? []).map(exporterOf))];
}

/** Gives a way to find an importer's slices of each record. `known` are more that may be among them. */
export function sliceLocator(
  { api, service, link }: { api: Api; service: ObjectName; link?: LinkState },
  world: World,
  reader: ClusterReader,
  known: readonly EndpointSlice[] = [],
): (record: ObjectName) => Promise<Pick<Pair, 'slice' | 'misplaced'>> {
  const namespace = sliceNamespaceOf(api, world, service);
  const knownOf = Map.groupBy(known, (slice) => recordNameOf(api, slice));
  return async (record) => {
    const isOurs = (slice: EndpointSlice): boolean => {
      const noted = provenanceOf(api, slice);
      if (!noted) return recordNameOf(api, slice) === record.name;
      return isSameName(noted.record, record) && isSameName(noted.service, service);
    };
    const names = sliceNamesOf(api, service, record, typeof link === 'object' ? link.derivedName : undefined);
    const slice = await locate(reader, EndpointSlice, { namespace, names, related: [], isOurs });
    const misplaced = (knownOf.get(record.name) ?? []).filter(
      (one) => isOurs(one) && !isSameName(slice.own[0]?.metadata, one.metadata),
    );
    return { slice, misplaced };
  };
}
