import { hash } from 'node:crypto';
import { clusterOf } from '../../api/names.ts';
import { fullName, isDeleting, type Kind, type KubeObject, type ObjectName } from '../../api/object.ts';
import { messageOf } from '../step/errors.ts';
import { Groups } from './groups.ts';
import { formatKey } from '../step/key.ts';
import type { Logger } from '../telemetry/log.ts';
import { type Related, relatedGroup } from '../messages/message.ts';
import type { Step, Watch } from '../step/step.ts';

/** All that is kept of an object. */
interface Entry {
  watch: Watch;
  cluster: string;
  name: string;
  uid: string;
  isDeleting: boolean;
  digest: string;
  writtenDigest: string | undefined;
  key: string | undefined;
  follows: readonly string[];
  announces: string | undefined;
}

export interface Wakening {
  keys: string[];
  /** An echo is most likely the step's own write. A carried change needs a message only if its copies stay behind. */
  cause: 'change' | 'echo' | 'carried';
  /** A key whose copies have now all caught up. */
  levelled?: string | undefined;
}

const NOTHING: Wakening = { keys: [], cause: 'change' };

const NONE: readonly string[] = [];

const digestOf = (value: unknown): string => hash('sha1', JSON.stringify([value]), 'base64');

/** One step's view of the watched objects: which keys a change wakes, and which objects a key's pass should read. */
export class KeyIndex {
  readonly step: Step;
  readonly #log: Logger;
  readonly #covers: (cluster: string) => boolean;
  readonly #entries: Map<Kind, { watch: Watch; byName: Map<string, Entry> }>;
  readonly #byKey = new Groups<Entry>();
  readonly #followers = new Groups<Entry>();
  readonly #announcers = new Groups<Entry>();
  /** The two sides of `whereverThereIs`, by subject. Their pairs are keys, which are too many to store. */
  readonly #guests = new Groups<Entry>();
  readonly #hosts = new Groups<Entry>();

  constructor(step: Step, log: Logger, covers: (cluster: string) => boolean = () => true) {
    this.#covers = covers;
    this.step = step;
    this.#log = log;
    this.#entries = new Map(step.watches.map((watch) => [watch.kind, { watch, byName: new Map() }]));
  }

