import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fromCache, fromInstaller } from './cache.js';
import { condaInstallers } from './conda.js';
import { firstAvailable } from './context.js';
import { findExecutables, pathFolders } from './executables.js';
import { findNpm } from './packages.js';
import { runTool } from './processes.js';

/** @import { Entry, Installer } from './cache.js' */
/** @import { Context } from './context.js' */

/**
 * The path of a Node that satisfies the range. Installs one if there is none.
 * @param {string} range `engines.node`, such as `>=22.19`
 * @param {Context} context
 * @returns {Promise<string>}
 */
export async function findNode(range, context) {
  const [, minimum, major] = /^>=\s*((\d+)(?:\.\d+){0,2})$/.exec(range) ?? [];
  if (!minimum || !major) throw new Error(`engines.node must have the form >=22.19, but is '${range}'.`);
  if (isAtLeast(process.version, minimum)) return process.execPath;

  /** @type {Entry<string>} */
  const entry = {
    name: `node-${major}`,
    title: `Node ${major}`,
    inspect: (folder) => nodeIn([folder], minimum, context),
  };
  const installers = [
    ...condaInstallers([`nodejs=${major}`], context),
    npmInstaller(`node@${major}`, context),
  ];
  const sources = [
    fromCache(entry, context),
    { name: 'PATH', get: () => nodeIn(pathFolders(context.env), minimum, context) },
    ...installers.map((installer) => fromInstaller(entry, installer, context)),
  ];
  const advice =
    `This is Node ${process.version}. Install Node ${minimum} or later and put it on PATH, for example from ` +
    `https://nodejs.org/en/download or with \`nvm install ${major}\`.`;
  return firstAvailable(sources, { wanted: `Node ${minimum} or later`, advice }, context);
}

/**
 * @param {string} version
 * @param {string} minimum
 * @returns {boolean}
 */
function isAtLeast(version, minimum) {
  const parts = /^v(\d+)\.(\d+)\.(\d+)/m.exec(version)?.slice(1).map(Number) ?? [];
  const differences = minimum.split('.').map((part, index) => (parts[index] ?? -1) - Number(part));
  return (differences.find((difference) => difference !== 0) ?? 0) >= 0;
}

/**
 * @param {string[]} folders
 * @param {string} minimum
 * @param {Context} context
 * @returns {Promise<string>}
 */
async function nodeIn(folders, minimum, context) {
  const unfit = [];
  for (const node of findExecutables('node', folders)) {
    const version = await runTool(node, ['--version'], context).catch(() => 'unable to run');
    if (isAtLeast(version, minimum)) return node;
    unfit.push(`${node} is ${version}`);
  }
  throw new Error(unfit.join(', ') || 'has no node');
}

/**
 * @param {string} spec
 * @param {Context} context
 * @returns {Installer}
 */
function npmInstaller(spec, context) {
  return {
    name: `npm's ${spec} package`,
    prepare() {
      const npm = findNpm(context.env);
      return async (folder) => {
        await writeFile(join(folder, 'package.json'), '{ "private": true }\n');
        const args = ['install', '--prefix', folder, '--no-audit', '--no-fund', spec];
        await runTool(npm, args, { ...context, cwd: folder });
        return join(folder, 'node_modules', 'node', 'bin');
      };
    },
  };
}
