import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { unescape } from 'node:querystring';
import { finished } from 'node:stream/promises';
import { messageOf } from '../../../shared/runtime/step/errors.ts';
import { log } from './log.ts';

const HOST = '127.0.0.1';

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
}

export interface Route {
  methods: string[];
  /** Plain segments, whose case does not matter, and `{name}` segments. */
  path: string;
  handle(request: IncomingMessage, url: URL, parameters: Record<string, string>): Reply | Promise<Reply>;
}

export interface HttpServer {
  url: string;
  /** Takes no more requests, and resolves when those under way have been answered. */
  stop(): Promise<void>;
}

function segmentsOf(path: string): string[] {
  return path.split('/').filter(Boolean);
}

function matchPath(template: string, path: string): Record<string, string> | undefined {
  const expected = segmentsOf(template);
  const actual = segmentsOf(path).map((segment) => unescape(segment));
  if (expected.length !== actual.length) return undefined;
  const parameters: Record<string, string> = {};
  for (const [index, segment] of expected.entries()) {
    const value = actual[index] ?? '';
    if (segment.startsWith('{')) parameters[segment.slice(1, -1)] = value;
    else if (segment.toLowerCase() !== value.toLowerCase()) return undefined;
  }
  return parameters;
}

function dispatch(routes: Route[], request: IncomingMessage): Reply | Promise<Reply> {
  const url = new URL(`http://${HOST}:${request.socket.localPort ?? 0}${request.url ?? '/'}`);
  for (const route of routes) {
    const parameters = route.methods.includes(request.method ?? '') && matchPath(route.path, url.pathname);
    if (parameters) return route.handle(request, url, parameters);
  }
  return { status: 404 };
}

export async function serve(routes: Route[], port: number): Promise<HttpServer> {
  const underWay = new Set<Promise<void>>();
  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    try {
      const reply = server.listening ? await dispatch(routes, request) : { status: 503 };
      await finished(response.writeHead(reply.status, reply.headers).end(reply.body));
    } catch (error) {
      log('warn', `Could not answer ${request.url ?? ''}: ${messageOf(error)}`);
      response.destroy();
    }
  };
  const server = createServer((request, response) => {
    const answering = answer(request, response).finally(() => underWay.delete(answering));
    underWay.add(answering);
  });
  await once(server.listen(port, HOST), 'listening');
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}`,
    async stop() {
      server.close();
      await Promise.all(underWay);
    },
  };
}
