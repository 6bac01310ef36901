import * as z from 'zod';

const stringMap = z.record(z.string(), z.string());

const ownerReference = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  name: z.string(),
  uid: z.string(),
  controller: z.boolean().optional(),
  blockOwnerDeletion: z.boolean().optional(),
});
export type OwnerReference = z.output<typeof ownerReference>;

export const metadata = z.object({
  name: z.string(),
  /** Empty for a cluster-scoped object. */
  namespace: z.string().default(''),
  uid: z.string(),
  resourceVersion: z.string(),
  generation: z.number().default(0),
  creationTimestamp: z.string(),
  deletionTimestamp: z.string().optional(),
  labels: stringMap.default({}),
  annotations: stringMap.default({}),
  finalizers: z.array(z.string()).default([]),
  ownerReferences: z.array(ownerReference).default([]),
});

export interface KubeObject {
  metadata: z.output<typeof metadata>;
}

export interface ObjectName {
  namespace: string;
  name: string;
}

export interface Kind<T extends KubeObject = KubeObject> {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** The kind as it lives in a member cluster. */
  inMember?: boolean;
  schema: z.ZodType<T>;
}

export type ObjectOf<K extends Kind> = z.output<K['schema']>;

export function apiVersionOf({ group, version }: Kind): string {
  return group ? `${group}/${version}` : version;
}

/** The name that kubectl, CRDs and our messages know a kind by. */
export function resourceOf({ group, plural }: Kind): string {
  return group ? `${plural}.${group}` : plural;
}

/** Tells a member's kind from the hub's kind of the same resource. */
export function kindId(kind: Kind): string {
  return kind.inMember ? `member:${resourceOf(kind)}` : resourceOf(kind);
}

export function fullName({ namespace, name }: ObjectName): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function isSameName(a: ObjectName | undefined, b: ObjectName): boolean {
  return a?.namespace === b.namespace && a.name === b.name;
}

export function splitName(text: string): ObjectName {
  const slash = text.indexOf('/');
  return { namespace: text.slice(0, Math.max(slash, 0)), name: text.slice(slash + 1) };
}

export function isDeleting(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences.find(({ controller }) => controller);
}

export function hasFinalizer(object: KubeObject, finalizer: string): boolean {
  return object.metadata.finalizers.includes(finalizer);
}

/** Orders by code unit, so that results do not depend on a machine's locale. */
function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** Oldest first. Timestamps have whole seconds, so ties are common; they go by namespace and name. */
export function byAge({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number {
  return (
    compareText(a.creationTimestamp, b.creationTimestamp) ||
    compareText(a.namespace, b.namespace) ||
    compareText(a.name, b.name)
  );
}
