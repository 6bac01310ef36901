import rhea, { type Message } from 'rhea';
import { z } from 'zod';
import type { DeadLetter, Entry, Submission } from '../queue/types.ts';
import { Refusal } from './refusal.ts';

export const MAX_MESSAGE_BYTES = 256 * 1024;
const MAX_ID_LENGTH = 128;
const BATCH_FORMAT = 0x80013700;

const id = z.string().max(MAX_ID_LENGTH);
const headers = z.object({
  group_id: id.optional(),
  message_id: z.union([id, z.number(), z.instanceof(Buffer)]).optional(),
  message_annotations: z
    .object({ 'x-opt-partition-key': id.nullish(), 'x-opt-scheduled-enqueue-time': z.date().nullish() })
    .optional(),
});
const dataSections = z.object({ content: z.union([z.instanceof(Buffer), z.array(z.instanceof(Buffer))]) });

function decode(encoded: Buffer): Message {
  return rhea.message.decode(encoded) as unknown as Message;
}

function sectionsOf(message: Message): Buffer[] | undefined {
  const body = dataSections.safeParse(message.body);
  return body.success ? [body.data.content].flat() : undefined;
}

function checkSize(bytes: number): void {
  if (bytes <= MAX_MESSAGE_BYTES) return;
  throw new Refusal('tooLarge', `The message is ${bytes} bytes, over the limit of ${MAX_MESSAGE_BYTES}.`);
}

function toSubmission(message: Message, encoded: Buffer): Submission {
  const parsed = headers.safeParse(message);
  if (!parsed.success) throw new Refusal('invalid', z.prettifyError(parsed.error));
  const { group_id: sessionId, message_annotations: annotations } = parsed.data;
  if (!sessionId) {
    throw new Refusal('notAllowed', 'The SessionId was not set on a message sent to a session queue.');
  }
  if ((annotations?.['x-opt-partition-key'] ?? sessionId) !== sessionId) {
    throw new Refusal('notAllowed', 'The PartitionKey of a message must equal its SessionId.');
  }
  return { sessionId, scheduledFor: annotations?.['x-opt-scheduled-enqueue-time'] ?? undefined, encoded };
}

export function readBatch(messages: Buffer[]): Submission[] {
  checkSize(messages.reduce((bytes, encoded) => bytes + encoded.length, 0));
  return messages.map((encoded) => toSubmission(decode(encoded), encoded));
}

/** rhea decodes a transfer of the standard format, and hands over the bytes of any other. */
export function readTransfer(transfer: Message | Buffer, format: number): Submission[] {
  if (!Buffer.isBuffer(transfer)) {
    const encoded = rhea.message.encode(transfer);
    checkSize(encoded.length);
    return [toSubmission(transfer, encoded)];
  }
  checkSize(transfer.length);
  const sections = format === BATCH_FORMAT ? sectionsOf(decode(transfer)) : undefined;
  if (!sections) throw new Refusal('invalid', `A transfer of format ${format} is not a batch of messages.`);
  return readBatch(sections);
}

export function bodyText(encoded: Buffer): string {
  const message = decode(encoded);
  const sections = sectionsOf(message);
  if (sections) return Buffer.concat(sections).toString();
  return typeof message.body === 'string' ? message.body : JSON.stringify(message.body);
}

/** The message as a receiver sees it, with what the broker knows added. */
export function toDelivered(entry: Entry | DeadLetter, lockedUntil?: Date): Message {
  const message = decode(entry.encoded);
  message.delivery_count = entry.deliveryCount;
  message.message_id ??= `local-${entry.sequenceNumber}`;
  message.message_annotations = {
    ...message.message_annotations,
    'x-opt-sequence-number': rhea.types.wrap_long(entry.sequenceNumber),
    'x-opt-enqueued-time': entry.enqueuedAt,
    ...(lockedUntil && { 'x-opt-locked-until': lockedUntil }),
  };
  if ('reason' in entry) {
    message.application_properties = {
      ...message.application_properties,
      DeadLetterReason: entry.reason,
      DeadLetterErrorDescription: entry.description,
    };
  }
  return message;
}
