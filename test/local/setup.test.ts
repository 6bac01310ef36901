import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, afterEach, beforeEach, describe, expect, test } from 'vitest';
import { findExecutables, pathFolders } from '../../infra/setup/executables.js';
import { findPrograms } from '../../infra/setup/programs.js';

const PROGRAMS = ['etcd', 'kube-apiserver', 'kubectl'];
const PLATFORM = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;

let home: string;
let env: NodeJS.ProcessEnv;
let progress: string[];
let archive: Buffer | undefined;
let started: { child: ChildProcess; closed: Promise<unknown> }[];

const archiveServer = createServer((request, response) => {
  const found = archive && request.url === `/envtest-v1.34.1-${PLATFORM}.tar.gz`;
  response.writeHead(found ? 200 : 404, { connection: 'close' }).end(found ? archive : undefined);
});
await once(archiveServer.listen(0, '127.0.0.1'), 'listening');
const archiveBaseUrl = `http://127.0.0.1:${(archiveServer.address() as AddressInfo).port}`;
afterAll(() => once(archiveServer.close(), 'close'));

// Each test gets a machine of its own: no real installer is on its PATH, and its archive is on loopback.
beforeEach(() => {
  home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'fleetwire-setup-')));
  fs.mkdirSync(at('bin'));
  for (const tool of ['tar', 'gzip', 'mkdir', 'cp', 'sleep']) {
    fs.symlinkSync(findExecutables(tool, pathFolders(process.env))[0] ?? tool, at('bin', tool));
  }
  env = { HOME: home, PATH: at('bin'), FLEETWIRE_ENVTEST_URL: archiveBaseUrl };
  progress = [];
  archive = undefined;
  started = [];
});

afterEach(async () => {
  for (const { child } of started) child.kill();
  await Promise.all(started.map(({ closed }) => closed));
  fs.rmSync(home, { recursive: true });
});

const at = (...path: string[]) => join(home, ...path);
const read = (path: string) => (fs.existsSync(at(path)) ? fs.readFileSync(at(path), 'utf8') : '');
const calls = () => read('calls').split('\n').filter(Boolean);
const installs = () => fs.readdirSync(at('.cache/fleetwire/installs'));

function write(path: string, content: string | object) {
  fs.mkdirSync(dirname(at(path)), { recursive: true });
  fs.writeFileSync(at(path), typeof content === 'string' ? content : JSON.stringify(content), {
    mode: 0o755,
  });
}

function fakeTool(name: string, body: string) {
  write(`bin/${name}`, `#!/bin/sh\necho "${name} $*" >> "$HOME/calls"\n${body}\n`);
}

function programsAt(folder: string, names = PROGRAMS) {
  for (const name of names) write(`${folder}/${name}`, '#!/bin/sh\n');
  return {
    etcd: at(folder, 'etcd'),
    kubeApiserver: at(folder, 'kube-apiserver'),
    kubectl: at(folder, 'kubectl'),
  };
}

/** A conda client that installs whatever is in ~/channel, and then runs `ending`. */
function fakeConda(name: string, ending = '') {
  fakeTool(
    name,
    `while [ "$1" != --prefix ]; do shift; done\nmkdir -p "$2/bin"\ncp "$HOME"/channel/* "$2/bin"\n${ending}`,
  );
}

function isRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

