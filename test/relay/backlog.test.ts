import { afterEach, expect, test, vi } from 'vitest';
import { Backlog } from '../../shared/relay/backlog.ts';

afterEach(() => void vi.useRealTimers());

test('a standby keeps one entry for each key that changed since shortly before the leader was last seen', () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  let leaderSeenAt = 0;
  const backlog = new Backlog(() => leaderSeenAt);
  for (const key of ['sent', 'again']) backlog.add(key, 1);
  vi.advanceTimersByTime(10_000);
  backlog.add('in doubt', 1);
  vi.advanceTimersByTime(1000);
  leaderSeenAt = performance.now();
  vi.advanceTimersByTime(60_000);
  backlog.add('again', 2);
  expect(backlog.take()).toEqual([
    ['in doubt', 1],
    ['again', 2],
  ]);
  expect(backlog.take()).toEqual([]);
});
