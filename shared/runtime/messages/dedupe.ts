// A backlog holds many messages for a busy key, and one pass answers all that were sent before it began.
import { hash } from 'node:crypto';
import type { Serial } from '../../queue/serial.ts';
import type { Message } from './message.ts';

/** Forgetting costs only a pass that finds nothing to do. */
const MOST_REMEMBERED = 10_000;

function raise(numbers: Map<string, number>, id: string, number: number): number {
  const highest = Math.max(numbers.get(id) ?? 0, number);
  numbers.delete(id);
  numbers.set(id, highest);
  if (numbers.size > MOST_REMEMBERED) numbers.delete(numbers.keys().next().value ?? '');
  return highest;
}

export class Dedupe {
  /** For each sender, the highest number that has come. All below it had been sent by then. */
  readonly #heard = new Map<string, number>();
  /** For each sender and body, what had been heard when its latest finished pass began. */
  readonly #upTo = new Map<string, number>();

  /** Call it before the pass reads anything, and `finish` if that leaves nothing to do. */
  receive(message: Message, { sender, number }: Serial): { isDuplicate: boolean; finish(): void } {
    const heard = raise(this.#heard, sender, number);
    const id = hash('sha256', sender + JSON.stringify(message), 'base64');
    return {
      isDuplicate: number <= (this.#upTo.get(id) ?? 0),
      finish: () => void raise(this.#upTo, id, heard),
    };
  }
}
