// Bundles each program into dist/. The `prepare` script runs a compiled copy of this one file, on any Node from 20.
import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { build, type Plugin } from 'esbuild';

const root = dirname(import.meta.dirname);

/** Together these take a quarter of a command's start, and most runs call none of them. */
const SLOW_TO_LOAD = /^(undici|@azure\/(identity|arm-trafficmanager|core-rest-pipeline))$/;

const quickStart: Plugin = {
  name: 'quick-start',
  setup(bundler) {
    bundler.onResolve({ filter: SLOW_TO_LOAD }, async ({ path, kind, resolveDir, pluginData }) => {
      if (kind !== 'import-statement' || pluginData) return undefined;
      const found = await bundler.resolve(path, { kind, resolveDir, pluginData: true });
      return { errors: found.errors, namespace: 'lazy', path: `./${relative(root, found.path)}` };
    });
    // esbuild reads an import from CommonJS at each use and keeps the prototype, so the first use can do the loading.
    bundler.onLoad({ filter: /^/, namespace: 'lazy' }, ({ path }) => ({
      resolveDir: root,
      contents: `
        let loaded;
        const get = (_, name) => name === '__esModule' || (loaded ??= require(${JSON.stringify(path)}))[name];
        module.exports = Object.create(new Proxy({}, { get }));`,
    }));
    // An import reads every export, and that of WebSocket makes Node load its own undici.
    bundler.onResolve({ filter: /^(node:)?http$/ }, ({ kind }) =>
      kind === 'import-statement' ? { namespace: 'required', path: 'node:http' } : undefined,
    );
    bundler.onLoad({ filter: /^/, namespace: 'required' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    functions: 'functions/index.ts',
    relay: 'shared/relay/main.ts',
    fleetwire: 'infra/launch.ts',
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
  // Only KubeConfig is used, and the index would bring WebSockets and tar with it.
  alias: { '@kubernetes/client-node': '@kubernetes/client-node/dist/config.js' },
  plugins: [quickStart],
  // The CommonJS packages in a bundle still call require.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module';\nconst require = __createRequire(import.meta.url);",
  },
  write: false,
  metafile: true,
});

/** The bundles hold other people's code, whose licences ask to go with it. */
async function notices(): Promise<string> {
  const folders = Object.keys(metafile.inputs).flatMap(
    (path) => /^(?!lazy:).*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  );
  const sections: string[] = [];
  for (const folder of [...new Set(folders)].sort()) {
    const read = (name: string): Promise<string> => readFile(join(root, folder, name), 'utf8');
    const { name, version, license } = JSON.parse(await read('package.json')) as Record<string, string>;
    const files = (await readdir(join(root, folder))).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    sections.push(
      [[name, version, license].join(' '), ...(await Promise.all(files.sort().map(read)))].join('\n\n'),
    );
  }
  return sections.join(`\n${'='.repeat(80)}\n`);
}

/** esbuild leaves comments and regular expressions as they are, and one wide character doubles a source in V8's memory. */
const asAscii = (code: string): string =>
  code.replace(/[\u0080-\uffff]/g, (wide) => `\\u${wide.charCodeAt(0).toString(16).padStart(4, '0')}`);

await mkdir(join(root, 'dist'), { recursive: true });
const files = [
  ...outputFiles.map(({ path, text }) => ({ path, contents: asAscii(text), mode: 0o755 })),
  { path: join(root, 'dist', 'NOTICES.txt'), contents: await notices(), mode: 0o644 },
];
for (const { path, contents, mode } of files) {
  // By rename, because another local fleet may be starting from these files.
  const temporary = `${path}.${process.pid}`;
  await writeFile(temporary, contents, { mode });
  await rename(temporary, path);
}
