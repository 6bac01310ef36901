import { join } from 'node:path';
import { z } from 'zod';
import { parseFile } from './parse.ts';

/** Node's longest timer, about 25 days, stands for "no limit". */
const UNLIMITED_MS = 2 ** 31 - 1;
const TIME_SPAN = /^(?:(\d+)\.)?([01]?\d|2[0-3]):([0-5]\d):([0-5]\d(?:\.\d{1,7})?)$/;

function toMilliseconds(timeSpan: string): number {
  const [, days = 0, hours, minutes, seconds] = TIME_SPAN.exec(timeSpan) ?? [];
  const total = ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds);
  return Math.min(Math.round(total * 1000), UNLIMITED_MS);
}

function timeSpan(unlimited?: string): z.ZodType<number, string> {
  return z
    .string()
    .refine(
      (text) => text === unlimited || TIME_SPAN.test(text),
      `Expected a time span such as 00:05:00${unlimited ? `, or ${unlimited} for no limit` : ''}`,
    )
    .transform((text) => (text === unlimited ? UNLIMITED_MS : toMilliseconds(text)));
}

const aboveZero = z.number().positive('Expected a time span above zero');

const serviceBus = z
  .object({
    maxConcurrentSessions: z.int().positive().default(8),
    maxConcurrentCallsPerSession: z.int().positive().default(1),
    sessionIdleTimeout: timeSpan().pipe(aboveZero).optional(),
    maxAutoLockRenewalDuration: timeSpan('-00:00:00.0010000').prefault('00:05:00'),
    clientRetryOptions: z
      .object({ tryTimeout: timeSpan().pipe(aboveZero).prefault('00:01:00') })
      .prefault({}),
    prefetchCount: z.literal(0, 'The local host does not prefetch').optional(),
    autoCompleteMessages: z.literal(true, 'The local host has no manual settlement').optional(),
  })
  .transform((options) => ({
    maxConcurrentSessions: options.maxConcurrentSessions,
    maxConcurrentCallsPerSession: options.maxConcurrentCallsPerSession,
    sessionIdleTimeoutMs: options.sessionIdleTimeout ?? options.clientRetryOptions.tryTimeout,
    maxAutoLockRenewalMs: options.maxAutoLockRenewalDuration,
  }));

const hostJson = z
  .object({
    version: z.literal('2.0'),
    functionTimeout: timeSpan('-1').pipe(aboveZero).prefault('00:30:00'),
    extensions: z
      .object({
        serviceBus: serviceBus.prefault({}),
        http: z.object({ routePrefix: z.string().default('api') }).prefault({}),
      })
      .prefault({}),
  })
  .transform(({ functionTimeout, extensions }) => ({
    functionTimeoutMs: functionTimeout,
    routePrefix: extensions.http.routePrefix,
    serviceBus: extensions.serviceBus,
  }));

export type HostOptions = z.output<typeof hostJson>;
export type SessionOptions = HostOptions['serviceBus'];

/** Absent values take Azure's defaults. Unknown keys are ignored, as they are in Azure. */
export function readHostJson(appDirectory: string): Promise<HostOptions> {
  return parseFile(hostJson, join(appDirectory, 'host.json'));
}
