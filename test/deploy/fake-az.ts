// An `az` for PATH. It knows the flags of the commands that `deploy` uses, and deploys by evaluating the real templates.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { mkdtemp, symlink, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { onTestFinished } from 'vitest';
import { messageOf } from '../../shared/runtime/step/errors.ts';
import { compile, deployTemplate, SUBSCRIPTION, valuesOf } from './templates.ts';
import { helmPath } from './tools.ts';

const SWITCHES = ['stdout', 'skip-authorization-header'];
const GLOBAL_FLAGS = ['subscription', 'output', 'query'];

// Bash, because starting Node for each of a run's dozen calls would take most of the tests' time.
const script = (port) => `#!/bin/bash
exec 3<>/dev/tcp/127.0.0.1/${port}
{ printf '%s\\t' "$@"; echo; } >&3
read -r stream text <&3
printf '%s\\n' "$text" >&$stream
[[ $stream == 1 ]]
`;

export async function startAz({ dir }) {
  const azure = {
    /** A folder with az and Helm. */
    bin: await mkdtemp(join(dir, 'bin-')),
    version: '2.80.0',
    groups: new Set(['control']),
    clusters: [],
    notActions: [],
    deployments: new Map(),
    containerApps: new Map(),
    uploads: {},
    /** Each command that changed something. */
    changes: [],
    /** By command: runs first, and may throw. */
    before: {},
  };
  const COMMANDS = {
    version: [[], () => ({ 'azure-cli': azure.version })],
    'account show': [[], () => ({ id: SUBSCRIPTION, name: 'Shop' })],
    'group exists': [['name'], ({ name }) => azure.groups.has(name)],
    'aks list': [[], () => azure.clusters],
    'bicep build': [['file', 'stdout'], async ({ file }) => (await compile(file)).template],
    'resource list': [['resource-group', 'resource-type'], () => [...azure.containerApps.values()]],
    'deployment group list': [
      ['resource-group'],
      (flags) => [azure.deployments.get(`${flags['resource-group']}/fleetwire`)?.parameters].filter(Boolean),
    ],
    rest: [
      ['url', 'skip-authorization-header'],
      ({ url }) =>
        url.endsWith('/api/health')
          ? (azure.before.health?.(), { status: 'ok' })
          : { value: [{ actions: ['*'], notActions: azure.notActions }] },
    ],
    'group create': [['name', 'location'], ({ name }) => void azure.groups.add(name)],
    'deployment group create': [
      ['resource-group', 'name', 'template-file', 'parameters'],
      async ({ 'resource-group': group, name, 'template-file': file, parameters: given }) => {
        if (!azure.groups.has(group)) throw new Error('ResourceGroupNotFound');
        await azure.before[name]?.();
        const parameters = valuesOf(JSON.parse(readFileSync(given.slice(1), 'utf8')).parameters);
        const made = await deployTemplate(file, parameters, group);
        azure.deployments.set(`${group}/${name}`, made);
        for (const app of made.all('containerApps')) azure.containerApps.set(app.id, app);
        return made.outputs;
      },
    ],
    'acr build': [
      ['resource-group', 'registry', 'image', 'platform'],
      ({ registry, image }, [context]) => {
        const [, source, target] = /^COPY (\S+) (\S+)$/m.exec(
          readFileSync(join(context, 'Dockerfile'), 'utf8'),
        );
        azure.uploads.image = {
          name: `${registry}.localhost/${image}`,
          target,
          file: readFileSync(join(context, source)),
        };
      },
    ],
    'functionapp deployment source config-zip': [
      ['resource-group', 'name', 'src'],
      ({ name, src }) => void (azure.uploads.zip = { app: name, file: readFileSync(src) }),
    ],
    'resource delete': [
      ['ids'],
      ({ ids }, more) => [ids, ...more].map((id) => azure.containerApps.delete(id)),
    ],
  };

  async function answer(args) {
    const command = Object.keys(COMMANDS).find((words) => `${args.join(' ')} `.startsWith(`${words} `));
    const [flags, act] = COMMANDS[command];
    const { values, positionals } = parseArgs({
      args: args.slice(command.split(' ').length),
      allowPositionals: true,
      options: Object.fromEntries(
        [...flags, ...GLOBAL_FLAGS].map((flag) => [
          flag,
          { type: SWITCHES.includes(flag) ? 'boolean' : 'string' },
        ]),
      ),
    });
    await azure.before[command]?.();
    const result = await act(values, positionals);
    if (/create|acr build|config-zip|delete/.test(command)) azure.changes.push(command);
    return JSON.stringify(result ?? null);
  }

  const server = createServer((socket) => {
    createInterface(socket).once('line', (line) => {
      answer(line.split('\t').slice(0, -1)).then(
        (text) => socket.end(`1 ${text}\n`),
        (error: unknown) => socket.end(`2 ERROR: ${messageOf(error)}\n`),
      );
    });
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  await writeFile(join(azure.bin, 'az'), script(server.address().port), { mode: 0o755 });
  await symlink(helmPath, join(azure.bin, 'helm'));
  return azure;
}

/** For `before`: fails the first time only. */
export function failOnce(message) {
  let hasFailed = false;
  return () => {
    if (hasFailed) return;
    hasFailed = true;
    throw new Error(message);
  };
}
