import { hash } from 'node:crypto';
import type { Secret } from '../api/foreign.ts';
import { isActive, type Member } from '../api/member.ts';
import type { KubeClient } from '../kube/client.ts';
import { messageOf } from '../runtime/step/errors.ts';
import type { Logger } from '../runtime/telemetry/log.ts';
import { accessDigest, type MemberPool } from '../runtime/members/member-pool.ts';
import type { Shard } from '../runtime/settings/settings.ts';
import type { WatchGroup } from './watch-group.ts';

export function shardOf(cluster: string, { count }: Shard): number {
  return hash('sha256', cluster, 'buffer').readUInt32BE() % count;
}

export interface MemberWatchOptions {
  pool: MemberPool;
  watch(name: string, client: KubeClient): WatchGroup;
  connectionChanged(name: string): void;
  needsResync(name: string): void;
  log: Logger;
}

interface Watched {
  member: Member;
  digest: string;
  /** Absent while the Member or its Secret cannot be used. */
  group?: WatchGroup;
  stop: AbortController;
}

/** Keeps a group of watches running for each Member, and starts it again when its address or credentials change. */
export class MemberWatches {
  readonly #options: MemberWatchOptions;
  readonly #watched = new Map<string, Watched>();
  readonly #secrets = new Map<string, Secret>();
  #isStopped = false;

  constructor(options: MemberWatchOptions) {
    this.#options = options;
  }

  groups(): [name: string, group: WatchGroup][] {
    return [...this.#watched].flatMap(([name, { group }]) =>
      group ? [[name, group] as [string, WatchGroup]] : [],
    );
  }

  names(): string[] {
    return [...this.#watched.keys()];
  }

  /** False for a cluster with no Member, and while the first lists are under way: a resync follows them. */
  takesChanges(name: string): boolean {
    const watched = this.#watched.get(name);
    return !!watched && watched.group?.isStarted !== false;
  }

  setMember(member: Member): void {
    const { name, generation } = member.metadata;
    const known = this.#watched.get(name);
    const secret = this.#secrets.get(member.spec.auth.secretRef?.name ?? '');
    const digest = accessDigest(member, secret);
    if (known?.digest === digest) {
      const concernsAllKeys =
        known.member.metadata.generation !== generation || isActive(known.member) !== isActive(member);
      known.member = member;
      if (concernsAllKeys && isActive(member)) this.#options.needsResync(name);
    } else if (!this.#isStopped) {
      this.removeMember(name);
      this.#start({ member, digest, stop: new AbortController() }, secret);
    }
  }

  removeMember(name: string): void {
    const known = this.#watched.get(name);
    this.#watched.delete(name);
    this.#options.pool.forget(name);
    known?.stop.abort();
    for (const informer of known?.group?.informers ?? []) informer.forgetAll();
  }

  setSecret(name: string, secret: Secret | undefined): void {
    if (secret) this.#secrets.set(name, secret);
    else this.#secrets.delete(name);
    for (const { member } of [...this.#watched.values()])
      if (member.spec.auth.secretRef?.name === name) this.setMember(member);
  }

  stop(): void {
    this.#isStopped = true;
    for (const { stop } of this.#watched.values()) stop.abort();
  }

  #start(watched: Watched, secret: Secret | undefined): void {
    const options = this.#options;
    const { name } = watched.member.metadata;
    this.#watched.set(name, watched);
    try {
      const client = options.pool.clientFor(watched.member, secret);
      watched.group = options.watch(name, client);
      void watched.group.run(watched.stop.signal).finally(() => client.close());
    } catch (error) {
      options.log.warn('A member cannot be watched', { cluster: name, error: messageOf(error) });
    }
    options.connectionChanged(name);
  }
}
