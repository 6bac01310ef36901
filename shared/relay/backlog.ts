/** Before its last sign of life, a leader may have held a change back, and that sign may have reached us late. */
const MARGIN_MS = 4000;

/** What a standby would have sent since the leader was last seen alive. Without it, those changes would wait for a whole resync. */
export class Backlog<Item> {
  /** Oldest first. */
  readonly #entries = new Map<string, { item: Item; at: number }>();
  readonly #leaderSeenAt: () => number;

  constructor(leaderSeenAt: () => number) {
    this.#leaderSeenAt = leaderSeenAt;
  }

  add(id: string, item: Item): void {
    this.#entries.delete(id);
    this.#entries.set(id, { item, at: performance.now() });
    this.#dropWhatWasSent();
  }

  /** Empties it. */
  take(): [id: string, item: Item][] {
    this.#dropWhatWasSent();
    const taken = [...this.#entries].map(([id, { item }]): [string, Item] => [id, item]);
    this.#entries.clear();
    return taken;
  }

  #dropWhatWasSent(): void {
    for (const [id, { at }] of this.#entries) {
      if (at > this.#leaderSeenAt() - MARGIN_MS) return;
      this.#entries.delete(id);
    }
  }
}
