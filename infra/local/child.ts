import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, statSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';

export interface Launch {
  name: string;
  command: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  logFile: string;
}

const START_TIMEOUT_MS = 120_000;
const STOP_TIMEOUT_MS = 8000;

/** For V8's flags, most of which NODE_OPTIONS refuses. */
export const nodeFlags = (): string[] => process.env.FLEETWIRE_NODE_FLAGS?.match(/\S+/g) ?? [];

/** One process of the local fleet, with its output in a log file. */
export class Child {
  /** Resolves, with an explanation, only if the process ends without being asked to. */
  readonly crashed: Promise<Error>;
  readonly #launch: Launch;
  readonly #process: ChildProcess;
  readonly #ended: Promise<number | string>;
  readonly #logStart: number;
  #isStopping = false;

  constructor(launch: Launch) {
    this.#launch = launch;
    const log = openSync(launch.logFile, 'a');
    this.#logStart = statSync(launch.logFile).size;
    // All that is passed on of the user's environment. These only tune speed.
    const { GOGC, GOMAXPROCS, NODE_COMPILE_CACHE } = process.env;
    const env = { GOGC, GOMAXPROCS, NODE_COMPILE_CACHE, ...launch.env };
    this.#process = spawn(launch.command, launch.args, { env, stdio: ['ignore', log, log] });
    closeSync(log);
    this.#ended = new Promise((resolve) => {
      this.#process.on('exit', (code, signal) => resolve(code ?? signal ?? 0));
      this.#process.on('error', (error) => resolve(error.message));
    });
    this.crashed = new Promise((resolve) => {
      void this.#ended.then((how) => {
        if (!this.#isStopping) resolve(this.#explain(`ended (${how})`));
      });
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  /** All that this run has logged. */
  output(): string {
    return readFileSync(this.#launch.logFile).subarray(this.#logStart).toString();
  }

  /** Polls until `probe` gives a value. */
  async until<T>(probe: () => Promise<T | undefined> | T | undefined, signal?: AbortSignal): Promise<T> {
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (Date.now() < deadline) {
      signal?.throwIfAborted();
      if (this.#isStopping) throw new Error(`${this.#launch.name} was stopped while it started`);
      const value = await probe();
      if (value !== undefined) return value;
      const crash = await Promise.race([this.crashed, setTimeout(50)]);
      if (crash) throw crash;
    }
    throw this.#explain(`was not ready within ${START_TIMEOUT_MS / 1000} s`);
  }

  /** Resolves with the exit code, or the name of the signal that ended the process. */
  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | string> {
    this.#isStopping = true;
    this.#process.kill(signal);
    const force = globalThis.setTimeout(() => this.#process.kill('SIGKILL'), STOP_TIMEOUT_MS);
    return this.#ended.finally(() => clearTimeout(force));
  }

  #explain(what: string): Error {
    const tail = this.output().trimEnd().split('\n').slice(-12).join('\n');
    return new Error(`${this.#launch.name} ${what}. The end of its log:\n${tail}`);
  }
}

/** Starts and remembers processes, so that all of them can be stopped whatever went wrong. */
export class Children {
  readonly #all: Child[] = [];
  readonly #crash = Promise.withResolvers<Error>();
  #isClosed = false;

  /** The first process that ended by itself after it had become ready. */
  get crashed(): Promise<Error> {
    return this.#crash.promise;
  }

  async start<T>(launch: Launch, ready: (child: Child) => Promise<T>): Promise<{ child: Child; value: T }> {
    // A start that is still under way when another has failed must not outlive the clean-up.
    if (this.#isClosed) throw new Error(`${launch.name} was not started, because the fleet is stopping`);
    const child = new Child(launch);
    this.#all.push(child);
    const value = await ready(child);
    void child.crashed.then(this.#crash.resolve);
    return { child, value };
  }

  async kill(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#all.map((child) => child.stop('SIGKILL')));
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** For programs that cannot pick a port themselves. Another process may take ours first, so it tries again. */
export async function withFreePorts<T>(
  start: (port: number, another: number) => Promise<T>,
  tries = 3,
): Promise<T> {
  try {
    return await start(...(await Promise.all([freePort(), freePort()])));
  } catch (error) {
    if (tries > 1 && String(error).includes('address already in use')) return withFreePorts(start, tries - 1);
    throw error;
  }
}
