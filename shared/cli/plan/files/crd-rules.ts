// The checks that an API server makes from a CRD, beyond those of a kind's run-time schema. Its own dry run needs the right to write.
import { isIP } from 'node:net';
import { evaluate } from '@marcbachmann/cel-js';
import * as z from 'zod';
import { type CustomKind, customResourceDefinition } from '../../../api/crd.ts';
import { same, sortedJson } from '../../../api/values.ts';
import type { Field } from '../../check/manifest.ts';
import { isMap } from './merge.ts';

const schema = z.object({
  type: z.string().optional(),
  format: z.string().optional(),
  get properties() {
    return z.record(z.string(), schema).optional();
  },
  get additionalProperties() {
    return schema.optional();
  },
  get items() {
    return schema.optional();
  },
  'x-kubernetes-list-type': z.string().optional(),
  'x-kubernetes-list-map-keys': z.array(z.string()).optional(),
  'x-kubernetes-validations': z.array(z.object({ rule: z.string(), message: z.string() })).optional(),
});
type Schema = z.output<typeof schema>;

const definition = z.object({
  spec: z.object({
    versions: z.array(z.object({ name: z.string(), schema: z.object({ openAPIV3Schema: schema }) })),
  }),
});

export interface Violation {
  field: Field;
  message: string;
}

/** `old` is the stored object, for the rules about what may change. */
export function violationsOf(
  kind: CustomKind,
  version: string,
  object: object,
  old: object | undefined,
): Violation[] {
  const { versions } = definition.parse(customResourceDefinition(kind)).spec;
  return walk(versions.find(({ name }) => name === version)?.schema.openAPIV3Schema, object, old, []);
}

function walk(node: Schema | undefined, value: unknown, old: unknown, field: Field): Violation[] {
  // A server lets a value stand that it has stored already.
  if (!node || value === undefined || same(value, old)) return [];
  const below = Array.isArray(value)
    ? value.flatMap((item, index) => walk(node.items, item, undefined, [...field, index]))
    : Object.entries(isMap(value) ? value : {}).flatMap(([key, entry]) =>
        walk(node.properties?.[key] ?? node.additionalProperties, entry, isMap(old) ? old[key] : undefined, [
          ...field,
          key,
        ]),
      );
  const flaw = flawOf(node, value);
  if (flaw !== undefined) return [{ field, message: flaw }, ...below];
  if (below.length > 0) return below;
  return (node['x-kubernetes-validations'] ?? [])
    .filter(({ rule }) => old !== undefined || !rule.includes('oldSelf'))
    .filter(({ rule }) => evaluate(rule, { self: forCel(value), oldSelf: forCel(old) }) !== true)
    .map(({ message }) => ({ field, message }));
}

function flawOf(node: Schema, value: unknown): string | undefined {
  if (node.type === 'integer' && !Number.isInteger(value)) return 'must be a whole number';
  if (node.format === 'int32' && Number(value) !== (Number(value) | 0)) return 'must fit in 32 bits';
  if (node.format === 'cidr' && !isCidr(String(value))) return 'must be a CIDR, such as 10.0.0.0/16';
  if (!Array.isArray(value) || (node['x-kubernetes-list-type'] ?? 'atomic') === 'atomic') return undefined;
  const keys = node['x-kubernetes-list-map-keys'];
  const ids = value.map((item: unknown) =>
    keys && isMap(item) ? keys.map((key) => sortedJson(item[key])).join() : sortedJson(item),
  );
  const repeated = ids.find((id, index) => ids.indexOf(id) < index);
  return repeated && `has ${repeated} twice`;
}

function isCidr(text: string): boolean {
  const [, address = '', bits] = /^(.*)\/(\d+)$/.exec(text) ?? [];
  return isIP(address) > 0 && Number(bits) <= (isIP(address) === 4 ? 32 : 128);
}

/** CEL tells integers from other numbers. */
function forCel(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(forCel);
  if (!isMap(value)) return Number.isInteger(value) ? BigInt(Number(value)) : (value ?? null);
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, entry]) => entry !== undefined)
      .map(([key, entry]) => [key, forCel(entry)]),
  );
}
