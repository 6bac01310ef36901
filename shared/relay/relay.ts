import type { Registry } from '@prometheus-io/client';
import { Secret } from '../api/foreign.ts';
import { Member } from '../api/member.ts';
import { clusterOf } from '../api/names.ts';
import { fullName, type Kind, type KubeObject, type ObjectName, resourceOf } from '../api/object.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Queue } from '../queue/sender.ts';
import { CARRY_MS } from '../runtime/carry.ts';
import { messageOf } from '../runtime/errors.ts';
import { HUB_LEASE } from '../runtime/hub-lease.ts';
import { KeyIndex, type Wakening, watchedKinds } from '../runtime/key-index.ts';
import { clusterKey, clusterOfKey, formatKey } from '../runtime/key.ts';
import { type Logger, withFields } from '../runtime/log.ts';
import type { MemberPool } from '../runtime/member-pool.ts';
import { envelopeOf, type Message, messagesFor, resyncRequest } from '../runtime/message.ts';
import type { RelaySettings } from '../runtime/settings.ts';
import type { Step } from '../runtime/step.ts';
import type { Trace } from '../runtime/telemetry/trace.ts';
import { Leader } from './leader.ts';
import { MemberWatches, shardOf } from './member-watches.ts';
import { Outbox } from './outbox.ts';
import { pause } from './pause.ts';
import { Postponed } from './postponed.ts';
import { statusGauges } from './status-gauges.ts';
import { type Wake, WatchGroup } from './watch-group.ts';

const FLUSH_TIMEOUT_MS = 5000;
/** Long enough for the rest of a pass's writes, and for the next step's answer to them. */
const ECHO_MS = 250;

export interface RelayOptions {
  steps: readonly Step[];
  hub: KubeClient;
  pool: MemberPool;
  queue: Queue;
  identity: string;
  settings: Pick<RelaySettings, 'systemNamespace' | 'watchSeconds' | 'leaseSeconds' | 'shard'>;
  log: Logger;
  trace: Trace;
  registry: Registry;
}

interface Pending {
  /** Made when they are sent, so that they carry the newest names. */
  messages: () => Message[];
  trace: Trace;
}

/** The object whose change wakes keys. */
interface Cause {
  kind: Kind;
  name: ObjectName;
  cluster?: string;
}

const idOf = ({ step }: KeyIndex, key: string): string => `${step.name}:${key}`;

/** Turns watch events into messages. Every replica watches, so that a standby is warm; only the leader sends. */
export class Relay {
  readonly registry: Registry;
  readonly hub: WatchGroup;
  readonly members: MemberWatches;
  readonly leader: Leader;
  readonly outbox: Outbox<Pending>;
  sent = 0;
  readonly #indexes: readonly KeyIndex[];
  readonly #gauges: ReturnType<typeof statusGauges>;
  readonly #trace: Trace;
  readonly #postponed = { echo: new Postponed(ECHO_MS), carried: new Postponed(CARRY_MS) };
  readonly #otherShardsMembers = new Set<string>();
  readonly #isOurs: (cluster: string) => boolean;
  readonly #servesHub: boolean;

