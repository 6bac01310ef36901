// An API server in memory: versions, preconditions, finalizers, generations and cluster IPs, and nothing else.
import { timestamp } from '../../shared/api/conditions.ts';
import { customResourceDefinition } from '../../shared/api/crd.ts';
import { HUB_KINDS, MEMBER_KINDS } from '../../shared/api/kinds.ts';
import { apiVersionOf, fullName, resourceOf } from '../../shared/api/object.ts';
import { same } from '../../shared/api/values.ts';
import type { ListOptions } from '../../shared/kube/client.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { matchesLabels } from '../../shared/kube/labels.ts';
import { kindOf } from './kinds.ts';

const stored = (value) => JSON.parse(JSON.stringify(value));
const idOf = (kind, name) => `${resourceOf(kind)} ${fullName(name)}`;

function frozen(value) {
  if (value && typeof value === 'object') Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

const readings = new WeakMap();

/** As the product reads it. A stored object never changes, so it is parsed once. */
function parsed(kind, object) {
  if (readings.get(object)?.kind !== kind)
    readings.set(object, { kind, value: frozen(kind.schema.parse(object)) });
  return readings.get(object).value;
}

const CRDS = new Map(
  [...HUB_KINDS, ...MEMBER_KINDS].map((kind) => [resourceOf(kind), stored(customResourceDefinition(kind))]),
);

export class ModelCluster {
  /** What the product asked for, such as `status ServiceImport shop/web`. */
  requests: string[] = [];
  events: { about: string; type: string; reason: string; message: string; from: string }[] = [];
  /** Called before each request of the product's; it may throw, or change something. */
  before: (request: string) => void = () => undefined;
  /** Acts like the reference's CRDs, which lack our added fields. */
  hasReferenceCrds = false;
  /** Such as `patch services`. */
  denied: string[] = [];
  readonly #objects = new Map();
  readonly #host;

  constructor(host: {
    isMember?: boolean;
    now(): Date;
    /** One count for the whole fleet, so that no uid or cluster IP is given twice. */
    versions: { last: number };
    changed(kind, object): void;
    removed(kind, name): void;
  }) {
    this.#host = host;
  }

  get writes() {
    return this.requests.filter((request) => !/^(get|list|try) /.test(request));
  }

  /** Not copies, so only to be read. A change stores a new object. */
  get objects() {
    return [...this.#objects.values()];
  }

  /** Takes on the other's objects and faults. */
  copy(other: ModelCluster) {
    const { before, hasReferenceCrds, denied } = other;
    Object.assign(this, { before, hasReferenceCrds, denied });
    for (const [id, object] of other.#objects) {
      const kind = kindOf(object, this.#host.isMember);
      this.#objects.set(id, object);
      this.#host.changed(kind, parsed(kind, object));
    }
  }

  // What a user does.

  read(manifest) {
    return structuredClone(this.#objects.get(idOf(kindOf(manifest), manifest.metadata)));
  }

  /** Called after each change, by anyone. */
  afterChange: () => void = () => undefined;

  all(kindName?) {
    return structuredClone(this.objects.filter(({ kind }) => !kindName || kind === kindName));
  }

  apply(...manifests) {
    for (const manifest of manifests) {
      const old = this.read(manifest);
      this.#store({ ...old, ...manifest, metadata: { ...old?.metadata, ...manifest.metadata } });
    }
  }

  edit(manifest, change) {
    const object = this.read(manifest);
    change(object);
    this.#store(object);
  }

  remove(...manifests) {
    for (const manifest of manifests) {
      const old = this.#objects.get(idOf(kindOf(manifest), manifest.metadata));
      const deletionTimestamp = old?.metadata.deletionTimestamp ?? timestamp(this.#host.now());
      if (old) this.#store({ ...old, metadata: { ...old.metadata, deletionTimestamp } });
    }
  }

  /** Deletes it in spite of its finalizers. */
  destroy(manifest) {
    this.edit(manifest, ({ metadata }) =>
      Object.assign(metadata, { finalizers: [], deletionTimestamp: 'now' }),
    );
  }

  // What the product does. Objects are frozen, so that a planner that changed its input would throw.

  readonly client = {
    get: async (kind, name) => {
      await this.#request('get', kind, name);
      const object =
        kind.kind === 'CustomResourceDefinition' ? this.#crd(name.name) : this.#objects.get(idOf(kind, name));
      return object && parsed(kind, object);
    },
    touch: (kind) => this.#request('list', kind, { namespace: '', name: 'one' }),
    may: ({ verb, resource }) => Promise.resolve(!this.denied.includes(`${verb} ${resource}`)),
    pages: (kind, options: ListOptions = {}) => this.#pages(kind, options),
    create: async (kind, object) => {
      if (kind.kind === 'Event') return this.#record(object);
      await this.#request('create', kind, object.metadata);
      if (this.#objects.has(idOf(kind, object.metadata)))
        throw new KubeError('already exists', { status: 409 });
      return parsed(kind, this.#store({ apiVersion: apiVersionOf(kind), kind: kind.kind, ...object }));
    },
    tryCreate: (kind, object) => this.#request('try', kind, object.metadata),
    update: async (kind, seen, { finalizers, annotations, labels, ownerReferences, ...fields }) => {
      const old = await this.#guarded('update', kind, seen);
      const metadata = { ...old.metadata, ...stored({ finalizers, annotations, labels, ownerReferences }) };
      return parsed(kind, this.#store({ ...old, ...fields, metadata }));
    },
    setStatus: async (kind, seen, status) =>
      parsed(kind, this.#store({ ...(await this.#guarded('status', kind, seen)), status })),
    annotate: async (kind, target, values) => {
      await this.#request('annotate', kind, target);
      const old = this.#objects.get(idOf(kind, target));
      if (!old) throw new KubeError('not found', { status: 404 });
      if (old.metadata.uid !== target.uid) throw new KubeError('replaced', { status: 409 });
      const annotations = { ...old.metadata.annotations, ...values };
      return parsed(kind, this.#store({ ...old, metadata: { ...old.metadata, annotations } }));
    },
    delete: async (kind, seen) => {
      if (this.#objects.has(idOf(kind, seen))) this.remove(await this.#guarded('delete', kind, seen));
    },
  };

  async *#pages(kind, { namespace, labelSelector }: ListOptions) {
    await this.#request('list', kind, { namespace: '', name: namespace ?? '*' });
    const objects = this.objects
      .filter(
        (object) =>
          kindOf(object, this.#host.isMember) === kind &&
          (!namespace || object.metadata.namespace === namespace),
      )
      .map((object) => parsed(kind, object))
      .filter((object) => matchesLabels(object, labelSelector));
    yield { objects, invalidObjects: [], resourceVersion: String(this.#host.versions.last) };
  }

  async #request(verb, kind, name) {
    // Lets passes that run at the same time interleave.
    await Promise.resolve();
    const request = `${verb} ${kind.kind} ${fullName(name)}`;
    this.before(request);
    this.requests.push(request);
  }

  async #guarded(verb, kind, seen) {
    await this.#request(verb, kind, seen);
    const object = this.#objects.get(idOf(kind, seen));
    if (!object) throw new KubeError('not found', { status: 404 });
    if (object.metadata.resourceVersion !== seen.resourceVersion)
      throw new KubeError('modified', { status: 409 });
    return object;
  }

  #record({ involvedObject, type, reason, message, source }) {
    this.events.push({
      about: `${involvedObject.kind} ${involvedObject.name}`,
      type,
      reason,
      message,
      from: source.component,
    });
  }

  /** As an IPv4 cluster would. */
  #address(spec, serial) {
    spec.clusterIP ??= `10.96.${serial >> 8}.${serial & 255}`;
    Object.assign(spec, { clusterIPs: [spec.clusterIP], ipFamilies: ['IPv4'] });
  }

  #crd(name) {
    const crd = structuredClone(CRDS.get(name));
    if (this.hasReferenceCrds) crd.spec.versions[0].schema.openAPIV3Schema.properties = {};
    return { ...crd, metadata: { name, uid: name, resourceVersion: '1', creationTimestamp: '' } };
  }

  #store(next) {
    const object = stored(next);
    const kind = kindOf(object, this.#host.isMember);
    const { metadata } = object;
    const old = this.#objects.get(idOf(kind, metadata));
    const version = String(++this.#host.versions.last);
    const isNewGeneration =
      !old ||
      !same([old.spec, old.endpoints], [object.spec, object.endpoints]) ||
      old.metadata.deletionTimestamp !== metadata.deletionTimestamp;
    metadata.uid ??= `uid-${version}`;
    metadata.creationTimestamp ??= timestamp(this.#host.now());
    if (object.spec?.ipFamilyPolicy) this.#address(object.spec, version);
    metadata.resourceVersion = version;
    metadata.generation = (old?.metadata.generation ?? 0) + Number(isNewGeneration);
    if (metadata.deletionTimestamp && !metadata.finalizers?.length) {
      this.#objects.delete(idOf(kind, metadata));
      this.#host.removed(kind, kind.schema.parse(object).metadata);
    } else {
      this.#objects.set(idOf(kind, metadata), object);
      this.#host.changed(kind, parsed(kind, object));
    }
    this.afterChange();
    return object;
  }
}
