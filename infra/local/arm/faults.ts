import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { ArmError, concurrentWrite, errorReply, parseBody, type Reply } from './replies.ts';

export interface ArmFault {
  method?: string;
  /** A substring of the decoded path, in any case. */
  path?: string;
  /** How many requests it hits. By default, all until it is removed. */
  times?: number;
  /** Waits this long before the request is applied or fails. */
  delayMs?: number;
  /** Answers with this error, and applies nothing. */
  status?: number;
  code?: string;
  message?: string;
  retryAfterSeconds?: number;
  /** Closes the socket before (`request`) or after (`reply`) applying the request. */
  drop?: 'request' | 'reply';
}

/** What the faults do to one request. */
export interface FaultEffect {
  delayMs: number;
  reply?: Reply;
  drop?: ArmFault['drop'];
}

const faultSchema: z.ZodType<ArmFault> = z
  .strictObject({
    method: z.string().optional(),
    path: z.string().optional(),
    times: z.int().positive().optional(),
    delayMs: z.int32().nonnegative().optional(),
    status: z.int().min(400).max(599).optional(),
    code: z.string().optional(),
    message: z.string().optional(),
    retryAfterSeconds: z.int().nonnegative().optional(),
    drop: z.enum(['request', 'reply']).optional(),
  })
  .refine((fault) => (fault.delayMs ?? fault.status ?? fault.drop) !== undefined, {
    error: 'a fault needs delayMs, status or drop',
  })
  .refine((fault) => !(fault.status && fault.drop), { error: 'a fault cannot have both status and drop' });

const AZURE_ERRORS: Record<number, { code: string; message: string }> = {
  403: { code: 'AuthorizationFailed', message: 'The client does not have authorization for this action.' },
  409: concurrentWrite(),
};

export class Faults {
  readonly #remainingHits = new Map<ArmFault, number>();

  add(input: unknown): () => void {
    const fault = parseBody(faultSchema, input);
    this.#remainingHits.set(fault, fault.times ?? Infinity);
    return () => void this.#remainingHits.delete(fault);
  }

  clear(): void {
    this.#remainingHits.clear();
  }

  /** Spends the oldest matching failure and every matching plain delay, so that latency hides no failure. */
  hit(method: string, path: string): FaultEffect {
    let delayMs = 0;
    let failure: ArmFault | undefined;
    for (const [fault, remaining] of this.#remainingHits) {
      if (!matches(fault, method, path)) continue;
      if (fault.status ?? fault.drop) {
        if (failure) continue;
        failure = fault;
      }
      delayMs += fault.delayMs ?? 0;
      if (remaining > 1) this.#remainingHits.set(fault, remaining - 1);
      else this.#remainingHits.delete(fault);
    }
    return { delayMs, reply: failure && replyOf(failure), drop: failure?.drop };
  }
}

function matches(fault: ArmFault, method: string, path: string): boolean {
  return (
    (fault.method?.toUpperCase() ?? method) === method &&
    path.toLowerCase().includes(fault.path?.toLowerCase() ?? '')
  );
}

function replyOf({ status, code, message, retryAfterSeconds }: ArmFault): Reply | undefined {
  if (status === undefined) return undefined;
  const reason = STATUS_CODES[status] ?? 'Error';
  const usual = AZURE_ERRORS[status] ?? { code: reason.replaceAll(' ', ''), message: `${reason}.` };
  return {
    ...errorReply(new ArmError(status, code ?? usual.code, message ?? usual.message)),
    headers: retryAfterSeconds === undefined ? {} : { 'retry-after': String(retryAfterSeconds) },
  };
}
