import { setTimeout } from 'node:timers/promises';

/** Looks at least once, and gives undefined if `probe` has given no value in time. */
export async function poll<T>(
  timeoutMs: number,
  probe: () => Promise<T | undefined>,
): Promise<T | undefined> {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = 20; ; pauseMs = Math.min(pauseMs * 1.5, 500)) {
    const value = await probe();
    const leftMs = deadline - Date.now();
    if (value !== undefined || leftMs <= 0) return value;
    await setTimeout(Math.min(pauseMs, leftMs));
  }
}
