import { setTimeout } from 'node:timers/promises';
import { clientConfig } from '../../infra/local/clusters.ts';
import { KubeClient } from '../../shared/kube/client.ts';

const WAIT_LIMIT_MS = 20 * 60_000;

export function percentile(samples: number[], share: number) {
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1];
}

/** Times `once`, after unmeasured runs that warm every process up. */
export async function sample(count: number, once: (turn: number) => Promise<unknown>) {
  const warmUp = Math.ceil(count / 3);
  const times: number[] = [];
  for (let turn = 0; turn < warmUp + count; turn++) {
    const began = performance.now();
    await once(turn);
    if (turn >= warmUp) times.push(performance.now() - began);
  }
  return { p50: percentile(times, 0.5), p99: percentile(times, 0.99) };
}

export async function inParallel(items, workers: number, work) {
  const rest = items.values();
  await Promise.all(
    Array.from({ length: workers }, async () => {
      for (const item of rest) await work(item);
    }),
  );
}

/** Waits until the queue has been idle for a second. */
export async function settled(fleet) {
  const deadline = Date.now() + WAIT_LIMIT_MS;
  for (let sent = -1; Date.now() < deadline; await setTimeout(1000)) {
    const counts = fleet.queue.counts();
    if (counts.active + counts.scheduled === 0 && counts.sent === sent) return;
    sent = counts.sent;
  }
  throw new Error('The fleet did not settle');
}

/** Watches a kind from now on, as any client could. `next` resolves when a change passes its test. */
export async function observer(cluster, kind) {
  const client = new KubeClient(clientConfig(cluster, 'admin'));
  const { value: page } = await client.pages(kind, { namespace: 'default' }).next();
  const stop = new AbortController();
  const waiting = new Set<{ test: (object) => boolean; resolve: () => void }>();
  const watching = (async () => {
    for await (const event of client.watch(kind, {
      from: page.resourceVersion,
      seconds: 3600,
      signal: stop.signal,
    })) {
      for (const waiter of waiting)
        if (event.type === 'changed' && waiter.test(event.object) && waiting.delete(waiter)) waiter.resolve();
    }
  })().catch((error: unknown) => {
    if (!stop.signal.aborted) throw error;
  });
  return {
    next: (test) =>
      new Promise<void>((resolve, reject) => {
        const limit = globalThis.setTimeout(
          () => reject(new Error('The change did not arrive in 60 s')),
          60_000,
        );
        waiting.add({ test, resolve: () => (clearTimeout(limit), resolve()) });
      }),
    async close() {
      stop.abort();
      await watching;
      client.close();
    },
  };
}

export const milliseconds = ({ p50, p99 }) => `p50 ${p50.toFixed(1)} ms, p99 ${p99.toFixed(1)} ms`;

/** Prints a ratio beside its target, and fails the run if it is missed. */
export function judge(what: string, ratio: number, most: number) {
  console.log(`${what}: ${ratio.toFixed(2)}x (target: at most ${most}x) ${ratio <= most ? 'met' : 'MISSED'}`);
  if (ratio > most) process.exitCode = 1;
}