  /** `member` is where an object of a member's kind lives. */
  put(kind: Kind, object: KubeObject, member?: string): Wakening {
    const watched = this.#entries.get(kind);
    const cluster = this.#clusterOf(kind, object.metadata, member);
    if (!watched || cluster === undefined) return NOTHING;
    const after = this.#describe(watched.watch, object, cluster);
    if (!after) return this.remove(kind, object.metadata, member);
    const id = `${cluster}:${after.name}`;
    const before = watched.byName.get(id);
    const isEdit = !!before && sameLinks(before, after);
    if (isEdit && before.digest === after.digest && before.writtenDigest === after.writtenDigest)
      return NOTHING;
    if (before) this.#link(before, 'delete');
    this.#link(after, 'add');
    watched.byName.set(id, after);
    if (isEdit && this.#matchesItsSource(after))
      return { ...NOTHING, levelled: this.#isLevel(after.key) ? after.key : undefined };
    return { keys: this.#wokenBy(before ? [before, after] : [after]), cause: causeOf(before, after) };
  }

  remove(kind: Kind, name: ObjectName, member?: string): Wakening {
    const byName = this.#entries.get(kind)?.byName;
    const id = `${this.#clusterOf(kind, name, member) ?? ''}:${fullName(name)}`;
    const before = byName?.get(id);
    if (!before) return NOTHING;
    byName?.delete(id);
    this.#link(before, 'delete');
    return { keys: this.#wokenBy([before]), cause: 'change' };
  }

  keys(): string[] {
    const guests = this.#guests.names().flatMap((subject) => this.#guests.get(subject));
    const keys = new Set([...this.#byKey.names(), ...guests.flatMap((guest) => this.#pairedKeys(guest))]);
    return [...keys].filter((key) => !this.#isDormant(key));
  }

  related(key: string): Related {
    const own = this.#byKey.get(key);
    const related: Related = {};
    for (const entry of new Set([...own, ...this.#followedBy(own)])) {
      (related[relatedGroup(entry.watch.kind, entry.isDeleting)] ??= []).push(entry.name);
    }
    return related;
  }

  /** Empty for a step of the hub's, and for what members share. Undefined for an object that is no member's, or not one of ours. */
  #clusterOf(kind: Kind, { namespace, name }: ObjectName, member: string | undefined): string | undefined {
    if (!this.step.perMember || this.#entries.get(kind)?.watch.whereverThereIs) return '';
    const cluster = kind.inMember ? member : kind.namespaced ? clusterOf(namespace) : name;
    return cluster && this.#covers(cluster) ? cluster : undefined;
  }

  /** Undefined for an object that has nothing to do with the step. */
  #describe(watch: Watch, object: KubeObject, cluster: string): Entry | undefined {
    const name = fullName(object.metadata);
    const within = (subject: string): string => (cluster ? `${cluster}:${subject}` : subject);
    const key = this.#keyOf(watch, object, cluster);
    const subject = watch.announces?.(object);
    if (key === undefined && subject === undefined) return undefined;
    return {
      watch,
      cluster,
      name,
      uid: object.metadata.uid,
      isDeleting: isDeleting(object),
      digest: digestOf([isDeleting(object), watch.matters?.(object)]),
      writtenDigest: watch.written && digestOf(watch.written(object)),
      key,
      follows: watch.follows?.(object).map(within) ?? NONE,
      announces: subject === undefined ? undefined : within(subject),
    };
  }

  #keyOf(watch: Watch, object: KubeObject, cluster: string): string | undefined {
    try {
      const key = watch.key?.(object);
      return key && formatKey({ kind: key.kind, namespace: key.namespace, name: key.name, cluster });
    } catch (error) {
      const fields = {
        step: this.step.name,
        kind: watch.kind.kind,
        object: fullName(object.metadata),
        error: messageOf(error),
      };
      this.#log.warn('Skipped an object from which no key can be made', fields);
      return undefined;
    }
  }

  #followedBy(entries: readonly Entry[]): Entry[] {
    return [...new Set(entries.flatMap(({ follows }) => follows))].flatMap((subject) =>
      this.#announcers.get(subject),
    );
  }

  #isDormant(key: string): boolean {
    const own = this.#byKey.get(key);
    return own.length > 0 && own.every(({ watch }) => watch.passive) && this.#followedBy(own).length === 0;
  }

  #link(entry: Entry, change: 'add' | 'delete'): void {
    if (entry.watch.whereverThereIs) {
      for (const subject of entry.follows) this.#guests[change](subject, entry);
      return;
    }
    this.#hosts[change](this.#hostedSubject(entry), entry);
    this.#byKey[change](entry.key, entry);
    this.#announcers[change](entry.announces, entry);
    for (const subject of entry.follows) this.#followers[change](subject, entry);
  }

  #hostedSubject({ watch: { kind }, cluster, announces }: Entry): string | undefined {
    const isHost = this.step.watches.some(({ whereverThereIs }) => whereverThereIs === kind);
    return isHost ? announces?.slice(cluster.length + 1) : undefined;
  }

  #pairedKeys(entry: Entry): string[] {
    const [hosts, guests] = entry.watch.whereverThereIs
      ? [entry.follows.flatMap((subject) => this.#hosts.get(subject)), [entry]]
      : [[entry], this.#guests.get(this.#hostedSubject(entry))];
    return hosts.flatMap(({ cluster }) => guests.flatMap(({ key }) => (key ? [`${cluster}:${key}`] : [])));
  }

  #wokenBy(entries: readonly Entry[]): string[] {
    const wakesOwnKey = ({ watch, key }: Entry): boolean =>
      !watch.whereverThereIs && !(watch.passive && this.#byKey.get(key).length === 0);
    const keys = entries.flatMap((entry) => [
      wakesOwnKey(entry) ? entry.key : undefined,
      ...this.#pairedKeys(entry),
      ...this.#followers.get(entry.announces).map(({ key }) => key),
    ]);
    return [...new Set(keys)].filter((key): key is string => key !== undefined && !this.#isDormant(key));
  }

  #matchesItsSource(copy: Entry): boolean {
    return !!copy.watch.copies && this.#sourceDigest(copy) === copy.digest;
  }

  #sourceDigest({ watch: { copies }, key }: Entry): string | undefined {
    return this.#byKey.get(key).find(({ watch }) => watch.kind === copies)?.digest;
  }

  #isLevel(key: string | undefined): boolean {
    return this.#byKey.get(key).every((entry) => !entry.watch.copies || this.#matchesItsSource(entry));
  }
}

function sameLinks(a: Entry, b: Entry): boolean {
  return (
    a.uid === b.uid && a.key === b.key && a.announces === b.announces && a.follows.join() === b.follows.join()
  );
}

function causeOf(before: Entry | undefined, after: Entry): Wakening['cause'] {
  const { copies, isCarried, isMade } = after.watch;
  if (after.isDeleting) return 'change';
  if (!before) return copies || isMade ? 'echo' : 'change';
  if (!sameLinks(before, after)) return 'change';
  if (copies || before.digest === after.digest) return 'echo';
  return isCarried ? 'carried' : 'change';
}

export function watchedKinds(steps: readonly Step[]): Kind[] {
  return [...new Set(steps.flatMap(({ watches }) => watches.map(({ kind }) => kind)))];
}
