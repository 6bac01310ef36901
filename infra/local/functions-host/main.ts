import { setTimeout as sleep } from 'node:timers/promises';
import { Command, InvalidArgumentError } from 'commander';
import { disableNagle } from '../../../shared/queue/no-delay.ts';
import { messageOf } from '../../../shared/runtime/step/errors.ts';
import { startHost } from './host.ts';
import { captureConsole, log } from './log.ts';

const SHUTDOWN_LIMIT_MS = 30_000;

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Expected 0 to 65535.');
  return Number(text);
}

async function runUntil(signalled: Promise<unknown>, app: string, port: number): Promise<void> {
  const host = await startHost(app, port);
  log('info', 'host ready', { url: host.url });
  await signalled;
  log('info', 'host stopping');
  await host.stop().catch((error: unknown) => log('error', messageOf(error)));
}

async function giveUpAfter(signalled: Promise<unknown>): Promise<void> {
  await signalled;
  await sleep(SHUTDOWN_LIMIT_MS);
  log('warn', `Work was still running ${SHUTDOWN_LIMIT_MS / 1000} s after the signal to stop.`);
}

const { app, port } = new Command('functions-host')
  .description('Runs a function app locally, standing in for the Azure Functions host')
  .requiredOption('--app <directory>', 'the folder with host.json and package.json')
  .option('--port <number>', 'the loopback port for HTTP, or 0 for a free one', parsePort, 0)
  .parse()
  .opts<{ app: string; port: number }>();

const signalled = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
captureConsole();
disableNagle();

// The app may hold sockets and timers open, so the process is ended once its output has been written.
try {
  await Promise.race([runUntil(signalled, app, port), giveUpAfter(signalled)]);
  process.stdout.write('', () => process.exit(0));
} catch (error) {
  process.stderr.write(`${messageOf(error)}\n`, () => process.exit(1));
}
