import * as z from 'zod';
import { fullName } from '../../api/object.ts';

/** A path into an object. */
export type Field = readonly (string | number)[];

export interface Manifest {
  group: string;
  kind: string;
  namespace: string;
  name: string;
  content: Record<string, unknown>;
  /** The file, or the snapshot. */
  source: string;
  /** Of the field, or of the nearest one above it that is written. */
  lineOf(field: Field): number | undefined;
}

export interface Problem {
  source: string;
  line?: number | undefined;
  severity: 'error' | 'warning';
  cause: string;
  /** `Kind namespace/name` */
  object?: string;
  message: string;
}

const header = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.unknown().optional(), namespace: z.unknown().optional() }).nullish(),
});
const list = z.object({
  apiVersion: z.unknown().optional(),
  kind: z.string().endsWith('List'),
  items: z.array(z.unknown()),
});

export class MalformedObject extends Error {
  readonly line: number | undefined;

  constructor(line: number | undefined) {
    super('This is not a Kubernetes object: it needs an apiVersion, a kind and a map for metadata');
    this.line = line;
  }
}

/** Skipping one of these would pass a file that kubectl refuses. */
function looksLikeObject(value: unknown): boolean {
  if (typeof value === 'string') return /\bapiVersion\b/.test(value);
  const keys = Object.keys(value ?? {}).map((key) => /^\w*/.exec(key.trim())?.[0].toLowerCase());
  return ['apiversion', 'kind', 'metadata'].filter((key) => keys.includes(key)).length > 1;
}

/** The Kubernetes objects in a document. Any other YAML, such as a chart's values, has none. */
export function manifestsIn(
  value: unknown,
  where: Pick<Manifest, 'source' | 'lineOf' | 'namespace'>,
): Manifest[] {
  const within = (item: unknown, ...prefix: Field): Manifest[] =>
    manifestsIn(item, { ...where, lineOf: (field) => where.lineOf([...prefix, ...field]) });
  if (Array.isArray(value))
    return value.flatMap((item, index) => (Array.isArray(item) ? [] : within(item, index)));
  const { kind: listKind, apiVersion: listVersion, items } = list.safeParse(value).data ?? {};
  if (listKind && items) {
    // The API server leaves these out of the items of, say, a ServiceList.
    const implied = listKind === 'List' ? {} : { apiVersion: listVersion, kind: listKind.slice(0, -4) };
    return items.flatMap((item, index) =>
      within(item && typeof item === 'object' ? { ...implied, ...item } : item, 'items', index),
    );
  }
  const content = header.safeParse(value).data;
  if (!content) {
    if (looksLikeObject(value)) throw new MalformedObject(where.lineOf([]));
    return [];
  }
  const text = (field: unknown): string => (typeof field === 'string' ? field : '');
  const { apiVersion, kind, metadata } = content;
  const group = apiVersion.includes('/') ? (apiVersion.split('/')[0] ?? '') : '';
  return [
    {
      ...where,
      group,
      kind,
      namespace: text(metadata?.namespace) || where.namespace,
      name: text(metadata?.name),
      content,
    },
  ];
}

export function problemIn(
  manifest: Manifest,
  field: Field,
  cause: string,
  message: string,
  severity: Problem['severity'] = 'error',
): Problem {
  const { source, kind } = manifest;
  return {
    source,
    line: manifest.lineOf(field),
    severity,
    cause,
    object: `${kind} ${fullName(manifest)}`,
    message,
  };
}
