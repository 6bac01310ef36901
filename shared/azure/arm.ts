// What the adapters for Resource Manager share: one signed-in client, and one way to describe its errors.
import { TrafficManagerManagementClient } from '@azure/arm-trafficmanager';
import type { TokenCredential } from '@azure/identity';
import * as z from 'zod';
import { quote } from '../api/names.ts';
import { redact } from '../api/redact.ts';

export interface ArmOptions {
  endpoint: string;
  subscriptionId: string;
  /** PEM, when the endpoint's certificate is not publicly trusted. */
  ca: string | undefined;
}

/** Failures are values here, because planners turn them into conditions. */
export interface AzureFailure {
  /** `refused` needs someone to act; `passing` may succeed as it is. */
  cause: 'refused' | 'nameTaken' | 'passing';
  message: string;
  /** Absent when there was no HTTP answer. */
  status?: number;
  retryAfterMs?: number;
}

export const TIMEOUT_MS = 30_000;

/** Ids and times that differ in each answer would make one error look new at every retry. */
const PER_REQUEST =
  /\s*\b((activity|correlation|request|tracking|trace) ?id|timestamp)\W{1,3}[\da-f][\da-f:.TZ-]+( [\d:]+Z)?'?/gi;

const restError = z.object({
  statusCode: z.number(),
  code: z.string().optional(),
  response: z.object({ headers: z.custom<{ get(name: string): string | undefined }>() }).optional(),
});

export class Arm {
  readonly options: ArmOptions;
  readonly client: TrafficManagerManagementClient;
  #token: string | undefined;

  constructor(options: ArmOptions, credential: TokenCredential) {
    const { endpoint, subscriptionId, ca } = (this.options = options);
    const remembering: TokenCredential = {
      getToken: async (scopes, tokenOptions) => {
        const token = await credential.getToken(scopes, tokenOptions);
        this.#token = token?.token;
        return token;
      },
    };
    this.client = new TrafficManagerManagementClient(remembering, subscriptionId, {
      endpoint,
      tlsOptions: ca === undefined ? undefined : { ca },
      // The SDK would sleep between tries; we retry by scheduled message.
      retryOptions: { maxRetries: 0 },
      userAgentOptions: { userAgentPrefix: 'fleetwire' },
    });
  }

  describe(error: unknown): AzureFailure {
    const text = error instanceof Error ? error.message : String(error);
    const message = redact(text, this.#token).replace(PER_REQUEST, '').trim();
    const answer = restError.safeParse(error).data;
    if (!answer) return { cause: 'passing', message: `no answer from Azure: ${message}` };
    const status = answer.statusCode;
    return {
      cause: status >= 400 && status < 500 && ![408, 409, 429].includes(status) ? 'refused' : 'passing',
      message: `${[status, answer.code].join(' ').trim()}: ${message}`,
      status,
      retryAfterMs: Number(answer.response?.headers.get('retry-after')) * 1000 || undefined,
    };
  }
}

/** Once throttled or unanswered, further calls would only fail the same way. */
export function haltsCalls({ status }: AzureFailure): boolean {
  return status === 429 || status === undefined;
}

// A wrong subscription id is a 404 too, and must not pass for proof that a resource is gone.
export function isGone({ status, message }: AzureFailure): boolean {
  return status === 404 && !message.startsWith('404 SubscriptionNotFound');
}

// The SDK checks no name: deleting the endpoint ".." would delete its profile.
export function checked(name: string, isValid: (name: string) => boolean): string {
  if (!isValid(name)) throw new RangeError(`${quote(name)} cannot be part of an Azure resource id`);
  return name;
}
