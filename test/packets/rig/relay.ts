import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';

/** Passes each connection on. Either side is `{ path }` or `{ host, port }`. Gives a way to stop. */
export async function relay(from, to) {
  const open = new Set<Socket>();
  const forward = (source: Socket, target: Socket) => {
    open.add(source);
    source.on('error', () => target.destroy()).on('close', () => open.delete(source));
    source.pipe(target);
  };
  const server = createServer((near) => {
    const far = connect(to);
    forward(near, far);
    forward(far, near);
  });
  await once(server.listen(from), 'listening');
  return async () => {
    for (const socket of open) socket.destroy();
    await once(server.close(), 'close');
  };
}
