import { setTimeout as sleep } from 'node:timers/promises';

const LOOK_MS = 25;
/** Far beyond anything that a starved machine needs. */
const LONGEST_WAIT_MS = 300_000;

/** Whether the condition came to hold. It counts looks, not time, so a starved machine is given longer. */
export async function within(ms, condition) {
  for (let looks = ms / LOOK_MS; looks > 0; looks--) {
    if (await condition()) return true;
    await sleep(LOOK_MS);
  }
  return false;
}

export async function waitFor(what, condition) {
  if (!(await within(LONGEST_WAIT_MS, condition))) throw new Error(`Gave up waiting for ${what}`);
}
