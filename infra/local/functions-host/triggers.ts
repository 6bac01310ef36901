import { parseServiceBusConnectionString } from '@azure/service-bus';
import { Cron, type CronOptions } from 'croner';
import { z } from 'zod';
import { messageOf } from '../../../shared/runtime/step/errors.ts';
import type { FunctionMetadata } from './core-api.ts';
import { parse } from './parse.ts';

/** Azure's dialect: seconds first, `0/5` is a step, and a day must match both day fields. */
export const CRON_OPTIONS: CronOptions = {
  mode: '6-part',
  utcOffset: 0,
  sloppyRanges: true,
  domAndDow: true,
};

function readSetting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`The app setting ${name} is not set.`);
  return value;
}

function resolveSettings(expression: string): string {
  return expression.replace(/%([^%]+)%/g, (_match, name: string) => readSetting(name));
}

function readConnectionString(name: string): string {
  if (!process.env[name] && process.env[`${name}__fullyQualifiedNamespace`]) {
    throw new Error(`The local host has no identity-based connections. Set ${name} to a connection string.`);
  }
  const connectionString = readSetting(name);
  parseServiceBusConnectionString(connectionString);
  return connectionString;
}

function readSchedule(expression: string): string {
  const schedule = resolveSettings(expression);
  new Cron(schedule, CRON_OPTIONS).stop();
  return schedule;
}

/** A string that is passed through `read`, whose errors are reported at the option's path. */
function resolved(read: (text: string) => string): z.ZodType<string, string> {
  return z.string().transform((text, context) => {
    try {
      return read(text);
    } catch (error) {
      context.addIssue(messageOf(error));
      return z.NEVER;
    }
  });
}

const queueTrigger = z.object({
  type: z.literal('serviceBusTrigger'),
  name: z.string(),
  queueName: z.string('The local host supports queues, not topics').pipe(resolved(resolveSettings)),
  connection: resolved(readConnectionString).prefault('AzureWebJobsServiceBus'),
  isSessionsEnabled: z.literal(true, 'The local host supports only session queues'),
  cardinality: z.literal('one', "The local host supports only cardinality 'one'").optional(),
  autoCompleteMessages: z.literal(true, 'The local host has no manual settlement').optional(),
  sdkBinding: z.literal(false, 'The local host has no SDK bindings').optional(),
});

const timerTrigger = z.object({
  type: z.literal('timerTrigger'),
  name: z.string(),
  schedule: resolved(readSchedule),
  runOnStartup: z.boolean().default(false),
});

const httpTrigger = z.object({
  type: z.literal('httpTrigger'),
  name: z.string(),
  methods: z.array(z.string().toUpperCase()),
  route: z
    .string()
    .regex(/^(?:(?:[^/{}]*|\{\w+\})(?:\/|$))*$/, 'The local host supports only plain and {name} segments')
    .optional(),
});

const trigger = z.discriminatedUnion('type', [queueTrigger, timerTrigger, httpTrigger], {
  error: 'The local host supports only Service Bus, timer and HTTP triggers',
});

export type QueueTrigger = z.output<typeof queueTrigger>;
export type TimerTrigger = z.output<typeof timerTrigger>;
export type HttpTrigger = z.output<typeof httpTrigger>;
export type Trigger = z.output<typeof trigger>;

/** The function's trigger with app settings filled in. Throws on anything the local host would get wrong. */
export function readTrigger({ name, bindings, retryOptions }: FunctionMetadata): Trigger {
  const source = `Function '${name}'`;
  const [first, ...others] = Object.values(bindings);
  const parsed = parse(trigger, first, source);
  const extra = others.find(({ type }) => type !== 'http');
  if (extra) throw new Error(`${source}: the local host does not support ${extra.type} bindings.`);
  if (retryOptions) throw new Error(`${source}: the local host does not support retry policies.`);
  return parsed;
}
