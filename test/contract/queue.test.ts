// What the product relies on from a session queue, through its own sender.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { envelopeOf, messagesFor, readMessage } from '../../shared/runtime/messages/message.ts';
import { targetsFor, uniqueName } from './targets.ts';

const messageFor = (key = `shop/${uniqueName()}`, related = {}) =>
  messagesFor('service', key, { related })[0];

describe.for(targetsFor(process.env))('the queue, on $name', (target) => {
  let queue, sender;
  beforeAll(async () => {
    queue = await target.openQueue();
    sender = queue.senderTo(queue.name);
  });
  afterAll(async () => {
    await Promise.allSettled([sender?.close(), queue?.client.close()]);
    await queue?.remove();
  });

  async function accept({ sessionId }) {
    const receiver = await queue.client.acceptSession(queue.name, sessionId);
    onTestFinished(() => receiver.close());
    return receiver;
  }
  const next = async (receiver) => (await receiver.receiveMessages(1, { maxWaitTimeInMs: 30_000 }))[0];

  test('a message arrives as it was sent, with its trace', async () => {
    const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
    const envelope = envelopeOf(messageFor(undefined, { namespaces: ['shop'] }));
    await sender.send({ ...envelope, traceparent });
    const received = await next(await accept(envelope));
    expect(readMessage(received.body)).toEqual(envelope.body);
    expect(received).toMatchObject({ sessionId: envelope.sessionId, applicationProperties: { traceparent } });
  });

  test("a key's messages keep their order, and equal ones are not merged", async () => {
    const message = messageFor();
    for (const attempt of [0, 0, 1]) await sender.send(envelopeOf({ ...message, attempt }));
    const receiver = await accept(envelopeOf(message));
    const received = [await next(receiver), await next(receiver), await next(receiver)];
    expect(received.map(({ body }) => body.attempt)).toEqual([0, 0, 1]);
  });

  test('a key has one receiver at a time, and holds up no other key', async () => {
    const [held, other] = [envelopeOf(messageFor()), envelopeOf(messageFor())];
    for (const envelope of [held, other]) await sender.send(envelope);
    await accept(held);
    await expect(accept(held)).rejects.toMatchObject({ code: 'SessionCannotBeLocked' });
    expect((await next(await accept(other))).body).toEqual(other.body);
  });

  test('a retry waits for its time, and a later change overtakes it', async () => {
    const message = messageFor();
    const receiver = await accept(envelopeOf(message));
    await sender.send(envelopeOf({ ...message, attempt: 1 }, 2000));
    await sender.send(envelopeOf(message));
    expect([(await next(receiver)).body.attempt, (await next(receiver)).body.attempt]).toEqual([0, 1]);
  });

  test('a message that is thrown back comes again, until it is dead-lettered', async () => {
    const envelope = envelopeOf(messageFor());
    await sender.send(envelope);
    const receiver = await accept(envelope);
    for (let deliveries = 0; deliveries < 10; deliveries++)
      await receiver.abandonMessage(await next(receiver));
    const deadLetters = queue.client.createReceiver(queue.name, { subQueueType: 'deadLetter' });
    onTestFinished(() => deadLetters.close());
    expect(await next(deadLetters)).toMatchObject({
      body: envelope.body,
      deadLetterReason: 'MaxDeliveryCountExceeded',
    });
  });

  test('the longest key with the most names fits', async () => {
    const names = Array.from(
      { length: 500 },
      (_, index) => `${'n'.repeat(63)}/${String(index).padEnd(253, 'x')}`,
    );
    const envelope = envelopeOf(messageFor(names[0], { things: names }));
    await sender.send(envelope);
    expect((await next(await accept(envelope))).body.related.things).toEqual(names);
  });

  test('a send to a queue that does not exist fails', async () => {
    const lost = queue.senderTo(uniqueName());
    onTestFinished(() => lost.close());
    await expect(lost.send(envelopeOf(messageFor()))).rejects.toMatchObject({
      code: 'MessagingEntityNotFound',
    });
  });
});

test.for([
  { FLEETWIRE_CONTRACT_NAMESPACE: 'name.invalid' },
  { FLEETWIRE_CONTRACT_NAMESPACE: 'name.invalid', FLEETWIRE_CONTRACT_RESOURCE_GROUP: 'only-a-name' },
])('half a description of Azure is refused, not skipped: %j', (environment) => {
  expect(() => targetsFor(environment)).toThrow('set both');
});
