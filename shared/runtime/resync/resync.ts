import { conditionOf } from '../../api/conditions.ts';
import { Member } from '../../api/member.ts';
import { hubNamespaceOf } from '../../api/names.ts';
import { PublicIpFinder } from '../../azure/public-ip-finder.ts';
import { isKindNotServed, KubeError } from '../../kube/errors.ts';
import type { Envelope, Queue } from '../../queue/sender.ts';
import { LiveAccess } from '../engine/live-access.ts';
import type { PassSetting } from '../engine/pass.ts';
import { type Cluster, linkMember } from '../engine/systems.ts';
import type { KeyIndex } from '../index/key-index.ts';
import { checkMember } from '../members/member-check.ts';
import { envelopeOf, hintsForWorld, messagesFor } from '../messages/message.ts';
import { mapInTurns } from '../step/concurrency.ts';
import { messageOf } from '../step/errors.ts';
import { parseKey } from '../step/key.ts';
import type { Requeue } from '../step/outcome.ts';
import type { Plan } from '../step/plan.ts';
import { type Step, watchedKinds, type World } from '../step/step.ts';
import { Pacer, type Work } from './pacer.ts';
import { ResyncPriority, type Yield } from './priority.ts';
import type { ResyncScope } from './requests.ts';
import { azureSnapshot, Snapshot } from './snapshot.ts';
import { isShared, SnapshotIndex } from './snapshot-index.ts';
import { regularDelays } from './requeues.ts';

