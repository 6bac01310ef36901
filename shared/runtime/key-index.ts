import { hash } from 'node:crypto';
import {
  fullName,
  isDeleting,
  type Kind,
  type KubeObject,
  type ObjectName,
  resourceOf,
} from '../api/object.ts';
import { messageOf } from './errors.ts';
import { formatKey } from './key.ts';
import type { Logger } from './log.ts';
import type { Related } from './message.ts';
import type { Step, Watch } from './step.ts';

/** All that is kept of an object. */
interface Entry {
  watch: Watch;
  name: string;
  uid: string;
  digest: string;
  key: string | undefined;
  follows: readonly string[];
  announces: string | undefined;
}

class Groups {
  readonly #groups = new Map<string, Set<Entry>>();

  get(name: string | undefined): Entry[] {
    return name === undefined ? [] : [...(this.#groups.get(name) ?? [])];
  }

  names(): string[] {
    return [...this.#groups.keys()];
  }

  add(name: string | undefined, entry: Entry): void {
    if (name !== undefined) this.#groups.set(name, (this.#groups.get(name) ?? new Set()).add(entry));
  }

  delete(name: string | undefined, entry: Entry): void {
    if (name === undefined) return;
    const group = this.#groups.get(name);
    if (group?.delete(entry) && group.size === 0) this.#groups.delete(name);
  }
}

/** One step's view of the watched objects: which keys a change wakes, and which objects a key's pass should read. */
export class KeyIndex {
  readonly step: Step;
  readonly #log: Logger;
  readonly #entries: Map<Kind, { watch: Watch; byName: Map<string, Entry> }>;
  readonly #byKey = new Groups();
  readonly #followers = new Groups();
  readonly #announcers = new Groups();

  constructor(step: Step, log: Logger) {
    this.step = step;
    this.#log = log;
    this.#entries = new Map(step.watches.map((watch) => [watch.kind, { watch, byName: new Map() }]));
  }

  /** Returns the keys to wake. */
  put(kind: Kind, object: KubeObject): string[] {
    const watched = this.#entries.get(kind);
    if (!watched) return [];
    const name = fullName(object.metadata);
    const before = watched.byName.get(name);
    const after = this.#describe(watched.watch, name, object);
    if (before && sameEntry(before, after)) return [];
    if (before) this.#link(before, 'delete');
    this.#link(after, 'add');
    watched.byName.set(name, after);
    if (before?.uid === after.uid && before.key === after.key && this.#matchesItsSource(after)) return [];
    return [...new Set([...this.#wokenBy(before), ...this.#wokenBy(after)])];
  }

  /** Returns the keys to wake. */
  remove(kind: Kind, name: ObjectName): string[] {
    const byName = this.#entries.get(kind)?.byName;
    const before = byName?.get(fullName(name));
    if (!before) return [];
    byName?.delete(before.name);
    this.#link(before, 'delete');
    return [...new Set(this.#wokenBy(before))];
  }

  keys(): string[] {
    return this.#byKey.names();
  }

  related(key: string): Related {
    const own = this.#byKey.get(key);
    const subjects = new Set(own.flatMap(({ follows }) => follows));
    const related: Related = {};
    for (const { watch, name } of [
      ...own,
      ...[...subjects].flatMap((subject) => this.#announcers.get(subject)),
    ]) {
      (related[resourceOf(watch.kind)] ??= []).push(name);
    }
    return related;
  }

  #describe(watch: Watch, name: string, object: KubeObject): Entry {
    return {
      watch,
      name,
      uid: object.metadata.uid,
      digest: hash('sha1', JSON.stringify([isDeleting(object), watch.matters?.(object)]), 'base64'),
      key: this.#keyOf(watch, name, object),
      follows: watch.follows?.(object) ?? [],
      announces: watch.announces?.(object),
    };
  }

  #keyOf(watch: Watch, name: string, object: KubeObject): string | undefined {
    try {
      return watch.key && formatKey(watch.key(object));
    } catch (error) {
      const fields = { step: this.step.name, kind: watch.kind.kind, object: name, error: messageOf(error) };
      this.#log.warn('Skipped an object from which no key can be made', fields);
      return undefined;
    }
  }

  #link(entry: Entry, change: 'add' | 'delete'): void {
    this.#byKey[change](entry.key, entry);
    this.#announcers[change](entry.announces, entry);
    for (const subject of entry.follows) this.#followers[change](subject, entry);
  }

  #wokenBy(entry: Entry | undefined): string[] {
    const keys = [entry?.key, ...this.#followers.get(entry?.announces).map(({ key }) => key)];
    return keys.filter((key) => key !== undefined);
  }

  #matchesItsSource({ watch: { copies }, key, digest }: Entry): boolean {
    return (
      !!copies && this.#byKey.get(key).some((other) => other.watch.kind === copies && other.digest === digest)
    );
  }
}

function sameEntry(a: Entry, b: Entry): boolean {
  return (
    a.uid === b.uid &&
    a.digest === b.digest &&
    a.key === b.key &&
    a.announces === b.announces &&
    a.follows.join() === b.follows.join()
  );
}

export function watchedKinds(steps: readonly Step[]): Kind[] {
  return [...new Set(steps.flatMap(({ watches }) => watches.map(({ kind }) => kind)))];
}
