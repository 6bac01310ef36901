// Runs az and Helm, or in a dry run prints what it would run.
import { execFile } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { messageOf } from '../../runtime/step/errors.ts';
import { progress } from '../common/flags.ts';

export type CommandLine = readonly ['az' | 'helm', ...string[]];

export interface Step {
  title: string;
  command: CommandLine;
  /** Failures that pass with time. A new role takes minutes to reach the service that enforces it. */
  retryOn?: RegExp;
  /** What to try if it fails. */
  advice?: string;
}

export interface Shell {
  /** Gives the path of the new file. */
  write(name: string, contents: string | Uint8Array): Promise<string>;
  /** Gives what the command printed, or undefined if it was not run. */
  run(step: Step): Promise<string | undefined>;
}

const INSTALL = {
  az: 'install the Azure CLI: https://aka.ms/azure-cli',
  helm: 'install Helm 4: https://helm.sh/docs/intro/install',
};
const KEPT_ERROR_CHARACTERS = 4000;
const LONGEST_PAUSE_MS = 30_000;
const STILL_RUNNING_MS = 60_000;

export const word = (text: string): string =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
const lineOf = (command: CommandLine): string => command.map(word).join(' ');

export function execute([program, ...args]: CommandLine): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { maxBuffer: 64 * 2 ** 20 }, (error, stdout, stderr) => {
      const said = stderr.trim().slice(-KEPT_ERROR_CHARACTERS);
      if (!error) resolve(stdout);
      else if (error.code === 'ENOENT') reject(new Error(`${program} is not on PATH; ${INSTALL[program]}`));
      else reject(new Error(said || `${program} ended with ${error.signal ?? error.code ?? 'an error'}`));
    });
    // A prompt that nobody can see must fail instead of waiting.
    child.stdin?.end();
  });
}

export function realShell(folder: string, timeoutMs: number): Shell {
  return {
    async write(name, contents) {
      const path = join(folder, name);
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, contents);
      return path;
    },
    async run(step) {
      progress(`${step.title}\n  $ ${lineOf(step.command)}`);
      const began = Date.now();
      const seconds = (): number => Math.round((Date.now() - began) / 1000);
      const ticker = setInterval(() => progress(`  still running after ${seconds()} s`), STILL_RUNNING_MS);
      try {
        const output = await withRetries(step, timeoutMs);
        progress(`  done in ${seconds()} s`);
        return output;
      } catch (error) {
        const advice = [step.advice, 'It is safe to run the command again'].filter(Boolean).join('. ');
        throw new Error(`${step.title} failed: ${messageOf(error).replace(/\.$/, '')}. ${advice}`, {
          cause: error,
        });
      } finally {
        clearInterval(ticker);
      }
    },
  };
}

async function withRetries({ command, retryOn }: Step, timeoutMs: number): Promise<string> {
  let deadline: number | undefined;
  for (let pauseMs = 500; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
    try {
      return await execute(command);
    } catch (error) {
      const [cause] = retryOn?.exec(messageOf(error)) ?? [];
      deadline ??= Date.now() + timeoutMs;
      if (cause === undefined || Date.now() + pauseMs > deadline) throw error;
      progress(`  not yet (${cause.trim()}); trying again in ${pauseMs / 1000} s`);
      await setTimeout(pauseMs);
    }
  }
}

export const printingShell: Shell = {
  write(name, contents) {
    process.stdout.write(
      typeof contents === 'string'
        ? `cat > ${name} <<'END'\n${contents.trimEnd()}\nEND\n`
        : `# ${name}: ${contents.length} bytes from the package\n`,
    );
    return Promise.resolve(name);
  },
  run({ title, command }) {
    process.stdout.write(`# ${title}\n${lineOf(command)}\n\n`);
    return Promise.resolve(undefined);
  },
};
