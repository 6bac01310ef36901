import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { findControllerManager, findPrograms } from '../../../infra/setup/programs.js';
import {
  archives,
  at,
  calls,
  env,
  fakeConda,
  fakeTool,
  installs,
  newMachine,
  programsAt,
} from './machine.ts';

const PLATFORM = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;

let progress: string[];

beforeEach(async () => {
  progress = [];
  await newMachine();
});

const context = () => ({ env, progress: (line) => progress.push(line) });

/** Serves what is in ~/packed, and gives the option that makes it trusted. */
function serve(name: string) {
  const archive = execFileSync('tar', ['-czf', '-', '-C', at('packed'), ...fs.readdirSync(at('packed'))]);
  archives.set(`/${name}-${PLATFORM}.tar.gz`, archive);
  return { archiveChecksums: { [PLATFORM]: createHash('sha512').update(archive).digest('hex') } };
}

describe('findPrograms', () => {
  const find = (options = {}) => findPrograms({ ...context(), ...options });

  function serveArchive() {
    programsAt('packed/controller-tools/envtest');
    return serve('envtest-v1.34.1');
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
    archives.clear();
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

describe('findControllerManager', () => {
  const NAME = 'kube-controller-manager';
  const find = (options = {}) =>
    findControllerManager(at('assets/kube-apiserver'), { ...context(), ...options });

  test("prefers the API server's own, then PATH, then conda-forge", async () => {
    for (const folder of ['assets', 'bin', 'channel']) programsAt(folder, [NAME]);
    fakeConda('micromamba');
    for (const folder of ['assets', 'bin']) {
      expect(await find()).toBe(at(folder, NAME));
      fs.rmSync(at(folder, NAME));
    }
    expect(await find()).toContain(at('.cache/fleetwire'));
    expect(calls()).toEqual([expect.stringMatching(/conda-forge kubernetes-server=1.34$/)]);
  });

  test("unpacks nothing else of the release's archive, and caches it", async () => {
    programsAt('packed/kubernetes/server/bin', [NAME, 'kubelet']);
    const program = await find(serve('kubernetes-server'));
    expect(fs.readdirSync(dirname(program))).toEqual([NAME]);
    archives.clear();
    expect(await find()).toBe(program);
  });

  test('failing all, says what to install', async () => {
    await expect(find()).rejects.toThrow(`Put ${NAME} 1.34 or micromamba on PATH`);
  });
});
