// Holds a pass's writes on their way out, and lets only some of them through.
import { setImmediate as untilIdle } from 'node:timers/promises';
import { fullName } from '../../../shared/api/object.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { passing } from '../../support/model-azure.ts';
import { clustersIn } from './state.ts';

/** A wave is the writes that are under way together: a stage's writes to clusters, or one write to Azure. */
export interface Stop {
  wave: number;
  /** Those of the wave's writes that take effect, in this order. */
  applied: number[];
  /** The process lives, and hears that this write failed. Otherwise it dies, and hears nothing. */
  lostReply?: number;
}

/** Of a larger wave: each prefix, and all but each one, which still has every write without every other. */
const MOST_FOR_ALL_SUBSETS = 4;

function partsOf(size: number): number[][] {
  const all = [...Array(size).keys()];
  const parts =
    size <= MOST_FOR_ALL_SUBSETS
      ? Array.from({ length: 2 ** size - 1 }, (_, bits) => all.filter((index) => (bits + 1) & (1 << index)))
      : all.flatMap((index) => [all.slice(0, index + 1), all.toSpliced(index, 1)]);
  return [...new Map([...parts, all.toReversed()].map((part) => [part.join(), part])).values()];
}

export function stopsIn(waves: string[][]): Stop[] {
  return waves.flatMap((writes, wave) => {
    const all = [...writes.keys()];
    return [
      ...partsOf(writes.length).map((applied) => ({ wave, applied })),
      ...all.map((lostReply) => ({ wave, applied: all, lostReply })),
    ];
  });
}

export function describeStop({ wave, applied, lostReply }: Stop, waves: string[][]) {
  return lostReply === undefined
    ? `stopped in wave ${wave + 1} after ${applied.map((index) => waves[wave][index]).join(' and ')}`
    : `with no reply in wave ${wave + 1} to ${waves[wave][lostReply]}`;
}

/** Runs the pass as far as the stop, if there is one. Gives its waves, and its outcome if it lived. */
export async function runUpTo(run, message, stop?: Stop) {
  const held: { name: string; apply(): Promise<unknown>; lose(): unknown; reply(answer): void }[] = [];
  const undo: (() => void)[] = [];
  function hold(client, method, nameOf, lose) {
    const write = client[method];
    undo.push(() => (client[method] = write));
    client[method] = (...args) =>
      args[0].kind === 'Event'
        ? write(...args)
        : new Promise((reply) =>
            held.push({ name: nameOf(...args), apply: () => write(...args), lose, reply }),
          );
  }
  for (const [cluster, { client }] of clustersIn(run.model)) {
    for (const method of ['create', 'update', 'setStatus', 'annotate', 'delete']) {
      const nameOf = ({ kind }, one) => `${method} ${kind} ${fullName(one.metadata ?? one)} in ${cluster}`;
      hold(client, method, nameOf, () => Promise.reject(new KubeError('socket hang up')));
    }
  }
  hold(run.model.azure.client, 'write', ({ verb, name = '' }) => `${verb} ${name}`, passing);

  const waves: string[][] = [];
  const ended = run.deliver(message);
  try {
    // The model waits for no I/O, so by the loop's next turn the pass has ended or is held.
    while (await Promise.race([ended.then(() => false), untilIdle(true)])) {
      const writes = held.splice(0);
      if (writes.length === 0) continue;
      const here = stop?.wave === waves.length ? stop : undefined;
      waves.push(writes.map(({ name }) => name));
      const answers = (here?.applied ?? [...writes.keys()]).map((index) => writes[index].apply());
      await Promise.allSettled(answers);
      if (here && here.lostReply === undefined) return { waves };
      writes.forEach((write, index) =>
        write.reply(index === here?.lostReply ? write.lose() : answers[index]),
      );
    }
    return { waves, outcome: await ended };
  } finally {
    for (const restore of undo) restore();
  }
}
