import { type Kind, type KubeObject, type ObjectName } from '../../../shared/api/object.ts';
import { Informer, type InformerOptions } from '../../../shared/relay/informer.ts';
import { SILENT } from '../../../shared/runtime/telemetry/log.ts';

const ignore = (): void => undefined;

/** The objects of one kind, by namespace, as last seen by a watch. */
export class Cache<T extends KubeObject> {
  readonly kind: Kind<T>;
  readonly informer: Informer;
  readonly #namespaces = new Map<string, Map<string, T>>();

  constructor(
    kind: Kind<T>,
    source: Pick<InformerOptions, 'client' | 'namespace'>,
    onChange: (namespace: string) => void,
  ) {
    const store = ({ namespace, name }: ObjectName, object?: T): void => {
      const objects = this.#namespaces.get(namespace) ?? new Map<string, T>();
      if (object) objects.set(name, object);
      else objects.delete(name);
      if (objects.size > 0) this.#namespaces.set(namespace, objects);
      else this.#namespaces.delete(namespace);
      onChange(namespace);
    };
    this.kind = kind;
    this.informer = new Informer({
      ...source,
      kind,
      watchSeconds: 300,
      log: SILENT,
      // The informer has parsed the object with this kind's schema.
      listener: { changed: (object) => store(object.metadata, object as T), deleted: store, listing: ignore },
    });
  }

  in(namespace: string): T[] {
    return [...(this.#namespaces.get(namespace)?.values() ?? [])];
  }
}
