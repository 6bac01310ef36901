// Sets up what is missing (Node, packages and, with --build, the build and the cluster programs),
// then runs a script.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf, printProgress } from './context.js';
import { withFirstOnPath } from './executables.js';
import { findNode } from './node.js';
import { ensurePackages } from './packages.js';
import { ended, exitCodeFor, runTool } from './processes.js';
import { findPrograms } from './programs.js';

/** @import { ChildProcess } from 'node:child_process' */

const USAGE = 'usage: node infra/setup/run.js [--build] SCRIPT [ARGS...]';
const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** @type {NodeJS.Signals[]} */
const FORWARDED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/** @returns {string} */
function requiredNodeRange() {
  /** @type {unknown} */
  const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  return /** @type {{ engines?: { node?: string } }} */ (manifest).engines?.node ?? '';
}

/**
 * @param {boolean} build
 * @param {AbortSignal} signal
 * @returns {Promise<{ node: string, env: NodeJS.ProcessEnv }>}
 */
async function setUp(build, signal) {
  const progress = printProgress;
  const node = await findNode(requiredNodeRange(), { env: process.env, progress, signal });
  const context = { env: withFirstOnPath(node, process.env), progress, signal };
  await ensurePackages(ROOT, context);
  if (build) {
    const output = await runTool(node, [join(ROOT, 'infra', 'build.ts')], { ...context, cwd: ROOT });
    if (output) process.stderr.write(`${output}\n`);
    await findPrograms(context);
  }
  signal.throwIfAborted();
  return { node, env: context.env };
}

/**
 * @param {string[]} args
 * @returns {Promise<number>} the exit code
 */
async function main(args) {
  const build = args[0] === '--build';
  const command = args.slice(build ? 1 : 0);
  if (!command[0] || command[0].startsWith('-')) {
    printProgress(USAGE);
    return 2;
  }

  const interruption = new AbortController();
  /** @type {ChildProcess | undefined} */
  let script;
  for (const signal of FORWARDED_SIGNALS) {
    process.on(signal, () => (script ? script.kill(signal) : interruption.abort(exitCodeFor(signal))));
  }

  try {
    const { node, env } = await setUp(build, interruption.signal);
    script = spawn(node, command, { env, stdio: 'inherit' });
    return await ended(script);
  } catch (error) {
    if (interruption.signal.aborted) return Number(interruption.signal.reason);
    printProgress(messageOf(error));
    return 1;
  }
}

process.exitCode = await main(process.argv.slice(2));
