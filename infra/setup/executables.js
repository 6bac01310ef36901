import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';

/**
 * @param {string} path
 * @returns {boolean}
 */
export function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * @param {NodeJS.ProcessEnv} env
 * @returns {string[]}
 */
export function pathFolders(env) {
  return (env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
}

/**
 * Every executable of that name, in the order of the folders.
 * @param {string} name
 * @param {string[]} folders
 * @returns {string[]}
 */
export function findExecutables(name, folders) {
  return folders.map((folder) => join(folder, name)).filter(isExecutable);
}

/**
 * @param {string} program
 * @param {NodeJS.ProcessEnv} env
 * @returns {NodeJS.ProcessEnv}
 */
export function withFirstOnPath(program, env) {
  return { ...env, PATH: [dirname(program), env.PATH].filter(Boolean).join(delimiter) };
}