describe('findPrograms', () => {
  const find = (options = {}) =>
    findPrograms({ env, archiveBaseUrl, progress: (line) => progress.push(line), ...options });

  function serveArchive() {
    programsAt('packed/controller-tools/envtest');
    archive = execFileSync('tar', ['-czf', '-', '-C', at('packed'), 'controller-tools']);
    return { archiveChecksums: { [PLATFORM]: createHash('sha512').update(archive).digest('hex') } };
  }

  test('prefers KUBEBUILDER_ASSETS, then PATH, and says nothing', async () => {
    const onPath = programsAt('bin');
    const assets = programsAt('assets');
    env.KUBEBUILDER_ASSETS = at('assets');
    expect(await find()).toEqual(assets);
    fs.chmodSync(assets.etcd, 0o644);
    expect(await find()).toEqual(onPath);
    expect(progress).toEqual([]);
  });

  test("takes the API server's own kubectl over one earlier on PATH", async () => {
    programsAt('bin', ['kubectl']);
    env.PATH = `${at('bin')}:${at('later')}`;
    const matching = programsAt('later');
    expect(await find()).toEqual(matching);
  });

  test('installs all three from conda-forge once, despite a lone kubectl', async () => {
    programsAt('bin', ['kubectl']);
    programsAt('channel');
    fakeConda('micromamba');
    fakeConda('conda');
    const programs = await find();
    expect(programs.kubectl).toContain(at('.cache/fleetwire'));
    expect(await find()).toEqual(programs);
    expect(progress).toHaveLength(1);
    expect(calls()).toEqual([
      `micromamba create --yes --quiet --prefix ${dirname(dirname(programs.etcd))} --override-channels ` +
        '--channel conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd',
    ]);
  });

  test('the cache follows XDG_CACHE_HOME, and FLEETWIRE_CACHE_DIR before it', async () => {
    programsAt('channel');
    fakeConda('mamba');
    env.XDG_CACHE_HOME = at('xdg');
    expect((await find()).etcd).toContain(at('xdg/fleetwire/'));
    env.FLEETWIRE_CACHE_DIR = at('own');
    expect((await find()).etcd).toContain(at('own/'));
  });

  test('a client that fails half-way leaves nothing, and the next is tried', async () => {
    programsAt('channel');
    fakeConda('micromamba', 'exit 1');
    fakeConda('conda');
    fs.mkdirSync(at('hidden'));
    fs.renameSync(at('bin/conda'), at('hidden/conda'));
    env.CONDA_EXE = at('hidden/conda');
    await find();
    expect(calls().map((line) => line.split(' ')[0])).toEqual(['micromamba', 'conda']);
    expect(installs()).toHaveLength(1);
  });

  test('what a killed install left is not trusted, and a damaged entry is replaced', async () => {
    programsAt('.cache/fleetwire/installs/kubernetes-1.34-killed/env/bin');
    programsAt('channel');
    fakeConda('micromamba');
    fs.rmSync((await find()).etcd);
    const repaired = await find();
    expect(await find()).toEqual(repaired);
    expect(calls()).toHaveLength(2);
  });

  test('concurrent installs all end with whole programs', async () => {
    programsAt('channel');
    fakeConda('micromamba');
    const results = [...(await Promise.all([find(), find(), find()])), await find()];
    for (const path of results.flatMap(Object.values)) expect(fs.existsSync(path)).toBe(true);
  });

  test('falls back to the archive, and caches it', async () => {
    fakeTool('micromamba', 'exit 1');
    const programs = await find(serveArchive());
    expect(programs.kubeApiserver).toMatch(/\.cache\/fleetwire\/.*\/envtest\/kube-apiserver$/);
    archive = undefined;
    expect(await find()).toEqual(programs);
  });

  test('an archive with the wrong checksum is not kept', async () => {
    serveArchive();
    await expect(find()).rejects.toThrow('wrong checksum');
    expect(installs()).toEqual([]);
  });

  test('mixes sources only as a last resort', async () => {
    const { etcd } = programsAt('assets', ['etcd', 'kube-apiserver']);
    const { kubectl } = programsAt('bin', ['kubectl']);
    env.KUBEBUILDER_ASSETS = at('assets');
    expect(await find()).toMatchObject({ etcd, kubectl });
    expect((await find(serveArchive())).kubectl).not.toBe(kubectl);
  });

  test('failing all, says what was tried and what to install', async () => {
    programsAt('bin', ['kubectl']);
    fakeTool('mamba', 'echo "no such package" >&2; exit 3');
    const message = await find().catch(String);
    for (const part of [
      'KUBEBUILDER_ASSETS: not set',
      'PATH: lacks etcd, kube-apiserver',
      'micromamba: not on PATH',
      'no such package',
      '.tar.gz: HTTP 404',
      'Install etcd, kube-apiserver 1.34 and kubectl 1.34',
    ]) {
      expect(message).toContain(part);
    }
  });
});

