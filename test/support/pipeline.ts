// The model behind the real relay's timing and the real functions, so that changes are carried and echoes wait. Needs fake timers.
import { vi } from 'vitest';
import { Waker } from '../../shared/relay/waker.ts';
import { KeyIndex } from '../../shared/runtime/index/key-index.ts';
import { SILENT } from '../../shared/runtime/telemetry/log.ts';
import { Reconciler } from '../../shared/runtime/reconciler.ts';
import { Trace } from '../../shared/runtime/telemetry/trace.ts';
import { STEPS } from '../../shared/steps/index.ts';
import { Model } from './model.ts';

export class Pipeline extends Model {
  /** The step of each message that has been handled. */
  handled: string[] = [];
  readonly #setting = this.setting;
  readonly limiter = this.#setting.systems.limiter;
  readonly waker = new Waker({
    indexes: STEPS.map((step) => new KeyIndex(step, SILENT)),
    trace: Trace.NONE,
    isLeading: () => true,
    takesChanges: (name) => this.members.has(name),
    isDriven: (name) => this.members.has(name),
    send: (_id, { messages }) => this.inbox.push(...messages()),
  });
  readonly #reconciler = new Reconciler({
    ...this.#setting,
    steps: STEPS,
    resyncMs: 300_000,
    slots: 1,
    queue: { send: ({ body }) => Promise.resolve(void this.inbox.push(body)) },
  });
  override onChange = (change) => this.waker.note(change)();

  async deliver(message) {
    this.handled.push(message.step);
    await this.#reconciler.handle(message, this.log);
    const bug = this.logs.find((line) => line.class === 'unexpected');
    if (bug) throw new Error(String(bug.stack));
  }

  override async settle(pick?) {
    let passes = await super.settle(pick);
    for (let rounds = 0; this.waker.postponed > 0; rounds++) {
      if (rounds === 100) throw new Error('The relay keeps postponing keys');
      vi.runOnlyPendingTimers();
      passes += await super.settle(pick);
    }
    return passes;
  }

  override forget() {
    super.forget();
    this.handled = [];
  }
}
