import { ServiceBusClient } from '@azure/service-bus';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startServiceBus, type QueuedMessage } from '../../infra/local/service-bus/index.ts';

const QUEUE = 'work';

async function start(options = {}) {
  const bus = await startServiceBus({ queue: QUEUE, ...options });
  const clients: ServiceBusClient[] = [];
  const connect = (timeoutInMs = 20_000) => {
    const client = new ServiceBusClient(bus.connectionString, {
      retryOptions: { maxRetries: 0, timeoutInMs },
    });
    clients.push(client);
    return client;
  };
  onTestFinished(async () => {
    await Promise.all(clients.map((client) => client.close()));
    await bus.stop();
  });
  const client = connect();
  const sender = client.createSender(QUEUE);
  const send = (sessionId, ...bodies) => sender.sendMessages(bodies.map((body) => ({ sessionId, body })));
  const accept = (sessionId) => client.acceptSession(QUEUE, sessionId, { maxAutoLockRenewalDurationInMs: 0 });
  return { bus, connect, client, sender, send, accept };
}

async function next(receiver) {
  const [message] = await receiver.receiveMessages(1, { maxWaitTimeInMs: 20_000 });
  return message;
}

const bodies = (messages) => messages.map((message) => message.body);
const range = (length) => Array.from({ length }, (_, index) => index);

describe('sending', () => {
  it('delivers single messages and batches in order, with their properties', async () => {
    const { bus, sender, send, accept } = await start();
    const seen: QueuedMessage[] = [];
    const unsubscribe = bus.onSend((message) => seen.push(message));
    const first = { sessionId: 'a', body: { é: 1 }, messageId: 'm1', applicationProperties: { Key: 'v' } };
    await sender.sendMessages(first);
    unsubscribe();
    await send('a', 2);
    await send('a', 3, 4);

    const receiver = await accept('a');
    const messages = await receiver.receiveMessages(4);
    expect(bodies(messages)).toEqual([{ é: 1 }, 2, 3, 4]);
    expect(messages[0]).toMatchObject({ ...first, deliveryCount: 0, enqueuedTimeUtc: expect.any(Date) });
    expect(messages.map((message) => message.sequenceNumber?.toNumber())).toEqual([1, 2, 3, 4]);
    expect(seen).toEqual([{ sessionId: 'a', body: '{"é":1}' }]);
    expect(bus.counts()).toMatchObject({ active: 4 });

    for (const message of messages) await receiver.completeMessage(message);
    expect(bus.counts()).toEqual({ sent: 4, completed: 4, active: 0, scheduled: 0, deadLettered: 0 });
  });

  it('holds a scheduled message back without blocking its session', async () => {
    const { bus, sender, send, accept } = await start();
    const soon = new Date(Date.now() + 300);
    await sender.scheduleMessages({ sessionId: 'a', body: 'next year' }, new Date(Date.now() + 365 * 864e5));
    await send('a', 'now');
    await sender.sendMessages({ sessionId: 'a', body: 'soon', scheduledEnqueueTimeUtc: soon });

    const receiver = await accept('a');
    expect((await next(receiver)).body).toBe('now');
    const scheduled = await next(receiver);
    expect(scheduled.body).toBe('soon');
    expect(scheduled.enqueuedTimeUtc.getTime()).toBeGreaterThanOrEqual(soon.getTime());
    expect(bus.counts()).toMatchObject({ sent: 3, active: 2, scheduled: 1 });
  });

  it('refuses what the service refuses, and a batch as a whole', async () => {
    const { bus, client, sender, send } = await start();
    const longId = { bodyType: 'data' as const, body: 1, properties: { groupId: 'x'.repeat(129) } };
    await expect(sender.sendMessages({ body: 1 })).rejects.toThrow('SessionId was not set');
    await expect(sender.sendMessages([{ sessionId: 'a', body: 1 }, { body: 2 }])).rejects.toThrow(
      'SessionId',
    );
    await expect(sender.sendMessages(longId)).rejects.toThrow('128');
    await expect(sender.sendMessages({ sessionId: 'a', body: Buffer.alloc(300_000) })).rejects.toMatchObject({
      code: 'MessageSizeExceeded',
    });
    await expect(
      client.createSender('other').sendMessages({ sessionId: 'a', body: 1 }),
    ).rejects.toMatchObject({
      code: 'MessagingEntityNotFound',
    });
    await expect(client.createReceiver(QUEUE).receiveMessages(1)).rejects.toThrow('requires sessions');
    expect(bus.counts().sent).toBe(0);
    await send('a', Buffer.alloc(250_000));
  });

  it('gives each of many concurrent sends its own answer', async () => {
    const { sender, send } = await start();
    await send('a', 'opens the link');
    const sessionIds = range(30).map((index) => (index % 3 === 1 ? undefined : 'a'));
    const results = await Promise.allSettled(
      sessionIds.map((sessionId) => sender.sendMessages({ sessionId, body: 1 })),
    );
    expect(results.map(({ status }) => status)).toEqual(
      sessionIds.map((id) => (id ? 'fulfilled' : 'rejected')),
    );
  });
});

