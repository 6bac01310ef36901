import type { z } from 'zod';

export interface Reply {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

/** A refusal, thrown where it is found and answered in Azure's error shape. */
export class ArmError extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export function badRequest(message: string): ArmError {
  return new ArmError(400, 'BadRequest', message);
}

export function notFound(resource: string): ArmError {
  return new ArmError(404, 'ResourceNotFound', `The Resource '${resource}' was not found.`);
}

export function concurrentWrite(): ArmError {
  return new ArmError(409, 'Conflict', 'Conflicting changes were detected while processing the request.');
}

export function errorReply(error: unknown): Reply {
  const { status, code, message } =
    error instanceof ArmError ? error : new ArmError(500, 'InternalServerError', String(error));
  return { status, body: { error: { code, message } } };
}

export function deletedReply(existed: boolean): Reply {
  return { status: existed ? 200 : 204 };
}

/** Checks a request body, and refuses it with every problem named. */
export function parseBody<T>(schema: z.ZodType<T>, body: unknown): T {
  const result = schema.safeParse(withoutNulls(body));
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `${path.join('.') || 'body'}: ${message}`);
  throw badRequest(problems.join('; '));
}

/** Azure reads a null field as an absent one. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, field]) => field !== null)
      .map(([name, field]) => [name, withoutNulls(field)]),
  );
}
