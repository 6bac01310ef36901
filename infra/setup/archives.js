// The Kubernetes project's own archives, for machines that have no conda client.
import { createHash } from 'node:crypto';
import { readdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findExecutables, pathFolders } from './executables.js';
import { runTool } from './processes.js';

/** @import { Installer } from './cache.js' */
/** @import { Context } from './context.js' */

/**
 * @typedef {object} ArchiveOptions
 * @property {Record<string, string>} [archiveChecksums] SHA-512 in hex, by platform such as `linux-amd64`.
 */

/**
 * @typedef {object} Archive
 * @property {string} baseUrl
 * @property {string} name Of the file, before the platform.
 * @property {string} program The one whose folder is wanted.
 * @property {string[]} paths What to unpack. All, if empty.
 * @property {Record<string, string>} checksums
 */

/**
 * etcd, kube-apiserver and kubectl, as setup-envtest gets them. The checksums are from envtest-releases.yaml in
 * kubernetes-sigs/controller-tools.
 * @type {Archive}
 */
export const ENVTEST_ARCHIVE = {
  baseUrl: 'https://github.com/kubernetes-sigs/controller-tools/releases/download/envtest-v1.34.1',
  name: 'envtest-v1.34.1',
  program: 'kube-apiserver',
  paths: [],
  checksums: {
    'linux-amd64':
      'c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd',
    'linux-arm64':
      'bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903',
    'darwin-amd64':
      'd9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0',
    'darwin-arm64':
      '43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809',
  },
};

/**
 * The release's server programs, which are built only for Linux. The checksums are from CHANGELOG-1.34.md in
 * kubernetes/kubernetes.
 * @type {Archive}
 */
export const SERVER_ARCHIVE = {
  baseUrl: 'https://dl.k8s.io/v1.34.3',
  name: 'kubernetes-server',
  program: 'kube-controller-manager',
  paths: ['kubernetes/server/bin/kube-controller-manager'],
  checksums: {
    'linux-amd64':
      '6dacc62cf3def4873c680bd308fa88eb0ee857e4ca4e19723921172f7e6d4f7f774ea7742d59fa051807856896affb4fe86e55fc2612e2c3f729e5e10cde3200',
    'linux-arm64':
      '788e89509219b22e08ec436bc4ba39ccf47237b78253bdb26b1d2287c22d2edabacb8f2102d657fd259e3c7d2d2b671ba33ca60383beabd480873bcc30773d7b',
  },
};

/**
 * @param {Archive} archive
 * @param {ArchiveOptions} options
 * @param {Context} context
 * @returns {Installer}
 */
export function archiveInstaller(archive, { archiveChecksums = archive.checksums }, context) {
  const platform = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;
  const baseUrl = context.env.FLEETWIRE_ENVTEST_URL ?? archive.baseUrl;
  const url = `${baseUrl.replace(/\/$/, '')}/${archive.name}-${platform}.tar.gz`;
  return {
    name: url,
    prepare() {
      const checksum = archiveChecksums[platform];
      if (!checksum) throw new Error(`there is no archive for ${platform}`);
      const [tar] = findExecutables('tar', pathFolders(context.env));
      if (!tar) throw new Error('tar is not on PATH');
      return async (folder) => {
        const file = join(folder, 'archive.tar.gz');
        await writeFile(file, await download(url, checksum, context.signal));
        await runTool(tar, ['-xzf', file, '-C', folder, ...archive.paths], context);
        await rm(file);
        const program = await findFile(archive.program, folder);
        if (!program) throw new Error(`the archive holds no ${archive.program}`);
        return dirname(program);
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
