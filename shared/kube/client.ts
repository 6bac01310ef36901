import type { KubeConfig } from '@kubernetes/client-node';
import * as z from 'zod';
import { isNamespaceName, isObjectName, quote } from '../api/names.ts';
import {
  apiVersionOf,
  fullName,
  type Kind,
  type KubeObject,
  metadata,
  type ObjectName,
  type OwnerReference,
} from '../api/object.ts';
import { Connection, type Request } from './connection.ts';
import { isNotFound, KubeError } from './errors.ts';

/** An object as it was last seen. A write fails if it has changed since. */
export interface Revision extends ObjectName {
  uid: string;
  resourceVersion: string;
}

export interface NewObject {
  metadata: { namespace: string } & Record<string, unknown>;
  [field: string]: unknown;
}

/** Parts of an object, each replaced whole: those of its metadata, and top-level fields such as `spec`. */
export interface Changes {
  finalizers?: string[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: OwnerReference[];
  [field: string]: unknown;
}

export function splitChanges({ finalizers, labels, annotations, ownerReferences, ...fields }: Changes): {
  metadata: Changes;
  fields: Record<string, unknown>;
} {
  return { metadata: { finalizers, labels, annotations, ownerReferences }, fields };
}

/** An object that does not fit its kind's schema. It must not hide the others in its list or watch. */
export interface InvalidObject {
  name: ObjectName;
  problem: string;
}

export interface Page<T> {
  objects: T[];
  invalidObjects: InvalidObject[];
  resourceVersion: string;
}

export interface ListOptions {
  namespace?: string;
  /** `key=value`, or several joined by commas. */
  labelSelector?: string;
  signal?: AbortSignal;
}

export type WatchEvent<T> =
  | { type: 'opened' }
  | ({ resourceVersion: string } & (
      | { type: 'changed'; object: T }
      | { type: 'deleted'; name: ObjectName }
      | { type: 'invalid'; invalid: InvalidObject }
      | { type: 'bookmark' }
    ));

const PAGE_SIZE = 500;
/** A page is checked and given out in parts, so that its reader can let others run in between. */
const PART_SIZE = 50;
const MAX_PAGES = 1000;
const LIST_SILENCE_MS = 65_000;

const anyObject = z.object({ metadata: metadata.pick({ namespace: true, name: true }) });
const listPage = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  items: z.array(z.unknown()),
});
const watchEvent = z.object({ type: z.string(), object: z.unknown() });
const bookmark = z.object({ metadata: z.object({ resourceVersion: z.string() }) });
const accessReview = z.object({ status: z.object({ allowed: z.boolean() }) });
const watchFailure = z.object({ code: z.number(), message: z.string().default('') });

export class KubeClient {
  readonly #connection: Connection;

  constructor(config: KubeConfig) {
    this.#connection = new Connection(config);
  }

