// Manifests as the kinds that they claim to be.
import { isNamespaceName, isObjectName, quote } from '../../api/names.ts';
import type { Kind, KubeObject } from '../../api/object.ts';
import { type Field, type Manifest, type Problem, problemIn } from './manifest.ts';

export type Typed<T extends KubeObject> = Manifest & {
  /** Undefined if it does not fit its schema. */
  object: T | undefined;
};

const fieldsOf = (names: string): object => Object.fromEntries(names.split(' ').map((name) => [name, true]));

/** What every kind has. */
const OUTLINE = {
  ...fieldsOf('apiVersion kind spec status'),
  metadata: fieldsOf(
    'name generateName namespace labels annotations finalizers ownerReferences managedFields uid selfLink ' +
      'resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds',
  ),
};

const isMap = (value: unknown): value is Record<string, unknown> => !!value && typeof value === 'object';

/** Kubernetes takes a null for a field that is not there. */
function withoutNulls(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value), (_key, entry: unknown) => entry ?? undefined);
}

function unknownFields(written: unknown, parsed: unknown, path: Field): Field[] {
  if (!isMap(written) || !isMap(parsed)) return [];
  return Object.keys(written).flatMap((key) => {
    const field = [...path, Array.isArray(written) ? Number(key) : key];
    return key in parsed ? unknownFields(written[key], parsed[key], field) : [field];
  });
}

/** Those of this kind. What does not fit its schema is added to `problems`. */
export function ofKind<T extends KubeObject>(
  kind: Kind<T>,
  manifests: readonly Manifest[],
  problems: Problem[],
): Typed<T>[] {
  return manifests
    .filter((one) => one.group === kind.group && one.kind === kind.kind)
    .map((one) => (kind.namespaced ? one : { ...one, namespace: '' }))
    .map((manifest) => {
      const { namespace, name } = manifest;
      const invalid = (field: Field, message: string): Typed<T> => {
        problems.push(problemIn(manifest, field, 'Invalid', `${field.join('.')}: ${message}.`));
        return { ...manifest, object: undefined };
      };
      if (!isObjectName(name)) return invalid(['metadata', 'name'], `${quote(name)} is not a valid name`);
      if (kind.namespaced && !isNamespaceName(namespace))
        return invalid(['metadata', 'namespace'], `${quote(namespace)} is not a valid namespace`);
      const { metadata, spec } = withoutNulls({
        metadata: manifest.content.metadata,
        spec: manifest.content.spec,
      }) as Record<string, object | undefined>;
      const stored = { uid: '', resourceVersion: '', creationTimestamp: '' };
      const result = kind.schema.safeParse({ metadata: { ...metadata, ...stored, namespace }, spec });
      if (!result.success) {
        const all = result.error.issues.map(({ path, message }) =>
          invalid(
            path.filter((part) => typeof part !== 'symbol'),
            message,
          ),
        );
        return all[0] ?? { ...manifest, object: undefined };
      }
      // Our schema of a Service's spec has only the fields that we read.
      const inSpec = kind.group ? unknownFields({ spec: spec ?? {} }, { spec: {}, ...result.data }, []) : [];
      for (const field of [...unknownFields(manifest.content, OUTLINE, []), ...inSpec])
        problems.push(
          problemIn(manifest, field, 'UnknownField', `${field.join('.')} is not a field of this kind.`),
        );
      return { ...manifest, object: result.data };
    });
}
