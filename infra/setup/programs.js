import { dirname, resolve } from 'node:path';
import { fromCache, fromInstaller } from './cache.js';
import { condaInstallers } from './conda.js';
import { firstAvailable, printProgress } from './context.js';
import { envtestInstaller } from './envtest.js';
import { findExecutables, pathFolders } from './executables.js';

/** @import { Entry } from './cache.js' */
/** @import { Context } from './context.js' */
/** @import { ArchiveOptions } from './envtest.js' */

/** @typedef {{ etcd: string, kubeApiserver: string, kubectl: string }} Programs */

export const KUBERNETES = '1.34';
const CONDA_PACKAGES = [`kubernetes-server=${KUBERNETES}`, `kubernetes-client=${KUBERNETES}`, 'etcd'];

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
  const installers = [...condaInstallers(CONDA_PACKAGES, context), envtestInstaller(archive, context)];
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