describe('sessions', () => {
  it('gives a session to one receiver at a time, and does not count a delivery ended by closing', async () => {
    const { send, accept } = await start();
    await send('a', 1);
    const holder = await accept('a');
    await next(holder);
    await expect(accept('a')).rejects.toMatchObject({ code: 'SessionCannotBeLocked' });
    await holder.close();
    expect(await next(await accept('a'))).toMatchObject({ body: 1, deliveryCount: 0 });
  });

  it('grants the session that has been ready longest, then waits for another', async () => {
    const { client, send, accept } = await start();
    for (const sessionId of ['c', 'a', 'taken', 'b', 'c']) await send(sessionId, 1);
    await accept('taken');
    for (const sessionId of ['c', 'a', 'b']) {
      expect((await client.acceptNextSession(QUEUE)).sessionId).toBe(sessionId);
    }
    const waiting = client.acceptNextSession(QUEUE);
    await send('late', 1);
    expect((await waiting).sessionId).toBe('late');
  });

  it('times out an accept, which then claims nothing', async () => {
    const { connect, client, send } = await start();
    await expect(connect(100).acceptNextSession(QUEUE)).rejects.toMatchObject({ code: 'ServiceTimeout' });
    await send('a', 1);
    expect((await client.acceptNextSession(QUEUE)).sessionId).toBe('a');
  });

  it('keeps the link usable after a receive that found nothing', async () => {
    const { send, accept } = await start();
    const receiver = await accept('a');
    expect(await receiver.receiveMessages(5, { maxWaitTimeInMs: 10 })).toEqual([]);
    await send('a', 1);
    expect((await next(receiver)).body).toBe(1);
  });

  it('serves more messages on one link than rhea buffers', async () => {
    const { bus, send, accept } = await start();
    for (const batch of range(5)) await send('a', ...range(500).map((index) => batch * 500 + index));
    const receiver = await accept('a');
    for (const batch of range(5)) {
      const messages = await receiver.receiveMessages(500);
      expect(messages[0]?.body).toBe(batch * 500);
      await Promise.all(messages.map((message) => receiver.completeMessage(message)));
    }
    expect(bus.counts()).toMatchObject({ completed: 2500, active: 0 });
  });

  it('expires a lock, counts the delivery and offers the session again', async () => {
    const { client, send, accept } = await start({ lockDurationMs: 1000 });
    await send('a', 1);
    const first = await accept('a');
    const message = await next(first);
    const second = await client.acceptNextSession(QUEUE, { maxAutoLockRenewalDurationInMs: 0 });
    expect(await next(second)).toMatchObject({ body: 1, deliveryCount: 1 });
    await expect(first.completeMessage(message)).rejects.toMatchObject({ code: 'SessionLockLost' });
  });

  it('keeps a renewed lock beyond its duration', async () => {
    const { accept } = await start({ lockDurationMs: 1500 });
    const receiver = await accept('a');
    const firstExpiry = receiver.sessionLockedUntilUtc.getTime();
    await expect
      .poll(async () => (await receiver.renewSessionLock()).getTime())
      .toBeGreaterThan(firstExpiry + 1600);
    await expect(accept('a')).rejects.toMatchObject({ code: 'SessionCannotBeLocked' });
  });

  it('names the features it leaves out', async () => {
    const { send, accept } = await start();
    await send('a', 1);
    const receiver = await accept('a');
    await expect(receiver.getSessionState()).rejects.toThrow(
      'does not support com.microsoft:get-session-state',
    );
    await expect(receiver.deferMessage(await next(receiver))).rejects.toThrow('does not support deferring');
  });
});

