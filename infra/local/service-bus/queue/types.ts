export interface Submission {
  sessionId: string;
  scheduledFor: Date | undefined;
  /** The whole message as it was sent. The queue never looks inside. */
  encoded: Buffer;
}

export interface Entry extends Submission {
  sequenceNumber: number;
  enqueuedAt: Date;
  /** Deliveries that have ended in failure. */
  deliveryCount: number;
}

export interface DeadLetterCause {
  reason: string;
  description: string;
}

export type DeadLetter = Entry & DeadLetterCause;

export type Settlement =
  { kind: 'complete' } | { kind: 'abandon' } | ({ kind: 'deadLetter' } & DeadLetterCause);

/** One receiver's hold on a session or on the dead-letter queue. */
export interface Reader {
  /** How many messages `take` would hand out now. */
  readonly available: number;
  readonly lockedUntil: Date;
  take(): Entry | DeadLetter | undefined;
  settle(entry: Entry, settlement: Settlement): void;
  /** Puts back what is unsettled, without counting those deliveries. */
  close(): void;
}

export interface ReaderEvents {
  onAvailable(): void;
  onLockLost(): void;
}
