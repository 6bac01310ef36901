import type { DelayLine } from '../delay-line.ts';
import type { SessionQueue } from '../queue/session-queue.ts';
import type { Submission } from '../queue/types.ts';

/** What the wire code serves. */
export interface Broker {
  readonly queueName: string;
  readonly queue: SessionQueue;
  readonly delay: DelayLine;
  /** Enqueues all, and returns their sequence numbers, or throws a Refusal and enqueues none. */
  submit(submissions: Submission[]): number[];
}

export interface Address {
  entity: 'queue' | 'deadLetters';
  management: boolean;
}

/** Nothing when the path is not this broker's. As in Azure, case does not matter. */
export function parseAddress(path: string, queueName: string): Address | undefined {
  const [, name, deadLetters, management] =
    /^(.*?)(\/\$deadletterqueue)?(\/\$management)?$/i.exec(path) ?? [];
  if (name?.toLowerCase() !== queueName.toLowerCase()) return undefined;
  return { entity: deadLetters ? 'deadLetters' : 'queue', management: Boolean(management) };
}
