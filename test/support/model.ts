// The real index, observers, planners and engine, over a hub and an Azure that live in memory.
import { expect } from 'vitest';
import { KeyIndex } from '../../shared/runtime/key-index.ts';
import { parseKey } from '../../shared/runtime/key.ts';
import { jsonLogger } from '../../shared/runtime/log.ts';
import { messagesFor } from '../../shared/runtime/message.ts';
import { runPass } from '../../shared/runtime/pass.ts';
import { resync } from '../../shared/runtime/resync.ts';
import { liveWorld } from '../../shared/runtime/world.ts';
import { STEPS } from '../../shared/steps/index.ts';
import { namespace } from './manifests.ts';
import { ModelAzure } from './model-azure.ts';
import { ModelCluster } from './model-cluster.ts';

const MOST_PASSES = 2000;

export class Model {
  time = Date.parse('2030-01-01T00:00:00Z');
  policy = { importPolicy: 'exclusive', forceDeleteWaitMs: 900_000, trafficManager: true };
  logs: Record<string, unknown>[] = [];
  /** What the relay would have sent. */
  inbox: ReturnType<typeof messagesFor> = [];
  readonly log = jsonLogger((_level, line) => this.logs.push(JSON.parse(line)));
  readonly #indexes = STEPS.map((step) => new KeyIndex(step, this.log));
  readonly azure = new ModelAzure();
  readonly hub = new ModelCluster({
    now: () => new Date(this.time),
    changed: (kind, object) => this.#wake((index) => index.put(kind, object)),
    removed: (kind, name) => this.#wake((index) => index.remove(kind, name)),
  });

  constructor(...manifests) {
    this.hub.apply(namespace('shop'), ...manifests);
  }

  get setting() {
    const systems = { hub: this.hub.client, trafficManager: this.azure.client };
    return {
      systems,
      policy: this.policy,
      log: this.log,
      signal: new AbortController().signal,
      now: () => new Date(this.time),
    };
  }

  /** The planner's answer, with nothing applied. */
  async plan(stepName, key) {
    const { step, related } = this.#lookUp(stepName, key);
    const { systems, signal, now, policy } = this.setting;
    const observed = await step.observe(liveWorld(systems, related, signal), parseKey(key));
    const plan = step.plan(observed, { now: now(), policy, attempts: [] });
    expect(step.plan(observed, { now: now(), policy, attempts: [] })).toEqual(plan);
    return plan;
  }

  /** One pass, with the names that the relay has now unless others are given. */
  async pass(stepName, key, names?) {
    const { step, related } = this.#lookUp(stepName, key);
    const { outcome } = await runPass(step, parseKey(key), names ?? related, this.setting);
    if (outcome.type === 'error' && outcome.class === 'unexpected') throw new Error(outcome.stack);
    return outcome;
  }

  /** Handles messages until there are none, and gives the number of passes. Retries are not followed. */
  async settle(pick = (_count: number) => 0) {
    let passes = 0;
    for (; this.inbox.length > 0; passes++) {
      if (passes > MOST_PASSES)
        throw new Error(`Not settled; the last writes: ${this.hub.writes.slice(-6).join(', ')}`);
      const [{ step, key, related }] = this.inbox.splice(pick(this.inbox.length), 1);
      await this.pass(step, key, related);
    }
    return passes;
  }

  /** Settles, then forgets what was done, so that a test sees only what follows. */
  async settled() {
    await this.settle();
    this.forget();
    return this;
  }

  forget() {
    Object.assign(this.hub, { requests: [], events: [] });
    Object.assign(this.azure, { writes: [], reads: 0 });
  }

  /** Gives the messages that it enqueued. */
  async resync() {
    const sent: typeof this.inbox = [];
    const send = ({ body }) => Promise.resolve(void (sent.push(body), this.inbox.push(body)));
    await resync(STEPS, { send }, 86_400_000, this.setting);
    return sent;
  }

  /** Applies each manifest a second after the one before. */
  applyInTurn(...manifests) {
    for (const manifest of manifests) {
      this.time += 1000;
      this.hub.apply(manifest);
    }
  }

  #lookUp(stepName, key) {
    const index = this.#indexes.find(({ step }) => step.name === stepName);
    if (!index) throw new Error(`No step ${stepName}`);
    return { step: index.step, related: index.related(key) };
  }

  #wake(change) {
    for (const index of this.#indexes) {
      for (const key of change(index))
        this.inbox.push(...messagesFor(index.step.name, key, index.related(key)));
    }
  }
}

/** A plan's stages as text, such as `[['status ServiceImport shop/web']]`. */
export const stagesOf = ({ stages }) =>
  stages.map((stage) =>
    stage.map(({ type, target, write, note }) =>
      write ? write.verb : note ? `event ${note.reason}` : `${type} ${target.kind.kind} ${target.namespace}`,
    ),
  );

export const reasonsOf = ({ events }) => events.map(({ reason }) => reason);
