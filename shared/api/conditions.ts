import * as z from 'zod';
import type { KubeObject } from './object.ts';
import { dateTime, int64, keyedList } from './schema.ts';

export const qualifiedName = (): z.ZodString =>
  z
    .string()
    .max(316)
    .regex(
      /^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$/,
    );

const condition = z.object({
  type: qualifiedName().describe('What the condition is about.'),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z
    .string()
    .min(1)
    .max(1024)
    .regex(/^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$/)
    .describe('The cause, for programs.'),
  message: z.string().max(32768).describe('The cause and the cure, for people.'),
  lastTransitionTime: dateTime().describe('When the status last changed.'),
  observedGeneration: int64().min(0).optional().describe('The generation that was judged.'),
});

export const conditions = keyedList('type', condition).optional();

export type Condition = z.output<typeof condition>;
export type Finding = Pick<Condition, 'type' | 'status' | 'reason' | 'message'>;

export interface HasConditions extends KubeObject {
  status?: { conditions?: Condition[] };
}

const MAX_MESSAGE = 4096;

export function conditionOf(object: HasConditions, type: string): Condition | undefined {
  return object.status?.conditions?.find((existing) => existing.type === type);
}

/** The object's conditions with this one set, for its current generation. */
export function withCondition(object: HasConditions, finding: Finding, now: Date): Condition[] {
  const all = object.status?.conditions ?? [];
  const previous = conditionOf(object, finding.type);
  const next: Condition = {
    ...finding,
    // A split surrogate pair would come back changed, and never compare equal.
    message: finding.message.slice(0, MAX_MESSAGE).toWellFormed(),
    lastTransitionTime: previous?.status === finding.status ? previous.lastTransitionTime : timestamp(now),
    observedGeneration: object.metadata.generation,
  };
  return previous ? all.with(all.indexOf(previous), next) : [...all, next];
}

export function withoutCondition(object: HasConditions, type: string): Condition[] | undefined {
  const others = object.status?.conditions?.filter((existing) => existing.type !== type);
  return others?.length ? others : undefined;
}

export function timestamp(time: Date): string {
  return time.toISOString().replace(/\.\d+Z$/, 'Z');
}
