import type { IncomingMessage, ServerResponse } from 'node:http';
import { unescape } from 'node:querystring';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import type { FaultEffect, Faults } from './faults.ts';
import { send, splitTarget } from './http.ts';
import type { Probes } from './probes.ts';
import { ArmError, concurrentWrite, errorReply, type Reply } from './replies.ts';
import { findRoute, type Subscription } from './routes.ts';

export interface ArmRequest {
  method: string;
  /** Decoded, without the query. */
  path: string;
  /** Undefined when a fault dropped the connection. */
  status: number | undefined;
  caller: 'admin' | 'identity' | 'unknown';
  body: unknown;
  /** Present when a fault answered in place of the resource, or dropped the connection. */
  fault?: 'status' | 'request' | 'reply';
}

export interface GatewayOptions {
  subscription: Subscription;
  faults: Faults;
  probes: Probes;
  identify: (token: string) => ArmRequest['caller'];
  report: (request: ArmRequest) => void;
  stopping: AbortSignal;
}

interface Call extends Omit<ArmRequest, 'status'> {
  rawPath: string;
  apiVersion: string | null;
}

/** Takes a request through authentication, faults and the one-writer rule to its resource. */
export class Gateway {
  readonly #options: GatewayOptions;
  readonly #profilesBeingWritten = new Set<string>();

  constructor(options: GatewayOptions) {
    this.#options = options;
  }

  async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const call = await this.#read(request);
    const { method, path, caller, body } = call;
    if (path === '/faults' || path === '/probes') {
      send(
        response,
        attempt(() => this.#control(call, path === '/faults' ? this.#options.faults : this.#options.probes)),
      );
      return;
    }

    const effect: FaultEffect =
      caller === 'identity' ? this.#options.faults.hit(method, path) : { delayMs: 0 };
    const answer = effect.reply !== undefined || effect.drop === 'request' ? undefined : this.#prepare(call);
    if (effect.delayMs > 0) await setTimeout(effect.delayMs, undefined, { signal: this.#options.stopping });
    const applied = answer && attempt(answer);
    const reply = effect.drop ? undefined : (effect.reply ?? applied);
    // In the tick of the write, so that a listener sees the state that this very request left.
    const fault = effect.reply ? 'status' : effect.drop;
    this.#options.report({ method, path, caller, body, status: reply?.status, ...(fault && { fault }) });
    if (reply) send(response, reply);
    else response.destroy();
  }

  async #read(request: IncomingMessage): Promise<Call> {
    const { rawPath, query } = splitTarget(request);
    const token = /^Bearer (.+)$/i.exec(request.headers.authorization ?? '')?.[1];
    return {
      method: request.method ?? 'GET',
      rawPath,
      path: unescape(rawPath),
      apiVersion: query.get('api-version'),
      caller: token ? this.#options.identify(token) : 'unknown',
      body: parseJson(await text(request)),
    };
  }

  /** Decides on arrival what will answer the call. A write holds its profile until that has run. */
  #prepare(call: Call): () => Reply {
    try {
      if (call.caller === 'unknown') throw unauthenticated();
      const { methods, profileKey } = findRoute(this.#options.subscription, call.rawPath, call.apiVersion);
      const handler = methods[call.method];
      if (!handler) throw methodNotAllowed(call);
      if (call.method === 'GET' || profileKey === undefined) return () => handler(call.body);

      if (this.#profilesBeingWritten.has(profileKey)) throw concurrentWrite();
      this.#profilesBeingWritten.add(profileKey);
      return () => {
        this.#profilesBeingWritten.delete(profileKey);
        return handler(call.body);
      };
    } catch (error) {
      return () => errorReply(error);
    }
  }

  #control(call: Call, list: Faults | Probes): Reply {
    if (call.caller === 'unknown') throw unauthenticated();
    if (call.caller !== 'admin') {
      throw new ArmError(403, 'AuthorizationFailed', `${call.path} needs the administrator's token.`);
    }
    if (call.method === 'POST') list.add(call.body);
    else if (call.method === 'DELETE') list.clear();
    else throw methodNotAllowed(call);
    return { status: 204 };
  }
}

function attempt(answer: () => Reply): Reply {
  try {
    return answer();
  } catch (error) {
    return errorReply(error);
  }
}

/** What is not JSON stays text, which every schema refuses. */
function parseJson(content: string): unknown {
  try {
    return JSON.parse(content);
  } catch {
    return content || undefined;
  }
}

function unauthenticated(): ArmError {
  const message = 'The access token is missing, invalid, or was issued for another resource.';
  return new ArmError(401, 'InvalidAuthenticationToken', message);
}

function methodNotAllowed({ method }: Call): ArmError {
  return new ArmError(405, 'MethodNotAllowed', `The method ${method} is not allowed at this path.`);
}
