import rhea, { type Message } from 'rhea';
import { z } from 'zod';
import { parseAddress, type Address, type Broker } from './broker.ts';
import { readBatch, toDelivered } from './messages.ts';
import { lockLost, Refusal, unknownEntity, unsupported } from './refusal.ts';

const LONG_TYPE_CODE = 0x81;

const putToken = z.object({ name: z.string() });
const renewal = z.object({ 'session-id': z.string(), 'associated-link-name': z.string() });
const scheduling = z.object({ messages: z.array(z.object({ message: z.instanceof(Buffer) })) });
const peeking = z.object({ 'from-sequence-number': z.number(), 'message-count': z.number() });

function argumentsOf<T>(request: Message, schema: z.ZodType<T>): T {
  const body: unknown = request.body;
  const parsed = schema.safeParse({
    ...request.application_properties,
    ...(typeof body === 'object' && body),
  });
  if (!parsed.success) throw new Refusal('invalid', z.prettifyError(parsed.error));
  return parsed.data;
}

function reply(request: Message, perform: () => unknown): Message {
  const correlation = { correlation_id: request.message_id };
  try {
    return { ...correlation, body: perform(), application_properties: { 'status-code': 200 } };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return {
      ...correlation,
      body: undefined,
      application_properties: {
        'status-code': error.status,
        'status-description': error.message,
        'error-condition': error.condition,
      },
    };
  }
}

/** Any token will do. This is where the service reports an unknown entity, before a link is opened to it. */
export function answerTokenRequest(broker: Broker, request: Message): Message {
  return reply(request, () => {
    const path = argumentsOf(request, putToken).name.replace(/^\w+:\/\/[^/]*\//, '');
    if (!parseAddress(path, broker.queueName)) throw unknownEntity(path);
  });
}

export function answerManagementRequest(broker: Broker, { entity }: Address, request: Message): Message {
  const operation = String(request.application_properties?.operation);
  return reply(request, () => {
    switch (`${entity} ${operation}`) {
      case 'queue com.microsoft:renew-session-lock': {
        const lock = argumentsOf(request, renewal);
        const expiration = broker.queue.renewLock(lock['session-id'], lock['associated-link-name']);
        if (!expiration) throw lockLost();
        return { expiration };
      }
      case 'queue com.microsoft:schedule-message': {
        const { messages } = argumentsOf(request, scheduling);
        const numbers = broker.submit(readBatch(messages.map(({ message }) => message)));
        return { 'sequence-numbers': rhea.types.wrap_array(numbers, LONG_TYPE_CODE, undefined) };
      }
      case 'deadLetters com.microsoft:peek-message': {
        const page = argumentsOf(request, peeking);
        const letters = broker.queue.deadLetters.peek(page['from-sequence-number'], page['message-count']);
        return { messages: letters.map((letter) => ({ message: rhea.message.encode(toDelivered(letter)) })) };
      }
      default:
        throw unsupported(`${operation} on ${entity === 'queue' ? 'the queue' : 'the dead-letter queue'}`);
    }
  });
}
