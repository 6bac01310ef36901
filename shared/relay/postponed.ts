/** Work that waits a while, in case it turns out not to be needed. */
export class Postponed {
  readonly #delayMs: number;
  readonly #waiting = new Map<string, { timer: NodeJS.Timeout; work: () => void }>();

  constructor(delayMs: number) {
    this.#delayMs = delayMs;
  }

  get size(): number {
    return this.#waiting.size;
  }

  /** Work that already waits under this id keeps its time, so that a stream of changes cannot put it off for ever. */
  add(id: string, work: () => void): void {
    if (!this.#waiting.has(id))
      this.#waiting.set(id, { work, timer: setTimeout(() => this.#do(id), this.#delayMs) });
  }

  cancel(id: string): void {
    clearTimeout(this.#waiting.get(id)?.timer);
    this.#waiting.delete(id);
  }

  flush(): void {
    for (const id of this.#waiting.keys()) this.#do(id);
  }

  #do(id: string): void {
    const work = this.#waiting.get(id)?.work;
    this.cancel(id);
    work?.();
  }
}
