// Some fields we set only when an export asks for them. While we do not, a webhook or another controller may.
import { ANNOTATION } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';

export interface OptionalFields<Field extends string> {
  /** We set it now, or did and must take it back. */
  isOurs(field: Field): boolean;
  /** For the object, so that its next write knows. */
  annotations: Record<string, string | undefined>;
}

export function optionalFields<Field extends string>(
  present: KubeObject | undefined,
  isSet: Record<Field, boolean>,
): OptionalFields<Field> {
  const before = present?.metadata.annotations[ANNOTATION.setFields]?.split(',') ?? [];
  const now = Object.entries(isSet).flatMap(([field, value]) => (value ? [field] : []));
  return {
    isOurs: (field) => isSet[field] || before.includes(field),
    annotations: { [ANNOTATION.setFields]: now.join() || undefined },
  };
}
