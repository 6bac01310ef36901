// An endpoint change passes through three steps. The invocation that starts it runs the other two as well, which saves
// two trips through the queue. Nothing depends on that: the relay wakes any key whose copies have not caught up in time.
import type { Kind, KubeObject } from '../api/object.ts';
import { KeyIndex } from './key-index.ts';
import { SILENT } from './log.ts';
import { type Message, messagesFor } from './message.ts';
import type { Step } from './step.ts';

/** How long an invocation carries a change, and so how long the relay leaves it to. */
export const CARRY_MS = 1000;

/** An object as a pass's update of its spec left it. */
export interface Revised {
  kind: Kind;
  object: KubeObject;
}

/** What the relay would send for it, but naming only that object. */
export function messagesCarrying({ kind, object }: Revised, steps: readonly Step[]): Message[] {
  return steps
    .filter(({ watches }) => watches.some((watch) => watch.isCarried && watch.kind === kind))
    .flatMap((step) => {
      const index = new KeyIndex(step, SILENT);
      return index.put(kind, object).keys.flatMap((key) => messagesFor(step.name, key, index.related(key)));
    });
}