  constructor({ steps: allSteps, hub, pool, queue, identity, settings, log, trace, registry }: RelayOptions) {
    this.registry = registry;
    this.#gauges = statusGauges(registry);
    this.#trace = trace;
    const { shard, systemNamespace, watchSeconds, leaseSeconds } = settings;
    this.#isOurs = (cluster) => shardOf(cluster, shard) === shard.index;
    this.#servesHub = shard.index === 0;
    const steps = allSteps.filter((step) => this.#servesHub || step.perMember);
    const kinds = watchedKinds(steps);
    this.#indexes = steps.map((step) => new KeyIndex(step, log, this.#isOurs));
    this.outbox = new Outbox({
      send: async (pending) => {
        for (const message of pending.messages()) {
          await pending.trace.span(
            'producer',
            `send ${message.step}`,
            { key: message.key },
            ({ traceparent }) => queue.send({ ...envelopeOf(message), traceparent }),
          );
          this.sent++;
        }
      },
      onFailure: (error) => log.warn('The queue did not take a message', { error: messageOf(error) }),
    });
    this.hub = new WatchGroup({
      client: hub,
      kinds: [Secret, ...kinds.filter((kind) => !kind.inMember)],
      namespaceOf: (kind) => (kind === Secret ? systemNamespace : undefined),
      changed: (kind, object) => this.#hubChanged(kind, object.metadata, object),
      deleted: (kind, name) => this.#hubChanged(kind, name, undefined),
      needsResync: () => this.#resyncAll(),
      watchSeconds,
      log,
    });
    this.members = new MemberWatches({
      pool,
      log,
      connectionChanged: (name) => this.#doubtConnection(name),
      needsResync: (name) => this.#resync(name),
      watch: (name, client) =>
        new WatchGroup({
          client,
          kinds: kinds.filter((kind) => kind.inMember),
          changed: (kind, object) =>
            this.#index({ kind, name: object.metadata, cluster: name }, (index) =>
              index.put(kind, object, name),
            ),
          deleted: (kind, gone) =>
            this.#index({ kind, name: gone, cluster: name }, (index) => index.remove(kind, gone, name)),
          needsResync: () => this.#resync(name),
          stateChanged: () => this.#doubtConnection(name),
          watchSeconds,
          log: withFields(log, { cluster: name }),
        }),
    });
    this.leader = new Leader({
      client: hub,
      lease: {
        namespace: systemNamespace,
        name: this.#servesHub ? HUB_LEASE : `fleetwire-relay-${shard.index}`,
      },
      identity,
      leaseSeconds,
      log,
      onChange: (isLeading) => (isLeading ? this.#beganLeading() : this.outbox.clear()),
    });
  }

  /** Runs until the signal aborts, then sends what it still holds and gives up the Lease. */
  async run(signal: AbortSignal): Promise<void> {
    const watching = this.hub.run(signal);
    await this.hub.started();
    const flushed = new AbortController();
    const leading = signal.aborted ? undefined : this.leader.run(flushed.signal);
    await watching;
    this.members.stop();
    for (const postponed of Object.values(this.#postponed)) postponed.flush();
    await Promise.race([this.outbox.drained(), pause(FLUSH_TIMEOUT_MS, flushed.signal)]);
    flushed.abort();
    await leading;
  }

  /** Keys with a change that the queue has not taken yet. */
  get pending(): number {
    return this.outbox.pending + this.#postponed.echo.size + this.#postponed.carried.size;
  }

  /** What keeps this replica from doing its job. A CRD that is not installed does not, nor does a sick member. */
  problems(): string[] {
    return [
      ...this.hub.informers
        .filter(({ state }) => state === 'starting' || state === 'failing')
        .map(({ kind, state }) => `the watch of ${resourceOf(kind)} is ${state}`),
      ...(this.leader.isHealthy ? [] : ['the Lease has not been read']),
      ...(this.outbox.isFailing ? ['the queue is not taking messages'] : []),
    ];
  }

  #hubChanged(kind: Kind, name: ObjectName, object: KubeObject | undefined): Wake {
    if (kind === Secret) this.members.setSecret(name.name, object as Secret | undefined);
    if (kind === Member && this.#isOurs(name.name)) {
      if (object) this.members.setMember(object as Member);
      else this.members.removeMember(name.name);
    } else if (kind === Member) {
      this.#otherShardsMembers[object ? 'add' : 'delete'](name.name);
    }
    if (object) this.#gauges.get(kind)?.changed(object);
    else this.#gauges.get(kind)?.deleted(name);
    return this.#index({ kind, name }, (index) =>
      object ? index.put(kind, object) : index.remove(kind, name),
    );
  }

  #index({ kind, name, cluster }: Cause, change: (index: KeyIndex) => Wakening): Wake {
    const woken = this.#indexes.map((index) => ({ index, ...change(index) }));
    return () => {
      if (!this.leader.isLeading) return;
      let trace: Trace | undefined;
      for (const { index, keys, cause, levelled } of woken) {
        if (levelled) this.#postponed.carried.cancel(idOf(index, levelled));
        // What a member's own agents write, nobody carries.
        const isUrgent = cause === 'change' || (cause === 'carried' && !this.#isDriven(name.namespace));
        for (const key of keys) {
          const member = clusterOfKey(key);
          if (member !== undefined && !this.members.takesChanges(member)) continue;
          trace ??= this.#trace.mark('consumer', `watch ${kind.kind}`, { cluster, object: fullName(name) });
          const wake = (): void => this.#wake(index, key, trace);
          if (isUrgent) wake();
          else this.#postponed[cause].add(idOf(index, key), wake);
        }
      }
    };
  }

  #isDriven(hubNamespace: string): boolean {
    const cluster = clusterOf(hubNamespace) ?? '';
    return this.members.takesChanges(cluster) || this.#otherShardsMembers.has(cluster);
  }

  #doubtConnection(cluster: string): void {
    const key = formatKey({ ...clusterKey(cluster), cluster });
    for (const index of this.#indexes) if (index.step.judgesConnection) this.#wake(index, key);
  }

  #wake(index: KeyIndex, key: string, trace?: Trace): void {
    const id = idOf(index, key);
    for (const postponed of Object.values(this.#postponed)) postponed.cancel(id);
    this.#send(id, () => messagesFor(index.step.name, key, index.related(key)), trace);
  }

  /** A new leader cannot know what was missed. */
  #beganLeading(): void {
    this.#resyncAll();
    // While another controller held the hub's Lease, the functions dropped every shard's messages.
    if (this.#servesHub) for (const name of this.#otherShardsMembers) this.#requestResync(name);
  }

  #resyncAll(): void {
    if (this.#servesHub) this.#resync(undefined);
    for (const name of this.members.names()) this.#resync(name);
  }

  #resync(cluster: string | undefined): void {
    if (cluster === undefined || this.members.takesChanges(cluster)) this.#requestResync(cluster);
  }

  #requestResync(cluster: string | undefined): void {
    this.#send(`resync:${cluster ?? ''}`, () => [resyncRequest(cluster)]);
  }

  #send(id: string, messages: Pending['messages'], trace = this.#trace): void {
    if (this.leader.isLeading) this.outbox.add(id, { messages, trace });
  }
}
