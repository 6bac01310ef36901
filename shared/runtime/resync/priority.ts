// A resync shares its process with live passes, and would otherwise hold up each of their reads and writes.
import { setImmediate as letOthersRun, setTimeout as sleep } from 'node:timers/promises';
import { Turns } from '../../kube/turns.ts';

/** A resync works this long at a stretch. */
const STRETCH_MS = { patient: 1, impatient: 25 };
/** A pass that takes longer is waiting for something slow, and gains nothing from an idle process. */
const YOUNG_MS = 150;
/** In all, so that steady changes cannot keep a resync from its deadline. */
const PATIENCE_MS = 60_000;

export type Yield = () => Promise<void>;

export class ResyncPriority {
  /** The timer's resync may run beside a requested one, and each lists the hub. */
  readonly atHub = new Turns();
  #young = 0;
  #clear = Promise.withResolvers<undefined>();
  #resumedAt = 0;
  #waitedMs = 0;
  #pause: Promise<void> | undefined;

  async live<T>(work: () => Promise<T>): Promise<T> {
    if (this.#young++ === 0) this.#clear = Promise.withResolvers();
    let isYoung = true;
    const age = (): void => {
      if (isYoung && --this.#young === 0) this.#clear.resolve(undefined);
      isYoung = false;
    };
    const timer = setTimeout(age, YOUNG_MS);
    try {
      return await work();
    } finally {
      clearTimeout(timer);
      age();
    }
  }

  /** For one resync, whose loops all call it between small pieces of work. All resyncs share one stretch. */
  background(): Yield {
    const waitedBefore = this.#waitedMs;
    return async () => {
      const isPatient = this.#waitedMs - waitedBefore < PATIENCE_MS;
      if (performance.now() - this.#resumedAt <= (isPatient ? STRETCH_MS.patient : STRETCH_MS.impatient))
        return;
      if (isPatient) return (this.#pause ??= this.#wait());
      await letOthersRun();
      this.#resumedAt = performance.now();
    };
  }

  async #wait(): Promise<void> {
    const began = performance.now();
    await letOthersRun();
    if (this.#young > 0) await Promise.race([this.#clear.promise, sleep(YOUNG_MS)]);
    this.#resumedAt = performance.now();
    this.#waitedMs += this.#resumedAt - began;
    this.#pause = undefined;
  }
}
