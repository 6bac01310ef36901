import { dirname, resolve } from 'node:path';
import { archiveInstaller, ENVTEST_ARCHIVE, SERVER_ARCHIVE } from './archives.js';
import { fromCache, fromInstaller } from './cache.js';
import { condaInstallers } from './conda.js';
import { firstAvailable, printProgress } from './context.js';
import { findExecutables, pathFolders } from './executables.js';

/** @import { Entry } from './cache.js' */
/** @import { Context } from './context.js' */
/** @import { ArchiveOptions } from './archives.js' */

/** @typedef {{ etcd: string, kubeApiserver: string, kubectl: string }} Programs */

export const KUBERNETES = '1.34';
const CONDA_SERVER = `kubernetes-server=${KUBERNETES}`;
const CONDA_PACKAGES = [CONDA_SERVER, `kubernetes-client=${KUBERNETES}`, 'etcd'];

/** @type {Entry<Programs>} */
const ENTRY = {
  name: `kubernetes-${KUBERNETES}`,
  title: 'etcd, kube-apiserver and kubectl',
  inspect: (folder) => programsIn([folder]),
};

const ADVICE = [
  `Install etcd, kube-apiserver ${KUBERNETES} and kubectl ${KUBERNETES}, and put them on PATH or name their folder`,
  'in KUBEBUILDER_ASSETS. Either of these does it:',
  `  micromamba create -n fleetwire -c conda-forge ${CONDA_PACKAGES.join(' ')} && micromamba activate fleetwire`,
  `  export KUBEBUILDER_ASSETS="$(setup-envtest use ${KUBERNETES}.x -p path)"`,
].join('\n');

/**
 * The absolute paths of the programs that a local cluster needs. Installs them if they are nowhere.
 * @param {Partial<Context> & ArchiveOptions} [options]
 * @returns {Promise<Programs>}
 */
export function findPrograms({ env = process.env, progress = printProgress, signal, ...archive } = {}) {
  const context = { env, progress, signal };
  const assets = env.KUBEBUILDER_ASSETS ? [resolve(env.KUBEBUILDER_ASSETS)] : [];
  const path = pathFolders(env);
  const installers = [
    ...condaInstallers(CONDA_PACKAGES, context),
    archiveInstaller(ENVTEST_ARCHIVE, archive, context),
  ];
  const sources = [
    { name: 'KUBEBUILDER_ASSETS', get: () => programsIn(assets) },
    { name: 'PATH', get: () => programsIn(path) },
    fromCache(ENTRY, context),
    ...installers.map((installer) => fromInstaller(ENTRY, installer, context)),
    { name: 'KUBEBUILDER_ASSETS and PATH together', get: () => programsIn([...assets, ...path]) },
  ];
  return firstAvailable(sources, { wanted: ENTRY.title, advice: ADVICE }, context);
}

/**
 * Looked for by itself, because envtest's programs do not include it.
 * @param {string} kubeApiserver The one that it will talk to.
 * @param {Partial<Context> & ArchiveOptions} [options]
 * @returns {Promise<string>}
 */
export function findControllerManager(
  kubeApiserver,
  { env = process.env, progress = printProgress, signal, ...archive } = {},
) {
  const context = { env, progress, signal };
  const title = SERVER_ARCHIVE.program;
  /** @param {string[]} folders */
  const inspect = (...folders) => {
    const [found] = findExecutables(title, folders);
    if (!found) throw new Error(`lacks ${title}`);
    return found;
  };
  const entry = { name: `${title}-${KUBERNETES}`, title, inspect };
  const installers = [
    ...condaInstallers([CONDA_SERVER], context),
    archiveInstaller(SERVER_ARCHIVE, archive, context),
  ];
  const sources = [
    { name: dirname(kubeApiserver), get: () => inspect(dirname(kubeApiserver)) },
    { name: 'PATH', get: () => inspect(...pathFolders(env)) },
    fromCache(entry, context),
    ...installers.map((installer) => fromInstaller(entry, installer, context)),
  ];
  const advice = `Put ${title} ${KUBERNETES} or micromamba on PATH.`;
  return firstAvailable(sources, { wanted: title, advice }, context);
}

/**
 * Prefers the programs beside the API server, whose versions match it.
 * @param {string[]} folders
 * @returns {Programs}
 */
function programsIn(folders) {
  if (folders.length === 0) throw new Error('not set');
  const [kubeApiserver] = findExecutables('kube-apiserver', folders);
  const nearestFirst = kubeApiserver ? [dirname(kubeApiserver), ...folders] : folders;
  const [etcd] = findExecutables('etcd', nearestFirst);
  const [kubectl] = findExecutables('kubectl', nearestFirst);
  if (etcd && kubeApiserver && kubectl) return { etcd, kubeApiserver, kubectl };
  const missing = Object.entries({ etcd, 'kube-apiserver': kubeApiserver, kubectl }).filter(
    ([, path]) => !path,
  );
  throw new Error(`lacks ${missing.map(([name]) => name).join(', ')}`);
}
