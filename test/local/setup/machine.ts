// A machine for each test: no real installer is on its PATH, and its archives are on loopback.
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { findExecutables, pathFolders } from '../../../infra/setup/executables.js';

const PROGRAMS = ['etcd', 'kube-apiserver', 'kubectl'];

let home: string;
export let env: NodeJS.ProcessEnv;
/** What its mirror serves, by path. */
export const archives = new Map<string, Buffer>();

export async function newMachine() {
  const mirror = createServer(({ url = '' }, response) => {
    response.writeHead(archives.has(url) ? 200 : 404, { connection: 'close' }).end(archives.get(url));
  });
  await once(mirror.listen(0, '127.0.0.1'), 'listening');
  archives.clear();
  home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'fleetwire-setup-')));
  onTestFinished(async () => {
    await once(mirror.close(), 'close');
    fs.rmSync(home, { recursive: true });
  });
  fs.mkdirSync(at('bin'));
  for (const tool of ['tar', 'gzip', 'mkdir', 'cp', 'sleep']) {
    fs.symlinkSync(findExecutables(tool, pathFolders(process.env))[0] ?? tool, at('bin', tool));
  }
  const { port } = mirror.address() as AddressInfo;
  env = { HOME: home, PATH: at('bin'), FLEETWIRE_ENVTEST_URL: `http://127.0.0.1:${port}` };
}

export const at = (...path: string[]) => join(home, ...path);
export const read = (path: string) => (fs.existsSync(at(path)) ? fs.readFileSync(at(path), 'utf8') : '');
export const calls = () => read('calls').split('\n').filter(Boolean);
export const installs = () => fs.readdirSync(at('.cache/fleetwire/installs'));

export function write(path: string, content: string | object) {
  fs.mkdirSync(dirname(at(path)), { recursive: true });
  fs.writeFileSync(at(path), typeof content === 'string' ? content : JSON.stringify(content), {
    mode: 0o755,
  });
}

export function fakeTool(name: string, body: string) {
  write(`bin/${name}`, `#!/bin/sh\necho "${name} $*" >> "$HOME/calls"\n${body}\n`);
}

export function programsAt(folder: string, names = PROGRAMS) {
  for (const name of names) write(`${folder}/${name}`, '#!/bin/sh\n');
  return {
    etcd: at(folder, 'etcd'),
    kubeApiserver: at(folder, 'kube-apiserver'),
    kubectl: at(folder, 'kubectl'),
  };
}

/** A conda client that installs whatever is in ~/channel, and then runs `ending`. */
export function fakeConda(name: string, ending = '') {
  fakeTool(
    name,
    `while [ "$1" != --prefix ]; do shift; done\nmkdir -p "$2/bin"\ncp "$HOME"/channel/* "$2/bin"\n${ending}`,
  );
}
