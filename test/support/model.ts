// The real index, observers, planners and engine, over clusters and an Azure that live in memory.
import { expect } from 'vitest';
import { KeyIndex } from '../../shared/runtime/index/key-index.ts';
import { clusterOfKey, parseKey } from '../../shared/runtime/step/key.ts';
import { jsonLogger } from '../../shared/runtime/telemetry/log.ts';
import { messagesFor } from '../../shared/runtime/messages/message.ts';
import { LiveAccess } from '../../shared/runtime/engine/live-access.ts';
import { runPass } from '../../shared/runtime/engine/pass.ts';
import { PublicIpFinder } from '../../shared/azure/public-ip-finder.ts';
import { Resync } from '../../shared/runtime/resync/resync.ts';
import { MemberLimiter } from '../../shared/runtime/members/member-limiter.ts';
import { STEPS } from '../../shared/steps/index.ts';
import { member, namespace } from './manifests.ts';
import { ModelAzure } from './model-azure.ts';
import { ModelCluster } from './model-cluster.ts';

const MOST_PASSES = 2000;

export class Model {
  time = Date.parse('2030-01-01T00:00:00Z');
  policy = {
    importPolicy: 'exclusive',
    forceDeleteWaitMs: 900_000,
    leaveWaitMs: 30_000,
    systemNamespace: 'fleet-system',
    trafficManager: true,
  };
  logs: Record<string, unknown>[] = [];
  /** What the relay would have sent. */
  inbox: ReturnType<typeof messagesFor> = [];
  readonly log = jsonLogger((_level, line) => this.logs.push(JSON.parse(line)));
  readonly #indexes = STEPS.map((step) => new KeyIndex(step, this.log));
  samples: object[] = [];
  readonly members = new Map<string, ModelCluster>();
  readonly azure = new ModelAzure();
  /** Wakes every key at once, and no pass carries a change. `Pipeline` puts the relay's own ways in its place. */
  onChange = (change) => this.#wake(change);
  #isCopying = false;
  readonly #versions = { last: 0 };
  readonly hub = new ModelCluster({
    versions: this.#versions,
    now: () => new Date(this.time),
    changed: (kind, object) => this.onChange({ kind, name: object.metadata, object }),
    removed: (kind, name) => this.onChange({ kind, name }),
  });

  constructor(...manifests) {
    this.hub.apply(namespace('shop'), ...manifests);
  }

  /** Adds a Member, and gives its cluster. */
  join(name, spec?) {
    const cluster = this.#addCluster(name);
    this.hub.apply(namespace(`fleet-member-${name}`), {
      ...member(name, spec),
      status: { confirmedGeneration: 1 },
    });
    return cluster;
  }

  /** A model in the same state, which goes its own way from here. */
  fork() {
    const fork = new Model();
    fork.#versions.last = this.#versions.last;
    fork.#isCopying = true;
    fork.hub.copy(this.hub);
    for (const [name, cluster] of this.members) fork.#addCluster(name).copy(cluster);
    fork.#isCopying = false;
    const { profiles, ips, probes } = this.azure;
    Object.assign(fork.azure, structuredClone({ profiles, ips, probes }));
    return Object.assign(fork, { time: this.time, policy: { ...this.policy }, inbox: [...this.inbox] });
  }

  #addCluster(name) {
    const cluster = new ModelCluster({
      isMember: true,
      versions: this.#versions,
      now: () => new Date(this.time),
      changed: (kind, object) => this.onChange({ kind, name: object.metadata, object, cluster: name }),
      removed: (kind, gone) => this.onChange({ kind, name: gone, cluster: name }),
    });
    this.members.set(name, cluster);
    return cluster;
  }

  get setting() {
    const { client: trafficManager, publicIps } = this.azure;
    const members = {
      clientFor: ({ metadata }) => this.members.get(metadata.name)?.client,
      forget: () => undefined,
    };
    const ipFinder = new PublicIpFinder(publicIps, 0);
    return {
      systems: {
        hub: this.hub.client,
        members,
        limiter: new MemberLimiter(),
        trafficManager,
        publicIps,
        ipFinder,
      },
      policy: this.policy,
      log: this.log,
      signal: new AbortController().signal,
      now: () => new Date(this.time),
      sample: (sample) => this.samples.push(sample),
    };
  }

  /** The planner's answer, with nothing applied. */
  async plan(stepName, key) {
    const { step, related } = this.#lookUp(stepName, key);
    const { now, policy } = this.setting;
    const observed = await step.observe(new LiveAccess(this.setting).world(related), parseKey(key));
    const [plan, again] = [1, 2].map(() => {
      const { stages, outcome } = step.plan(observed, { now: now(), policy, attempts: [] });
      return { stages, outcome };
    });
    expect(again).toEqual(plan);
    return plan;
  }

  /** One pass, with the names that the relay has now unless others are given. */
  async pass(stepName, key, names?, setting = {}) {
    const { step, related } = this.#lookUp(stepName, key);
    const { outcome } = await runPass(step, parseKey(key), names ?? related, { ...this.setting, ...setting });
    if (outcome.type === 'error' && outcome.class === 'unexpected') throw new Error(outcome.stack);
    return outcome;
  }

  /** Handles at most so many messages, and gives the number of passes. Retries are not followed. */
  async handle(most, pick = (_count: number) => 0) {
    let passes = 0;
    for (; passes < most && this.inbox.length > 0; passes++) {
      await this.deliver(this.inbox.splice(pick(this.inbox.length), 1)[0]);
    }
    return passes;
  }

  async deliver({ step, key, related }) {
    await this.pass(step, key, related);
  }

  async settle(pick?) {
    const passes = await this.handle(MOST_PASSES, pick);
    expect(this.inbox.length, `Not settled; the last writes: ${this.hub.writes.slice(-6).join(', ')}`).toBe(
      0,
    );
    return passes;
  }

  /** Settles, then forgets what was done, so that a test sees only what follows. */
  async settled() {
    await this.settle();
    this.forget();
    return this;
  }

  forget() {
    for (const cluster of [this.hub, ...this.members.values()])
      Object.assign(cluster, { requests: [], events: [] });
    this.samples = [];
    Object.assign(this.azure, { writes: [], reads: 0, ipCalls: [] });
  }

  /** Gives the messages that it enqueued. */
  async resync(scope = 'all') {
    const sent: typeof this.inbox = [];
    const send = ({ body }) => Promise.resolve(void (sent.push(body), this.inbox.push(body)));
    await new Resync(STEPS, { send }, 86_400_000, this.setting).run(scope);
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

  #wake({ kind, name, object, cluster: from }) {
    for (const index of this.#indexes) {
      if (!index.step.watches.some((watch) => watch.kind === kind)) continue;
      const { keys } = object ? index.put(kind, object, from) : index.remove(kind, name, from);
      for (const key of keys) {
        const cluster = clusterOfKey(key);
        if (!this.#isCopying && (!cluster || this.members.has(cluster)))
          this.inbox.push(...messagesFor(index.step.name, key, index.related(key)));
      }
    }
  }
}

/** A plan's stages as text, such as `[['status ServiceImport shop/web']]`. */
export const stagesOf = ({ stages }) =>
  stages.map((stage) =>
    stage.map(({ type, target, write, note, sample }) =>
      sample
        ? type
        : write
          ? write.verb
          : note
            ? `event ${note.reason}`
            : `${type} ${target.kind.kind} ${target.namespace}`,
    ),
  );

export const reasonsOf = ({ events }) => events.map(({ reason }) => reason);