const SENDS_AT_ONCE = 16;
const MEMBERS_AT_ONCE = 8;
/** Its multiples fall evenly between whole numbers, however few are taken. */
const GOLDEN_RATIO = 1.618;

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
  /** Those of which a key was skipped. */
  readonly incompleteSteps = new Set<string>();
  readonly #report: ResyncReport = { keys: 0, enqueued: 0, deferred: 0, skipped: 0 };
  /** Each cause is logged once for a cluster. */
  readonly #reported = new Set<string>();
  readonly #steps: readonly Step[];
  readonly #queue: Queue;
  readonly #setting: PassSetting;
  readonly #pacer: Pacer;
  readonly #periodMs: number;
  readonly #yieldToLive: Yield;
  readonly #hubPages: Cluster['pages'];
  /** A requested resync stands for messages that were never sent, so no pass has set their keys' timers. */
  #isRequested = false;
  readonly #azure: Pick<World, 'readAzureProfile' | 'listAzureProfiles' | 'findPublicIp'>;

  constructor(
    steps: readonly Step[],
    queue: Queue,
    periodMs: number,
    setting: PassSetting,
    { priority = new ResyncPriority(), pacer = new Pacer(periodMs) } = {},
  ) {
    const { systems, signal } = setting;
    this.#steps = steps;
    this.#queue = queue;
    this.#setting = setting;
    this.#periodMs = periodMs;
    this.#yieldToLive = priority.background();
    this.#hubPages = priority.atHub.pagesOf(systems.hub);
    this.#pacer = pacer;
    const ips = new PublicIpFinder(systems.publicIps, Infinity);
    this.#azure = {
      ...azureSnapshot(systems.trafficManager, signal),
      findPublicIp: (query) => ips.find({ ...query, knownId: undefined }, signal),
    };
  }

  async run(scope: ResyncScope, { isRequested = false } = {}): Promise<ResyncReport> {
    const { systems, signal, log } = this.#setting;
    this.#isRequested = isRequested;
    const chosen = scope.members === 'all' ? undefined : [...scope.members];
    const hubSteps = scope.hub ? this.#steps.filter((step) => !step.perMember) : [];
    const memberSteps = chosen?.length === 0 ? [] : this.#steps.filter((step) => step.perMember);
    const hubKinds = watchedKinds([...hubSteps, ...memberSteps]).filter((kind) => !kind.inMember);
    const only = !scope.hub && chosen?.length === 1 ? chosen[0] : undefined;
    const hub = await Snapshot.take(this.#yielding(systems.hub, this.#hubPages), hubKinds, signal, (kind) =>
      only && !memberSteps.some((step) => isShared(step, kind)) ? hubNamespaceOf(only) : undefined,
    );

    // A step reads a member that is not its own only in rare cases, such as to clean it as it leaves.
    const live = new LiveAccess(this.#setting);
    const clusters = { hub, member: live.world({ related: {} }).member };
    const members = hub
      .objects(Member)
      .map(({ metadata }) => metadata.name)
      .filter((name) => memberSteps.length > 0 && (chosen?.includes(name) ?? true));
    const indexOf = (step: Step): SnapshotIndex =>
      new SnapshotIndex(step, hub, { members: new Set(members), log, pause: this.#yieldToLive });
    const shared = memberSteps.map(indexOf);
    const resyncHub = async (): Promise<void> => {
      for (const step of hubSteps)
        await indexOf(step).with(undefined, (index, keys) => this.#enqueue(index, keys, clusters));
    };
    await Promise.all([
      resyncHub(),
      mapInTurns(
        this.#inTurn(members),
        (name) => this.#resyncMember(name, shared, clusters),
        MEMBERS_AT_ONCE,
      ),
    ]).finally(() => live.end());

    // What could be read has been dealt with. A kind whose CRD is not installed is no failure.
    for (const error of hub.failures.values()) if (!isKindNotServed(error)) throw error;
    return this.#report;
  }

  /** Each period starts elsewhere, so a resync that runs out of time does not always miss the same members. */
  #inTurn(members: readonly string[]): string[] {
    const period = Math.floor(this.#setting.now().getTime() / this.#periodMs);
    const first = Math.floor(((period * GOLDEN_RATIO) % 1) * members.length);
    return [...members.slice(first), ...members.slice(0, first)];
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

  async #resyncMember(
    name: string,
    indexes: readonly SnapshotIndex[],
    { hub, member }: { hub: Snapshot } & Pick<World, 'member'>,
  ): Promise<void> {
    const { systems, policy, signal } = this.#setting;
    const link = await linkMember(name, hub, systems, policy);
    if (!link) return;
    const thorough = conditionOf(link.object, 'Reachable')?.status !== 'True';
    // The check is brief, so a member that hangs is not waited for again with each list.
    const trouble = await checkMember(link, { thorough });
    const kinds = watchedKinds(indexes.map(({ step }) => step)).filter((kind) => kind.inMember);
    const reader =
      !trouble || (trouble.isRightCluster && trouble.reason !== 'Unreachable')
        ? await Snapshot.take(this.#yielding(await link.connect()), kinds, signal)
        : Snapshot.failed(new KubeError(trouble.message));
    const access = { object: link.object, reader, check: () => Promise.resolve(trouble) };
    const own: World['member'] = (other, how) =>
      other === name ? Promise.resolve(access) : member(other, how);
    for (const one of indexes)
      await one.with({ name, snapshot: reader }, (index, keys) =>
        this.#enqueue(index, keys, { hub, member: own }),
      );
  }

  /** For one step, so that one that waits for Azure holds up none before it. */
  async #enqueue(
    index: KeyIndex,
    keys: readonly string[],
    clusters: { hub: Snapshot } & Pick<World, 'member'>,
  ): Promise<void> {
    const { policy, signal, log, now, leadingRelay } = this.#setting;
    const { step } = index;
    const work: Work[] = [];
    const requeues: Envelope[] = [];
    for (const text of keys) {
      signal.throwIfAborted();
      this.#report.keys++;
      await this.#yieldToLive();
      const key = parseKey(text);
      if (!key) continue;
      const hints = index.hints(text, 'all', (kind) => !clusters.hub.failures.has(kind));
      const world = { ...clusters, ...this.#azure, policy, now, leadingRelay, ...hintsForWorld(hints) };
      try {
        const plans: (Plan & Requeue)[] = [];
        for (const phase of step.andThen ? [step, step.andThen] : [step])
          plans.push(phase.plan(await phase.observe(world, key), { now: now(), policy, attempts: [] }));
        const messages = messagesFor(step.name, text, hints);
        for (const delayMs of plans.flatMap((plan) => this.#delaysOf(plan, text)))
          requeues.push(...messages.map((message) => envelopeOf(message, delayMs)));
        const actions = plans.flatMap(({ stages }) => stages.flat());
        const laterAzureWrites = plans.reduce((sum, plan) => sum + (plan.laterAzureWrites ?? 0), 0);
        const azureWrites = actions.filter(({ type }) => type === 'azure').length + laterAzureWrites;
        const needsTimer = this.#isRequested && plans.some(({ outcome }) => outcome.type === 'requeue_after');
        if (actions.length > 0 || needsTimer) work.push({ messages, azureWrites });
      } catch (error) {
        this.#report.skipped++;
        this.incompleteSteps.add(step.name);
        const cause = messageOf(error);
        const report = `${key.cluster ?? ''} ${cause}`;
        if (!this.#reported.has(report))
          log.warn('The resync skipped a key', { step: step.name, key: text, error: cause });
        this.#reported.add(report);
      }
    }
    await this.#send(work, requeues);
  }

  /** The requeues that fall before the next resync. A requested one leaves the regular requeues to the timer's. */
  #delaysOf({ requeueInMs = Infinity, requeueEveryMs }: Requeue, key: string): number[] {
    const delays = requeueInMs < this.#periodMs ? [requeueInMs] : [];
    return this.#isRequested
      ? delays
      : [...delays, ...regularDelays(key, requeueEveryMs, this.#periodMs, this.#setting.now())];
  }

  async #send(work: readonly Work[], requeues: readonly Envelope[]): Promise<void> {
    const send = (envelope: Envelope): Promise<void> => {
      this.#setting.signal.throwIfAborted();
      return this.#queue.send(envelope);
    };
    const due = this.#pacer.place(work, this.#queue);
    let enqueued = 0;
    const sendDue = async (): Promise<void> => {
      for (const { messages, delayMs } of due) {
        enqueued++;
        for (const message of messages) await send(envelopeOf(message, delayMs));
      }
    };
    await Promise.all(Array.from({ length: SENDS_AT_ONCE }, sendDue));
    this.#report.enqueued += enqueued;
    this.#report.deferred += work.length - enqueued;
    await mapInTurns(requeues, send, SENDS_AT_ONCE);
  }
}
