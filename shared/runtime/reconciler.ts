import type { Queue } from '../queue/sender.ts';
import { failureOf, messageOf } from './errors.ts';
import { parseKey } from './key.ts';
import type { Logger } from './log.ts';
import { envelopeOf, type Message, readMessage, RESYNC_REQUEST, UnreadableMessage } from './message.ts';
import { PassMetrics } from './metrics.ts';
import { DONE, type Outcome } from './outcome.ts';
import { type PassSetting, runPass } from './pass.ts';
import { resync } from './resync.ts';
import { nextPass } from './retry.ts';
import type { Policy } from './settings.ts';
import type { Step } from './step.ts';

/** Both end before the host's timeout, at which it would restart the worker with every other pass in it. */
export const DEADLINES = { passMs: 120_000, resyncMs: 240_000 };

export interface ReconcilerOptions {
  steps: readonly Step[];
  systems: PassSetting['systems'];
  queue: Queue;
  policy: Policy;
  resyncMs: number;
  slots: number;
  deadlines?: typeof DEADLINES;
}

type Run = (log: Logger) => Promise<{ outcome: Outcome; writes?: number }>;

/** What the functions do, apart from any host. */
export class Reconciler {
  readonly metrics: PassMetrics;
  readonly #options: Required<ReconcilerOptions>;
  readonly #running = new Set<Promise<unknown>>();
  #closing = false;

  constructor(options: ReconcilerOptions) {
    this.#options = { deadlines: DEADLINES, ...options };
    const names = [...options.steps.map(({ name }) => name), RESYNC_REQUEST.step];
    this.metrics = new PassMetrics(names, options.slots);
  }

  /** Throws only if the message is unreadable or its retry could not be sent, so that the queue keeps it. */
  handle(body: unknown, log: Logger): Promise<void> {
    return this.#admit(async () => {
      const { message, run } = this.#read(body, log);
      const outcome = await this.#measure(message, run, log);
      const next = nextPass(outcome, message.attempt, this.#options.resyncMs);
      if (next)
        await this.#options.queue.send(envelopeOf({ ...message, attempt: next.attempt }, next.delayMs));
    });
  }

  /** Throws if it failed, so that the host records a failed run. */
  resync(log: Logger): Promise<void> {
    return this.#admit(async () => {
      const outcome = await this.#measure(RESYNC_REQUEST, this.#resync, log);
      if (outcome.type === 'error') throw new Error(`The resync failed: ${outcome.message}`);
    });
  }

  /** Starts nothing new, and waits for what is running. */
  async close(): Promise<void> {
    this.#closing = true;
    await Promise.allSettled(this.#running);
  }

  async #admit(work: () => Promise<void>): Promise<void> {
    if (this.#closing) throw new Error('Shutting down: the work is left for another instance');
    const running = work();
    this.#running.add(running);
    await running.finally(() => this.#running.delete(running));
  }

  #read(body: unknown, log: Logger): { message: Message; run: Run } {
    try {
      const message = readMessage(body);
      return { message, run: message.step === RESYNC_REQUEST.step ? this.#resync : this.#passFor(message) };
    } catch (error) {
      log.error('A message cannot be handled, and will be dead-lettered', { error: messageOf(error) });
      throw error;
    }
  }

  #passFor(message: Message): Run {
    const { steps, policy, deadlines } = this.#options;
    const step = steps.find(({ name }) => name === message.step);
    const key = parseKey(message.key);
    if (!step || !key) {
      const known = steps.map(({ name }) => name).join(', ');
      throw new UnreadableMessage(`Unknown step ${JSON.stringify(message.step)}; this release has ${known}`);
    }
    if (step.enabled?.(policy) === false) return () => Promise.resolve({ outcome: DONE });
    return (log) => runPass(step, key, message.related, this.#setting(deadlines.passMs, log));
  }

  readonly #resync: Run = async (log) => {
    const { steps, policy, queue, resyncMs, deadlines } = this.#options;
    const enabled = steps.filter((step) => step.enabled?.(policy) !== false);
    try {
      log.info('Resynced', {
        ...(await resync(enabled, queue, resyncMs, this.#setting(deadlines.resyncMs, log))),
      });
      return { outcome: DONE };
    } catch (error) {
      return { outcome: failureOf(error) };
    }
  };

  #setting(deadlineMs: number, log: Logger): PassSetting {
    const { systems, policy } = this.#options;
    return { systems, policy, log, signal: AbortSignal.timeout(deadlineMs), now: () => new Date() };
  }

  async #measure({ step, key, attempt }: Message, run: Run, log: Logger): Promise<Outcome> {
    const end = this.metrics.begin(step);
    const { outcome, writes } = await run(log);
    const fields = { step, key, attempt, result: outcome.type, writes, ms: Math.round(end(outcome) * 1000) };
    if (outcome.type === 'error') {
      const level = outcome.class === 'expected' ? 'info' : outcome.class === 'unexpected' ? 'error' : 'warn';
      log[level]('Pass failed', {
        ...fields,
        class: outcome.class,
        error: outcome.message,
        stack: outcome.stack,
      });
    } else if (writes) {
      log.info('Pass wrote', fields);
    }
    return outcome;
  }
}
