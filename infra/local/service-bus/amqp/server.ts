import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import rhea, { type Receiver, type Sender, type Session } from 'rhea';
import type { Broker } from './broker.ts';
import { serveInboundLink } from './inbound-link.ts';
import { OutboundLink } from './outbound-link.ts';
import { acceptConnection } from './rhea-internals.ts';

export const HOST = '127.0.0.1';

export interface AmqpServer {
  port: number;
  /** Drops every connection, which releases its sessions. */
  close(): Promise<void>;
}

function serveConnection(broker: Broker, socket: Socket): void {
  const container = rhea.create_container({ autoaccept: false, treat_modified_as_released: false });
  const connection = acceptConnection(container, socket);
  const outbound = new Map<Sender, OutboundLink>();
  const release = (link: Sender): void => {
    outbound.get(link)?.release();
    outbound.delete(link);
  };
  const releaseAll = (): void => outbound.keys().forEach(release);

  connection.on('receiver_open', ({ receiver }: { receiver: Receiver }) =>
    serveInboundLink(broker, receiver),
  );
  connection.on('sender_open', ({ sender }: { sender: Sender }) => {
    const link = new OutboundLink(broker, sender);
    outbound.set(sender, link);
    link.open();
  });
  connection.on('sender_close', ({ sender }: { sender: Sender }) => release(sender));
  connection.on('session_close', ({ session }: { session: Session }) =>
    session.each_sender(release, () => true),
  );
  connection.on('connection_close', releaseAll);
  connection.on('disconnected', releaseAll);
  // rhea hangs up on a client that breaks the protocol; without a listener it would also print or throw.
  connection.on('protocol_error', releaseAll);
  container.on('error', (error: Error) => process.emitWarning(error));
}

export async function listen(broker: Broker, port: number): Promise<AmqpServer> {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
    serveConnection(broker, socket);
  });
  await once(server.listen(port, HOST), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      const closing = [server, ...sockets].map(
        (part) => new Promise((resolve) => part.once('close', resolve)),
      );
      server.close();
      for (const socket of sockets) socket.destroy();
      await Promise.all(closing);
    },
  };
}
