// The model with a queue, which also delivers what passes schedule. There is no resync.
import { growingDelayMs } from '../../../shared/runtime/messages/backoff.ts';
import type { Message } from '../../../shared/runtime/messages/message.ts';
import { nextPass } from '../../../shared/runtime/messages/retry.ts';
import type { Model } from '../../support/model.ts';

const RESYNC_MS = 300_000;
const MOST_PASSES = 500;

export const sessionOf = ({ step, key }: Message) => `${step} ${key}`;

export class Run {
  scheduled: { at: number; message: Message }[] = [];
  readonly model: Model;
  /** Nothing that is due later is delivered. */
  until: number;
  #passes = 0;

  constructor(model: Model, until = model.time) {
    this.model = model;
    this.until = until;
  }

  fork() {
    return Object.assign(new Run(this.model.fork(), this.until), { scheduled: [...this.scheduled] });
  }

  /** Takes the next message. While a session is locked the clock stands still, and its messages wait. */
  take(locked?: string): Message | undefined {
    const { model } = this;
    if (++this.#passes > MOST_PASSES) throw new Error('The fleet does not settle');
    if (model.inbox.every((message) => sessionOf(message) === locked)) model.recheck();
    // The relay folds a key's repeats too.
    model.inbox = [...new Map(model.inbox.map((message) => [JSON.stringify(message), message])).values()];
    const index = model.inbox.findIndex((message) => sessionOf(message) !== locked);
    if (index >= 0) return model.inbox.splice(index, 1)[0];
    const [next] = this.scheduled;
    if (locked || !next || next.at > this.until) return undefined;
    model.time = Math.max(model.time, next.at);
    return this.scheduled.shift()?.message;
  }

  async deliver(message: Message, { isRedelivery = false } = {}) {
    const isRepeat = isRedelivery || message.attempt > 0;
    const outcome = await this.model.pass(message.step, message.key, message, { isRepeat });
    const next = nextPass(outcome, message.attempt, RESYNC_MS);
    if (next) {
      // Without its jitter, so that runs can be compared.
      const at = this.model.time + (next.attempt > 0 ? growingDelayMs(next.attempt - 1) : next.delayMs);
      this.scheduled.push({ at, message: { ...message, attempt: next.attempt } });
      this.scheduled.sort((a, b) => a.at - b.at);
    }
    return outcome;
  }

  async finish(locked?: string) {
    for (let message; (message = this.take(locked));) await this.deliver(message);
  }
}
