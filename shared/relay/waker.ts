import { clusterOf } from '../api/names.ts';
import { fullName, type Kind, type KubeObject, type ObjectName } from '../api/object.ts';
import { CARRY_MS } from '../runtime/engine/carry.ts';
import type { KeyIndex } from '../runtime/index/key-index.ts';
import { clusterKey, clusterOfKey, formatKey } from '../runtime/step/key.ts';
import { type Message, messagesFor } from '../runtime/messages/message.ts';
import type { Trace } from '../runtime/telemetry/trace.ts';
import { Postponed } from './postponed.ts';
import type { Wake } from './watch-group.ts';

/** Long enough for the rest of a pass's writes, and for the next step's answer to them. */
const ECHO_MS = 250;

export interface Pending {
  /** Made when they are sent, so that they carry the newest names. */
  messages: () => Message[];
  trace: Trace;
}

export interface WakerOptions {
  indexes: readonly KeyIndex[];
  trace: Trace;
  isLeading(): boolean;
  /** Whether this relay sends the member's keys. */
  takesChanges(member: string): boolean;
  /** Whether the functions write the cluster's records, and not agents of its own. */
  isDriven(cluster: string): boolean;
  send(id: string, pending: Pending): void;
}

export interface Change {
  kind: Kind;
  name: ObjectName;
  /** Absent once it has gone. */
  object?: KubeObject | undefined;
  /** Absent for the hub. */
  cluster?: string;
}

const idOf = ({ step }: KeyIndex, key: string): string => `${step.name}:${key}`;

/** Decides which keys a change wakes, and when. */
export class Waker {
  readonly #options: WakerOptions;
  readonly #postponed = { echo: new Postponed(ECHO_MS), carried: new Postponed(CARRY_MS) };

  constructor(options: WakerOptions) {
    this.#options = options;
  }

  get postponed(): number {
    return this.#postponed.echo.size + this.#postponed.carried.size;
  }

  /** The indexes take the change at once. */
  note({ kind, name, object, cluster }: Change): Wake {
    const options = this.#options;
    const noted = options.indexes.map((index) => ({
      index,
      ...(object ? index.put(kind, object, cluster) : index.remove(kind, name, cluster)),
    }));
    // Not with the wake, which may be held until a later change has set its own timer.
    for (const { index, levelled } of noted)
      if (levelled) this.#postponed.carried.cancel(idOf(index, levelled));
    const woken = noted.filter(({ keys }) => keys.length > 0);
    const [{ namespace }, fields] = [name, { cluster, object: fullName(name) }];
    return () => {
      // A standby's changes are traced by the leader.
      let trace = options.isLeading() ? undefined : options.trace;
      for (const { index, keys, cause } of woken) {
        const isUrgent =
          cause === 'change' || (cause === 'carried' && !options.isDriven(clusterOf(namespace) ?? ''));
        for (const key of keys) {
          const member = clusterOfKey(key);
          if (member !== undefined && !options.takesChanges(member)) continue;
          trace ??= options.trace.mark('consumer', `watch ${kind.kind}`, fields);
          const wake = (): void => this.#wake(index, key, trace);
          if (isUrgent) wake();
          else this.#postponed[cause].add(idOf(index, key), wake);
        }
      }
    };
  }

  /** A standby has no say: its watches start and fail on their own, and a new leader's resyncs check every member. */
  doubtConnection(cluster: string): void {
    if (!this.#options.isLeading()) return;
    const key = formatKey({ ...clusterKey(cluster), cluster });
    for (const index of this.#options.indexes) if (index.step.judgesConnection) this.#wake(index, key);
  }

  /** Sends all that is postponed. */
  flush(): void {
    for (const postponed of Object.values(this.#postponed)) postponed.flush();
  }

  #wake(index: KeyIndex, key: string, trace = this.#options.trace): void {
    const id = idOf(index, key);
    for (const postponed of Object.values(this.#postponed)) postponed.cancel(id);
    this.#options.send(id, { messages: () => messagesFor(index.step.name, key, index.related(key)), trace });
  }
}
