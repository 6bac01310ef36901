// An endpoint change passes through three steps. The invocation that starts it runs the other two as well, which saves
// two trips through the queue. Nothing depends on that: the relay wakes any key whose copies have not caught up in time.
import type { Kind, KubeObject } from '../../api/object.ts';
import { same } from '../../api/values.ts';
import { KeyIndex } from '../index/key-index.ts';
import { type Message, messagesFor } from '../messages/message.ts';
import type { Plan } from '../step/plan.ts';
import type { Step } from '../step/step.ts';
import { SILENT } from '../telemetry/log.ts';

/** How long the relay leaves a change to be carried. */
export const CARRY_MS = 1000;
const MOST_CARRY_MS = 5000;
const CARRY_PER_READING = 8;

/** How long an invocation carries a change. When all is slow, one that it drops goes to the back of a long queue. */
export function carryMs(readingMs: number): number {
  return Math.round(Math.min(Math.max(readingMs * CARRY_PER_READING, CARRY_MS), MOST_CARRY_MS));
}

export interface Revised {
  kind: Kind;
  object: KubeObject;
}

/** The update of an object's spec, under way. */
export interface Revising {
  kind: Kind;
  /** Gives it as the pass saw it. */
  read: () => Promise<KubeObject | undefined>;
  spec: unknown;
  written: Promise<KubeObject>;
}

/** An object as it is about to be. The next step can do its reading meanwhile, and must not act until it `isStored` so. */
export interface Carried extends Revised {
  isStored: Promise<boolean>;
}

/** A carried pass holds no session, and no generation shows whether a newer pass has outdated the rest of what it read. */
export function mayCarry({ stages, needsSession }: Plan): boolean {
  return !needsSession && stages.flat().every(({ type }) => type !== 'create' && type !== 'delete');
}

/** What the relay would send for the update, but naming only that object. */
export async function toCarry(
  { kind, read, spec, written }: Revising,
  steps: readonly Step[],
): Promise<{ message: Message; carried: Carried }[]> {
  const next = steps.filter(({ watches }) => watches.some((watch) => watch.isCarried && watch.kind === kind));
  const before = next.length > 0 ? await read().catch(() => undefined) : undefined;
  if (!before) return [];
  const object = {
    ...before,
    metadata: { ...before.metadata, generation: before.metadata.generation + 1 },
    spec,
  };
  const isStored = written.then(
    (stored) => 'spec' in stored && same(stored.spec, spec),
    () => false,
  );
  return next.flatMap((step) => {
    const index = new KeyIndex(step, SILENT);
    const messages = index
      .put(kind, object)
      .keys.flatMap((key) => messagesFor(step.name, key, index.related(key)));
    return messages.map((message) => ({ message, carried: { kind, object, isStored } }));
  });
}
