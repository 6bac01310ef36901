// Paths are built only from names that cannot hold a slash, a dot segment or a query.
import { isNamespaceName, isObjectName, quote } from '../api/names.ts';
import { apiVersionOf, type Kind, type ObjectName } from '../api/object.ts';

export function collectionPath(kind: Kind, namespace?: string): string {
  const root = `/${kind.group ? 'apis' : 'api'}/${apiVersionOf(kind)}`;
  if (namespace === undefined) return `${root}/${kind.plural}`;
  if (!isNamespaceName(namespace)) throw new RangeError(`${quote(namespace)} is not a valid namespace`);
  return `${root}/namespaces/${namespace}/${kind.plural}`;
}

export function objectPath(kind: Kind, { namespace, name }: ObjectName): string {
  if (!isObjectName(name)) throw new RangeError(`${quote(name)} is not a valid name of a ${kind.kind}`);
  return `${collectionPath(kind, kind.namespaced ? namespace : undefined)}/${name}`;
}
