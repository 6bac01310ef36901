import {
  fullName,
  isDeleting,
  type Kind,
  kindId,
  type KubeObject,
  type ObjectName,
} from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { KubeError } from '../../kube/errors.ts';
import type { ClusterReader, Label } from '../step/step.ts';

const idOf = (kind: Kind, name: ObjectName): string => `${kindId(kind)}/${fullName(name)}`;

/** Reads each thing once, so observers can ask freely and see one version of it. */
export class ReadCache implements ClusterReader {
  readonly #client: Pick<KubeClient, 'get' | 'pages'>;
  readonly #signal: AbortSignal;
  readonly #objects = new Map<string, Promise<KubeObject | undefined>>();
  readonly #lists = new Map<string, Promise<KubeObject[]>>();

  constructor(client: Pick<KubeClient, 'get' | 'pages'>, signal: AbortSignal) {
    this.#client = client;
    this.#signal = signal;
  }

  get<T extends KubeObject>(kind: Kind<T>, name: ObjectName, how?: 'afresh'): Promise<T | undefined> {
    const id = idOf(kind, name);
    if (how === 'afresh' || !this.#objects.has(id))
      this.#objects.set(id, this.#client.get(kind, name, this.#signal));
    return this.#objects.get(id) as Promise<T | undefined>;
  }

  list<T extends KubeObject>(kind: Kind<T>, namespace?: string, label?: Label, how?: 'afresh'): Promise<T[]> {
    const id = [kindId(kind), namespace, label].join(' ');
    if (how === 'afresh' || !this.#lists.has(id))
      this.#lists.set(id, this.#list(kind, namespace, label, how));
    return this.#lists.get(id) as Promise<T[]>;
  }

  /** Takes the answer to a write for a read. Without one, the object is read again when it is next asked for. */
  wrote(kind: Kind, name: ObjectName, stored: KubeObject | undefined): void {
    this.#lists.clear();
    // One that is being deleted may have gone with this write.
    if (stored && !isDeleting(stored)) this.#objects.set(idOf(kind, name), Promise.resolve(stored));
    else this.#objects.delete(idOf(kind, name));
  }

  clear(): void {
    this.#objects.clear();
    this.#lists.clear();
  }

  async #list(
    kind: Kind,
    namespace: string | undefined,
    label: Label | undefined,
    how: 'afresh' | undefined,
  ): Promise<KubeObject[]> {
    const all: KubeObject[] = [];
    const options = { namespace, labelSelector: label?.join('='), signal: this.#signal };
    for await (const { objects, invalidObjects } of this.#client.pages(kind, options)) {
      // A list with a hole in it is no proof of absence.
      if (invalidObjects[0]) throw new KubeError(invalidObjects[0].problem, { status: 422 });
      all.push(...objects);
    }
    for (const object of all) {
      const id = idOf(kind, object.metadata);
      if (how === 'afresh' || !this.#objects.has(id)) this.#objects.set(id, Promise.resolve(object));
    }
    return all;
  }
}