  /** Undefined only when the server says that this object does not exist. */
  async get<T extends KubeObject>(
    kind: Kind<T>,
    name: ObjectName,
    signal?: AbortSignal,
  ): Promise<T | undefined> {
    try {
      return parse(
        kind,
        await this.#connection.json({ method: 'GET', path: objectPath(kind, name), signal }),
      );
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  }

  /** A consistent list of one namespace, or of all. */
  async *pages<T extends KubeObject>(
    kind: Kind<T>,
    { namespace, labelSelector, signal }: ListOptions = {},
  ): AsyncGenerator<Page<T>> {
    const path = collectionPath(kind, namespace);
    let next: string | undefined;
    let pages = 0;
    do {
      if (++pages > MAX_PAGES) throw new KubeError(`The list of ${kind.plural} does not end`);
      const query = { limit: String(PAGE_SIZE), continue: next, labelSelector };
      const page = listPage.parse(
        await this.#connection.json({ method: 'GET', path, query, signal, silenceMs: LIST_SILENCE_MS }),
      );
      do {
        const items = page.items.splice(0, PART_SIZE).map((item) => tryParse(kind, item));
        yield {
          objects: items.flatMap((item) => ('object' in item ? [item.object] : [])),
          invalidObjects: items.flatMap((item) => ('invalid' in item ? [item.invalid] : [])),
          resourceVersion: page.metadata.resourceVersion,
        };
      } while (page.items.length > 0);
      next = page.metadata.continue;
    } while (next);
  }

  /** Ends when the server closes the watch, and throws if it stays silent past the time it was given. */
  async *watch<T extends KubeObject>(
    kind: Kind<T>,
    {
      from,
      seconds,
      namespace,
      signal,
    }: { from: string; seconds: number; namespace?: string; signal: AbortSignal },
  ): AsyncGenerator<WatchEvent<T>> {
    const lines = await this.#connection.lines({
      method: 'GET',
      path: collectionPath(kind, namespace),
      query: {
        watch: '1',
        allowWatchBookmarks: 'true',
        resourceVersion: from,
        timeoutSeconds: String(seconds),
      },
      silenceMs: seconds * 1250,
      signal,
    });
    yield { type: 'opened' };
    for await (const line of lines) {
      const { type, object } = watchEvent.parse(JSON.parse(line));
      if (type === 'ERROR') {
        const { code, message } = watchFailure.parse(object);
        throw new KubeError(`The watch of ${kind.plural} ended with ${code}: ${message}`, { status: code });
      }
      const { resourceVersion } = bookmark.parse(object).metadata;
      if (type === 'BOOKMARK') yield { type: 'bookmark', resourceVersion };
      else if (type === 'DELETED') yield { type: 'deleted', name: nameOf(object), resourceVersion };
      else {
        const item = tryParse(kind, object);
        yield 'object' in item
          ? { type: 'changed', ...item, resourceVersion }
          : { type: 'invalid', ...item, resourceVersion };
      }
    }
  }

  async create<T extends KubeObject>(kind: Kind<T>, object: NewObject, signal?: AbortSignal): Promise<T> {
    return parse(kind, await this.#connection.json({ ...creation(kind, object), signal }));
  }

  /** Throws if the create would be refused, and stores nothing. */
  async tryCreate(kind: Kind, object: NewObject, signal?: AbortSignal): Promise<void> {
    await this.#connection.json({ ...creation(kind, object), query: { dryRun: 'All' }, signal });
  }

  update<T extends KubeObject>(
    kind: Kind<T>,
    seen: Revision,
    changes: Changes,
    signal?: AbortSignal,
  ): Promise<T> {
    const { metadata: meta, fields } = splitChanges(changes);
    const pointers = (prefix: string, values: object): [string, unknown][] =>
      Object.entries(values).map(([name, value]) => [prefix + name, value]);
    const parts = Object.fromEntries([...pointers('/metadata/', meta), ...pointers('/', fields)]);
    return this.#replace(kind, objectPath(kind, seen), seen, parts, signal);
  }

  setStatus<T extends KubeObject>(
    kind: Kind<T>,
    seen: Revision,
    status: object,
    signal?: AbortSignal,
  ): Promise<T> {
    return this.#replace(kind, `${objectPath(kind, seen)}/status`, seen, { '/status': status }, signal);
  }

  /** Sets these annotations, or removes the undefined ones. Only the uid must match, so callers do not conflict. */
  async annotate<T extends KubeObject>(
    kind: Kind<T>,
    target: ObjectName & { uid: string },
    values: Record<string, string | undefined>,
    signal?: AbortSignal,
  ): Promise<T> {
    const annotations = Object.fromEntries(
      Object.entries(values).map(([key, value]) => [key, value ?? null]),
    );
    const body = { metadata: { uid: target.uid, annotations } };
    try {
      return parse(
        kind,
        await this.#connection.json({ method: 'PATCH', path: objectPath(kind, target), body, signal }),
      );
    } catch (error) {
      // The server takes another object's uid for an attempt to change an immutable field.
      const isReplaced =
        error instanceof KubeError && error.status === 422 && error.message.includes('metadata.uid');
      throw isReplaced ? new KubeError(error.message, { status: 409 }) : error;
    }
  }

  /** Deleting what is already gone is success. */
  async delete(kind: Kind, seen: Revision, signal?: AbortSignal): Promise<void> {
    const body = { preconditions: { uid: seen.uid, resourceVersion: seen.resourceVersion } };
    try {
      await this.#connection.json({ method: 'DELETE', path: objectPath(kind, seen), body, signal });
    } catch (error) {
      if (!isNotFound(error)) throw error;
    }
  }

  /** The cheapest proof that a kind is served and that we may list it. */
  async touch(kind: Kind, signal: AbortSignal): Promise<void> {
    const page = await this.#connection.json({
      method: 'GET',
      path: collectionPath(kind),
      query: { limit: '1' },
      signal,
    });
    if (!listPage.safeParse(page).success) throw new KubeError('The answer is not a Kubernetes list');
  }

  async may(resourceAttributes: Record<string, string | undefined>, signal: AbortSignal): Promise<boolean> {
    const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    const review = await this.#connection.json({
      method: 'POST',
      path,
      body: { spec: { resourceAttributes } },
      signal,
    });
    return accessReview.parse(review).status.allowed;
  }

  close(): void {
    this.#connection.close();
  }

  // A patch, not a PUT, so that fields we do not know survive and our defaults are not saved.
  async #replace<T extends KubeObject>(
    kind: Kind<T>,
    path: string,
    seen: Revision,
    parts: Record<string, unknown>,
    signal: AbortSignal | undefined,
  ): Promise<T> {
    const body = Object.entries<unknown>({ '/metadata/resourceVersion': seen.resourceVersion, ...parts })
      .filter(([, value]) => value !== undefined)
      .map(([pointer, value]) => ({ op: 'add', path: pointer, value }));
    return parse(kind, await this.#connection.json({ method: 'PATCH', path, body, signal }));
  }
}

