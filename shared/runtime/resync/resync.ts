import { hash } from 'node:crypto';
import { conditionOf } from '../../api/conditions.ts';
import { Member } from '../../api/member.ts';
import { hubNamespaceOf } from '../../api/names.ts';
import type { Kind, KubeObject } from '../../api/object.ts';
import { isKindNotServed, KubeError } from '../../kube/errors.ts';
import type { Envelope, Queue } from '../../queue/sender.ts';
import { messageOf } from '../step/errors.ts';
import { KeyIndex, watchedKinds } from '../index/key-index.ts';
import { parseKey } from '../step/key.ts';
import { LiveAccess } from '../engine/live-access.ts';
import { checkMember } from '../members/member-check.ts';
import { envelopeOf, messagesFor } from '../messages/message.ts';
import type { Requeue } from '../step/outcome.ts';
import { Pacer, type Work } from './pacer.ts';
import type { PassSetting } from '../engine/pass.ts';
import type { Plan } from '../step/plan.ts';
import { PublicIpFinder } from '../../azure/public-ip-finder.ts';
import { type Yield, ResyncPriority } from './priority.ts';
import { azureSnapshot, Snapshot } from './snapshot.ts';
import type { Step, World } from '../step/step.ts';
import { type Cluster, linkMember, relatedNames } from '../engine/systems.ts';

const SENDS_AT_ONCE = 16;
const MEMBERS_AT_ONCE = 8;
/** Of one key in one period. A long period spreads them out. */
const MOST_REQUEUES = 120;

/** The hub's own steps, one member's, or all. */
export type ResyncScope = 'all' | 'hub' | { member: string };

export interface ResyncReport {
  keys: number;
  enqueued: number;
  /** Had work, but no room in this period. */
  deferred: number;
  /** Could not be planned, because something could not be read. */
  skipped: number;
}

/** Plans every key over one listing, and enqueues those with work to do. */
export class Resync {
  readonly #report: ResyncReport = { keys: 0, enqueued: 0, deferred: 0, skipped: 0 };
  readonly #steps: readonly Step[];
  readonly #queue: Queue;
  readonly #setting: PassSetting;
  readonly #pacer: Pacer;
  readonly #periodMs: number;
  readonly #yieldToLive: Yield;
  readonly #hubPages: Cluster['pages'];
  /** A requested resync stands for messages that were never sent, so no pass has set their keys' timers. */
  #armsTimers = false;
  readonly #azure: Pick<World, 'readAzureProfile' | 'findPublicIp'>;

