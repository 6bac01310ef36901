// The process that lives in a host's namespace and opens sockets there for the test.
import { createSocket } from 'node:dgram';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer, get } from 'node:http';
import { isIP } from 'node:net';
import { text } from 'node:stream/consumers';
import { relay } from './relay.ts';

const REQUEST_TIMEOUT_MS = 2000;
const MOST_REQUESTS = 1_000_000;
const DNS_SERVER = '127.0.0.1';

// Never the system's resolver, which is set up for the machine.
function query(name, type) {
  const resolver = new Resolver({ timeout: REQUEST_TIMEOUT_MS, tries: 1 });
  resolver.setServers([DNS_SERVER]);
  return resolver.resolve(name, type);
}

async function addressOf(name, family) {
  if (isIP(name)) return name;
  return (await query(name, family === 'IPv6' ? 'AAAA' : 'A'))[0];
}

// No agent, so a connection each: kube-proxy picks an endpoint per connection.
async function request(url, family) {
  const hostname = await addressOf(new URL(url).hostname, family);
  const options = { hostname, agent: false, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) };
  const [response] = await once(get(url, options), 'response');
  return text(response);
}

const answerAt = new Map();
let counts = {};
let stopRequests;

const commands = {
  async serve(port, answer) {
    const isListening = answerAt.has(port);
    answerAt.set(port, answer);
    if (isListening) return;
    await once(
      createServer((_request, response) => response.end(answerAt.get(port))).listen(port),
      'listening',
    );
  },
  // The file is that of the namespace of whoever opens it.
  forward: () => writeFile('/proc/sys/net/ipv4/ip_forward', '1'),
  async relay(from, to) {
    await relay(from, to);
  },
  async answers(url, count, family) {
    const attempt = () => request(url, family).catch((error: unknown) => String(error));
    return [...new Set(await Promise.all(Array.from({ length: count }, attempt)))].sort();
  },
  // One after the other, since both cores are needed for the fleet.
  startRequests(urls) {
    counts = {};
    const stopped = new AbortController();
    const sending = (async () => {
      for (let sent = 0; !stopped.signal.aborted && sent < MOST_REQUESTS; sent++) {
        const answer = await request(urls[sent % urls.length], 'IPv4').catch((error: unknown) =>
          String(error),
        );
        counts[answer] = (counts[answer] ?? 0) + 1;
      }
      return stopped.signal.aborted ? counts : { 'The requests ran out': 1 };
    })();
    stopRequests = () => (stopped.abort(), sending);
  },
  counts: () => counts,
  stopRequests: () => stopRequests(),
  resolve: (name, type) => query(name, type).catch((error: unknown) => (error as { code: string }).code),
  // Node's resolver hides the names on the records, which glibc and others check.
  async rawReply(name) {
    const labels = name.split('.').map((label) => String.fromCharCode(label.length) + label);
    const [header, question] = ['\0\x01\0\0\0\x01\0\0\0\0\0\0', `${labels.join('')}\0\0\x01\0\x01`];
    const socket = createSocket('udp4');
    socket.send(header + question, 53, DNS_SERVER);
    const reply = once(socket, 'message', { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    return (await reply.finally(() => socket.close()))[0].toString('latin1');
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
