import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { ServiceBusClient } from '@azure/service-bus';
import { build } from 'esbuild';
import { expect, onTestFinished } from 'vitest';
import { nodeFlags } from '../../../infra/local/child.ts';
import { startServiceBus } from '../../../infra/local/service-bus/index.ts';

const QUEUE = 'work';
const NEW_YEAR = '0 0 0 1 1 *';

interface Line {
  level: string;
  message: string;
  function?: string;
  url?: string;
}

interface Setup {
  hostJson?: object;
  serviceBus?: object;
  env?: Record<string, string>;
  broker?: object;
}

/** Bundles the host and the sample app the way that the real ones are, each with its own libraries. */
export async function buildBundles() {
  const directory = await mkdtemp(join(tmpdir(), 'functions-host-'));
  await build({
    entryPoints: {
      host: join(import.meta.dirname, '../../../infra/local/functions-host/main.ts'),
      app: join(import.meta.dirname, 'functions.ts'),
    },
    outdir: directory,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    platform: 'node',
    format: 'esm',
    external: ['@azure/functions-core'],
    banner: {
      js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
    },
  });
  return { directory, remove: () => rm(directory, { recursive: true }) };
}

/** Runs a broker and the host until the test ends. */
export async function launch(bundles: string, { hostJson, serviceBus, env, broker }: Setup = {}) {
  const appDirectory = await mkdtemp(join(bundles, 'app-'));
  const settings = { version: '2.0', extensions: { serviceBus }, ...hostJson };
  await writeFile(join(appDirectory, 'host.json'), JSON.stringify(settings));
  await writeFile(join(appDirectory, 'package.json'), JSON.stringify({ main: '../app.mjs' }));

  const bus = await startServiceBus({ queue: QUEUE, ...broker });
  const client = new ServiceBusClient(bus.connectionString, { retryOptions: { retryDelayInMs: 50 } });
  const sender = client.createSender(QUEUE);
  const child = spawn(process.execPath, [...nodeFlags(), join(bundles, 'host.mjs'), '--app', appDirectory], {
    env: {
      NODE_COMPILE_CACHE: join(bundles, 'cache'),
      BUS: bus.connectionString,
      QUEUE,
      SCHEDULE: NEW_YEAR,
      ...env,
    },
  });
  const exited = Promise.all([once(child, 'close'), text(child.stderr)]).then(([[code], stderr]) => ({
    code,
    stderr,
  }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
    await client.close();
    await bus.stop();
  });

  const lines: Line[] = [];
  createInterface(child.stdout).on('line', (line) => lines.push(JSON.parse(line)));
  const messages = () => lines.map(({ message }) => message);
  const logged = (message: string) => expect.poll(messages).toContain(message);
  const request = async (method: string, path: string, init: RequestInit = {}) => {
    await logged('host ready');
    return fetch(`${lines.find(({ url }) => url)?.url}${path}`, { method, ...init });
  };

  return {
    bus,
    sender,
    child,
    exited,
    lines,
    messages,
    logged,
    request,
    events: () => messages().filter((message) => /^(start|end) /.test(message)),
    send: (sessionId: string, id: string, job = {}) =>
      sender.sendMessages({ sessionId, body: { id, ...job } }),
    open: (gate: string) => request('POST', `/api/gates/${gate}`),
    async counts(name: string) {
      const status = (await (await request('GET', '/admin/host/status')).json()) as {
        functions: Record<string, object>;
      };
      return status.functions[name];
    },
  };
}
