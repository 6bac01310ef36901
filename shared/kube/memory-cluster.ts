// An API server's storage in memory: versions, preconditions, finalizers, generations and cluster IPs, and nothing else.
import { timestamp } from '../api/conditions.ts';
import {
  apiVersionOf,
  fullName,
  type Kind,
  type KubeObject,
  type ObjectName,
  resourceOf,
} from '../api/object.ts';
import { definedOnly, same } from '../api/values.ts';
import { type Changes, type NewObject, type Preconditions, splitChanges } from './client.ts';
import { KubeError } from './errors.ts';

/** As it is stored, without the defaults that a kind's schema fills in. */
export interface RawObject {
  metadata: Partial<KubeObject['metadata']>;
  spec?: { ipFamilyPolicy?: string; ipFamilies?: string[]; clusterIP?: string; clusterIPs?: string[] };
}

/** What an API server chooses for itself. */
export interface MemoryHost {
  now(): Date;
  nextVersion(old: RawObject | undefined): string;
  newUid(version: string): string;
  /** The families in which a Service has a cluster IP. Undefined leaves it as it was written. */
  ipFamiliesOf(spec: NonNullable<RawObject['spec']>): string[] | undefined;
  newClusterIP(family: string, version: string): string;
  /** After each write. `isGone`: it was deleted, and no finalizer holds it. */
  written(write: { kind: Kind; old: RawObject | undefined; object: RawObject; isGone: boolean }): void;
}

/** Its methods are synchronous, so that nothing comes between a precondition and its write. */
export class MemoryCluster {
  readonly #objects = new Map<string, RawObject>();
  readonly #host: MemoryHost;

  constructor(host: MemoryHost) {
    this.#host = host;
  }

  /** Not copies, so only to be read. A change stores a new object. */
  all(): RawObject[] {
    return [...this.#objects.values()];
  }

  get(kind: Kind, name: Partial<ObjectName>): RawObject | undefined {
    return this.#objects.get(idOf(kind, name));
  }

  /** Takes in an object that another server has stored, as it is. */
  load(kind: Kind, object: RawObject): void {
    this.#objects.set(idOf(kind, object.metadata), object);
  }

  create(kind: Kind, object: NewObject): RawObject {
    if (this.get(kind, object.metadata)) throw new KubeError('It exists already', { status: 409 });
    const typed = { apiVersion: apiVersionOf(kind), kind: kind.kind, ...object };
    return this.put(kind, typed);
  }

  update(kind: Kind, seen: Preconditions, changes: Changes): RawObject {
    const old = this.#guarded(kind, seen);
    const { metadata, fields } = splitChanges(changes);
    return this.put(kind, { ...old, ...fields, metadata: { ...old.metadata, ...asJson(metadata) } });
  }

  setStatus(kind: Kind, seen: Preconditions, status: object): RawObject {
    return this.update(kind, seen, { status });
  }

  annotate(
    kind: Kind,
    { namespace, name, uid }: Preconditions,
    values: Record<string, string | undefined>,
  ): RawObject {
    const annotations = definedOnly({
      ...this.get(kind, { namespace, name })?.metadata.annotations,
      ...values,
    });
    return this.update(kind, { namespace, name, uid }, { annotations });
  }

  /** Deleting what is already gone is success. */
  delete(kind: Kind, seen: Partial<Preconditions>): void {
    if (!this.get(kind, seen)) return;
    const old = this.#guarded(kind, seen);
    const { deletionTimestamp = timestamp(this.#host.now()) } = old.metadata;
    this.put(kind, { ...old, metadata: { ...old.metadata, deletionTimestamp } });
  }

  /** Creates or replaces, with no precondition. */
  put(kind: Kind, next: RawObject): RawObject {
    const object = asJson(next);
    const { metadata, spec } = object;
    const id = idOf(kind, metadata);
    const old = this.#objects.get(id);
    const version = this.#host.nextVersion(old);
    metadata.generation = (old?.metadata.generation ?? 0) + Number(!old || isNewGeneration(old, object));
    metadata.uid ??= this.#host.newUid(version);
    metadata.creationTimestamp ??= timestamp(this.#host.now());
    metadata.resourceVersion = version;
    if (kind.kind === 'Service' && spec) this.#allocateIPs(spec, version);
    const isGone = metadata.deletionTimestamp !== undefined && !metadata.finalizers?.length;
    if (isGone) this.#objects.delete(id);
    else this.#objects.set(id, object);
    this.#host.written({ kind, old, object, isGone });
    return object;
  }

  #guarded(kind: Kind, seen: Partial<Preconditions>): RawObject {
    const object = this.get(kind, seen);
    if (!object) throw new KubeError('It does not exist', { status: 404 });
    const differs = (field: 'uid' | 'resourceVersion'): boolean =>
      seen[field] !== undefined && seen[field] !== object.metadata[field];
    if (differs('uid') || differs('resourceVersion')) throw new KubeError('It has changed', { status: 409 });
    return object;
  }

  #allocateIPs(spec: NonNullable<RawObject['spec']>, version: string): void {
    const ipFamilies = this.#host.ipFamiliesOf(spec);
    if (!ipFamilies) return;
    const [first, second] = spec.clusterIPs ?? [];
    const asked = [spec.clusterIP ?? first, second];
    const clusterIPs = ipFamilies.map(
      (family, index) => asked[index] ?? this.#host.newClusterIP(family, version),
    );
    Object.assign(spec, { clusterIP: clusterIPs[0], clusterIPs, ipFamilies });
  }
}

/** A resource is the same in each of its versions. */
function idOf(kind: Kind, { namespace = '', name = '' }: Partial<ObjectName>): string {
  return `${resourceOf(kind)} ${fullName({ namespace, name })}`;
}

/** A copy without the undefined fields. */
function asJson<T>(value: T): T {
  return JSON.parse(JSON.stringify(value)) as T;
}

/** The start of a deletion counts, and so does any field but the metadata and the status. */
function isNewGeneration(old: RawObject, next: RawObject): boolean {
  const counted = (object: RawObject): object => ({
    ...object,
    apiVersion: undefined,
    metadata: object.metadata.deletionTimestamp,
    status: undefined,
  });
  return !same(counted(old), counted(next));
}
