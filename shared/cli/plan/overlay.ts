// A cluster as it was listed, with writes that stay in memory.
import { timestamp } from '../../api/conditions.ts';
import { Event, Secret } from '../../api/foreign.ts';
import { Service } from '../../api/in-member.ts';
import {
  fullName,
  isDeleting,
  type Kind,
  kindId,
  type KubeObject,
  type ObjectName,
} from '../../api/object.ts';
import { definedOnly, same } from '../../api/values.ts';
import {
  type Changes,
  type ListOptions,
  type NewObject,
  type Page,
  type Revision,
  splitChanges,
} from '../../kube/client.ts';
import { KubeError } from '../../kube/errors.ts';
import { matchesLabels } from '../../kube/labels.ts';
import type { MemberCluster } from '../../runtime/engine/systems.ts';
import type { ClusterReader } from '../../runtime/step/step.ts';

/** Stand-ins for the cluster IPs that the API server will choose, from the ranges that are kept for examples. */
export const UNKNOWN_IP: Record<string, string> = { IPv4: '192.0.2.0', IPv6: '2001:db8::' };

export interface Edit {
  kind: Kind;
  name: ObjectName;
  before: KubeObject | undefined;
  after: KubeObject | undefined;
}

type Fields = Record<string, unknown>;

export class Overlay implements MemberCluster {
  readonly edits = new Map<string, Edit>();
  readonly #base: ClusterReader;
  readonly #changed: (edit: Edit) => void;
  #serial = 0;

  constructor(base: ClusterReader, changed: (edit: Edit) => void) {
    this.#base = base;
    this.#changed = changed;
  }

  async get<T extends KubeObject>(kind: Kind<T>, name: ObjectName): Promise<T | undefined> {
    // Members are read with the user's credentials.
    if (kindId(kind) === kindId(Secret)) return undefined;
    const edit = this.edits.get(idOf(kind, name));
    return edit ? (edit.after as T | undefined) : this.#base.get(kind, name);
  }

  async *pages<T extends KubeObject>(
    kind: Kind<T>,
    { namespace, labelSelector }: ListOptions = {},
  ): AsyncGenerator<Page<T>> {
    const untouched = (await this.#base.list(kind, namespace)).filter(
      ({ metadata }) => !this.edits.has(idOf(kind, metadata)),
    );
    const written = [...this.edits.values()].flatMap((edit) =>
      edit.kind === kind && edit.after && (namespace === undefined || edit.name.namespace === namespace)
        ? [edit.after as T]
        : [],
    );
    const objects = [...untouched, ...written].filter((object) => matchesLabels(object, labelSelector));
    yield { objects, invalidObjects: [], resourceVersion: '' };
  }

  async create<T extends KubeObject>(kind: Kind<T>, object: NewObject): Promise<T> {
    const born = {
      uid: `new-${++this.#serial}`,
      resourceVersion: 'new',
      generation: 1,
      creationTimestamp: timestamp(new Date()),
    };
    if (kindId(kind) === kindId(Event)) return kind.schema.parse({ metadata: { name: '', ...born } });
    const next = parsed(kind, { ...object, metadata: { ...object.metadata, ...born } });
    if (await this.get(kind, next.metadata)) throw new KubeError('It exists already', { status: 409 });
    return this.#store(kind, undefined, next);
  }

  async update<T extends KubeObject>(kind: Kind<T>, seen: Revision, changes: Changes): Promise<T> {
    const old = await this.#existing(kind, seen);
    const { metadata, fields } = splitChanges(changes);
    const isNewGeneration = Object.entries(fields).some(
      ([name, value]) => !same(value, (old as KubeObject as unknown as Fields)[name]),
    );
    const generation = old.metadata.generation + Number(isNewGeneration);
    const merged = { ...old.metadata, ...(JSON.parse(JSON.stringify(metadata)) as Fields), generation };
    return this.#store(kind, old, parsed(kind, { ...old, ...fields, metadata: merged }));
  }

  async setStatus<T extends KubeObject>(kind: Kind<T>, seen: Revision, status: object): Promise<T> {
    const old = await this.#existing(kind, seen);
    return this.#store(kind, old, parsed(kind, { ...old, status }));
  }

  async annotate<T extends KubeObject>(
    kind: Kind<T>,
    target: ObjectName & { uid: string },
    values: Record<string, string | undefined>,
  ): Promise<T> {
    const old = await this.#existing(kind, target);
    if (old.metadata.uid !== target.uid) throw new KubeError('It was replaced', { status: 409 });
    const annotations = definedOnly({ ...old.metadata.annotations, ...values });
    return this.#store(kind, old, { ...old, metadata: { ...old.metadata, annotations } });
  }

  async delete(kind: Kind, seen: Revision): Promise<void> {
    const old = await this.get(kind, seen);
    if (old)
      this.#store(kind, old, {
        ...old,
        metadata: { ...old.metadata, deletionTimestamp: timestamp(new Date()) },
      });
  }

  tryCreate(): Promise<void> {
    return Promise.resolve();
  }

  touch(): Promise<void> {
    return Promise.resolve();
  }

  may(): Promise<boolean> {
    return Promise.resolve(true);
  }

  async #existing<T extends KubeObject>(kind: Kind<T>, name: ObjectName): Promise<T> {
    const object = await this.get(kind, name);
    if (!object) throw new KubeError('It does not exist', { status: 404 });
    return object;
  }

  #store<T extends KubeObject>(kind: Kind<T>, old: T | undefined, next: T): T {
    const { namespace, name, finalizers } = next.metadata;
    const id = idOf(kind, next.metadata);
    const before = this.edits.has(id) ? this.edits.get(id)?.before : old;
    const after = isDeleting(next) && finalizers.length === 0 ? undefined : next;
    const edit = { kind, name: { namespace, name }, before, after };
    this.edits.set(id, edit);
    this.#changed(edit);
    return next;
  }
}

const idOf = (kind: Kind, name: ObjectName): string => `${kindId(kind)} ${fullName(name)}`;

function parsed<T extends KubeObject>(kind: Kind<T>, object: unknown): T {
  const result = kind.schema.parse(JSON.parse(JSON.stringify(object)));
  return kindId(kind) === kindId(Service)
    ? (addressed(result as KubeObject as Service) as KubeObject as T)
    : result;
}

/** Planners go on from the addresses that a new Service is given. */
function addressed(service: Service): Service {
  const { ipFamilies = ['IPv4'], clusterIPs = [] } = service.spec;
  const ips = ipFamilies.map((family, index) => clusterIPs[index] ?? UNKNOWN_IP[family] ?? '');
  return { ...service, spec: { ...service.spec, ipFamilies, clusterIP: ips[0], clusterIPs: ips } };
}
