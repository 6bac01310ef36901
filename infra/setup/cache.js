// A cache entry is a symbolic link to a folder of programs. Each install gets a folder of its own, which
// never moves (conda environments cannot), and is linked only once it is complete. So no lock is needed,
// and what an interrupted install leaves behind is never used.
import { mkdir, mkdtemp, realpath, rename, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** @import { Context, Source } from './context.js' */

/**
 * @template T
 * @typedef {object} Entry
 * @property {string} name
 * @property {string} title How progress lines call it.
 * @property {(folder: string) => T | Promise<T>} inspect Finds the programs in a folder, or throws.
 */

/**
 * @typedef {object} Installer
 * @property {string} name
 * @property {() => Install} prepare Throws if this way of installing is not there to try.
 */

/** @typedef {(emptyFolder: string) => Promise<string>} Install Resolves to the folder with the programs. */

/**
 * @param {NodeJS.ProcessEnv} env
 * @returns {string}
 */
function cacheFolder(env) {
  if (env.FLEETWIRE_CACHE_DIR) return resolve(env.FLEETWIRE_CACHE_DIR);
  if (env.XDG_CACHE_HOME) return resolve(env.XDG_CACHE_HOME, 'fleetwire');
  return resolve(env.HOME ?? homedir(), '.cache', 'fleetwire');
}

/**
 * @template T
 * @param {Entry<T>} entry
 * @param {Context} context
 * @returns {Source<T>}
 */
export function fromCache(entry, { env }) {
  const cache = cacheFolder(env);
  return { name: `the cache (${cache})`, get: () => read(entry, cache) };
}

/**
 * @template T
 * @param {Entry<T>} entry
 * @param {Installer} installer
 * @param {Context} context
 * @returns {Source<T>}
 */
export function fromInstaller(entry, installer, { env, progress }) {
  const cache = cacheFolder(env);
  return {
    name: installer.name,
    get() {
      const install = installer.prepare();
      progress(`installing ${entry.title} into ${cache}, using ${installer.name}`);
      return fill(entry, cache, install);
    },
  };
}

/**
 * @template T
 * @param {Entry<T>} entry
 * @param {string} cache
 * @returns {Promise<T>}
 */
async function read(entry, cache) {
  const folder = await realpath(join(cache, entry.name)).catch(() => undefined);
  if (!folder) throw new Error('not there');
  return entry.inspect(folder);
}

/**
 * @template T
 * @param {Entry<T>} entry
 * @param {string} cache
 * @param {Install} install
 * @returns {Promise<T>}
 */
async function fill(entry, cache, install) {
  await mkdir(join(cache, 'installs'), { recursive: true });
  const folder = await mkdtemp(join(cache, 'installs', `${entry.name}-`));
  let linked = false;
  try {
    const programs = await realpath(await install(folder));
    const found = await entry.inspect(programs);
    const finishedFirst = await read(entry, cache).catch(() => undefined);
    if (finishedFirst) return finishedFirst;
    // Renaming replaces a broken entry in one step, which symlink() alone cannot.
    await symlink(programs, join(folder, 'link'));
    await rename(join(folder, 'link'), join(cache, entry.name));
    linked = true;
    return found;
  } finally {
    if (!linked) await rm(folder, { recursive: true, force: true });
  }
}
