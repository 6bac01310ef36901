// Every pass that writes is stopped after each of its writes, and the next pass must finish the job.
import { describe, expect, test } from 'vitest';
import { kindsOf } from '../../shared/runtime/step/step.ts';
import { STEPS } from '../../shared/steps/index.ts';
import { Model } from '../support/model.ts';
import { Recording } from './interrupted/recording.ts';
import { expectRecovery } from './interrupted/recovery.ts';
import { Run } from './interrupted/run.ts';
import { stopsIn } from './interrupted/stop.ts';
import { STORIES, type Story } from './interrupted/stories.ts';

const fleetOf = ({ model }: Run) => ({ model, hub: model.hub, ...Object.fromEntries(model.members) });

function once<T>(make: () => T) {
  let made: T | undefined;
  return () => (made ??= make());
}

/** A change is recorded when it is first needed, so that any test can be run alone. */
function casesOf({ members, given, changes }: Story) {
  let settled = once(async () => {
    const run = new Run(new Model());
    for (const name of members) run.model.join(name);
    given?.(fleetOf(run));
    await run.finish();
    return run;
  });
  return changes.map(([name, change, forMs = 0]) => {
    const start = settled;
    const recorded = once(async () => {
      const run = (await start()).fork();
      run.model.time += 1000;
      run.until = run.model.time + forMs;
      return Recording.of(run, () => change(fleetOf(run)));
    });
    settled = async () => (await recorded()).run;
    return { name, recorded };
  });
}

const stories = Object.entries(STORIES).map(([title, story]) => ({ title, cases: casesOf(story) }));

describe.for(stories)('$title', ({ cases }) => {
  test.for(cases)('$name', async ({ recorded }) => {
    const recording = await recorded();
    expect(recording.passes.length).toBeGreaterThan(0);
    for (const pass of recording.passes)
      for (const stop of stopsIn(pass.waves)) await expectRecovery(recording, pass, stop);
  });
});

test('the stories stop every step', async ({ annotate }) => {
  const stops: Record<string, number> = {};
  for (const { recorded } of stories.flatMap(({ cases }) => cases)) {
    for (const { message, waves } of (await recorded()).passes)
      stops[message.step] = (stops[message.step] ?? 0) + stopsIn(waves).length;
  }
  await annotate(`Stops by step: ${JSON.stringify(stops)}`);
  expect(Object.keys(stops).sort()).toEqual(
    STEPS.filter((step) => kindsOf(step).length > 0)
      .map(({ name }) => name)
      .sort(),
  );
});
