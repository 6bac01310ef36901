import { Member } from '../../api/member.ts';
import { refusesUs } from '../../kube/errors.ts';
import type { Writers } from './apply.ts';
import type { Revised, Revising } from './carry.ts';
import { unlessNotServed } from '../step/errors.ts';
import { checkMember } from '../members/member-check.ts';
import type { Related } from '../messages/message.ts';
import type { Sample } from '../step/plan.ts';
import type { Policy } from '../settings/settings.ts';
import type { Turn } from '../members/member-limiter.ts';
import type { ClusterReader, MemberAccess, World } from '../step/step.ts';
import {
  lazyCluster,
  linkMember,
  liveReader,
  type MemberLink,
  relatedNames,
  type Systems,
} from './systems.ts';
import { azureWriter, clusterWriter, type Oversight } from './writers.ts';

export interface AccessSetting extends Oversight {
  systems: Systems;
  policy: Policy;
  signal: AbortSignal;
  now: () => Date;
  sample: (sample: Sample) => void;
  /** Told as the update of a hub object's spec begins. */
  onRevising?: (revising: Revising) => void;
}

interface Shortcuts {
  /** Need not be read. */
  known?: Revised | undefined;
  /** A member is read at once, by the way that last led to it. The view then counts only if `isConfirmed`. */
  presumesMember?: boolean;
}

/** The live systems for one pass, which deals with at most one member. */
export class LiveAccess {
  readonly writers: Writers;
  readonly #setting: AccessSetting;
  #turn: Turn | undefined;
  #hub: ClusterReader | undefined;
  #confirmation: Promise<boolean> | undefined;

  constructor(setting: AccessSetting) {
    const hub = clusterWriter(setting.systems.hub, setting);
    this.#setting = setting;
    this.writers = {
      hub: {
        ...hub,
        update: (kind, seen, changes, signal) => {
          const [written, reader] = [hub.update(kind, seen, changes, signal), this.#hub];
          if (reader && 'spec' in changes)
            setting.onRevising?.({ kind, read: () => reader.get(kind, seen), spec: changes.spec, written });
          return written;
        },
      },
      trafficManager: azureWriter(setting.systems.trafficManager, setting),
      sample: setting.sample,
    };
  }

  /** A new view, which remembers nothing that was read before. */
  world(related: Related, { known, presumesMember }: Shortcuts = {}): World {
    const { systems, policy, signal, now } = this.#setting;
    const hub = (this.#hub = liveReader(systems.hub, signal, known));
    this.#confirmation = undefined;
    return {
      hub,
      policy,
      now,
      related: relatedNames(related),
      readAzureProfile: (address) => systems.trafficManager.read(address, signal),
      findPublicIp: (query) => systems.ipFinder.find(query, signal),
      member: async (name) => {
        const link =
          (presumesMember ? this.#presume(name, hub) : undefined) ??
          (await linkMember(name, hub, systems, policy));
        return link && this.#enter(name, link);
      },
    };
  }

  /** Whether the latest view's Member is as it was presumed to be. */
  async isConfirmed(): Promise<boolean> {
    return (await this.#confirmation) ?? true;
  }

  end(): void {
    this.#turn?.end();
  }

  #presume(name: string, hub: ClusterReader): MemberLink | undefined {
    const { members } = this.#setting.systems;
    const recent = members.recent?.(name);
    if (!recent) return undefined;
    const confirm = async (): Promise<boolean> => {
      const member = await hub.get(Member, { namespace: '', name }).catch(unlessNotServed);
      const isSame = member?.metadata.resourceVersion === recent.member.metadata.resourceVersion;
      if (!isSame) members.distrust?.(name);
      return isSame;
    };
    // A pass that fails while observing never asks.
    (this.#confirmation = confirm()).catch(() => undefined);
    return { object: recent.member, connect: () => Promise.resolve(recent.client) };
  }

  #enter(name: string, link: MemberLink): MemberAccess {
    const { systems, signal } = this.#setting;
    const turn = (this.#turn ??= systems.limiter.turn(name, signal));
    const client = lazyCluster(link.connect, (request) =>
      turn.run(request).catch((error: unknown) => {
        // The retry reads the Secret again.
        if (refusesUs(error)) systems.members.distrust?.(name);
        throw error;
      }),
    );
    this.writers.member = clusterWriter(client, this.#setting, name);
    return {
      object: link.object,
      reader: liveReader(client, signal),
      check: () => checkMember(link, { thorough: true }),
    };
  }
}
