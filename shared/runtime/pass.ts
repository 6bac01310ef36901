import { isLostRace } from '../kube/errors.ts';
import { Applier, type Writers } from './apply.ts';
import { failureOf } from './errors.ts';
import type { Key } from './key.ts';
import type { Logger } from './log.ts';
import type { Related } from './message.ts';
import { AGAIN, type Outcome } from './outcome.ts';
import type { Policy } from './settings.ts';
import type { Step } from './step.ts';
import { liveWorld, type Readers } from './world.ts';

export interface PassSetting {
  systems: Readers & Writers;
  policy: Policy;
  signal: AbortSignal;
  log: Logger;
  now: () => Date;
}

const MAX_ROUNDS = 30;
/** A lost race is cheapest to mend by reading again at once. */
const MAX_LOST_RACES = 3;

/** Observes, plans and applies until the plan needs no more answers. It never throws. */
export async function runPass(
  step: Step,
  key: Key,
  related: Related,
  { systems, policy, signal, log, now }: PassSetting,
): Promise<{ outcome: Outcome; writes: number }> {
  const applier = new Applier(systems, signal, log);
  const ending = (outcome: Outcome): { outcome: Outcome; writes: number } => ({
    outcome,
    writes: applier.writes,
  });
  let lostRaces = 0;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    try {
      const observed = await step.observe(liveWorld(systems, related, signal), key);
      const { stages, outcome } = step.plan(observed, { now: now(), policy, attempts: applier.attempts });
      await applier.apply(stages);
      if (outcome.type !== 'replan') return ending(outcome);
    } catch (error) {
      if (!isLostRace(error) || ++lostRaces > MAX_LOST_RACES) return ending(failureOf(error));
    }
  }
  return ending(AGAIN);
}
