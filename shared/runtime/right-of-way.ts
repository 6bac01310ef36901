// A resync shares its process with live passes, and would otherwise hold up each of their reads and writes.
import { setImmediate as letOthersRun, setTimeout as sleep } from 'node:timers/promises';

/** A resync works this long at a stretch. */
const STRETCH_MS = { patient: 1, impatient: 25 };
/** A pass that takes longer is waiting for something slow, and gains nothing from an idle process. */
const YOUNG_MS = 150;
/** In all, so that steady changes cannot keep a resync from its deadline. */
const PATIENCE_MS = 60_000;

export type GiveWay = () => Promise<void>;

export class RightOfWay {
  #young = 0;
  #clear = Promise.withResolvers<undefined>();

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

  /** For one resync, whose loops all call it between small pieces of work. */
  background(): GiveWay {
    let [resumedAt, patienceMs] = [performance.now(), PATIENCE_MS];
    let pause: Promise<void> | undefined;
    const wait = async (): Promise<void> => {
      const began = performance.now();
      await letOthersRun();
      if (this.#young > 0 && patienceMs > 0) await Promise.race([this.#clear.promise, sleep(YOUNG_MS)]);
      resumedAt = performance.now();
      patienceMs -= resumedAt - began;
      pause = undefined;
    };
    return async () => {
      const stretchMs = patienceMs > 0 ? STRETCH_MS.patient : STRETCH_MS.impatient;
      if (performance.now() - resumedAt > stretchMs) await (pause ??= wait());
    };
  }
}
