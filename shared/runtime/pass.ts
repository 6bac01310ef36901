import { isLostRace, refusesUs } from '../kube/errors.ts';
import { Applier, type Writers } from './apply.ts';
import type { Revised } from './carry.ts';
import { failureOf } from './errors.ts';
import { LeaseHeld } from './hub-lease.ts';
import type { Key } from './key.ts';
import { LateReads } from './late-reads.ts';
import type { Logger } from './log.ts';
import { checkMember } from './member-check.ts';
import type { Related } from './message.ts';
import { AGAIN, againAfter, DONE, type Looks, type Outcome, worstOf } from './outcome.ts';
import { type Plan, planOf, type Sample } from './plan.ts';
import type { Policy } from './settings.ts';
import type { Turn } from './slow-lane.ts';
import type { Step, World } from './step.ts';
import { Trace } from './telemetry/trace.ts';
import { lazyCluster, linkMember, liveReader, relatedNames, type Systems } from './world.ts';
import { azureWriter, clusterWriter, type Oversight } from './writers.ts';

export interface PassSetting extends Oversight {
  systems: Systems;
  policy: Policy;
  signal: AbortSignal;
  log: Logger;
  now: () => Date;
  sample: (sample: Sample) => void;
  /** A retry or a redelivery: the pass before it may have made its writes, and then not scheduled its message. */
  isRepeat?: boolean;
  /** The change that this pass is carrying. It knows few names, so it leaves all but updates to the relay's message. */
  carried?: Revised;
}

const MAX_ROUNDS = 30;
/** A lost race is cheapest to mend by reading again at once. */
const MAX_LOST_RACES = 3;

/** The live systems for one pass, which deals with at most one member. */
export class LiveAccess {
  readonly writers: Writers;
  readonly #setting: PassSetting;
  #turn: Turn | undefined;

  constructor(setting: PassSetting) {
    const { hub, trafficManager } = setting.systems;
    this.#setting = setting;
    this.writers = {
      hub: clusterWriter(hub, setting),
      trafficManager: azureWriter(trafficManager, setting),
      sample: setting.sample,
    };
  }

  /** A new view, which remembers nothing that was read before. */
  world(related: Related, known?: Revised): World {
    const { systems, policy, signal, now } = this.#setting;
    const hub = liveReader(systems.hub, signal, known);
    return {
      hub,
      policy,
      now,
      related: relatedNames(related),
      readAzureProfile: (address) => systems.trafficManager.read(address, signal),
      findPublicIp: (query) => systems.ipFinder.find(query, signal),
      member: async (name) => {
        const link = await linkMember(name, hub, systems, policy);
        if (!link) return undefined;
        const turn = (this.#turn ??= systems.lanes.turn(name, signal));
        const recent = systems.members.recent?.(link.object);
        const client = lazyCluster(recent ? () => Promise.resolve(recent) : link.connect, (request) =>
          turn.run(request).catch((error: unknown) => {
            // The retry reads the Secret again.
            if (refusesUs(error)) systems.members.forget(name);
            throw error;
          }),
        );
        this.writers.member = clusterWriter(client, this.#setting, name);
        return {
          object: link.object,
          reader: liveReader(client, signal),
          check: () => checkMember(link, { thorough: true }),
        };
      },
    };
  }

  end(): void {
    this.#turn?.end();
  }
}

/** Observes, plans and applies until the plan needs no more answers. It never throws. */
export async function runPass(
  step: Step,
  key: Key,
  related: Related,
  setting: PassSetting,
): Promise<{ outcome: Outcome; writes: number; revised: Revised[] }> {
  const { systems, policy, signal, log, now, permit, carried, trace = Trace.NONE } = setting;
  const access = new LiveAccess(setting);
  const applier = new Applier(access.writers, signal, log);
  const lateReads = new LateReads();
  let outcome = AGAIN;
  for (let round = 0, lostRaces = 0; round < MAX_ROUNDS; round++) {
    let plan: (Plan & Looks) | undefined;
    try {
      if (round === 0 && key.cluster && !step.judgesConnection) systems.lanes.checkRoom(key.cluster);
      const observed = await trace.span('internal', 'observe', {}, () =>
        step.observe(lateReads.timed(access.world(related, round === 0 ? carried : undefined)), key),
      );
      await permit?.check();
      plan = step.plan(observed, {
        now: now(),
        policy,
        attempts: applier.attempts,
      });
      if (lateReads.castDoubtOn(plan)) continue;
      if (carried && plan.stages.flat().some(({ type }) => type === 'create' || type === 'delete'))
        plan = planOf([]);
      await applier.apply(plan.stages);
      if (plan.outcome.type === 'replan') continue;
      const lookInMs = setting.isRepeat ? plan.lookInMs : undefined;
      outcome = lookInMs ? worstOf([plan.outcome, againAfter(lookInMs)]) : plan.outcome;
    } catch (error) {
      if (error instanceof LeaseHeld) {
        // The work is the other controller's. When our relay gets the Lease, it asks for a resync.
        outcome = DONE;
        break;
      }
      if (isLostRace(error) && ++lostRaces <= MAX_LOST_RACES) continue;
      const failure = (outcome = failureOf(error));
      // If this fails too, the retry says it.
      const fallback = applier.failed && plan?.ifFailed?.(failure, applier.failed);
      await applier.carryOn(fallback ?? []).catch(() => undefined);
    }
    break;
  }
  access.end();
  // Writes that Azure refuses count against its limit too, and a retry repeats them all.
  const refusals = applier.attempts.filter(({ failure }) => failure && failure.cause !== 'passing').length;
  if (outcome.type === 'error' && refusals > 0) outcome = { ...outcome, costMs: refusals * 1000 };
  return { outcome, writes: applier.writes, revised: applier.revised };
}
