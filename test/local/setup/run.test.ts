// infra/setup/run.js, which every npm script goes through.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import {
  at,
  calls,
  env,
  fakeConda,
  fakeTool,
  installs,
  newMachine,
  programsAt,
  read,
  write,
} from './machine.ts';

function isRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

const lock = (packages: object) => write('project/package-lock.json', { packages: { '': {}, ...packages } });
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
  onTestFinished(async () => {
    child.kill();
    await closed;
  });
  return { child, output, closed };
}
const run = (...args: string[]) => start(...args).closed;

beforeEach(async () => {
  await newMachine();
  fs.cpSync(join(import.meta.dirname, '../../../infra/setup'), at('project/infra/setup'), {
    recursive: true,
  });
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
  expect(noPrograms).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(String(env.FLEETWIRE_ENVTEST_URL)),
  });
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
