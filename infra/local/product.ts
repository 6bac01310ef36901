// The built relay and function app, as processes that can be stopped and started again.
import { join } from 'node:path';
import { type Child, type Children, nodeFlags } from './child.ts';
import { packagePath } from '../../shared/cli/common/package-path.ts';

export type Environment = Record<string, string>;

export interface ProgramOptions {
  children: Children;
  logDir: string;
  /** The whole environment: a proxy or an identity variable of the user's could send an SDK off this machine. */
  env: Environment;
  signal: AbortSignal | undefined;
}

interface Recipe {
  name: string;
  /** Given the folder of the package to run, if it is not this one. */
  args: (release?: string) => string[];
  /** Finds the loopback port in the program's log. */
  portPattern: RegExp;
  readyPath: string;
}

export class Program {
  url = '';
  readonly #recipe: Recipe;
  readonly #options: ProgramOptions;
  #child: Child | undefined;

  constructor(recipe: Recipe, options: ProgramOptions) {
    this.#recipe = recipe;
    this.#options = options;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** All that the latest run has logged. */
  output(): string {
    return this.#child?.output() ?? '';
  }

  /** `settings` hold for this run only, and so does `release`: the folder of another built package. */
  async start(settings: Environment = {}, release?: string): Promise<void> {
    const { name, args, portPattern, readyPath } = this.#recipe;
    const { children, logDir, env, signal } = this.#options;
    const launch = {
      name,
      command: process.execPath,
      args: [...nodeFlags(), ...args(release)],
      env: { ...env, ...settings },
      logFile: join(logDir, `${name}.log`),
    };
    await children.start(launch, async (child) => {
      this.#child = child;
      this.url = `http://127.0.0.1:${await child.until(() => portPattern.exec(child.output())?.[1], signal)}`;
      const isReady = (): Promise<true | undefined> =>
        fetch(this.url + readyPath).then(
          ({ ok }) => ok || undefined,
          () => undefined,
        );
      await child.until(isReady, signal);
    });
  }

  async stop(signal?: NodeJS.Signals): Promise<number | string | undefined> {
    return this.#child?.stop(signal);
  }
}

export function relayProgram(options: ProgramOptions, name = 'relay'): Program {
  const args = (release = packagePath()): string[] => [join(release, 'dist/relay.js')];
  return new Program({ name, args, portPattern: /"Listening","port":(\d+)/, readyPath: '/readyz' }, options);
}

export function functionsProgram(options: ProgramOptions, app = packagePath()): Program {
  const args = (release = app): string[] => [packagePath('dist/functions-host.js'), '--app', release];
  const portPattern = /"host ready".*?127\.0\.0\.1:(\d+)/;
  return new Program({ name: 'functions', args, portPattern, readyPath: '/api/health' }, options);
}
