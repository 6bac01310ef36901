import type { Message } from '../messages/message.ts';

/** Well under what one instance can do, so that live changes always find a free slot. */
const KEYS_PER_SECOND = 50;
/** Microsoft.Network allows about 3.3; the rest is left for live changes and for others in the subscription. */
const AZURE_WRITES_PER_SECOND = 2;

export interface Work {
  messages: Message[];
  azureWrites: number;
}

/** Spreads resyncs' work over one period, and leaves out what does not fit. All that a process runs share the keys' rate. */
export class Pacer {
  readonly #periodMs: number;
  /** When the next key may be due. */
  #freeAt = 0;

  constructor(periodMs: number) {
    this.#periodMs = periodMs;
  }

  /** The order is random, so that keys that always fail cannot crowd out the rest. */
  place(work: readonly Work[]): (Work & { delayMs: number })[] {
    const now = performance.now();
    let azureWrites = 0;
    return work
      .map((item) => ({ item, place: Math.random() }))
      .sort((a, b) => a.place - b.place)
      .flatMap(({ item }) => {
        const usesAzure = item.azureWrites > 0;
        const delayMs = usesAzure
          ? (azureWrites * 1000) / AZURE_WRITES_PER_SECOND
          : Math.max(this.#freeAt - now, 0);
        if (delayMs >= this.#periodMs) return [];
        azureWrites += item.azureWrites;
        if (!usesAzure) this.#freeAt = now + delayMs + 1000 / KEYS_PER_SECOND;
        return [{ ...item, delayMs }];
      });
  }
}
