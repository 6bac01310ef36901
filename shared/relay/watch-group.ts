import type { Kind, KubeObject, ObjectName } from '../api/object.ts';
import { Turns } from '../kube/turns.ts';
import { Informer, type InformerOptions } from './informer.ts';
import { throttled } from './throttle.ts';

/** A cluster that keeps dropping its watches causes work no more often than this. */
const FLAP_MS = 10_000;

/** Wakes the keys that a change concerns. It is kept back, or dropped, until its moment. */
export type Wake = () => void;

export interface GroupOptions extends Pick<InformerOptions, 'client' | 'watchSeconds' | 'log'> {
  kinds: readonly Kind[];
  namespaceOf?: (kind: Kind) => string | undefined;
  changed(kind: Kind, object: KubeObject): Wake;
  deleted(kind: Kind, name: ObjectName): Wake;
  /** Changes may have been missed, or were not announced. */
  needsResync(): void;
  stateChanged?: () => void;
}

/**
 * The watches of one cluster. A kind's first list wakes nothing: one resync then finds the few keys with
 * work to do, where a message for each object would keep live changes waiting.
 */
export class WatchGroup {
  readonly informers: readonly Informer[];
  readonly #options: GroupOptions;
  readonly #recovered = throttled(FLAP_MS, () => {
    if (this.#isRunning) this.#options.needsResync();
  });
  readonly #changedState = throttled(FLAP_MS, () => {
    if (this.#isRunning) this.#options.stateChanged?.();
  });
  #isRunning = true;

  constructor(options: GroupOptions) {
    const { client } = options;
    this.#options = {
      ...options,
      client: { pages: new Turns().pagesOf(client), watch: client.watch.bind(client) },
    };
    this.informers = options.kinds.map((kind) => this.#informerFor(kind));
  }

  /** Every kind has had its first try. Before that, a message would name only some of its objects. */
  get isStarted(): boolean {
    return this.informers.every(({ state }) => state !== 'starting');
  }

  async started(): Promise<void> {
    await Promise.all(this.informers.map(({ firstTry }) => firstTry));
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all(this.informers.map((informer) => informer.run(signal)));
    this.#isRunning = false;
  }

  #informerFor(kind: Kind): Informer {
    const options = this.#options;
    let held: Wake[] | undefined;
    const announce = (wake: Wake): void => {
      if (!informer.hasListed) return;
      if (held) held.push(wake);
      else wake();
    };
    const informer: Informer = new Informer({
      ...options,
      kind,
      namespace: options.namespaceOf?.(kind),
      listener: {
        changed: (object) => announce(options.changed(kind, object)),
        deleted: (name) => announce(options.deleted(kind, name)),
        listing: (active) => {
          for (const wake of held ?? []) wake();
          held = active ? [] : undefined;
        },
        stateChanged: (previous) => {
          if (!this.isStarted) return;
          if (previous === 'starting') options.needsResync();
          else this.#changedState();
          // After an outage, passes that failed meanwhile may be far into their back-off.
          if (previous !== 'starting' && informer.state === 'watching') this.#recovered();
        },
      },
    });
    return informer;
  }
}
