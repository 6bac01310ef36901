import { hubNamespaceOf, isNamespacedName, isNamespaceName, quote } from '../../api/names.ts';
import { fullName, type Kind, type KubeObject, type ObjectName } from '../../api/object.ts';

/** What one pass works on: `namespace/name`, or cluster-wide `group/kind/namespace/name`. A member's begin `cluster:`. */
export interface Key extends ObjectName {
  /** `group/kind`. Set when an object cannot join the key it should belong to, and is judged by itself. */
  kind?: string;
  cluster?: string;
}

export function groupKindOf({ group, kind }: Kind): string {
  return `${group}/${kind}`;
}

export function ownKey(kind: Kind, { metadata: { namespace, name } }: KubeObject): Key {
  return { kind: groupKindOf(kind), namespace, name };
}

/** The key of a cluster as a whole. */
export function clusterKey(name: string): Key {
  return { namespace: hubNamespaceOf(name), name };
}

/** Throws when the names are not valid. */
export function formatKey(key: Key): string {
  if (!isNamespacedName(key))
    throw new RangeError(`${quote(fullName(key))} is not a valid namespace and name`);
  return `${key.cluster ? `${key.cluster}:` : ''}${key.kind ? `${key.kind}/` : ''}${fullName(key)}`;
}

export function parseKey(text: string): Key | undefined {
  const [, cluster, kind, namespace = '', name = ''] =
    /^(?:([^:]+):)?(?:([a-z0-9.-]*\/\w+)\/)?([^/]+)\/([^/]+)$/.exec(text) ?? [];
  if (!isNamespacedName({ namespace, name }) || (cluster && !isNamespaceName(hubNamespaceOf(cluster))))
    return undefined;
  return { namespace, name, ...(kind && { kind }), ...(cluster && { cluster }) };
}

export function clusterOfKey(text: string): string | undefined {
  return /^([^:]+):/.exec(text)?.[1];
}
