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
