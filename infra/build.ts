// Bundles each program into dist/.
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';

const root = dirname(import.meta.dirname);

const { outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: {
    functions: 'functions/index.ts',
    relay: 'shared/relay/main.ts',
    cli: 'shared/cli/main.ts',
    dev: 'infra/local/dev.ts',
    'functions-host': 'infra/local/functions-host/main.ts',
  },
  outdir: 'dist',
  bundle: true,
  platform: 'node',
  target: 'node22',
  format: 'esm',
  // The Functions worker supplies this module.
  external: ['@azure/functions-core'],
  // The CommonJS packages in a bundle still call require.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module';\nconst require = __createRequire(import.meta.url);",
  },
  write: false,
});

await mkdir(join(root, 'dist'), { recursive: true });
for (const { path, contents } of outputFiles) {
  // By rename, because another local fleet may be starting from these files.
  const temporary = `${path}.${process.pid}`;
  await writeFile(temporary, contents, { mode: 0o755 });
  await rename(temporary, path);
}
