import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import type { TypedData } from '../core-api.ts';

function toTypedData(value: unknown): TypedData {
  return typeof value === 'string' ? { string: value } : { json: JSON.stringify(value) };
}

export function triggerInput(message: ServiceBusReceivedMessage): TypedData {
  const body: unknown = message.body;
  return toTypedData(Buffer.isBuffer(body) ? body.toString() : (body ?? ''));
}

/** Under the .NET extension's names. Absent values are left out. */
export function triggerMetadata(message: ServiceBusReceivedMessage): Record<string, TypedData> {
  const fields = {
    MessageId: message.messageId?.toString(),
    SessionId: message.sessionId,
    // .NET counts the delivery under way; AMQP counts only the earlier ones.
    DeliveryCount: (message.deliveryCount ?? 0) + 1,
    SequenceNumber: message.sequenceNumber?.toNumber(),
    EnqueuedTime: message.enqueuedTimeUtc,
    EnqueuedTimeUtc: message.enqueuedTimeUtc,
    ExpiresAt: message.expiresAtUtc,
    ExpiresAtUtc: message.expiresAtUtc,
    LockToken: message.lockToken,
    ContentType: message.contentType,
    Subject: message.subject,
    Label: message.subject,
    CorrelationId: message.correlationId?.toString(),
    To: message.to,
    ReplyTo: message.replyTo,
    ReplyToSessionId: message.replyToSessionId,
    PartitionKey: message.partitionKey,
    ApplicationProperties: message.applicationProperties ?? {},
    UserProperties: message.applicationProperties ?? {},
  };
  const present = Object.entries(fields).filter(([, value]) => value !== undefined);
  return Object.fromEntries(present.map(([name, value]) => [name, toTypedData(value)]));
}
