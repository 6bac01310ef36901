import { setImmediate } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { RightOfWay } from '../../shared/runtime/right-of-way.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

/** Whether a resync that has just worked for a while may go on, a few turns of the event loop later. */
function asking(giveWay) {
  let mayGo = false;
  vi.advanceTimersByTime(30);
  void giveWay().then(() => (mayGo = true));
  return async () => (await setImmediate(), await setImmediate(), mayGo);
}

const never = () => new Promise(() => undefined);

test('a resync waits for a live pass, and goes on when it ends', async () => {
  const [rightOfWay, pass] = [new RightOfWay(), Promise.withResolvers()];
  const giveWay = rightOfWay.background();
  void rightOfWay.live(() => pass.promise);
  const mayGo = asking(giveWay);
  expect(await mayGo()).toBe(false);
  pass.resolve(undefined);
  expect(await mayGo()).toBe(true);
});

test('it does not wait for a pass that hangs', async () => {
  const rightOfWay = new RightOfWay();
  const giveWay = rightOfWay.background();
  void rightOfWay.live(never);
  vi.advanceTimersByTime(200);
  expect(await asking(giveWay)()).toBe(true);
});

test('a second resync gets no stretch of its own', async () => {
  const rightOfWay = new RightOfWay();
  void rightOfWay.live(never);
  const [first, second] = [asking(rightOfWay.background()), rightOfWay.background()];
  let mayGo = false;
  void second().then(() => (mayGo = true));
  expect([await first(), mayGo]).toEqual([false, false]);
});

test('passes that keep coming hold it up for a minute in all', async () => {
  const rightOfWay = new RightOfWay();
  const giveWay = rightOfWay.background();
  let waitedMs = 0;
  for (; waitedMs < 120_000; waitedMs += 150) {
    void rightOfWay.live(never);
    const mayGo = asking(giveWay);
    if (await mayGo()) break;
    vi.advanceTimersByTime(150);
    await mayGo();
  }
  expect(waitedMs).toBe(60_000);
});
