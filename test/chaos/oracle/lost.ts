// The profiles and backends that the hub has lost, whose Azure resources the next objects of their names take over.
import { idOf, isLive, ownerOf } from './state.ts';

const IN_AZURE = ['TrafficManagerProfile', 'TrafficManagerBackend'];

const keyOf = (object) => idOf('hub', object);

export class Lost {
  /** The uids that the hub has lost, each with the last object that had it. */
  readonly #objects = new Map();
  /** Those of them whose Azure resources no object has held since. */
  readonly #unclaimed = new Set<string>();
  /** What was live when the hub failed. Its users still want it while they are repairing the hub. */
  #missed = [];

  /** `objects` are all that the hub has as it fails. */
  lose(objects) {
    const theirs = objects.filter((one) => IN_AZURE.includes(one.kind) && ownerOf(one) === 'user');
    for (const object of theirs) this.#objects.set(object.metadata.uid, object);
    for (const uid of this.#objects.keys()) this.#unclaimed.add(uid);
    this.#missed = theirs.filter(isLive);
  }

  repaired() {
    this.#missed = [];
  }

  /** An object with a finalizer answers for the Azure resources that it names. */
  stored({ kind, metadata, status }) {
    if (!IN_AZURE.includes(kind) || !metadata.finalizers?.length) return;
    const named = [metadata.uid, status?.resourceID, metadata.annotations?.['fleetwire.dev/endpoint-owners']];
    for (const uid of this.#unclaimed) if (named.join().includes(uid)) this.#unclaimed.delete(uid);
  }

  /** The live objects of a kind, and the missed ones that none stands in for yet. */
  withMissed(kind, live) {
    const isMissing = (object) => object.kind === kind && !live.some((one) => keyOf(one) === keyOf(object));
    return [...live, ...this.#missed.filter(isMissing)];
  }

  /** The uids that its Azure resources may be named after, its own first. */
  uidsOf(object): string[] {
    const earlier = [...this.#objects].filter(([, one]) => keyOf(one) === keyOf(object));
    return [...new Set([object.metadata.uid, ...earlier.map(([uid]) => uid)])];
  }

  /** Whether an Azure profile or endpoint is a lost object's, which none of `heirs` has held or has to take over. */
  isOrphan(azureName, heirs) {
    const uid = /^fleet-([^#]+)/.exec(azureName.toLowerCase())?.[1];
    return this.#unclaimed.has(uid) && !heirs.some((heir) => this.uidsOf(heir).includes(uid));
  }
}
