import type { Message } from '../messages/message.ts';

/** Well under what one instance can do, so that live changes always find a free slot. */
const KEYS_PER_SECOND = 50;
/** Microsoft.Network allows about 3.3; the rest is left for live changes and for others in the subscription. */
const AZURE_WRITES_PER_SECOND = 2;

export interface Work {
  messages: Message[];
  azureWrites: number;
}

/** Spreads a resync's work over one period, and leaves out what does not fit. */
export class Pacer {
  readonly #periodMs: number;
  #keys = 0;
  #azureWrites = 0;

  constructor(periodMs: number) {
    this.#periodMs = periodMs;
  }

  /** The order is random, so that keys that always fail cannot crowd out the rest. */
  place(work: readonly Work[]): (Work & { delayMs: number })[] {
    return work
      .map((item) => ({ item, place: Math.random() }))
      .sort((a, b) => a.place - b.place)
      .flatMap(({ item }) => {
        const seconds =
          item.azureWrites > 0 ? this.#azureWrites / AZURE_WRITES_PER_SECOND : this.#keys++ / KEYS_PER_SECOND;
        this.#azureWrites += item.azureWrites;
        return seconds * 1000 < this.#periodMs ? [{ ...item, delayMs: seconds * 1000 }] : [];
      });
  }
}
