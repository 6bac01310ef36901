import { basename, join } from 'node:path';
import { findExecutables, isExecutable, pathFolders } from './executables.js';
import { runTool } from './processes.js';

/** @import { Installer } from './cache.js' */
/** @import { Context } from './context.js' */

/**
 * An installer for each conda client, quickest first.
 * @param {string[]} packages
 * @param {Context} context
 * @returns {Installer[]}
 */
export function condaInstallers(packages, context) {
  return ['micromamba', 'mamba', 'conda'].map((name) => ({
    name,
    prepare() {
      const client = findClient(name, context.env);
      return async (folder) => {
        const prefix = join(folder, 'env');
        const channel = ['--override-channels', '--channel', 'conda-forge'];
        await runTool(
          client,
          ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...packages],
          context,
        );
        return join(prefix, 'bin');
      };
    },
  }));
}

/**
 * @param {string} name
 * @param {NodeJS.ProcessEnv} env
 * @returns {string}
 */
function findClient(name, env) {
  // In an initialised shell the client may be only a function, with its program named by one of these.
  const named = [env.MAMBA_EXE, env.CONDA_EXE].find(
    (path) => path && basename(path) === name && isExecutable(path),
  );
  const client = findExecutables(name, pathFolders(env))[0] ?? named;
  if (!client) throw new Error('not on PATH');
  return client;
}
