import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { basename } from 'node:path';

/** @import { ChildProcess } from 'node:child_process' */
/** @import { Context } from './context.js' */

const KILL_AFTER_MS = 5000;
const KEPT_OUTPUT_CHARACTERS = 8000;

/**
 * The exit code by which a shell reports death by a signal.
 * @param {NodeJS.Signals} signal
 * @returns {number}
 */
export function exitCodeFor(signal) {
  return 128 + constants.signals[signal];
}

/**
 * @param {ChildProcess} child
 * @returns {Promise<number>} its exit code, once it has ended
 */
export function ended(child) {
  return new Promise((resolve, reject) => {
    child.once('error', reject);
    child.once('close', (code, signal) => resolve(signal ? exitCodeFor(signal) : (code ?? 1)));
  });
}

/**
 * Runs a set-up command to its end. What it printed is returned, or goes into the error.
 * @param {string} program
 * @param {string[]} args
 * @param {Context & { cwd?: string }} context
 * @returns {Promise<string>}
 */
export async function runTool(program, args, { env, signal, cwd }) {
  signal?.throwIfAborted();
  // A process group of its own lets us stop its children too. With no signal to do that by,
  // it stays in our group, where the terminal's Ctrl-C reaches it.
  const child = spawn(program, args, { env, cwd, detached: !!signal, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (/** @type {string} */ text) => {
      output = (output + text).slice(-KEPT_OUTPUT_CHARACTERS);
    });
  }

  /** @type {NodeJS.Timeout | undefined} */
  let killTimer;
  const stop = () => {
    signalGroup(child, 'SIGTERM');
    killTimer = setTimeout(() => signalGroup(child, 'SIGKILL'), KILL_AFTER_MS);
  };
  signal?.addEventListener('abort', stop);
  try {
    const code = await ended(child);
    signal?.throwIfAborted();
    if (code !== 0) throw new Error(`${basename(program)} ended with code ${code}\n${output}`.trim());
    return output.trim();
  } finally {
    signal?.removeEventListener('abort', stop);
    clearTimeout(killTimer);
  }
}

/**
 * @param {ChildProcess} leader
 * @param {NodeJS.Signals} signal
 */
function signalGroup({ pid }, signal) {
  try {
    if (pid) process.kill(-pid, signal);
  } catch {
    // The whole group has ended already.
  }
}
