// What may be exported, and whether a ServiceExport is in effect.
import { conditionOf, type HasConditions } from '../api/conditions.ts';
import { type Service, ServiceExport, StandardExport } from '../api/in-member.ts';
import { ANNOTATION } from '../api/names.ts';
import { isDeleting, type Kind } from '../api/object.ts';
import { type Api, FLEET } from './apis.ts';

export const INVALID_WEIGHT = 'ServiceExportInvalidWeightAnnotation';

export function exportKindOf(api: Api): Kind<HasConditions> {
  return api === FLEET ? ServiceExport : StandardExport;
}

/** Whether the Service's slices are exported too. */
export function isExporting(api: Api, serviceExport: HasConditions): boolean {
  if (isDeleting(serviceExport)) return false;
  const [valid, ready, conflict] = ['Valid', 'Ready', 'Conflict'].map((type) =>
    conditionOf(serviceExport, type),
  );
  // A mistyped weight withdraws nothing.
  if (api === FLEET)
    return (valid?.status === 'True' || valid?.reason === INVALID_WEIGHT) && conflict?.status === 'False';
  // No verdict can eject a standard export, so its slices need not wait for one.
  const isRefused = ready?.reason === 'Failed' && !conflict;
  return valid?.status === 'True' && !isRefused;
}

export function isInternal({ metadata, spec }: Service): boolean {
  return spec.type === 'LoadBalancer' && metadata.annotations[ANNOTATION.internal] === 'true';
}
