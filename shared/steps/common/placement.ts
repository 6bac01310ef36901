// Names can clash. Each thing that we keep one of has a usual name, and others to fall back on.
import { recordNamesOf } from '../../model/records.ts';
import {
  byAge,
  isDeleting,
  isSameName,
  type Kind,
  type KubeObject,
  type ObjectName,
} from '../../api/object.ts';
import { definedOnly } from '../../api/values.ts';
import type { Changes } from '../../kube/client.ts';
import type { Api } from '../../model/apis.ts';
import { type Action, create, type Desired, ensure, remove, signed } from '../../runtime/step/plan.ts';
import type { ClusterReader } from '../../runtime/step/step.ts';
import { getAll } from './reading.ts';

export interface Placement<T extends KubeObject> {
  kind: Kind<T>;
  /** Ours, with the one to keep first. */
  own: T[];
  /** Where to create it. Undefined if it exists, or if others have every name. */
  free: ObjectName | undefined;
}

interface Search<T> {
  namespace: string;
  /** In order of preference. */
  names: readonly string[];
  /** More places where one of ours may be. */
  related: readonly ObjectName[];
  isOurs: (object: T) => boolean;
}

export async function locate<T extends KubeObject>(
  reader: ClusterReader,
  kind: Kind<T>,
  { namespace, names, related, isOurs }: Search<T>,
): Promise<Placement<T>> {
  const at = names.map((name) => ({ namespace, name }));
  const read = [...at.slice(0, 1), ...related.filter((name) => name.namespace === namespace)];
  const own = (await getAll(reader, kind, read)).filter(isOurs);
  for (const name of own.length === 0 ? at : []) {
    const object = await reader.get(kind, name);
    if (!object) return { kind, own, free: name };
    if (isOurs(object)) return { kind, own: [object], free: undefined };
  }
  return {
    kind,
    own: own.sort((a, b) => Number(isDeleting(a)) - Number(isDeleting(b)) || byAge(a, b)),
    free: undefined,
  };
}

/** The one to keep, unless it is being deleted. */
export function liveOne<T extends KubeObject>({ own: [first] }: Placement<T>): T | undefined {
  return first && !isDeleting(first) ? first : undefined;
}

/**
 * Creates or updates it. One that is being deleted is waited out, and its going wakes the key. It is created with
 * `finalizers`, which saves the step that holds it a write.
 */
export function put<T extends KubeObject>(
  placement: Placement<T>,
  desired: Omit<Desired, 'finalizers'>,
  finalizers: string[] = [],
): Action[] {
  const live = liveOne(placement);
  if (live) return signed(ensure(placement.kind, live, desired), live);
  const changes: Changes = {
    ...(finalizers.length > 0 && { finalizers }),
    ...(desired.ownerReferences && { ownerReferences: desired.ownerReferences }),
    labels: definedOnly(desired.labels ?? {}),
    annotations: definedOnly(desired.annotations ?? {}),
    ...desired.fields,
  };
  return placement.free ? signed(create(placement.kind, placement.free, changes)) : [];
}

export function removeAll<T extends KubeObject>({ kind, own }: Placement<T>): Action[] {
  return own.flatMap((object) => remove(kind, object));
}

export function removeSurplus<T extends KubeObject>(placement: Placement<T>): Action[] {
  return removeAll({ ...placement, own: placement.own.slice(1) });
}

/** Where a member's record of a service is, in its hub namespace. */
export async function locateRecord<T extends KubeObject>(
  hub: ClusterReader,
  kind: Kind<T>,
  {
    api,
    hubNamespace,
    service,
    related,
  }: { api: Api; hubNamespace: string; service: ObjectName; related: readonly ObjectName[] },
  serviceOf: (record: T) => ObjectName | undefined,
): Promise<Placement<T>> {
  const names = recordNamesOf(api, service);
  const isOurs = (record: T): boolean => api.owns(record) && isSameName(serviceOf(record), service);
  const among = (places: readonly ObjectName[]): Promise<Placement<T>> =>
    locate(hub, kind, { namespace: hubNamespace, names, related: places, isOurs });
  const found = await among(related);
  // A message may be older than a record under its spare name. A second record would lose the hub's verdict.
  return found.free ? among(names.map((name) => ({ namespace: hubNamespace, name }))) : found;
}
