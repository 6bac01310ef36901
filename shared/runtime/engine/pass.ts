import { isLostRace } from '../../kube/errors.ts';
import { Applier } from './apply.ts';
import { type Carried, mayCarry } from './carry.ts';
import { failureOf } from '../step/errors.ts';
import { LeaseHeld } from './hub-lease.ts';
import type { Key } from '../step/key.ts';
import { StalePlanGuard } from './stale-plan.ts';
import { type AccessSetting, LiveAccess } from './live-access.ts';
import type { Logger } from '../telemetry/log.ts';
import type { Related } from '../messages/message.ts';
import { AGAIN, againAfter, DONE, type Requeue, type Outcome, worstOf } from '../step/outcome.ts';
import { type Plan, planOf } from '../step/plan.ts';
import type { Step } from '../step/step.ts';
import { Trace } from '../telemetry/trace.ts';

export interface PassSetting extends AccessSetting {
  log: Logger;
  /** A retry or a redelivery: the pass before it may have made its writes, and then not scheduled its message. */
  isRepeat?: boolean;
  /** The change that this pass is carrying. If there is more to do, it ends with "again". */
  carried?: Carried;
}

const MAX_ROUNDS = 30;
/** A lost race is cheapest to mend by reading again at once. */
const MAX_LOST_RACES = 3;

/** Observes, plans and applies until the plan needs no more answers. It never throws. */
export async function runPass(
  step: Step,
  key: Key,
  related: Related,
  setting: PassSetting,
): Promise<{ outcome: Outcome; writes: number }> {
  const { systems, policy, signal, log, now, permit, carried, trace = Trace.NONE } = setting;
  const access = new LiveAccess(setting);
  const applier = new Applier(access.writers, signal, log);
  const staleGuard = new StalePlanGuard();
  const usesMember = !!key.cluster && !step.judgesConnection;
  let outcome = AGAIN;
  for (let round = 0, lostRaces = 0; round < MAX_ROUNDS; round++) {
    let plan: (Plan & Requeue) | undefined;
    try {
      if (round === 0 && usesMember) systems.limiter.checkRoom(key.cluster ?? '');
      const known = round === 0 ? carried : undefined;
      const world = access.world(related, { known, presumesMember: usesMember });
      const observed = await trace.span('internal', 'observe', {}, () =>
        step.observe(staleGuard.timed(world), key),
      );
      if (known && !(await known.isStored)) {
        outcome = DONE;
        break;
      }
      if (!(await access.isConfirmed())) continue;
      await permit?.check();
      plan = step.plan(observed, {
        now: now(),
        policy,
        attempts: applier.attempts,
      });
      if (staleGuard.mayBeStale(plan)) continue;
      if (carried && !mayCarry(plan)) plan = planOf([], AGAIN);
      await applier.apply(plan.stages);
      if (plan.outcome.type === 'replan') continue;
      const requeueInMs = setting.isRepeat ? plan.requeueInMs : undefined;
      outcome = requeueInMs ? worstOf([plan.outcome, againAfter(requeueInMs)]) : plan.outcome;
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
  return { outcome, writes: applier.writes };
}
