import { LinkedList } from './queue/linked-list.ts';

/** Runs actions after the current latency and in the order given, even when the latency changes. */
export class DelayLine {
  latencyMs = 0;
  #pending = new LinkedList<{ dueAt: number; action: () => void }>();
  #timer: NodeJS.Timeout | undefined;

  run(action: () => void): void {
    if (this.latencyMs === 0 && this.#pending.size === 0) {
      action();
      return;
    }
    this.#pending.push({ dueAt: performance.now() + this.latencyMs, action });
    this.#timer ??= setTimeout(() => this.#runDue(), this.latencyMs);
  }

  clear(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#pending = new LinkedList();
  }

  #runDue(): void {
    for (let node = this.#pending.first; node; node = this.#pending.first) {
      const remainingMs = node.value.dueAt - performance.now();
      if (remainingMs > 0) {
        this.#timer = setTimeout(() => this.#runDue(), Math.ceil(remainingMs));
        return;
      }
      this.#pending.remove(node);
      node.value.action();
    }
    this.#timer = undefined;
  }
}
