/** Policies that are applied together are then judged together, and the first does not refuse what the next allows. */
const SETTLE_MS = 1000;
const TICK_MS = 200;
/** 50 a second, like a resync, which leaves most session slots to live changes. */
const ITEMS_A_TICK = 10;

/** Does work a little at a time. What is added again while it waits is done once. */
export class Drip {
  readonly #waiting = new Map<string, { work: () => void; since: number }>();
  #timer: NodeJS.Timeout | undefined;

  get size(): number {
    return this.#waiting.size;
  }

  add(id: string, work: () => void): void {
    if (!this.#waiting.has(id)) this.#waiting.set(id, { work, since: performance.now() });
    this.#timer ??= setInterval(() => this.#run(ITEMS_A_TICK, performance.now() - SETTLE_MS), TICK_MS);
  }

  flush(): void {
    this.#run(Infinity, Infinity);
  }

  #run(most: number, addedBy: number): void {
    for (const [id, { work, since }] of this.#waiting.entries().take(most)) {
      if (since > addedBy) break;
      this.#waiting.delete(id);
      work();
    }
    if (this.#waiting.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
