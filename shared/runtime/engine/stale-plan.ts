// Two passes of a key overlap after a lost lock. A pass that reads a source early and its copy late can then hold the
// old source beside the newer pass's copy, and no precondition stops it from undoing that pass's write. Azure has no
// preconditions at all, so there any write from an old reading can.
import type { KubeClient } from '../../kube/client.ts';
import type { Action, Plan, Target } from '../step/plan.ts';
import type { World } from '../step/step.ts';

/** Too short for a lock to be lost, and for the next holder to read and write. */
const PROMPT_MS = 500;
/** That holder needs several round trips too, so a cluster that is slow for everyone is no cause for doubt. */
const ROUND_TRIPS = 8;

const versionOf = ({ uid, resourceVersion }: Pick<Target, 'uid' | 'resourceVersion'>): string =>
  `${uid ?? ''} ${resourceVersion ?? ''}`;

/** What an action would undo. Azure has no versions, so there it is the presence of an endpoint. */
function undoneBy(action: Action): string[] {
  if (action.type === 'annotate') return [];
  if ('target' in action) return [versionOf(action.target)];
  if (action.type !== 'azure') return [];
  const writes = action.write.verb === 'replaceProfile' ? action.write.parts : [action.write];
  return writes.flatMap((write) => (write.verb === 'deleteEndpoint' ? [write.name.toLowerCase()] : []));
}

/** Remembers when one pass first saw each version. One that an earlier reading saw is older than all of this one. */
export class StalePlanGuard {
  readonly #now: () => number;
  readonly #firstSeen = new Map<string, number>();
  readonly #plannedForAzure = new Set<string>();
  /** Of each cluster's answers in this reading. */
  readonly #quickestMs = new Map<object, number>();
  #began: number;
  /** Of this reading. Azure is slow at the best of times, which is no sign of trouble. */
  #azureMs = 0;

  constructor(now: () => Date) {
    this.#now = () => now().getTime();
    this.#began = this.#now();
  }

  /** For when all that was read has been forgotten. */
  beginReading(): void {
    [this.#began, this.#azureMs] = [this.#now(), 0];
    this.#quickestMs.clear();
  }

  timedCluster(cluster: Pick<KubeClient, 'get' | 'pages'>): Pick<KubeClient, 'get' | 'pages'> {
    const see = this.#see.bind(this);
    return {
      get: async (...read) => {
        const asked = this.#now();
        const object = await cluster.get(...read);
        this.#quickestMs.set(
          cluster,
          Math.min(this.#quickestMs.get(cluster) ?? Infinity, this.#now() - asked),
        );
        if (object) see(versionOf(object.metadata));
        return object;
      },
      async *pages(...read) {
        for await (const page of cluster.pages(...read)) {
          for (const { metadata } of page.objects) see(versionOf(metadata));
          yield page;
        }
      },
    };
  }

  timedAzure(readProfile: World['readAzureProfile']): World['readAzureProfile'] {
    return async (address) => {
      const asked = this.#now();
      const read = await readProfile(address);
      this.#azureMs += this.#now() - asked;
      if (read.state === 'found')
        for (const { name = '' } of read.profile.endpoints ?? []) this.#see(name.toLowerCase());
      return read;
    };
  }

  /** Whether the plan may undo something that is newer than what it was made from. */
  mayBeStale({ stages }: Plan): boolean {
    const actions = stages.flat();
    const promptUntil = this.#began + PROMPT_MS + ROUND_TRIPS * Math.max(0, ...this.#quickestMs.values());
    const isOld = this.#now() - this.#azureMs > promptUntil && this.#isNewToAzure(actions);
    return (
      isOld || actions.flatMap(undoneBy).some((version) => (this.#firstSeen.get(version) ?? 0) > promptUntil)
    );
  }

  #see(version: string): void {
    if (!this.#firstSeen.has(version)) this.#firstSeen.set(version, this.#now());
  }

  /** A write that a second reading asks for too goes ahead, or an erratic hub would stop them all. */
  #isNewToAzure(actions: readonly Action[]): boolean {
    const known = this.#plannedForAzure.size;
    for (const action of actions)
      if (action.type === 'azure')
        this.#plannedForAzure.add(`${action.write.verb} ${'name' in action.write ? action.write.name : ''}`);
    return this.#plannedForAzure.size > known;
  }
}
