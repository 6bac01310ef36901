import { backoffMs, growingDelayMs } from './backoff.ts';
import type { Outcome } from '../step/outcome.ts';

export interface NextPass {
  attempt: number;
  delayMs: number;
}

/** The pass that an outcome calls for, if any. */
export function nextPass(outcome: Outcome, attempt: number, resyncMs: number): NextPass | undefined {
  if (outcome.type === 'success') return undefined;
  if (outcome.type === 'requeue_after') return { attempt: 0, delayMs: outcome.delayMs };
  const { retryAfterMs, costMs = 0 } = outcome.type === 'error' ? outcome : {};
  let failures = attempt;
  while (growingDelayMs(failures) < costMs) failures++;
  // A chain lasts at most about one resync period. The resync then starts a new one, so chains never add up.
  if (growingDelayMs(failures) > resyncMs / 2) return undefined;
  return { attempt: failures + 1, delayMs: backoffMs(failures, { retryAfterMs }) };
}
