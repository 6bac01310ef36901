// Two passes of a key overlap after a lost lock. A pass that reads a source early and its copy late can then hold the
// old source beside the newer pass's copy, and no precondition stops it from undoing that pass's write. Azure has no
// preconditions at all, so there any write from an old reading can.
import type { KubeObject } from '../../api/object.ts';
import type { Action, Plan, Target } from '../step/plan.ts';
import type { ClusterReader, World } from '../step/step.ts';

/** Too short for a lock to be lost, and for the next holder to read and write. */
const PROMPT_MS = 500;

const versionOf = ({ uid, resourceVersion }: Pick<Target, 'uid' | 'resourceVersion'>): string =>
  `${uid ?? ''} ${resourceVersion ?? ''}`;

/** What an action would undo. Azure has no versions, so there it is the presence of an endpoint. */
function undoneBy(action: Action): string[] {
  if ('target' in action) return [versionOf(action.target)];
  if (action.type !== 'azure') return [];
  const writes = action.write.verb === 'replaceProfile' ? action.write.parts : [action.write];
  return writes.flatMap((write) => (write.verb === 'deleteEndpoint' ? [write.name.toLowerCase()] : []));
}

/** Remembers when one pass first saw each version. One that an earlier round saw is older than all that this round reads. */
export class StalePlanGuard {
  readonly #firstSeen = new Map<string, number>();
  readonly #plannedForAzure = new Set<string>();
  #roundBegan = 0;
  /** Of this round. Azure is slow at the best of times, which is no sign of trouble. */
  #azureMs = 0;
  #now = (): number => 0;

  /** Begins a round. */
  timed(world: World): World {
    this.#now = () => world.now().getTime();
    [this.#roundBegan, this.#azureMs] = [this.#now(), 0];
    const see = (version: string): void => {
      if (!this.#firstSeen.has(version)) this.#firstSeen.set(version, this.#now());
    };
    const seen = <T extends KubeObject | undefined>(object: T): T => {
      if (object) see(versionOf(object.metadata));
      return object;
    };
    const timed = (reader: ClusterReader): ClusterReader => ({
      get: (...read) => reader.get(...read).then(seen),
      list: async (...read) => (await reader.list(...read)).map(seen),
    });
    return {
      ...world,
      hub: timed(world.hub),
      async member(name) {
        const access = await world.member(name);
        return access && { ...access, reader: timed(access.reader) };
      },
      readAzureProfile: async (address) => {
        const asked = this.#now();
        const read = await world.readAzureProfile(address);
        this.#azureMs += this.#now() - asked;
        if (read.state === 'found')
          for (const { name = '' } of read.profile.endpoints ?? []) see(name.toLowerCase());
        return read;
      },
    };
  }

  /** Whether the plan may undo something that is newer than what it was made from. */
  mayBeStale({ stages }: Plan): boolean {
    const actions = stages.flat();
    const promptUntil = this.#roundBegan + PROMPT_MS;
    const isStale = this.#now() - this.#azureMs > promptUntil && this.#isNewToAzure(actions);
    return (
      isStale ||
      actions.flatMap(undoneBy).some((version) => (this.#firstSeen.get(version) ?? 0) > promptUntil)
    );
  }

  /** A write that a second reading asks for too goes ahead, or a slow hub would stop them all. */
  #isNewToAzure(actions: readonly Action[]): boolean {
    const known = this.#plannedForAzure.size;
    for (const action of actions)
      if (action.type === 'azure')
        this.#plannedForAzure.add(`${action.write.verb} ${'name' in action.write ? action.write.name : ''}`);
    return this.#plannedForAzure.size > known;
  }
}
