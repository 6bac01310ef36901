const FIRST_DELAY_MS = 250;

/** The nominal delay after this many earlier failures. */
export function growingDelayMs(failures: number): number {
  return FIRST_DELAY_MS * 2 ** failures;
}

/** Up to a quarter later, never sooner, so that it is safe on top of a Retry-After. */
export function withJitter(delayMs: number): number {
  return Math.round(delayMs * (1 + Math.random() / 4));
}

export function backoffMs(failures: number, { capMs = Infinity, retryAfterMs = 0 } = {}): number {
  return withJitter(Math.max(Math.min(growingDelayMs(failures), capMs), retryAfterMs));
}
