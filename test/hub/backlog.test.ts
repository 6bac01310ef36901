// The order of sends reaches the built functions through the SDK, the queue and the host.
import { expect, onTestFinished } from 'vitest';
import { QueueSender } from '../../shared/queue/sender.ts';
import { envelopeOf, messagesFor } from '../../shared/runtime/messages/message.ts';
import { quiet, test } from '../support/fleet.ts';
import { metric } from '../support/metrics.ts';

test.for([
  ['a message that has been answered makes no pass', 0, 1],
  ['a timer makes a pass, whatever came before it', 1, 0],
])('%s', async ([, delayMs, skips], { fleet, shop }) => {
  const url = `${fleet.functions.url}/api/health?format=prometheus`;
  const skipped = () => metric(url, 'fleetwire_messages_skipped_total{controller="service"');
  const sender = new QueueSender(fleet.queue, 'reconcile');
  onTestFinished(() => (fleet.queue.tamper(undefined), sender.close()));
  await quiet(fleet);
  const before = await skipped();
  fleet.queue.tamper(() => [0, 0]);
  await sender.send(envelopeOf(messagesFor('service', shop.key, { related: {} })[0], delayMs));
  await expect.poll(() => fleet.queue.counts().scheduled).toBe(0);
  await quiet(fleet);
  expect((await skipped()) - before).toBe(skips);
});
