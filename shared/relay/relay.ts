import { Registry } from '@prometheus-io/client';
import { type Kind, resourceOf } from '../api/object.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Queue } from '../queue/sender.ts';
import { messageOf } from '../runtime/errors.ts';
import { KeyIndex, watchedKinds } from '../runtime/key-index.ts';
import type { Logger } from '../runtime/log.ts';
import { envelopeOf, type Message, messagesFor, RESYNC_REQUEST } from '../runtime/message.ts';
import type { RelaySettings } from '../runtime/settings.ts';
import type { Step } from '../runtime/step.ts';
import { Informer, type Listener } from './informer.ts';
import { Leader } from './leader.ts';
import { Outbox } from './outbox.ts';
import { pause } from './pause.ts';
import { statusGauges } from './status-gauges.ts';

/** The reference's hub controller elects its leader on this Lease too. */
const LEASE_NAME = '2bf2b407.hub.networking.fleet.azure.com';
const FLUSH_TIMEOUT_MS = 5000;

export interface RelayOptions {
  steps: readonly Step[];
  hub: KubeClient;
  queue: Queue;
  identity: string;
  settings: Pick<RelaySettings, 'systemNamespace' | 'watchSeconds' | 'leaseSeconds'>;
  log: Logger;
}

/** Turns watch events into messages. Every replica watches, so that a standby is warm; only the leader sends. */
export class Relay {
  readonly registry = new Registry();
  readonly informers: readonly Informer[];
  readonly leader: Leader;
  /** Items are made into messages when they are sent, so that they carry the newest names. */
  readonly outbox: Outbox<() => Message[]>;
  sent = 0;
  readonly #indexes: readonly KeyIndex[];
  readonly #gauges = statusGauges(this.registry);

  constructor({ steps, hub, queue, identity, settings, log }: RelayOptions) {
    this.#indexes = steps.map((step) => new KeyIndex(step, log));
    this.outbox = new Outbox({
      send: async (messages) => {
        for (const message of messages()) {
          await queue.send(envelopeOf(message));
          this.sent++;
        }
      },
      onFailure: (error) => log.warn('The queue did not take a message', { error: messageOf(error) }),
    });
    this.informers = watchedKinds(steps).map(
      (kind) =>
        new Informer({
          client: hub,
          kind,
          listener: this.#listen(kind),
          watchSeconds: settings.watchSeconds,
          log,
        }),
    );
    this.leader = new Leader({
      client: hub,
      lease: { namespace: settings.systemNamespace, name: LEASE_NAME },
      identity,
      leaseSeconds: settings.leaseSeconds,
      log,
      // A new leader cannot know what was missed. One resync finds it, and wakes only the keys with work to do.
      onChange: (isLeading) =>
        isLeading ? this.outbox.add('resync', () => [RESYNC_REQUEST]) : this.outbox.clear(),
    });
  }

  /** Runs until the signal aborts, then sends what it still holds and gives up the Lease. */
  async run(signal: AbortSignal): Promise<void> {
    const watching = Promise.all(this.informers.map((informer) => informer.run(signal)));
    // A message sent from half an index would name only some of its objects.
    await Promise.all(this.informers.map(({ firstTry }) => firstTry));
    const flushed = new AbortController();
    const leading = signal.aborted ? undefined : this.leader.run(flushed.signal);
    await watching;
    await Promise.race([this.outbox.drained(), pause(FLUSH_TIMEOUT_MS, flushed.signal)]);
    flushed.abort();
    await leading;
  }

  /** What keeps this replica from doing its job. A CRD that is not installed does not. */
  problems(): string[] {
    return [
      ...this.informers
        .filter(({ state }) => state === 'starting' || state === 'failing')
        .map(({ kind, state }) => `the watch of ${resourceOf(kind)} is ${state}`),
      ...(this.leader.isHealthy ? [] : ['the Lease has not been read']),
      ...(this.outbox.isFailing ? ['the queue is not taking messages'] : []),
    ];
  }

  #listen(kind: Kind): Listener {
    let held: [KeyIndex, string][] | undefined;
    const apply = (change: (index: KeyIndex) => string[]): void => {
      for (const index of this.#indexes) {
        for (const key of change(index)) {
          if (held) held.push([index, key]);
          else this.#wake(index, key);
        }
      }
    };
    return {
      changed: (object) => {
        this.#gauges.get(kind)?.changed(object);
        apply((index) => index.put(kind, object));
      },
      deleted: (name) => {
        this.#gauges.get(kind)?.deleted(name);
        apply((index) => index.remove(kind, name));
      },
      listing: (active) => {
        for (const [index, key] of held ?? []) this.#wake(index, key);
        held = active ? [] : undefined;
      },
    };
  }

  #wake(index: KeyIndex, key: string): void {
    const { name } = index.step;
    if (this.leader.isLeading)
      this.outbox.add(`${name}:${key}`, () => messagesFor(name, key, index.related(key)));
  }
}
