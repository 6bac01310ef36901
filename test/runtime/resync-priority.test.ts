import { setImmediate } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ResyncPriority } from '../../shared/runtime/resync/priority.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

/** Whether a resync that has just worked for a while may go on, a few turns of the event loop later. */
function asking(yieldToLive) {
  let mayGo = false;
  vi.advanceTimersByTime(30);
  void yieldToLive().then(() => (mayGo = true));
  return async () => (await setImmediate(), await setImmediate(), mayGo);
}

const never = () => new Promise(() => undefined);

test('a resync waits for a live pass, and goes on when it ends', async () => {
  const [priority, pass] = [new ResyncPriority(), Promise.withResolvers()];
  const yieldToLive = priority.background();
  void priority.live(() => pass.promise);
  const mayGo = asking(yieldToLive);
  expect(await mayGo()).toBe(false);
  pass.resolve(undefined);
  expect(await mayGo()).toBe(true);
});

test('it does not wait for a pass that hangs', async () => {
  const priority = new ResyncPriority();
  const yieldToLive = priority.background();
  void priority.live(never);
  vi.advanceTimersByTime(200);
  expect(await asking(yieldToLive)()).toBe(true);
});

test('a second resync gets no stretch of its own', async () => {
  const priority = new ResyncPriority();
  void priority.live(never);
  const [first, second] = [asking(priority.background()), priority.background()];
  let mayGo = false;
  void second().then(() => (mayGo = true));
  expect([await first(), mayGo]).toEqual([false, false]);
});

test('passes that keep coming hold it up for a minute in all', async () => {
  const priority = new ResyncPriority();
  const yieldToLive = priority.background();
  let waitedMs = 0;
  for (; waitedMs < 120_000; waitedMs += 150) {
    void priority.live(never);
    const mayGo = asking(yieldToLive);
    if (await mayGo()) break;
    vi.advanceTimersByTime(150);
    await mayGo();
  }
  expect(waitedMs).toBe(60_000);
});
