// The Kubernetes project's archive of etcd, kube-apiserver and kubectl, the one that setup-envtest uses.
import { createHash } from 'node:crypto';
import { readdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findExecutables, pathFolders } from './executables.js';
import { runTool } from './processes.js';

/** @import { Installer } from './cache.js' */
/** @import { Context } from './context.js' */

/**
 * @typedef {object} ArchiveOptions
 * @property {string} [archiveBaseUrl] The folder that holds the archives. Also FLEETWIRE_ENVTEST_URL.
 * @property {Record<string, string>} [archiveChecksums] SHA-512 in hex, by platform such as `linux-amd64`.
 */

const RELEASE = 'envtest-v1.34.1';
const OFFICIAL_BASE_URL = `https://github.com/kubernetes-sigs/controller-tools/releases/download/${RELEASE}`;

/**
 * From envtest-releases.yaml in kubernetes-sigs/controller-tools.
 * @type {Record<string, string>}
 */
const OFFICIAL_CHECKSUMS = {
  'linux-amd64':
    'c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd',
  'linux-arm64':
    'bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903',
  'darwin-amd64':
    'd9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0',
  'darwin-arm64':
    '43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809',
};

/**
 * @param {ArchiveOptions} options
 * @param {Context} context
 * @returns {Installer}
 */
export function envtestInstaller({ archiveBaseUrl, archiveChecksums = OFFICIAL_CHECKSUMS }, context) {
  const platform = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;
  const baseUrl = archiveBaseUrl ?? context.env.FLEETWIRE_ENVTEST_URL ?? OFFICIAL_BASE_URL;
  const url = `${baseUrl.replace(/\/$/, '')}/${RELEASE}-${platform}.tar.gz`;
  return {
    name: url,
    prepare() {
      const checksum = archiveChecksums[platform];
      if (!checksum) throw new Error(`there is no archive for ${platform}`);
      const [tar] = findExecutables('tar', pathFolders(context.env));
      if (!tar) throw new Error('tar is not on PATH');
      return async (folder) => {
        const archive = join(folder, 'envtest.tar.gz');
        await writeFile(archive, await download(url, checksum, context.signal));
        await runTool(tar, ['-xzf', archive, '-C', folder], context);
        await rm(archive);
        const apiServer = await findFile('kube-apiserver', folder);
        if (!apiServer) throw new Error('the archive holds no kube-apiserver');
        return dirname(apiServer);
      };
    },
  };
}

/**
 * @param {string} url
 * @param {string} checksum
 * @param {AbortSignal | undefined} signal
 * @returns {Promise<Buffer>}
 */
async function download(url, checksum, signal) {
  const response = await fetch(url, { signal });
  const content = Buffer.from(await response.arrayBuffer());
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const actual = createHash('sha512').update(content).digest('hex');
  if (actual !== checksum) throw new Error(`wrong checksum: its SHA-512 is ${actual}, not ${checksum}`);
  return content;
}

/**
 * @param {string} name
 * @param {string} folder
 * @returns {Promise<string | undefined>}
 */
async function findFile(name, folder) {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isFile() && entry.name === name) return path;
    const found = entry.isDirectory() && (await findFile(name, path));
    if (found) return found;
  }
  return undefined;
}
