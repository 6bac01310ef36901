import type { ServiceBusReceivedMessage, ServiceBusSessionReceiver } from '@azure/service-bus';
import { messageOf } from '../../../../shared/runtime/step/errors.ts';
import type { SessionOptions } from '../host-json.ts';
import type { HostedFunction } from '../hosted-function.ts';
import { log } from '../log.ts';
import { unlessAborted } from './connection.ts';
import { triggerInput, triggerMetadata } from './trigger-data.ts';

/** A session is granted because it has a message, so until that arrives it is slow, not idle. */
const FIRST_MESSAGE_WAIT_MS = 10_000;

/**
 * Feeds one accepted session to the function until it falls idle, is lost or is stopped.
 *
 * It subscribes and keeps its own idle timer. `receiveMessages` would drain the link on a timeout, and the SDK
 * closes a link whose drain takes 200 ms: on a busy machine that gives away the lock under a running handler.
 * A message that crosses our close stays unsettled, and the broker offers its session again at once.
 */
export class SessionPump {
  readonly #receiver: ServiceBusSessionReceiver;
  readonly #function: HostedFunction;
  readonly #options: SessionOptions;
  readonly #lockLost = new AbortController();
  readonly #finished = Promise.withResolvers<undefined>();
  #lastSettlement: Promise<void> = Promise.resolve();
  #idleTimer: NodeJS.Timeout | undefined;
  #running = 0;
  #stopping = false;

  constructor(receiver: ServiceBusSessionReceiver, hosted: HostedFunction, options: SessionOptions) {
    this.#receiver = receiver;
    this.#function = hosted;
    this.#options = options;
  }

  /** Resolves when the last handler has ended and the session has been let go. Never rejects. */
  async run(disconnected: AbortSignal): Promise<void> {
    const onDisconnected = (): void => this.#loseLock(disconnected.reason);
    disconnected.addEventListener('abort', onDisconnected);
    this.#stopWhenIdleFor(Math.max(FIRST_MESSAGE_WAIT_MS, this.#options.sessionIdleTimeoutMs));
    this.#subscribe();
    await this.#finished.promise;
    disconnected.removeEventListener('abort', onDisconnected);
    await unlessAborted(this.#receiver.close(), disconnected).catch(() => undefined);
  }

  /** Starts no more invocations. Those under way finish and settle. */
  stop(): void {
    this.#stopping = true;
    clearTimeout(this.#idleTimer);
    if (this.#running === 0) this.#finished.resolve(undefined);
  }

  #subscribe(): void {
    try {
      this.#receiver.subscribe(
        {
          processMessage: (message) => this.#process(message),
          processError: ({ error }) => {
            this.#loseLock(error);
            return Promise.resolve();
          },
        },
        { autoCompleteMessages: false, maxConcurrentCalls: this.#options.maxConcurrentCallsPerSession },
      );
    } catch (error) {
      this.#loseLock(error);
    }
  }

  #stopWhenIdleFor(ms: number): void {
    this.#idleTimer = setTimeout(() => this.stop(), ms);
  }

  #loseLock(reason: unknown): void {
    this.#lockLost.abort(reason);
    this.stop();
  }

  async #process(message: ServiceBusReceivedMessage): Promise<void> {
    if (this.#stopping) return;
    clearTimeout(this.#idleTimer);
    this.#running++;
    const { ok } = await this.#function.invoke(triggerInput(message), triggerMetadata(message));
    // One at a time, because rhea merges different outcomes that are sent together.
    this.#lastSettlement = this.#lastSettlement.then(() => this.#settle(message, ok));
    await this.#lastSettlement;
    this.#running--;
    this.#afterInvocation();
  }

  #afterInvocation(): void {
    if (this.#stopping) this.stop();
    else if (this.#running === 0) this.#stopWhenIdleFor(this.#options.sessionIdleTimeoutMs);
  }

  async #settle(message: ServiceBusReceivedMessage, succeeded: boolean): Promise<void> {
    const receiver = this.#receiver;
    try {
      const settling = succeeded ? receiver.completeMessage(message) : receiver.abandonMessage(message);
      await unlessAborted(settling, this.#lockLost.signal);
    } catch (error) {
      this.#loseLock(error);
      log('warn', `Could not settle a message of session '${receiver.sessionId}': ${messageOf(error)}`, {
        function: this.#function.name,
      });
    }
  }
}
