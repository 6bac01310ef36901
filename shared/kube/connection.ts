// client-node signs the requests. It does not send them: its clients open a TLS connection for each one.
import type { IncomingMessage } from 'node:http';
import { Agent, request, type RequestOptions } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import type { KubeConfig } from '@kubernetes/client-node';
import * as z from 'zod';
import { redact } from '../api/redact.ts';
import { KubeError } from './errors.ts';

export interface Request {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  body?: unknown;
  signal?: AbortSignal | undefined;
  /** How long the server may stay silent. */
  silenceMs?: number;
}

const DEFAULT_SILENCE_MS = 15_000;

/** Far above any real page or object. One member must not be able to exhaust a process that serves all. */
const MAX_BODY_BYTES = 128 * 2 ** 20;
const MAX_LINE_LENGTH = 16 * 2 ** 20;

const OWN_WORDS: Record<string, string> = {
  SyntaxError: 'the answer is not JSON',
  AbortError: 'no answer in time',
};

const failureStatus = z.object({
  message: z.string().optional(),
  details: z.object({ name: z.string().optional() }).optional(),
});

export class Connection {
  readonly #config: KubeConfig;
  readonly #server: URL;
  readonly #proxied: boolean;
  // Idle connections are closed before a load balancer would drop them unannounced.
  readonly #agent = new Agent({ keepAlive: true, maxSockets: 64, timeout: 60_000 });

  constructor(config: KubeConfig) {
    const cluster = config.getCurrentCluster();
    if (!cluster) throw new Error('The kubeconfig has no current cluster');
    this.#config = config;
    this.#server = new URL(cluster.server);
    this.#proxied = Boolean(cluster.proxyUrl);
  }

  async json(call: Request): Promise<unknown> {
    const response = await this.#open(call);
    try {
      return JSON.parse(await bodyOf(response));
    } catch (error) {
      throw unanswered(call, error);
    }
  }

  /** The lines of a streamed answer, once the server has begun it. */
  async lines(call: Request): Promise<AsyncGenerator<string>> {
    return linesOf(call, await this.#open(call));
  }

  close(): void {
    this.#agent.destroy();
  }

  async #open(call: Request): Promise<IncomingMessage> {
    const signed: RequestOptions = {};
    let response: IncomingMessage;
    try {
      await this.#config.applyToHTTPSOptions(signed);
      response = await this.#send(call, signed);
    } catch (error) {
      throw unanswered(call, error);
    }
    if ((response.statusCode ?? 500) < 300) return response;
    throw await refused(call, response, signed);
  }

  #send(call: Request, signed: RequestOptions): Promise<IncomingMessage> {
    const query = Object.entries(call.query ?? {}).filter((pair): pair is [string, string] => !!pair[1]);
    const silenceMs = call.silenceMs ?? DEFAULT_SILENCE_MS;
    return new Promise((resolve, reject) => {
      let response: IncomingMessage | undefined;
      const outgoing = request({
        ...signed,
        ...urlToHttpOptions(this.#server),
        agent: this.#proxied ? signed.agent : this.#agent,
        method: call.method,
        path: `${this.#server.pathname.replace(/\/$/, '')}${call.path}?${new URLSearchParams(query).toString()}`,
        headers: {
          ...(signed.headers as Record<string, string> | undefined),
          accept: 'application/json',
          'content-type': contentType(call),
          'user-agent': 'fleetwire',
        },
        signal: call.signal,
        timeout: silenceMs,
      });
      outgoing.on('timeout', () => {
        (response ?? outgoing).destroy(new Error(`the server was silent for ${silenceMs / 1000} s`));
      });
      outgoing.on('response', (incoming) => resolve((response = incoming)));
      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        // The server may close a kept connection just as we use it. Writes carry preconditions, so they can go again.
        const stale = !response && outgoing.reusedSocket && error.code === 'ECONNRESET';
        if (stale) resolve(this.#send(call, signed));
        else reject(error);
      });
      // Node gives the body of a DELETE no length by itself.
      if (call.body !== undefined) {
        const body = Buffer.from(JSON.stringify(call.body));
        outgoing.setHeader('content-length', body.length).write(body);
      }
      outgoing.end();
    });
  }
}

/** A JSON patch is a list of operations, and a merge patch is an object. */
function contentType({ method, body }: Request): string {
  if (method !== 'PATCH') return 'application/json';
  return Array.isArray(body) ? 'application/json-patch+json' : 'application/merge-patch+json';
}

async function bodyOf(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MAX_BODY_BYTES) throw new Error('the answer is too large');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

async function* linesOf(call: Request, response: IncomingMessage): AsyncGenerator<string> {
  let rest = '';
  try {
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      const lines = chunk.split('\n');
      lines[0] = rest + (lines[0] ?? '');
      rest = lines.pop() ?? '';
      if (rest.length > MAX_LINE_LENGTH) throw new Error('a line of the answer is too long');
      yield* lines.filter(Boolean);
    }
  } catch (error) {
    throw unanswered(call, error);
  }
  if (rest) yield rest;
}

function unanswered(call: Request, error: unknown): KubeError {
  if (error instanceof KubeError) return error;
  const { code = '', name, message } = error as NodeJS.ErrnoException;
  // A connection tried over both IP families fails with no message of its own.
  const cause = OWN_WORDS[name] ?? (message || code);
  const fault = /CERT|SSL|TLS|SIGNATURE|EPROTO/.test(code) ? 'tls' : undefined;
  return new KubeError(`${call.method} ${call.path} failed: ${cause}`, { fault });
}

async function refused(call: Request, response: IncomingMessage, signed: RequestOptions): Promise<KubeError> {
  const status = response.statusCode;
  const body = await bodyOf(response)
    .then((raw) => failureStatus.parse(JSON.parse(raw)))
    .catch(() => undefined);
  const token = (signed.headers as Record<string, string> | undefined)?.Authorization?.split(' ')[1];
  const cause = body?.message ?? response.statusMessage ?? '';
  return new KubeError(`${call.method} ${call.path} got ${status ?? 'no status'}: ${redact(cause, token)}`, {
    status,
    retryAfterMs: Number(response.headers['retry-after']) * 1000 || undefined,
    kindNotServed: status === 404 && !body?.details?.name,
  });
}
