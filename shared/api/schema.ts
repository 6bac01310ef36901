// Building blocks that give a schema both its run-time check and its OpenAPI form in the CRD.
import * as z from 'zod';

// Not z.int(): that stops at 2^53, and whatever the API server stores must parse here.
export const int32 = (): z.ZodNumber => z.number().meta({ type: 'integer', format: 'int32' });
export const int64 = (): z.ZodNumber => z.number().meta({ type: 'integer', format: 'int64' });

export const dateTime = (): z.ZodString => z.string().meta({ format: 'date-time' });

export const intOrString = (): z.ZodType<number | string> =>
  z.union([z.number().meta({ type: 'integer' }), z.string()]).meta({ 'x-kubernetes-int-or-string': true });

export function atomicList<Item extends z.ZodType>(item: Item): z.ZodArray<Item> {
  return z.array(item).meta({ 'x-kubernetes-list-type': 'atomic' });
}

export function keyedList<Item extends z.ZodType>(key: string, item: Item): z.ZodArray<Item> {
  return z.array(item).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [key] });
}

export const ATOMIC_MAP = { 'x-kubernetes-map-type': 'atomic' };

export interface CelRule {
  rule: string;
  message: string;
}

export function rules(...list: CelRule[]): Record<string, unknown> {
  return list.length > 0 ? { 'x-kubernetes-validations': list } : {};
}

export function immutable(field: string): CelRule {
  return { rule: 'self == oldSelf', message: `${field} is immutable` };
}

/** One rule in both its forms, which must agree: the API server's, and that of `check` and of every read. */
export function validated<Schema extends z.ZodType>(
  schema: Schema,
  holds: (value: z.output<Schema>) => boolean,
  rule: CelRule,
): Schema {
  return schema.refine(holds, rule.message).meta(rules(rule));
}

/**
 * Has the API server refuse an unknown field, which it would drop unless the client asks for strict validation.
 * A rule cannot name such a field, but it can count them.
 */
export function closed<Schema extends z.ZodObject>(schema: Schema): Schema {
  const fields = Object.keys(schema.shape);
  return schema.meta({
    'x-kubernetes-preserve-unknown-fields': true,
    ...rules({
      rule: `dyn(self).size() == ${fields.map((field) => `(has(self.${field}) ? 1 : 0)`).join(' + ')}`,
      message: `unknown field: the only fields here are ${fields.join(', ')}`,
    }),
  });
}
