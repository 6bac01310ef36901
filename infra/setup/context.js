// Set-up runs before any package is installed and on Node 18, so this folder is plain JavaScript
// that imports only Node's own modules.

/**
 * @typedef {object} Context
 * @property {NodeJS.ProcessEnv} env Where to look for programs and the cache; installers inherit it.
 * @property {(line: string) => void} progress
 * @property {AbortSignal} [signal] Stops a running installer.
 */

/**
 * One place to get something from. `get` throws to say why it could not.
 * @template T
 * @typedef {{ name: string, get: () => T | Promise<T> }} Source
 */

/** @param {string} line */
export function printProgress(line) {
  process.stderr.write(`fleetwire: ${line}\n`);
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function messageOf(error) {
  if (!(error instanceof Error)) return String(error);
  return error.cause instanceof Error ? `${error.message}: ${error.cause.message}` : error.message;
}

/**
 * Takes from the first source that works. Failing all, says what was tried and what to do.
 * @template T
 * @param {Source<T>[]} sources
 * @param {{ wanted: string, advice: string }} wording
 * @param {Context} context
 * @returns {Promise<T>}
 */
export async function firstAvailable(sources, { wanted, advice }, { signal }) {
  const failures = [];
  for (const source of sources) {
    try {
      return await source.get();
    } catch (error) {
      signal?.throwIfAborted();
      failures.push(`  - ${source.name}: ${messageOf(error).replaceAll('\n', '\n      ')}`);
    }
  }
  throw new Error([`Could not find or install ${wanted}. Tried:`, ...failures, advice].join('\n'));
}
