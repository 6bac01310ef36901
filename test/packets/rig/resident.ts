// The process that lives in a host's namespace and opens sockets there for the test.
import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { text } from 'node:stream/consumers';
import { relay } from './relay.ts';

const REQUEST_TIMEOUT_MS = 2000;

// No agent, so a connection each: kube-proxy picks an endpoint per connection.
const request = (url) =>
  new Promise<string>((resolve, reject) => {
    const options = { agent: false, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) };
    get(url, options, (response) => resolve(text(response))).on('error', reject);
  });

const commands = {
  async serve(port, answer) {
    await once(createServer((_request, response) => response.end(answer)).listen(port), 'listening');
  },
  async relay(from, to) {
    await relay(from, to);
  },
  async answers(url, count) {
    const attempt = () => request(url).catch((error: unknown) => String(error));
    return [...new Set(await Promise.all(Array.from({ length: count }, attempt)))].sort();
  },
};

async function obey({ id, command, args }) {
  try {
    process.send?.({ id, value: await commands[command](...args) });
  } catch (error) {
    process.send?.({ id, error: String(error) });
  }
}

process.on('message', (message: Parameters<typeof obey>[0]) => void obey(message));
// Ending takes the namespace along, even if the test was killed.
process.on('disconnect', () => process.exit());
process.send?.({ id: 0 });
