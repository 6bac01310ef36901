// One listing of the hub and of Azure, which answers every observer of a resync.
import { fullName, type Kind, type KubeObject, type ObjectName } from '../api/object.ts';
import type { ProfileAddress, ProfileRead } from '../azure/traffic-manager.ts';
import type { ClusterReader } from './step.ts';
import { liveReader, type Readers } from './world.ts';

export class HubSnapshot implements ClusterReader {
  /** Why a kind could not be listed. Reading that kind throws the same. */
  readonly failures = new Map<Kind, unknown>();
  readonly #listed = new Map<Kind, Map<string, KubeObject>>();
  readonly #misfits = new Map<Kind, Set<string>>();
  readonly #live: ClusterReader;

  private constructor(live: ClusterReader) {
    this.#live = live;
  }

  static async take(hub: Readers['hub'], kinds: readonly Kind[], signal: AbortSignal): Promise<HubSnapshot> {
    const snapshot = new HubSnapshot(liveReader(hub, signal));
    // One kind after the other, to leave the API server room for live changes.
    for (const kind of kinds) {
      const byName = new Map<string, KubeObject>();
      const misfits = new Set<string>();
      try {
        for await (const page of hub.pages(kind, { signal })) {
          for (const object of page.objects) byName.set(fullName(object.metadata), object);
          for (const { name } of page.misfits) misfits.add(fullName(name));
        }
        snapshot.#listed.set(kind, byName);
        snapshot.#misfits.set(kind, misfits);
      } catch (error) {
        snapshot.failures.set(kind, error);
      }
    }
    return snapshot;
  }

  objects<T extends KubeObject>(kind: Kind<T>): T[] {
    return [...(this.#listed.get(kind)?.values() ?? [])] as T[];
  }

  async get<T extends KubeObject>(kind: Kind<T>, name: ObjectName): Promise<T | undefined> {
    if (this.failures.has(kind)) throw this.failures.get(kind);
    const byName = this.#listed.get(kind);
    if (!byName || this.#misfits.get(kind)?.has(fullName(name))) return this.#live.get(kind, name);
    return byName.get(fullName(name)) as T | undefined;
  }

  async list<T extends KubeObject>(kind: Kind<T>, namespace?: string): Promise<T[]> {
    if (this.failures.has(kind)) throw this.failures.get(kind);
    if (!this.#listed.has(kind)) return this.#live.list(kind, namespace);
    return this.objects(kind).filter(
      ({ metadata }) => namespace === undefined || metadata.namespace === namespace,
    );
  }
}

/** One ARM read a resource group, and one more only for a profile that its listing lacks. */
export function azureSnapshot(
  trafficManager: Readers['trafficManager'],
  signal: AbortSignal,
): (address: ProfileAddress) => Promise<ProfileRead> {
  const listings = new Map<string, ReturnType<typeof trafficManager.list>>();
  let throttled: Error | undefined;
  return async (address) => {
    if (throttled) throw throttled;
    const group = address.resourceGroup.toLowerCase();
    if (!listings.has(group)) listings.set(group, trafficManager.list(address.resourceGroup, signal));
    const listing = (await listings.get(group)) ?? [];
    const profile = Array.isArray(listing)
      ? listing.find(({ name }) => name?.toLowerCase() === address.name)
      : undefined;
    if (profile) return { state: 'found', profile };
    const read: ProfileRead =
      !Array.isArray(listing) && listing.status === 429
        ? { state: 'failed', failure: listing }
        : await trafficManager.read(address, signal);
    if (read.state !== 'failed' || read.failure.status !== 429) return read;
    // Waking every profile to say so would only spend more of the limit.
    throw (throttled = new Error(`Azure is throttling reads (${read.failure.message})`));
  };
}
