// An earlier release, built from the repository's history with today's packages.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, rename, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../../shared/cli/common/package-path.ts';

const run = promisify(execFile);
const CACHE = packagePath('node_modules/.cache/releases');
const DEPLOYED = ['package.json', 'host.json', 'dist/functions.js', 'dist/relay.js'];

/** Gives the folder of the built package. */
export async function builtRelease(commit) {
  const folder = join(CACHE, commit);
  if (existsSync(folder)) return folder;
  // Not in the cache itself, since Node runs no TypeScript under node_modules.
  const source = await mkdtemp(join(tmpdir(), 'fleetwire-release-'));
  try {
    await extract(commit, source);
    await symlink(packagePath('node_modules'), join(source, 'node_modules'));
    await run(process.execPath, [join(source, 'infra/build.ts')]);
    await mkdir(CACHE, { recursive: true });
    // By rename, so that half of a copy is never taken for the whole.
    const partial = await mkdtemp(`${folder}-`);
    for (const file of DEPLOYED) await cp(join(source, file), join(partial, file));
    await rename(partial, folder);
    return folder;
  } finally {
    await rm(source, { recursive: true });
  }
}

async function extract(commit, folder) {
  const archive = join(folder, 'source.tar');
  await run('git', ['archive', '--output', archive, commit], { cwd: packagePath() }).catch(
    (cause: unknown) => {
      throw new Error(
        `The upgrade test needs git, and commit ${commit} in the history. In a shallow clone, run "git fetch --unshallow"`,
        { cause },
      );
    },
  );
  await run('tar', ['-xf', archive, '-C', folder]);
}
