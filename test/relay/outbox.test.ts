import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Outbox } from '../../shared/relay/outbox.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function outboxWith(send = (_item): Promise<void> => Promise.resolve()) {
  const sent: string[] = [];
  const outbox = new Outbox<string>({
    send: (item) => send(item).then(() => void sent.push(item)),
    onFailure: () => undefined,
  });
  return { outbox, sent, add: (key) => outbox.add(key, key) };
}

test('RT-6: the first change is sent at once, and those that follow share one send', async () => {
  const { sent, add } = outboxWith();
  for (const key of ['a', 'a', 'a', 'b']) add(key);
  await vi.advanceTimersByTimeAsync(0);
  expect(sent).toEqual(['a', 'b']);
  await vi.runAllTimersAsync();
  expect(sent).toEqual(['a', 'b', 'a']);
});

test('RT-6: a key that keeps changing is sent ever less often, and always once more after its last change', async () => {
  let [version, lastSent] = [0, 0];
  const { sent, add } = outboxWith(() => Promise.resolve(void (lastSent = version)));
  while (version < 1000) {
    version++;
    add('a');
    await vi.advanceTimersByTimeAsync(5);
  }
  await vi.runAllTimersAsync();
  expect(sent.length).toBeLessThan(25);
  expect(lastSent).toBe(1000);
});

test('while the queue is down there is one entry a key and one try at a time, and nothing is lost', async () => {
  let [isDown, tries] = [true, 0];
  const { outbox, sent, add } = outboxWith(
    () => (tries++, isDown ? Promise.reject(new Error('down')) : Promise.resolve()),
  );
  for (let change = 0; change < 10_000; change++) add(`key-${change % 100}`);
  await vi.advanceTimersByTimeAsync(60_000);
  expect([outbox.pending, outbox.isFailing]).toEqual([100, true]);
  expect(tries).toBeLessThan(32 + 20);
  isDown = false;
  const drained = outbox.drained();
  await vi.runAllTimersAsync();
  await drained;
  expect([new Set(sent).size, sent.length, outbox.pending, outbox.isFailing]).toEqual([100, 100, 0, false]);
});

test('a slow queue gets a bounded number of sends at once', () => {
  let started = 0;
  const { outbox, add } = outboxWith(() => new Promise(() => started++));
  for (let key = 0; key < 5000; key++) add(String(key));
  expect([started, outbox.pending]).toEqual([32, 5000]);
});
