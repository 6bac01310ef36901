import { setImmediate as letOthersRun } from 'node:timers/promises';
import { isKindNotServed } from '../kube/errors.ts';
import type { Queue } from '../queue/sender.ts';
import { messageOf } from './errors.ts';
import { KeyIndex, watchedKinds } from './key-index.ts';
import { parseKey } from './key.ts';
import { envelopeOf, type Message, messagesFor } from './message.ts';
import type { PassSetting } from './pass.ts';
import { azureSnapshot, HubSnapshot } from './snapshot.ts';
import type { Step } from './step.ts';
import { relatedNames } from './world.ts';

/** Well under what one instance can do, so that live changes always find a free slot. */
const KEYS_PER_SECOND = 50;
/** Microsoft.Network allows about 3.3; the rest is left for live changes and for others in the subscription. */
const AZURE_WRITES_PER_SECOND = 2;
const SENDS_AT_ONCE = 16;

interface Work {
  messages: Message[];
  azureWrites: number;
}

export interface ResyncReport {
  keys: number;
  enqueued: number;
  /** Had work, but no room in this period. */
  deferred: number;
  /** Could not be planned, because something could not be read. */
  skipped: number;
}

/** Plans every key over one listing, and enqueues those with work to do. */
export async function resync(
  steps: readonly Step[],
  queue: Queue,
  periodMs: number,
  setting: PassSetting,
): Promise<ResyncReport> {
  const snapshot = await HubSnapshot.take(setting.systems.hub, watchedKinds(steps), setting.signal);
  const { work, keys, skipped } = await findWork(steps, snapshot, setting);
  const due = pace(work, periodMs);
  const envelopes = due.flatMap(({ messages, delayMs }) =>
    messages.map((message) => envelopeOf(message, delayMs)),
  );
  for (let sent = 0; sent < envelopes.length; sent += SENDS_AT_ONCE) {
    setting.signal.throwIfAborted();
    await Promise.all(envelopes.slice(sent, sent + SENDS_AT_ONCE).map((envelope) => queue.send(envelope)));
  }
  // What could be read has been dealt with. A kind whose CRD is not installed is no failure.
  for (const error of snapshot.failures.values()) if (!isKindNotServed(error)) throw error;
  return { keys, enqueued: due.length, deferred: work.length - due.length, skipped };
}

async function findWork(
  steps: readonly Step[],
  hub: HubSnapshot,
  { systems, policy, signal, log, now }: PassSetting,
): Promise<{ work: Work[]; keys: number; skipped: number }> {
  const readAzureProfile = azureSnapshot(systems.trafficManager, signal);
  const found = { work: [] as Work[], keys: 0, skipped: 0 };
  const reported = new Set<string>();
  for (const step of steps) {
    const index = new KeyIndex(step, log);
    for (const { kind } of step.watches) for (const object of hub.objects(kind)) index.put(kind, object);
    for (const text of index.keys()) {
      signal.throwIfAborted();
      if (++found.keys % 20 === 0) await letOthersRun();
      const key = parseKey(text);
      if (!key) continue;
      const related = index.related(text);
      try {
        const observed = await step.observe({ hub, readAzureProfile, related: relatedNames(related) }, key);
        const actions = step.plan(observed, { now: now(), policy, attempts: [] }).stages.flat();
        if (actions.length === 0) continue;
        const azureWrites = actions.filter(({ type }) => type === 'azure').length;
        found.work.push({ messages: messagesFor(step.name, text, related), azureWrites });
      } catch (error) {
        found.skipped++;
        const cause = messageOf(error);
        if (!reported.has(cause))
          log.warn('The resync skipped a key', { step: step.name, key: text, error: cause });
        reported.add(cause);
      }
    }
  }
  return found;
}

/** Spreads work over one period. The order is random, so that keys that always fail cannot crowd out the rest. */
export function pace<T extends Pick<Work, 'azureWrites'>>(
  work: readonly T[],
  periodMs: number,
): (T & { delayMs: number })[] {
  const shuffled = work
    .map((item) => ({ item, place: Math.random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item);
  let keys = 0;
  let azureWrites = 0;
  return shuffled.flatMap((item) => {
    const delayMs =
      1000 * (item.azureWrites > 0 ? azureWrites / AZURE_WRITES_PER_SECOND : keys / KEYS_PER_SECOND);
    if (item.azureWrites > 0) azureWrites += item.azureWrites;
    else keys++;
    return delayMs < periodMs ? [{ ...item, delayMs }] : [];
  });
}
