// One listing of a cluster, and one of Azure, which answer every observer of a resync.
import { ReadCache } from '../engine/read-cache.ts';
import { fullName, type Kind, type KubeObject, type ObjectName } from '../../api/object.ts';
import { haltsCalls } from '../../azure/arm.ts';
import type { ProfileRead } from '../../azure/traffic-manager.ts';
import type { ClusterReader, Label, World } from '../step/step.ts';
import { type Cluster, type Systems } from '../engine/systems.ts';

interface Listing {
  /** Undefined for all. */
  namespace: string | undefined;
  byNamespace: Map<string, Map<string, KubeObject>>;
  invalidObjects: Set<string>;
}

export class Snapshot implements ClusterReader {
  /** Why a kind could not be listed. Reading that kind throws the same. */
  readonly failures = new Map<Kind, unknown>();
  readonly #listings = new Map<Kind, Listing>();
  /** For what was not listed. */
  readonly #live: ClusterReader;

  private constructor(live: ClusterReader) {
    this.#live = live;
  }

  static failed(error: Error): Snapshot {
    return new Snapshot({ get: () => Promise.reject(error), list: () => Promise.reject(error) });
  }

  /** `only` limits the namespaced kinds to one namespace, or gives it for each. */
  static async take(
    cluster: Pick<Cluster, 'get' | 'pages'>,
    kinds: readonly Kind[],
    signal: AbortSignal,
    only?: string | ((kind: Kind) => string | undefined),
  ): Promise<Snapshot> {
    const snapshot = new Snapshot(new ReadCache(cluster, signal));
    // One kind after the other, to leave the API server room for live changes.
    for (const kind of kinds) {
      const listing: Listing = {
        namespace: !kind.namespaced ? undefined : typeof only === 'function' ? only(kind) : only,
        byNamespace: new Map(),
        invalidObjects: new Set(),
      };
      try {
        for await (const page of cluster.pages(kind, { namespace: listing.namespace, signal })) {
          for (const object of page.objects) {
            const { namespace, name } = object.metadata;
            listing.byNamespace.set(
              namespace,
              (listing.byNamespace.get(namespace) ?? new Map<string, KubeObject>()).set(name, object),
            );
          }
          for (const { name } of page.invalidObjects) listing.invalidObjects.add(fullName(name));
        }
        snapshot.#listings.set(kind, listing);
      } catch (error) {
        snapshot.failures.set(kind, error);
      }
    }
    return snapshot;
  }

  objects<T extends KubeObject>(kind: Kind<T>, namespace?: string): T[] {
    const groups = this.#listings.get(kind)?.byNamespace;
    const chosen = namespace === undefined ? [...(groups?.values() ?? [])] : [groups?.get(namespace)];
    return chosen.flatMap((byName) => [...(byName?.values() ?? [])]) as T[];
  }

  async get<T extends KubeObject>(kind: Kind<T>, name: ObjectName): Promise<T | undefined> {
    const listing = this.#covering(kind, name.namespace);
    if (!listing || listing.invalidObjects.has(fullName(name))) return this.#live.get(kind, name);
    return listing.byNamespace.get(name.namespace)?.get(name.name) as T | undefined;
  }

  async list<T extends KubeObject>(kind: Kind<T>, namespace?: string, label?: Label): Promise<T[]> {
    // The live reader refuses a list with a hole in it.
    if (this.#covering(kind, namespace)?.invalidObjects.size !== 0)
      return this.#live.list(kind, namespace, label);
    return this.objects(kind, namespace).filter(
      ({ metadata }) => !label || metadata.labels[label[0]] === label[1],
    );
  }

  #covering(kind: Kind, namespace: string | undefined): Listing | undefined {
    if (this.failures.has(kind)) throw this.failures.get(kind);
    const listing = this.#listings.get(kind);
    return listing?.namespace === undefined || listing.namespace === namespace ? listing : undefined;
  }
}

/** One ARM read a resource group, and one more only for a profile that its listing lacks. */
export function azureSnapshot(
  trafficManager: Systems['trafficManager'],
  signal: AbortSignal,
): Pick<World, 'readAzureProfile' | 'listAzureProfiles'> {
  const listings = new Map<string, ReturnType<typeof trafficManager.list>>();
  let halted: Error | undefined;
  const listAzureProfiles: World['listAzureProfiles'] = (resourceGroup) => {
    const listing = listings.get(resourceGroup.toLowerCase()) ?? trafficManager.list(resourceGroup, signal);
    listings.set(resourceGroup.toLowerCase(), listing);
    return listing;
  };
  const readAzureProfile: World['readAzureProfile'] = async (address) => {
    if (halted) throw halted;
    const listing = await listAzureProfiles(address.resourceGroup);
    const profile = Array.isArray(listing)
      ? listing.find(({ name }) => name?.toLowerCase() === address.name)
      : undefined;
    if (profile) return { state: 'found', profile };
    const read: ProfileRead =
      !Array.isArray(listing) && haltsCalls(listing)
        ? { state: 'failed', failure: listing }
        : await trafficManager.read(address, signal);
    if (read.state !== 'failed' || !haltsCalls(read.failure)) return read;
    // Waking every profile to say so would only spend more of the limit, or more time.
    throw (halted = new Error(`Azure is throttling or not answering (${read.failure.message})`));
  };
  return { readAzureProfile, listAzureProfiles };
}
