import { subscribe } from 'node:diagnostics_channel';
import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import type { TokenCredential } from '@azure/identity';
import { ServiceBusClient, type ServiceBusSender } from '@azure/service-bus';

export interface Envelope {
  sessionId: string;
  body: object;
  notBefore?: Date | undefined;
}

export interface Queue {
  send(envelope: Envelope): Promise<void>;
}

export type QueueAccess = { connectionString: string } | { host: string; credential: TokenCredential };

// The SDK leaves Nagle's algorithm on and has no option for it, which stalls small frames by about 40 ms.
subscribe('net.client.socket', (event) => (event as { socket: Socket }).socket.setNoDelay(true));

// By default one send can block for minutes. Callers have their own back-off.
const retryOptions = { maxRetries: 1, retryDelayInMs: 200, timeoutInMs: 10_000 };

export class QueueSender implements Queue {
  readonly #client: ServiceBusClient;
  readonly #sender: ServiceBusSender;

  constructor(access: QueueAccess, queue: string) {
    this.#client =
      'connectionString' in access
        ? new ServiceBusClient(access.connectionString, { retryOptions })
        : new ServiceBusClient(access.host, access.credential, { retryOptions });
    this.#sender = this.#client.createSender(queue);
  }

  async send({ sessionId, body, notBefore }: Envelope): Promise<void> {
    await this.#sender.sendMessages({
      sessionId,
      body,
      contentType: 'application/json',
      // Unique, so that a queue with duplicate detection cannot swallow a wake-up.
      messageId: randomUUID(),
      scheduledEnqueueTimeUtc: notBefore,
    });
  }

  async close(): Promise<void> {
    await this.#client.close();
  }
}
