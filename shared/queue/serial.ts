// Message ids that tell in which order one sender began its sends, with no clock to trust.
import { randomUUID } from 'node:crypto';

export interface Serial {
  sender: string;
  number: number;
}

export function serialIds(): () => string {
  const sender = randomUUID();
  let number = 0;
  return () => `${sender}#${++number}`;
}

/** Undefined for any other id. */
export function serialOf(messageId: string | undefined): Serial | undefined {
  const [, sender, number] = /^([\da-f-]{36})#(\d{1,15})$/.exec(messageId ?? '') ?? [];
  return sender === undefined ? undefined : { sender, number: Number(number) };
}
