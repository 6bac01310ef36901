import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { messageOf } from '../../../shared/runtime/step/errors.ts';

export function parse<T>(schema: z.ZodType<T>, value: unknown, source: string): T {
  const result = schema.safeParse(value);
  if (!result.success) throw new Error(`${source}:\n${z.prettifyError(result.error)}`);
  return result.data;
}

export async function parseFile<T>(schema: z.ZodType<T>, path: string): Promise<T> {
  let json: unknown;
  try {
    json = JSON.parse(await readFile(path, 'utf8'));
  } catch (error) {
    throw new Error(`${path}: ${messageOf(error)}`, { cause: error });
  }
  return parse(schema, json, path);
}
