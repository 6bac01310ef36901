// A write that a cluster refuses is shown on the import or export that it was for.
import { conditionOf, type Finding, type HasConditions, withConditions } from '../../api/conditions.ts';
import { isDeleting, type Kind } from '../../api/object.ts';
import type { Failure } from '../../runtime/step/outcome.ts';
import { type Action, ensureStatus } from '../../runtime/step/plan.ts';

/** Of the step that writes the slices or their records. The step that judges the whole goes by it. */
export const ENDPOINTS_REFUSED = 'EndpointsRefused';
/** On an export's record, and on the fleet API's export, which has no `Ready`. */
export const REFUSED = 'Refused';

export const refused = (message: string): Finding => ({ status: 'True', reason: 'WriteRefused', message });

export const endpointsRefusal = (object: HasConditions): string | undefined =>
  conditionOf(object, ENDPOINTS_REFUSED)?.message;

/** Whether it will take more than a retry. */
export const isRefusalOf = (kind: Kind, failure: Failure, failed: Action): boolean =>
  failure.class === 'user' && 'target' in failed && failed.target.kind === kind;

/** Without a message, it says that all were taken. */
export function tellOfEndpoints(
  kind: Kind,
  object: HasConditions,
  message: string | undefined,
  now: Date,
): Action[] {
  const before = endpointsRefusal(object);
  if (isDeleting(object) || (message ?? before) === undefined) return [];
  const conditions = withConditions(
    object,
    { [ENDPOINTS_REFUSED]: message ? refused(message) : undefined },
    now,
  );
  const notes = message && before === undefined ? [message] : [];
  return ensureStatus(
    kind,
    object,
    { ...object.status, conditions },
    notes.map((text) => ({
      from: 'endpointslice-controller',
      type: 'Warning',
      reason: ENDPOINTS_REFUSED,
      message: text,
    })),
  );
}
