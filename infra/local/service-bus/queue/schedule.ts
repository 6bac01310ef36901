const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Holds items until their time. Items that share a time come out in the order they went in. */
export class Schedule<T> {
  readonly #byTime = new Map<number, { items: T[]; timer: NodeJS.Timeout }>();
  readonly #onDue: (item: T) => void;
  #size = 0;

  constructor(onDue: (item: T) => void) {
    this.#onDue = onDue;
  }

  get size(): number {
    return this.#size;
  }

  add(item: T, time: number): void {
    const slot = this.#byTime.get(time);
    if (slot) slot.items.push(item);
    else this.#arm(time, [item]);
    this.#size++;
  }

  /** Soonest first. */
  items(): T[] {
    return [...this.#byTime].sort(([a], [b]) => a - b).flatMap(([, { items }]) => items);
  }

  clear(): void {
    for (const { timer } of this.#byTime.values()) clearTimeout(timer);
    this.#byTime.clear();
    this.#size = 0;
  }

  #arm(time: number, items: T[]): void {
    const timer = setTimeout(
      () => {
        if (Date.now() < time) {
          this.#arm(time, items);
          return;
        }
        this.#byTime.delete(time);
        this.#size -= items.length;
        for (const item of items) this.#onDue(item);
      },
      Math.max(1, Math.min(time - Date.now(), LONGEST_TIMER_MS)),
    );
    this.#byTime.set(time, { items, timer });
  }
}
