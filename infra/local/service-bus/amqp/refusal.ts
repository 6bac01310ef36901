import type { AmqpError } from 'rhea';

const KINDS = {
  invalid: { condition: 'com.microsoft:argument-error', status: 400 },
  notAllowed: { condition: 'amqp:not-allowed', status: 400 },
  tooLarge: { condition: 'amqp:link:message-size-exceeded', status: 403 },
  notFound: { condition: 'amqp:not-found', status: 404 },
  timeout: { condition: 'com.microsoft:timeout', status: 408 },
  lockLost: { condition: 'com.microsoft:session-lock-lost', status: 410 },
  cannotLock: { condition: 'com.microsoft:session-cannot-be-locked', status: 410 },
  unsupported: { condition: 'amqp:not-implemented', status: 501 },
  busy: { condition: 'com.microsoft:server-busy', status: 503 },
} as const;

/** An error for the client, under the condition that the SDK turns into its error code. */
export class Refusal extends Error {
  readonly condition: string;
  readonly status: number;

  constructor(kind: keyof typeof KINDS, message: string) {
    super(message);
    this.condition = KINDS[kind].condition;
    this.status = KINDS[kind].status;
  }

  toAmqp(): AmqpError {
    return { condition: this.condition, description: this.message };
  }
}

export function unknownEntity(path: string): Refusal {
  return new Refusal('notFound', `The messaging entity '${path}' could not be found.`);
}

export function unsupported(feature: string): Refusal {
  return new Refusal('unsupported', `The local Service Bus does not support ${feature}.`);
}

export function lockLost(): Refusal {
  return new Refusal('lockLost', 'The session lock was lost. Request a new session receiver.');
}
