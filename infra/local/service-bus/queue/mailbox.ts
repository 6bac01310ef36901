import { LinkedList, type ListNode } from './linked-list.ts';
import type { Entry } from './types.ts';

/** Messages in order of arrival. One that is out for delivery keeps its place, so it can come back to it. */
export class Mailbox<T extends Entry> {
  #entries = new LinkedList<T>();
  readonly #unsettled = new Map<Entry, ListNode<T>>();

  get size(): number {
    return this.#entries.size;
  }

  get available(): number {
    return this.#entries.size - this.#unsettled.size;
  }

  entries(): Generator<T> {
    return this.#entries[Symbol.iterator]();
  }

  unsettled(): Entry[] {
    return [...this.#unsettled.keys()];
  }

  add(entry: T): void {
    this.#entries.push(entry);
  }

  take(): T | undefined {
    let node = this.#entries.first;
    while (node && this.#unsettled.has(node.value)) node = node.next;
    if (node) this.#unsettled.set(node.value, node);
    return node?.value;
  }

  putBack(entry: Entry): void {
    this.#unsettled.delete(entry);
  }

  /** Removes a taken entry. False when it has been cleared away meanwhile. */
  remove(entry: Entry): boolean {
    const node = this.#unsettled.get(entry);
    if (node) this.#entries.remove(node);
    return this.#unsettled.delete(entry);
  }

  clear(): void {
    this.#entries = new LinkedList();
    this.#unsettled.clear();
  }
}
