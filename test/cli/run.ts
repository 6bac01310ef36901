import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { nodeFlags } from '../../infra/local/child.ts';

const CLI = join(import.meta.dirname, '../../dist/cli.js');

const { NODE_COMPILE_CACHE } = process.env;

/** Runs the built command with no environment but `env`, so that it never sees a real kubeconfig. */
export const fleetwire = (args: string[], env: Record<string, string>) =>
  new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(
      process.execPath,
      [...nodeFlags(), CLI, ...args],
      { env: { ...env, NODE_COMPILE_CACHE }, timeout: 80_000, maxBuffer: 2 ** 24 },
      (error, stdout, stderr) => resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
