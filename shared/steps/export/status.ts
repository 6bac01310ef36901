import { type Finding, type HasConditions, withConditions } from '../../api/conditions.ts';
import type { Kind } from '../../api/object.ts';
import { same } from '../../api/values.ts';
import { type Action, ensureStatus, type Note } from '../../runtime/step/plan.ts';

/** Sets these conditions of a ServiceExport. The notes become Events only if that changes it. */
export function tellExport(
  kind: Kind,
  serviceExport: HasConditions,
  findings: Record<string, Finding | undefined>,
  { notes, now }: { notes: Note[]; now: Date },
): Action[] {
  const conditions = withConditions(serviceExport, findings, now);
  // The first official CRD prunes the generation, and writing it again would never settle.
  const pruned = conditions?.map((condition) => ({ ...condition, observedGeneration: undefined }));
  if (same(pruned, serviceExport.status?.conditions)) return [];
  return ensureStatus(kind, serviceExport, { conditions }, notes);
}
