import { Mailbox } from './mailbox.ts';
import type { DeadLetter, Entry, Reader, ReaderEvents } from './types.ts';

/** Has no sessions: any number of readers share it, and each keeps what it took until it settles or closes. */
export class DeadLetterQueue {
  readonly #mailbox = new Mailbox<DeadLetter>();
  readonly #readers = new Set<ReaderEvents>();
  readonly #lockDurationMs: number;

  constructor(lockDurationMs: number) {
    this.#lockDurationMs = lockDurationMs;
  }

  get size(): number {
    return this.#mailbox.size;
  }

  list(): DeadLetter[] {
    return [...this.#mailbox.entries()];
  }

  /** Peeking pages by sequence number, which is not the order in which messages die. */
  peek(fromSequenceNumber: number, count: number): DeadLetter[] {
    return this.list()
      .filter((letter) => letter.sequenceNumber >= fromSequenceNumber)
      .sort((a, b) => a.sequenceNumber - b.sequenceNumber)
      .slice(0, count);
  }

  add(letter: DeadLetter): void {
    this.#mailbox.add(letter);
    this.#announce();
  }

  clear(): void {
    this.#mailbox.clear();
  }

  read(events: ReaderEvents): Reader {
    const mailbox = this.#mailbox;
    const lockDurationMs = this.#lockDurationMs;
    const held = new Set<Entry>();
    this.#readers.add(events);
    return {
      get available() {
        return mailbox.available;
      },
      get lockedUntil() {
        return new Date(Date.now() + lockDurationMs);
      },
      take: () => {
        const letter = mailbox.take();
        if (letter) held.add(letter);
        return letter;
      },
      settle: (entry, { kind }) => {
        if (!held.delete(entry)) return;
        if (kind === 'complete') mailbox.remove(entry);
        else mailbox.putBack(entry);
        this.#announce();
      },
      close: () => {
        this.#readers.delete(events);
        for (const entry of held) mailbox.putBack(entry);
        held.clear();
        this.#announce();
      },
    };
  }

  #announce(): void {
    for (const reader of this.#readers) reader.onAvailable();
  }
}