  constructor(
    steps: readonly Step[],
    queue: Queue,
    periodMs: number,
    setting: PassSetting,
    priority = new ResyncPriority(),
  ) {
    const { systems, signal } = setting;
    this.#steps = steps;
    this.#queue = queue;
    this.#setting = setting;
    this.#periodMs = periodMs;
    this.#yieldToLive = priority.background();
    this.#hubPages = priority.atHub.pagesOf(systems.hub);
    this.#pacer = new Pacer(periodMs);
    const ips = new PublicIpFinder(systems.publicIps, Infinity);
    this.#azure = {
      readAzureProfile: azureSnapshot(systems.trafficManager, signal),
      findPublicIp: (query) => ips.find({ ...query, knownId: undefined }, signal),
    };
  }

  async run(scope: ResyncScope): Promise<ResyncReport> {
    const { systems, signal } = this.#setting;
    this.#armsTimers = scope !== 'all';
    const only = typeof scope === 'object' ? scope.member : undefined;
    const hubSteps = only ? [] : this.#steps.filter((step) => !step.perMember);
    const memberSteps = scope === 'hub' ? [] : this.#steps.filter((step) => step.perMember);
    const hubKinds = watchedKinds([...hubSteps, ...memberSteps]).filter((kind) => !kind.inMember);
    const hub = await Snapshot.take(
      this.#yielding(systems.hub, this.#hubPages),
      hubKinds,
      signal,
      only && hubNamespaceOf(only),
    );

    // The hub's steps read a member only to clean it as it leaves, which is live work.
    const live = new LiveAccess(this.#setting);
    const { member } = live.world({});
    const hubDone = this.#enqueue(hubSteps, { hub, member }, (kind) => hub.objects(kind)).finally(() =>
      live.end(),
    );

    const members = memberSteps.length > 0 ? hub.objects(Member).map(({ metadata }) => metadata.name) : [];
    const waiting = members.filter((name) => !only || name === only).values();
    const worker = async (): Promise<void> => {
      for (const name of waiting) await this.#resyncMember(name, memberSteps, hub);
    };
    await Promise.all([hubDone, ...Array.from({ length: MEMBERS_AT_ONCE }, worker)]);

    // What could be read has been dealt with. A kind whose CRD is not installed is no failure.
    for (const error of hub.failures.values()) if (!isKindNotServed(error)) throw error;
    return this.#report;
  }

  #yielding(cluster: Cluster, pages = cluster.pages.bind(cluster)): Pick<Cluster, 'get' | 'pages'> {
    const yieldToLive = this.#yieldToLive;
    return {
      get: (...read) => cluster.get(...read),
      async *pages(kind, options) {
        for await (const page of pages(kind, options)) {
          yield page;
          await yieldToLive();
        }
      },
    };
  }

  async #resyncMember(name: string, steps: readonly Step[], hub: Snapshot): Promise<void> {
    const { systems, policy, signal } = this.#setting;
    const link = await linkMember(name, hub, systems, policy);
    if (!link) return;
    const thorough = conditionOf(link.object, 'Reachable')?.status !== 'True';
    // The check is brief, so a member that hangs is not waited for again with each list.
    const trouble = await checkMember(link, { thorough });
    const kinds = watchedKinds(steps).filter((kind) => kind.inMember);
    const reader =
      !trouble || (trouble.isRightCluster && trouble.reason !== 'Unreachable')
        ? await Snapshot.take(this.#yielding(await link.connect()), kinds, signal)
        : Snapshot.failed(new KubeError(trouble.message));
    const access = { object: link.object, reader, check: () => Promise.resolve(trouble) };
    const objects = (kind: Kind): KubeObject[] => {
      if (kind === Member) return [link.object];
      if (kind.inMember) return reader.objects(kind);
      return hub.objects(kind, kind.namespaced ? hubNamespaceOf(name) : undefined);
    };
    await this.#enqueue(steps, { hub, member: () => Promise.resolve(access) }, objects, name);
  }

  async #enqueue(
    steps: readonly Step[],
    clusters: Pick<World, 'hub' | 'member'>,
    objects: (kind: Kind) => KubeObject[],
    cluster?: string,
  ): Promise<void> {
    const { policy, signal, log, now } = this.#setting;
    const reported = new Set<string>();
    for (const step of steps) {
      const work: Work[] = [];
      const looks: Envelope[] = [];
      const index = new KeyIndex(step, log);
      for (const { kind } of step.watches) {
        for (const object of objects(kind)) {
          index.put(kind, object, cluster);
          await this.#yieldToLive();
        }
      }
      for (const text of index.keys()) {
        signal.throwIfAborted();
        this.#report.keys++;
        await this.#yieldToLive();
        const key = parseKey(text);
        if (!key) continue;
        const related = index.related(text);
        try {
          const observed = await step.observe(
            { ...clusters, ...this.#azure, policy, now, related: relatedNames(related) },
            key,
          );
          const plan: Plan & Requeue = step.plan(observed, { now: now(), policy, attempts: [] });
          const { stages, outcome, laterAzureWrites = 0 } = plan;
          for (const delayMs of this.#delaysOf(plan, text))
            looks.push(
              ...messagesFor(step.name, text, related).map((message) => envelopeOf(message, delayMs)),
            );
          const actions = stages.flat();
          const azureWrites = actions.filter(({ type }) => type === 'azure').length + laterAzureWrites;
          const needsTimer = this.#armsTimers && outcome.type === 'requeue_after';
          if (actions.length > 0 || needsTimer)
            work.push({ messages: messagesFor(step.name, text, related), azureWrites });
        } catch (error) {
          this.#report.skipped++;
          const cause = messageOf(error);
          if (!reported.has(cause))
            log.warn('The resync skipped a key', { step: step.name, key: text, error: cause });
          reported.add(cause);
        }
      }
      // Step by step, so that one that waits for Azure holds up none before it.
      await this.#send(work, looks);
    }
  }

  /** The looks that fall before the next resync. A requested one leaves the regular looks to the timer's. */
  #delaysOf({ requeueInMs = Infinity, requeueEveryMs }: Requeue, key: string): number[] {
    const delays = requeueInMs < this.#periodMs ? [requeueInMs] : [];
    if (!requeueEveryMs || requeueEveryMs >= this.#periodMs || this.#armsTimers) return delays;
    const everyMs = Math.max(requeueEveryMs, Math.ceil(this.#periodMs / MOST_REQUEUES));
    // Each key has its own beat on the clock, so that one resync's looks carry on from the last's and keys are spread.
    const sinceBeatMs =
      (this.#setting.now().getTime() + hash('sha1', key, 'buffer').readUInt32BE()) % everyMs;
    for (let ms = everyMs - sinceBeatMs; ms <= this.#periodMs; ms += everyMs) delays.push(ms);
    return delays;
  }

  async #send(work: readonly Work[], looks: readonly Envelope[]): Promise<void> {
    const due = this.#pacer.place(work);
    this.#report.enqueued += due.length;
    this.#report.deferred += work.length - due.length;
    const envelopes = due
      .flatMap(({ messages, delayMs }) => messages.map((message) => envelopeOf(message, delayMs)))
      .concat(looks);
    for (let sent = 0; sent < envelopes.length; sent += SENDS_AT_ONCE) {
      this.#setting.signal.throwIfAborted();
      await Promise.all(
        envelopes.slice(sent, sent + SENDS_AT_ONCE).map((envelope) => this.#queue.send(envelope)),
      );
    }
  }
}