describe('run.js', () => {
  const lock = (packages: object) =>
    write('project/package-lock.json', { packages: { '': {}, ...packages } });
  const requireNode = (node: string) => write('project/package.json', { type: 'module', engines: { node } });
  const fakeNode = (path: string, version: string) =>
    write(
      path,
      `#!/bin/sh\n[ "$1" = --version ] && echo ${version} && exit\nFAKE_NODE="$0" exec "${process.execPath}" "$@"\n`,
    );

  function start(...args: string[]) {
    const child = spawn(process.execPath, ['infra/setup/run.js', ...args], { cwd: at('project'), env });
    const output = { stdout: '', stderr: '' };
    child.stdout.on('data', (text: Buffer) => (output.stdout += text.toString()));
    child.stderr.on('data', (text: Buffer) => (output.stderr += text.toString()));
    const closed = once(child, 'close').then(([code]) => ({ code, ...output }));
    started.push({ child, closed });
    return { child, output, closed };
  }
  const run = (...args: string[]) => start(...args).closed;

  beforeEach(() => {
    fs.cpSync(join(import.meta.dirname, '../../infra/setup'), at('project/infra/setup'), { recursive: true });
    requireNode('>=18');
    lock({ 'node_modules/a': { version: '1.0.0' } });
    write('project/node_modules/a/index.js', '');
    write('project/node_modules/.package-lock.json', read('project/package-lock.json'));
    write('project/which.js', `console.log(process.env.FAKE_NODE, process.env.PATH.split(':')[0])`);
    write('project/empty.js', '');
  });

  /** npm is looked for beside Node first, so these tests need a Node that has no real npm beside it. */
  function useFakeNodeAndNpm(npm: string) {
    requireNode('>=99.2');
    fakeNode('bin/node', 'v99.2.0');
    fakeTool('npm', npm);
  }

  test('with nothing to do, silently passes on arguments, input and the exit code', async () => {
    write(
      'project/echo.js',
      'console.log(process.argv.slice(2).join()); process.stdin.pipe(process.stdout); process.exitCode = 7',
    );
    const { child, closed } = start('echo.js', '--build', 'two words');
    child.stdin.end('input');
    expect(await closed).toEqual({ code: 7, stdout: '--build,two words\ninput', stderr: '' });
  });

  test.each([[[]], [['--build']], [['--bild', 'empty.js']]])('shows its usage for %j', async (args) => {
    expect(await run(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining('usage:') });
  });

  test.each(['SIGINT', 'SIGTERM', 'SIGHUP'] as const)(
    'forwards %s and waits for the script',
    async (signal) => {
      write(
        'project/wait.js',
        `process.on('${signal}', () => console.log('stopping'));
       process.stdin.on('end', () => process.exit(5)).resume();
       console.log('ready');`,
      );
      const { child, output, closed } = start('wait.js');
      await expect.poll(() => output.stdout).toContain('ready');
      child.kill(signal);
      await expect.poll(() => output.stdout).toContain('stopping');
      child.stdin.end();
      expect((await closed).code).toBe(5);
    },
  );

  test('reports a script that a signal killed as a shell does', async () => {
    write('project/die.js', `process.kill(process.pid, 'SIGKILL')`);
    expect((await run('die.js')).code).toBe(137);
  });

  test('passes over an old Node on PATH, and puts the chosen one first', async () => {
    requireNode('>=99.10');
    fakeNode('bin/node', 'v99.9.0');
    fakeNode('later/node', 'v100.0.0');
    env.PATH = `${at('bin')}:${at('later')}`;
    expect(await run('which.js')).toEqual({
      code: 0,
      stdout: `${at('later/node')} ${at('later')}\n`,
      stderr: '',
    });
  });

  test('installs Node from conda-forge once', async () => {
    requireNode('>=99.2');
    fakeNode('channel/node', 'v99.2.0');
    fakeConda('micromamba');
    const first = await run('which.js');
    expect(first.stdout).toContain(at('.cache/fleetwire'));
    expect(first.stderr).toMatch(/^fleetwire: installing Node 99 .*\n$/);
    expect(await run('which.js')).toEqual({ ...first, stderr: '' });
    expect(calls()).toEqual([expect.stringMatching(/--channel conda-forge nodejs=99$/)]);
  });

  test("turns to npm's node package when conda's is too old", async () => {
    requireNode('>=99.2');
    fakeNode('channel/node', 'v99.1.0');
    fakeConda('micromamba');
    fakeNode('registry/node', 'v99.2.0');
    fakeTool('npm', 'mkdir -p node_modules/node/bin; cp "$HOME/registry/node" node_modules/node/bin');
    expect((await run('which.js')).stdout).toContain('/node_modules/node/bin/node');
    expect(calls()[1]).toMatch(/^npm install .* node@99$/);
  });

  test('says which Node to install when none can be had', async () => {
    requireNode('>=99.2');
    expect(await run('which.js')).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('Install Node 99.2 or later'),
    });
  });

  const native = { version: '1.0.0', optional: true, os: [process.platform], cpu: [process.arch] };
  const withNativePart = (part: object) =>
    lock({
      'node_modules/a': { version: '1.0.0', optionalDependencies: { b: '1' } },
      'node_modules/b': part,
    });
  test.each([
    ['node_modules is missing', () => fs.rmSync(at('project/node_modules'), { recursive: true })],
    ['a package was deleted', () => fs.rmSync(at('project/node_modules/a'), { recursive: true })],
    ['a version changed', () => lock({ 'node_modules/a': { version: '2.0.0' } })],
    ['a dev dependency was left out', () => lock({ 'node_modules/b': { version: '1.0.0', dev: true } })],
    ["this machine's native part was left out", () => withNativePart(native)],
  ])('runs npm ci once when %s', async (_, change) => {
    useFakeNodeAndNpm(
      'mkdir -p node_modules/a node_modules/b; cp package-lock.json node_modules/.package-lock.json',
    );
    change();
    expect(await run('empty.js')).toMatchObject({ code: 0, stderr: expect.stringContaining('npm ci') });
    expect(await run('empty.js')).toMatchObject({ code: 0, stderr: '' });
    expect(calls()).toEqual([expect.stringMatching(/^npm ci --include=dev/)]);
  });

  test("keeps the user's own install, which has no other platform's packages", async () => {
    useFakeNodeAndNpm('exit 1');
    withNativePart({ ...native, os: ['another'] });
    expect(await run('empty.js')).toMatchObject({ code: 0, stderr: '' });
  });

  test('stops with what npm said when it fails', async () => {
    useFakeNodeAndNpm('echo "out of sync"; exit 1');
    lock({ 'node_modules/a': { version: '2.0.0' } });
    expect(await run('which.js')).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('out of sync'),
    });
  });

  test('--build builds and gets the cluster programs first, and stops if either fails', async () => {
    write('project/infra/build.ts', `const word: string = 'built'; console.log(word);`);
    write('project/hello.js', `console.log('hello')`);
    useFakeNodeAndNpm('exit 1');
    const noPrograms = await run('--build', 'hello.js');
    expect(noPrograms).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(archiveBaseUrl) });
    programsAt('bin');
    expect(await run('--build', 'hello.js')).toEqual({ code: 0, stdout: 'hello\n', stderr: 'built\n' });
    write('project/infra/build.ts', `throw new Error('does not compile');`);
    expect(await run('--build', 'hello.js')).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('does not compile'),
    });
  });

  test('a signal during set-up stops the installer with its children, and tries nothing else', async () => {
    requireNode('>=99.2');
    fakeNode('channel/node', 'v99.2.0');
    fakeConda('micromamba', `trap wait TERM\nsleep 300 &\necho $$ $! > "$HOME/pids"\nwait`);
    fakeConda('conda');
    const { child, closed } = start('which.js');
    await expect.poll(() => read('pids')).toContain('\n');
    child.kill('SIGINT');
    expect(await closed).toMatchObject({ code: 130, stdout: '' });
    expect(read('pids').split(' ').map(Number).filter(isRunning)).toEqual([]);
    expect(calls()).toHaveLength(1);
    expect(installs()).toEqual([]);
  });
});
