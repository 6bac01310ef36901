import * as z from 'zod';
import { isNamespaceName, isObjectName, withHash } from '../../api/names.ts';
import { type Kind, kindId, splitName } from '../../api/object.ts';
import type { Envelope } from '../../queue/sender.ts';
import { parseKey } from '../step/key.ts';

const VERSION = 1;
const MAX_SESSION_ID = 128;
/** Names are at most 317 characters, so this many stay well inside the queue's 256 KB. */
const MAX_RELATED = 500;

/** Object names by resource. They say where to look; a name that is missing proves nothing. */
export type Related = Record<string, string[]>;

export function relatedGroup(kind: Kind, wasDeleting: boolean): string {
  return wasDeleting ? `deleting:${kindId(kind)}` : kindId(kind);
}

const relatedName = z.string().refine((text) => {
  const { namespace, name } = splitName(text);
  return isObjectName(name) && (namespace === '' || isNamespaceName(namespace));
}, 'expected a name, or a namespace and a name');

const message = z.object({
  v: z.literal(VERSION),
  step: z.string().max(63),
  key: z.string().refine(parseKey, 'expected namespace/name or group/kind/namespace/name'),
  /** How many passes in a row have already failed. */
  attempt: z.int().min(0).default(0),
  related: z.record(z.string(), z.array(relatedName)).default({}),
});
export type Message = z.output<typeof message>;

export const RESYNC = 'resync';

/** Asks for a resync of the hub's steps, or of one member's. The relay sends it when it cannot know what was missed. */
export function resyncRequest(cluster?: string): Message {
  return {
    v: VERSION,
    step: RESYNC,
    key: cluster ? `${cluster}:fleet/member` : 'fleet/hub',
    attempt: 0,
    related: {},
  };
}

export class UnreadableMessage extends Error {
  override readonly name = 'UnreadableMessage';
}

export function readMessage(body: unknown): Message {
  const version = z.object({ v: z.number() }).safeParse(body).data?.v;
  if (version !== undefined && version > VERSION) {
    throw new UnreadableMessage(
      `Message version ${version} is newer than this release's, which is ${VERSION}`,
    );
  }
  const result = message.safeParse(body);
  if (result.success) return result.data;
  const issues = result.error.issues.map((issue) => `${issue.path.join('.') || 'body'}: ${issue.message}`);
  throw new UnreadableMessage(`Not a Fleetwire message (${issues.slice(0, 3).join('; ')})`);
}

/** One message, or several when there are too many names for one. */
export function messagesFor(step: string, key: string, related: Related): Message[] {
  const pairs = Object.entries(related).flatMap(([resource, names]) =>
    names.map((name) => ({ resource, name })),
  );
  return Array.from({ length: Math.ceil(pairs.length / MAX_RELATED) || 1 }, (_, index) => {
    const part: Related = {};
    for (const { resource, name } of pairs.slice(index * MAX_RELATED, (index + 1) * MAX_RELATED)) {
      (part[resource] ??= []).push(name);
    }
    return { v: VERSION, step, key, attempt: 0, related: part };
  });
}

/** One session a key is what keeps two passes of a key apart. */
export function envelopeOf(body: Message, delayMs = 0): Envelope {
  const session = `${body.step}:${body.key}`;
  return {
    sessionId: session.length > MAX_SESSION_ID ? withHash(session, session, MAX_SESSION_ID) : session,
    body,
    notBefore: delayMs > 0 ? new Date(Date.now() + delayMs) : undefined,
  };
}