describe('dead letters', () => {
  it('serves an abandoned message first, until its deliveries run out', async () => {
    const { bus, send, accept } = await start({ maxDeliveryCount: 3 });
    await send('a', 'poison', 'good');
    const receiver = await accept('a');
    for (const deliveryCount of range(3)) {
      const message = await next(receiver);
      expect(message).toMatchObject({ body: 'poison', deliveryCount });
      await receiver.abandonMessage(message);
    }
    expect((await next(receiver)).body).toBe('good');
    expect(bus.deadLetters()).toEqual([
      { sessionId: 'a', body: '"poison"', reason: 'MaxDeliveryCountExceeded', deliveryCount: 3 },
    ]);
  });

  it('can be peeked, received and completed with the SDK', async () => {
    const { bus, client, send, accept } = await start();
    await send('a', 1, 2);
    const receiver = await accept('a');
    for (const message of await receiver.receiveMessages(2)) {
      await receiver.deadLetterMessage(message, {
        deadLetterReason: 'Bad',
        deadLetterErrorDescription: 'why',
      });
    }

    const dead = client.createReceiver(QUEUE, { subQueueType: 'deadLetter' });
    expect(await dead.peekMessages(1)).toMatchObject([
      { body: 1, sessionId: 'a', deadLetterReason: 'Bad', deadLetterErrorDescription: 'why' },
    ]);
    expect(bodies(await dead.peekMessages(5))).toEqual([2]);
    expect(await dead.peekMessages(5)).toEqual([]);

    await dead.abandonMessage(await next(dead));
    await dead.completeMessage(await next(dead));
    expect(bodies(bus.deadLetters())).toEqual(['2']);
    await next(client.createReceiver(QUEUE, { subQueueType: 'deadLetter', receiveMode: 'receiveAndDelete' }));
    expect(bus.counts().deadLettered).toBe(0);
  });
});

describe('faults', () => {
  it('revokes a lock as if it had expired', async () => {
    const { bus, send, accept } = await start();
    await send('a', 1);
    expect(bus.revokeLock('a')).toBe(false);
    await next(await accept('a'));
    expect(bus.revokeLock('a')).toBe(true);
    expect(await next(await accept('a'))).toMatchObject({ deliveryCount: 1 });
  });

  it('loses, repeats and delays messages without telling their sender, and makes late ones due', async () => {
    const { bus, send, accept } = await start();
    const delays = { '"lost"': [], '"twice"': [0, 0], '"late"': [60_000] };
    bus.tamper(({ body }) => delays[body]);
    await send('a', 'lost', 'late', 'twice');
    bus.tamper(undefined);
    await send('a', 'plain');
    expect(bodies(bus.scheduled())).toEqual(['"late"']);

    bus.hasten();
    expect(bus.scheduled()).toEqual([]);
    expect(bus.sessions()).toEqual([{ id: 'a', first: 2, delivered: 0 }]);
    expect(bodies(await (await accept('a')).receiveMessages(4))).toEqual(['twice', 'twice', 'plain', 'late']);
    expect(bus.sessions()).toEqual([{ id: 'a', first: 2, delivered: 4 }]);
  });

  it('purges every kind of message', async () => {
    const { bus, client, sender, send, accept } = await start({ maxDeliveryCount: 1 });
    await send('a', 'dead', 'delivered');
    await send('b', 'waiting');
    await sender.scheduleMessages({ sessionId: 'c', body: 1 }, new Date(Date.now() + 60_000));
    const receiver = await accept('a');
    await receiver.abandonMessage(await next(receiver));
    const delivered = await next(receiver);

    bus.purge();
    await receiver.completeMessage(delivered);
    expect(bus.counts()).toEqual({ sent: 4, completed: 0, active: 0, scheduled: 0, deadLettered: 0 });
    await send('d', 1);
    expect((await client.acceptNextSession(QUEUE)).sessionId).toBe('d');
  });

  it('refuses sends while throttled', async () => {
    const { bus, send } = await start();
    bus.throttle(true);
    await expect(send('a', 1)).rejects.toMatchObject({ code: 'ServiceBusy' });
    bus.throttle(false);
    await send('a', 2);
    expect(bus.counts().sent).toBe(1);
  });

  it('adds latency to a send, an accept, a delivery and a settlement, keeping order', async () => {
    const { bus, sender, accept } = await start();
    bus.setLatency(50);
    const startedAt = performance.now();
    await Promise.all(range(5).map((body) => sender.sendMessages({ sessionId: 'a', body })));
    const receiver = await accept('a');
    const messages = await receiver.receiveMessages(5);
    await Promise.all(messages.map((message) => receiver.completeMessage(message)));
    expect(performance.now() - startedAt).toBeGreaterThanOrEqual(4 * 50);
    expect(bodies(messages)).toEqual(range(5));
  });

  it('keeps messages but not locks through an outage', async () => {
    const { bus, connect, send, accept } = await start();
    await send('a', 1);
    await next(await accept('a'));

    await bus.suspend();
    await expect(connect().acceptSession(QUEUE, 'a')).rejects.toThrow('ECONNREFUSED');
    await bus.resume();
    expect(await next(await connect().acceptNextSession(QUEUE))).toMatchObject({ body: 1, deliveryCount: 0 });
  });
});
