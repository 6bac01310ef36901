import { isNamespacedName, quote } from '../api/names.ts';
import { fullName, type Kind, type KubeObject, type ObjectName } from '../api/object.ts';

/** What one pass works on: `namespace/name`, or cluster-wide `group/kind/namespace/name`. */
export interface Key extends ObjectName {
  /** `group/kind`. Set when an object cannot join the key it should belong to, and is judged by itself. */
  kind?: string;
}

export function groupKindOf({ group, kind }: Kind): string {
  return `${group}/${kind}`;
}

export function ownKey(kind: Kind, { metadata: { namespace, name } }: KubeObject): Key {
  return { kind: groupKindOf(kind), namespace, name };
}

/** Throws when the names are not valid. */
export function formatKey(key: Key): string {
  if (!isNamespacedName(key))
    throw new RangeError(`${quote(fullName(key))} is not a valid namespace and name`);
  return key.kind === undefined ? fullName(key) : `${key.kind}/${fullName(key)}`;
}

export function parseKey(text: string): Key | undefined {
  const [, kind, namespace = '', name = ''] = /^(?:([a-z0-9.-]*\/\w+)\/)?([^/]+)\/([^/]+)$/.exec(text) ?? [];
  if (!isNamespacedName({ namespace, name })) return undefined;
  return kind === undefined ? { namespace, name } : { kind, namespace, name };
}
