// What must hold after a pass is stopped.
import { expect } from 'vitest';
import type { RecordedPass, Recording } from './recording.ts';
import { type Run, sessionOf } from './run.ts';
import { describeStop, runUpTo, type Stop } from './stop.ts';

export async function expectRecovery(recording: Recording, pass: RecordedPass, stop: Stop) {
  const { before, message, waves, outcome, states } = pass;
  const session = sessionOf(message);
  const where = `${session}, ${describeStop(stop, waves)}`;
  const lost = new Set<string>();
  const run = recording.watch(before, lost);
  const cut = await runUpTo(run, message, stop);
  expect(cut.waves[stop.wave], `${where}: the pass did not get there`).toEqual(waves[stop.wave]);

  const redeliver = (to: Run) => to.deliver(message, { isRedelivery: true });
  // A lock takes a while to run out, and meanwhile other keys' passes act on the half-done work.
  if (!cut.outcome && run.model.inbox.some((other) => sessionOf(other) !== session)) {
    const late = recording.watch(run, lost);
    await late.finish(session);
    await redeliver(late);
    await recording.expectSameEnd(late, `${where}, and delivered again last`);
  }

  // A pass that lived is followed only by the retry that it sent, if any.
  const retry = run.scheduled.find((one) => !before.scheduled.includes(one) && one.message.attempt > 0);
  run.scheduled = run.scheduled.filter((one) => one !== retry);
  const next = retry ? await run.deliver(retry.message) : (cut.outcome ?? (await redeliver(run)));
  const errorOf = (one) => (one.type === 'error' ? one.message : undefined);
  expect(errorOf(next), `${where}: the next pass failed`).toBe(errorOf(outcome));
  // An importer that the fan-out did not reach is left to a pass of its own.
  const only = message.step.endsWith('endpoints') ? 'hub ' : '';
  recording.expectOneOf(run, states, `${where}: the next pass did not finish the job`, only);
  await recording.expectSameEnd(run, where);
  expect([...lost], `${where}: endpoints stopped serving`).toEqual([]);
}
