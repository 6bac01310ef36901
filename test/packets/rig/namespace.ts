// A network namespace with no name and no mount: two runs cannot clash, and nothing outlives the test.
import { spawn } from 'node:child_process';
import { open, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { ended } from '../../../infra/setup/processes.js';
import { env, run } from './tools.ts';

export async function openNamespace(defer) {
  const { pid, call } = await startResident(defer);
  // Entered by a handle of our own, because a process id may come to mean a process of the machine.
  const handle = await open(`/proc/${pid}/ns/net`);
  defer(() => handle.close());
  const [its, ours] = [await handle.stat(), await stat('/proc/self/ns/net')];
  if (its.ino === ours.ino) throw new Error("unshare stayed in the machine's own network namespace");

  const path = `/proc/${process.pid}/fd/${handle.fd}`;
  const ip = (words) => run('nsenter', `--net=${path}`, 'ip', ...words.split(' '));
  await ip('link set lo up');
  return {
    path,
    ip,
    /** Runs a command of resident.ts. */
    call,
    /** How to start a server in here that dies with the test. */
    launch: (program, args) => ({
      command: 'nsenter',
      args: [`--net=${path}`, 'setpriv', '--pdeathsig=KILL', program, ...args],
      env,
    }),
  };
}

async function startResident(defer) {
  const script = join(import.meta.dirname, 'resident.ts');
  const child = spawn('unshare', ['--net', process.execPath, script], {
    env,
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const end = ended(child).catch(String);
  defer(() => {
    child.kill('SIGKILL');
    return end;
  });

  const waiting = new Map();
  child.on('message', (reply: { id: number }) => waiting.get(reply.id)(reply));
  const replyTo = async (id) => {
    const { value, error } = await Promise.race([
      new Promise<{ value?; error? }>((resolve) => waiting.set(id, resolve)),
      end.then((how) => ({ value: undefined, error: `The process in a namespace ended (${how})` })),
    ]);
    waiting.delete(id);
    if (error) throw new Error(error);
    return value;
  };

  let serial = 0;
  await replyTo(serial);
  const call = (command, ...args) => {
    child.send({ id: ++serial, command, args });
    return replyTo(serial);
  };
  return { pid: child.pid, call };
}
