import { once } from 'node:events';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import type { Reply } from './replies.ts';

export interface Listening {
  port: number;
  close(): Promise<void>;
}

export async function listenOnLoopback(server: Server): Promise<Listening> {
  // closeAllConnections() would miss sockets that are still in their TLS handshake.
  const sockets = new Set<Socket>();
  server.on('connection', (socket: Socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  // Closing an idle connection can race with its reuse, which would be a fault that nobody asked for.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        for (const socket of sockets) socket.destroy();
      }),
  };
}

/** The path, still encoded and not normalised, and the query. */
export function splitTarget({ url = '' }: IncomingMessage): { rawPath: string; query: URLSearchParams } {
  const [rawPath = '', ...query] = url.split('?');
  return { rawPath, query: new URLSearchParams(query.join('?')) };
}

export function send(response: ServerResponse, { status, body, headers }: Reply): void {
  const contentType = body === undefined ? {} : { 'content-type': 'application/json; charset=utf-8' };
  response.writeHead(status, { ...contentType, ...headers }).end(JSON.stringify(body));
}