function creation(kind: Kind, object: NewObject): Request {
  const path = collectionPath(kind, kind.namespaced ? object.metadata.namespace : undefined);
  return { method: 'POST', path, body: { apiVersion: apiVersionOf(kind), kind: kind.kind, ...object } };
}

// Every path is built here, and only from names that cannot hold a slash, a dot segment or a query.
function collectionPath(kind: Kind, namespace?: string): string {
  const root = `/${kind.group ? 'apis' : 'api'}/${apiVersionOf(kind)}`;
  if (namespace === undefined) return `${root}/${kind.plural}`;
  if (!isNamespaceName(namespace)) throw new RangeError(`${quote(namespace)} is not a valid namespace`);
  return `${root}/namespaces/${namespace}/${kind.plural}`;
}

function objectPath(kind: Kind, { namespace, name }: ObjectName): string {
  if (!isObjectName(name)) throw new RangeError(`${quote(name)} is not a valid name of a ${kind.kind}`);
  return `${collectionPath(kind, kind.namespaced ? namespace : undefined)}/${name}`;
}

function nameOf(raw: unknown): ObjectName {
  return anyObject.parse(raw).metadata;
}

function tryParse<T extends KubeObject>(
  kind: Kind<T>,
  raw: unknown,
): { object: T } | { invalid: InvalidObject } {
  const result = kind.schema.safeParse(raw);
  if (result.success) return { object: result.data };
  const name = nameOf(raw);
  const issues = result.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
  return {
    invalid: {
      name,
      problem: `${kind.kind} ${fullName(name)} does not fit its schema: ${issues.join('; ')}`,
    },
  };
}

function parse<T extends KubeObject>(kind: Kind<T>, raw: unknown): T {
  const item = tryParse(kind, raw);
  if ('invalid' in item) throw new KubeError(item.invalid.problem, { status: 422 });
  return item.object;
}
