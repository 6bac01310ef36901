import { Cron } from 'croner';
import type { HostedFunction, Outcome } from './hosted-function.ts';
import { CRON_OPTIONS, type TimerTrigger } from './triggers.ts';

const TIMER_INFO = JSON.stringify({
  Schedule: { AdjustForDST: true },
  ScheduleStatus: null,
  IsPastDue: false,
});

/** Runs a timer function on its schedule and on request, one run at a time. */
export class TimerListener {
  readonly #function: HostedFunction;
  readonly #trigger: TimerTrigger;
  #cron: Cron | undefined;
  #lastRun: Promise<unknown> = Promise.resolve();
  #runsOutstanding = 0;
  #stopping = false;

  constructor(hosted: HostedFunction, trigger: TimerTrigger) {
    this.#function = hosted;
    this.#trigger = trigger;
  }

  start(): void {
    this.#cron = new Cron(this.#trigger.schedule, CRON_OPTIONS, () => {
      if (this.#runsOutstanding === 0) void this.run();
    });
    if (this.#trigger.runOnStartup) void this.run();
  }

  /** Starts once the runs before it have ended. */
  run(): Promise<Outcome> {
    this.#runsOutstanding++;
    const run = this.#lastRun.then(async (): Promise<Outcome> => {
      const outcome: Outcome = this.#stopping
        ? { ok: false, message: 'The host is stopping.' }
        : await this.#function.invoke({ json: TIMER_INFO });
      this.#runsOutstanding--;
      return outcome;
    });
    this.#lastRun = run;
    return run;
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    this.#cron?.stop();
    await this.#lastRun;
  }
}
