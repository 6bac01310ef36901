import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findExecutables, pathFolders } from './executables.js';
import { runTool } from './processes.js';

/** @import { Context } from './context.js' */

/**
 * @typedef {object} LockedPackage
 * @property {string} [version]
 * @property {string} [integrity]
 * @property {boolean} [optional]
 * @property {string[]} [os]
 * @property {string[]} [cpu]
 * @property {Record<string, string>} [optionalDependencies]
 */

/** @typedef {Record<string, LockedPackage>} Packages By folder, such as `node_modules/zod`. */

/**
 * @param {NodeJS.ProcessEnv} env
 * @returns {string}
 */
export function findNpm(env) {
  const [npm] = findExecutables('npm', pathFolders(env));
  if (!npm) throw new Error('npm is not on PATH');
  return npm;
}

/**
 * Runs `npm ci` unless node_modules already matches the lock file, whoever installed it.
 * @param {string} root
 * @param {Context} context
 * @returns {Promise<void>}
 */
export async function ensurePackages(root, context) {
  if (isInstalled(root)) return;
  context.progress('installing packages with npm ci');
  const args = ['ci', '--include=dev', '--include=optional', '--no-audit', '--no-fund'];
  await runTool(findNpm(context.env), args, { ...context, cwd: root });
}

/**
 * Goes by content, not times: npm ends every install by listing what it installed in a hidden lock file.
 * @param {string} root
 * @returns {boolean}
 */
function isInstalled(root) {
  const locked = readPackages(join(root, 'package-lock.json'));
  const installed = readPackages(join(root, 'node_modules', '.package-lock.json'));
  if (!locked || !installed) return false;
  return Object.entries(locked).every(([folder, wanted]) => {
    if (folder === '') return true;
    const actual = installed[folder];
    if (!actual) return wanted.optional === true;
    return (
      actual.version === wanted.version &&
      (!actual.integrity || !wanted.integrity || actual.integrity === wanted.integrity) &&
      existsSync(join(root, folder)) &&
      hasNativePart(wanted, locked, installed)
    );
  });
}

/**
 * Native code comes in optional packages, which an install on an old Node or another platform leaves out.
 * @param {LockedPackage} parent
 * @param {Packages} locked
 * @param {Packages} installed
 * @returns {boolean}
 */
function hasNativePart({ optionalDependencies = {} }, locked, installed) {
  const forThisMachine = Object.keys(optionalDependencies)
    .map((name) => `node_modules/${name}`)
    .filter(
      (folder) =>
        locked[folder]?.os?.includes(process.platform) && locked[folder].cpu?.includes(process.arch),
    );
  return forThisMachine.length === 0 || forThisMachine.some((folder) => folder in installed);
}

/**
 * @param {string} lockFile
 * @returns {Packages | undefined}
 */
function readPackages(lockFile) {
  try {
    /** @type {unknown} */
    const lock = JSON.parse(readFileSync(lockFile, 'utf8'));
    return /** @type {{ packages?: Packages }} */ (lock).packages;
  } catch {
    return undefined;
  }
}
