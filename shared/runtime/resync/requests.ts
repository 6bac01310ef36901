// The relay asks for a resync when it cannot know what it missed. However many members that concerns, it is one resync.
import { Member } from '../../api/member.ts';
import { type Message, messagesFor, relatedGroup } from '../messages/message.ts';
import { clusterOfKey } from '../step/key.ts';

export const RESYNC = 'resync';

export interface ResyncScope {
  /** The hub's own steps. */
  hub: boolean;
  members: 'all' | ReadonlySet<string>;
}

export const WHOLE_FLEET: ResyncScope = { hub: true, members: 'all' };

const MEMBERS = relatedGroup(Member, false);

export function resyncRequests(hub: boolean, members: Iterable<string>): Message[] {
  return messagesFor(RESYNC, hub ? 'fleet/hub' : 'fleet/members', { related: { [MEMBERS]: [...members] } });
}

/** A relay of version 1 asks for each member by itself, under the key `cluster:fleet/member`. */
export function scopeOf({ key, related }: Message): ResyncScope {
  const named = [...(related[MEMBERS] ?? []), clusterOfKey(key)].filter((name) => name !== undefined);
  return { hub: key === 'fleet/hub', members: new Set(named) };
}

/** Runs requested resyncs one at a time. Those that come meanwhile join the next, so at most two hold a session slot. */
export class ResyncQueue {
  #last: Promise<unknown> = Promise.resolve();
  #next: ResyncScope | undefined;

  /** Undefined if it has joined another, whose retry or redelivery covers the whole fleet. */
  async run<T>(scope: ResyncScope, resync: (scope: ResyncScope) => Promise<T>): Promise<T | undefined> {
    const next = this.#next;
    if (next) {
      next.members =
        next.members === 'all' || scope.members === 'all'
          ? 'all'
          : new Set([...next.members, ...scope.members]);
      next.hub ||= scope.hub;
      return undefined;
    }
    const merged = (this.#next = { ...scope });
    const done = this.#last.then(() => {
      this.#next = undefined;
      return resync(merged);
    });
    this.#last = done.catch(() => undefined);
    return done;
  }
}
