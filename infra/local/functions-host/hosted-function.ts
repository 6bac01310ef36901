import { randomUUID } from 'node:crypto';
import { messageOf } from '../../../shared/runtime/step/errors.ts';
import type { App, Registration } from './app.ts';
import {
  CORE_LOG_LEVELS,
  type CoreInvocationContext,
  type InvocationResponse,
  type TypedData,
} from './core-api.ts';
import { log } from './log.ts';
import { readTrigger, type Trigger } from './triggers.ts';

export type Outcome = { ok: true; response: InvocationResponse } | { ok: false; message: string };

/** One of the app's functions: invokes it within its hooks and the timeout, and keeps count. */
export class HostedFunction {
  readonly name: string;
  readonly trigger: Trigger;
  readonly counts = { started: 0, succeeded: 0, failed: 0, running: 0 };
  readonly #app: App;
  readonly #registration: Registration;
  readonly #timeoutMs: number;

  constructor(app: App, registration: Registration, timeoutMs: number) {
    this.name = registration.metadata.name;
    this.trigger = readTrigger(registration.metadata);
    this.#app = app;
    this.#registration = registration;
    this.#timeoutMs = timeoutMs;
  }

  /** Never rejects. A handler that times out is given up on, but nothing can stop it. */
  async invoke(data: TypedData, triggerMetadata: Record<string, TypedData> = {}): Promise<Outcome> {
    const timeout = Promise.withResolvers<never>();
    const timer = setTimeout(() => {
      timeout.reject(new Error(`The functionTimeout of ${this.#timeoutMs} ms was exceeded.`));
    }, this.#timeoutMs);
    this.counts.started++;
    this.counts.running++;
    try {
      const request = { inputData: [{ name: this.trigger.name, data }], triggerMetadata };
      const response = await Promise.race([this.#execute(request), timeout.promise]);
      this.counts.succeeded++;
      return { ok: true, response };
    } catch (error) {
      const message = messageOf(error);
      this.counts.failed++;
      log('error', message, { function: this.name });
      return { ok: false, message };
    } finally {
      this.counts.running--;
      clearTimeout(timer);
    }
  }

  async #execute(request: CoreInvocationContext['request']): Promise<InvocationResponse> {
    const coreContext: CoreInvocationContext = {
      invocationId: randomUUID(),
      metadata: this.#registration.metadata,
      request,
      log: (level, _category, message) => log(CORE_LOG_LEVELS[level], message, { function: this.name }),
    };
    const model = this.#app.model.getInvocationModel(coreContext);
    const { context, inputs } = await model.getArguments();

    // Hooks may replace the inputs, the handler, the result and the error.
    const call = {
      hookData: {},
      invocationContext: context,
      inputs,
      functionCallback: this.#registration.handler,
      result: null as unknown,
      error: null as unknown,
    };
    await this.#app.runHooks('preInvocation', call);
    try {
      call.result = await model.invokeFunction(context, call.inputs, call.functionCallback);
    } catch (error) {
      call.error = error ?? new Error('The function failed without giving an error.');
    }
    coreContext.state = 'postInvocationHooks';
    await this.#app.runHooks('postInvocation', call);
    coreContext.state = undefined;
    if (call.error !== null && call.error !== undefined) throw new Error(messageOf(call.error));
    return model.getResponse(context, call.result);
  }
}
