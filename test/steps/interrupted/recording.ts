// A change as it goes when nothing is interrupted, which is what the interrupted runs are held to.
import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import type { Message } from '../../../shared/runtime/messages/message.ts';
import type { Outcome } from '../../../shared/runtime/step/outcome.ts';
import { type Run, sessionOf } from './run.ts';
import { clustersIn, describer, serving } from './state.ts';
import { runUpTo } from './stop.ts';

export interface RecordedPass {
  before: Run;
  message: Message;
  waves: string[][];
  outcome: Outcome;
  /** The state that it left, and the one after a second pass, which the next pass after a stop may reach too. */
  states: object[];
}

export class Recording {
  /** Those that wrote. */
  readonly passes: RecordedPass[] = [];
  readonly run: Run;
  readonly #stateOf;
  #kept: string[];
  /** Places from which a run has gone on to the right end. The model is deterministic, so no other need follow it. */
  readonly #proven = new Set<string>();

  /** Makes the change in `run`, and takes that to its end. */
  static async of(run: Run, change: () => void) {
    const served = serving(run.model);
    change();
    const recording = new Recording(run);
    await recording.#record();
    recording.#kept = serving(run.model).filter((endpoint) => served.includes(endpoint));
    return recording;
  }

  private constructor(run: Run) {
    this.run = run;
    this.#stateOf = describer(run.model);
  }

  async #record() {
    const { run } = this;
    for (let message; (message = run.take());) {
      const before = run.fork();
      const { waves, outcome } = await runUpTo(run, message);
      if (waves.length === 0) continue;
      const further = run.fork();
      await further.deliver(message);
      const states = [run, further].map(({ model }) => this.#stateOf(model));
      this.passes.push({ before, message, waves, outcome, states });
    }
  }

  /** A fork that notes, after each write, the endpoints that serve before and after the change but not now. */
  watch(from: Run, lost: Set<string>) {
    const fork = from.fork();
    const check = () => {
      const served = serving(fork.model);
      for (const endpoint of this.#kept) if (!served.includes(endpoint)) lost.add(endpoint);
    };
    for (const [, cluster] of clustersIn(fork.model)) cluster.afterChange = check;
    fork.model.azure.afterWrite = check;
    return fork;
  }

  /** Shows how it differs from the first of the states, in the objects whose names begin with `only`. */
  expectOneOf({ model }: Run, whole: object[], complaint: string, only = '') {
    const [actual, ...states] = [this.#stateOf(model), ...whole].map((state) =>
      Object.fromEntries(Object.entries(state).filter(([name]) => name.startsWith(only))),
    );
    const [expected] = states;
    if (states.some((state) => isDeepStrictEqual(actual, state))) return;
    const names = Object.keys({ ...actual, ...expected }).filter((name) => actual[name] !== expected[name]);
    const shown = (state) =>
      Object.fromEntries(names.map((name) => [name, JSON.parse(state[name] ?? 'null')]));
    expect(shown(actual), complaint).toEqual(shown(expected));
  }

  async expectSameEnd(fork: Run, where: string) {
    const { model } = fork;
    const places: string[] = [];
    let message;
    while ((message = fork.take())) {
      const queue = JSON.stringify([message, model.inbox, fork.scheduled, model.time]);
      const place = hash('sha1', queue + Object.values(this.#stateOf(model)).join());
      if (this.#proven.has(place)) break;
      places.push(place);
      await fork.deliver(message);
    }
    if (!message) {
      this.expectOneOf(fork, [this.#stateOf(this.run.model)], `${where}: the fleet ends differently`);
      const timers = this.run.scheduled.filter((one) => one.message.attempt === 0);
      expect(
        fork.scheduled.map((one) => sessionOf(one.message)),
        `${where}: a timer was lost`,
      ).toEqual(expect.arrayContaining(timers.map((one) => sessionOf(one.message))));
    }
    expect(model.azure.broken, `${where}: Azure refused a write`).toEqual([]);
    for (const place of places) this.#proven.add(place);
  }
}
