// What a planner returns, and the builders that plan a write only when something differs.
import { isDeepStrictEqual } from 'node:util';
import { isDeleting, type Kind, type KubeObject, type ObjectName } from '../api/object.ts';
import type { AzureWrite } from '../azure/traffic-manager.ts';
import type { Changes, NewObject } from '../kube/client.ts';
import { DONE, type Outcome } from './outcome.ts';

/** An object that was observed, or that an earlier stage of the plan creates. */
export interface Target extends ObjectName {
  kind: Kind;
  uid?: string;
  resourceVersion?: string;
}

export interface Note {
  /** The reporting controller. */
  from: string;
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

export type Action =
  | { type: 'create'; target: Target; object: NewObject }
  | { type: 'update'; target: Target; changes: Changes }
  | { type: 'status'; target: Target; status: object }
  | { type: 'delete'; target: Target }
  | { type: 'event'; target: Target; note: Note }
  | { type: 'azure'; write: AzureWrite };

/** Observe and plan again in this pass, because the answer to a write decides what comes next. */
export const REPLAN = { type: 'replan' } as const;

export interface Plan {
  /** In order. The actions of a stage do not depend on each other; a stage runs only if all before it succeeded. */
  stages: Action[][];
  outcome: Outcome | typeof REPLAN;
}

export function planOf(stages: Action[][], outcome: Plan['outcome'] = DONE): Plan {
  return { stages: stages.filter((stage) => stage.length > 0), outcome };
}

export function targetOf(kind: Kind, { metadata }: KubeObject): Target {
  const { namespace, name, uid, resourceVersion } = metadata;
  return { kind, namespace, name, uid, resourceVersion };
}

/** Equal once stored, where a field that is undefined is no field. */
export function same(a: unknown, b: unknown): boolean {
  const stored = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
  return isDeepStrictEqual(stored(a), stored(b));
}

export function create(kind: Kind, { namespace, name }: ObjectName, { spec, ...meta }: Changes): Action[] {
  const object = { metadata: { namespace, name, ...meta }, spec };
  return [{ type: 'create', target: { kind, namespace, name }, object }];
}

interface Wishes {
  /** Whether each of these finalizers should be there. Others are left alone. */
  finalizers?: Record<string, boolean>;
  /** Undefined removes an annotation. Others are left alone. */
  annotations?: Record<string, string | undefined>;
  spec?: object;
}

export function ensure(kind: Kind, object: KubeObject & { spec?: unknown }, wishes: Wishes): Action[] {
  const { metadata } = object;
  const wanted = wishes.finalizers ?? {};
  // The API server refuses a new finalizer on an object that is being deleted.
  const added = isDeleting(object) ? [] : Object.keys(wanted).filter((name) => wanted[name]);
  const finalizers = [
    ...metadata.finalizers.filter((name) => wanted[name] !== false),
    ...added.filter((name) => !metadata.finalizers.includes(name)),
  ];
  const annotations = definedOnly({ ...metadata.annotations, ...wishes.annotations });
  const changes: Changes = {
    ...(!same(finalizers, metadata.finalizers) && { finalizers }),
    ...(!same(annotations, metadata.annotations) && { annotations }),
    ...(wishes.spec && !same(wishes.spec, object.spec) && { spec: wishes.spec }),
  };
  return Object.keys(changes).length > 0 ? [{ type: 'update', target: targetOf(kind, object), changes }] : [];
}

export function definedOnly(map: Record<string, string | undefined>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(map).filter((pair): pair is [string, string] => pair[1] !== undefined),
  );
}

/** The notes become Events only if the status changes. */
export function ensureStatus(
  kind: Kind,
  object: KubeObject & { status?: object },
  status: object,
  notes: Note[] = [],
): Action[] {
  if (same(status, object.status ?? {})) return [];
  const target = targetOf(kind, object);
  return [{ type: 'status', target, status }, ...events(target, notes)];
}

export function remove(kind: Kind, object: KubeObject): Action[] {
  return isDeleting(object) ? [] : [{ type: 'delete', target: targetOf(kind, object) }];
}

export function events(target: Target, notes: Note[]): Action[] {
  return notes.map((note) => ({ type: 'event', target, note }));
}
