import { createServer, type Server } from 'node:http';
import type { Relay } from './relay.ts';

interface Answer {
  status: number;
  text: string;
  type?: string;
}

async function answer(relay: Relay, path: string | undefined): Promise<Answer> {
  switch (path) {
    // A restart ends no outage of the hub or the queue, so only /readyz reports them.
    case '/healthz':
      return { status: 200, text: 'ok\n' };
    case '/readyz': {
      const problems = relay.problems();
      return { status: problems.length > 0 ? 503 : 200, text: `${problems.join('\n') || 'ok'}\n` };
    }
    case '/metrics':
      return { status: 200, text: await relay.registry.metrics(), type: relay.registry.contentType };
    case undefined:
    default:
      return { status: 404, text: 'Try /healthz, /readyz or /metrics\n' };
  }
}

export function probeServer(relay: Relay): Server {
  return createServer((request, response) => {
    answer(relay, request.url?.split('?')[0]).then(
      ({ status, text, type = 'text/plain' }) =>
        response.writeHead(status, { 'content-type': type }).end(text),
      () => response.writeHead(500).end(),
    );
  });
}
