import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Turns } from '../../shared/kube/turns.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Lists each kind from a server that takes `answer` for a page, and gives when each page was asked for. */
async function listAll(kinds: string[], answer) {
  const [began, asked] = [Date.now(), []];
  const pages = new Turns().pagesOf({
    async *pages(kind) {
      for (const page of [1, 2]) {
        asked.push(`${kind}${page} at ${Date.now() - began}`);
        yield await answer(kind);
      }
    },
  });
  for (const kind of kinds) void Array.fromAsync(pages(kind)).catch(() => undefined);
  await vi.runAllTimersAsync();
  return asked;
}

const in10Ms = () => new Promise((resolve) => setTimeout(resolve, 10));

test('lists take turns, a page at a time', async () => {
  expect(await listAll(['a', 'b'], in10Ms)).toEqual(['a1 at 0', 'b1 at 10', 'a2 at 20', 'b2 at 30']);
});

test('a page that hangs holds up the others for a second', async () => {
  const answer = (kind) => (kind === 'a' ? new Promise(() => undefined) : in10Ms());
  expect(await listAll(['a', 'b'], answer)).toEqual(['a1 at 0', 'b1 at 1000', 'b2 at 1010']);
});

test('a page that fails holds up nothing', async () => {
  const answer = (kind) => (kind === 'a' ? Promise.reject(new Error('refused')) : in10Ms());
  expect(await listAll(['a', 'b'], answer)).toEqual(['a1 at 0', 'b1 at 0', 'b2 at 10']);
});
