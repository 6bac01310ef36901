// A watch that shares no code with the product, and never resumes: a gap could hide a fault.
import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { createInterface } from 'node:readline';

/** Tells `listener` of each change after `resourceVersion`, and `onEnd` if it can no longer. Returns how to stop. */
export function watch({ server, caFile, tokens }, path, resourceVersion, listener, onEnd) {
  const options = {
    ca: readFileSync(caFile),
    headers: { authorization: `Bearer ${tokens.admin}` },
    agent: false,
  };
  const read = async (response) => {
    for await (const line of createInterface({ input: response })) {
      const { type, object } = JSON.parse(line);
      if (!object?.metadata?.uid) return line;
      listener(type, object);
    }
    return 'closed by the server';
  };
  const request = get(
    `${server}${path}?watch=true&resourceVersion=${resourceVersion}`,
    options,
    (response) => {
      void read(response).then(onEnd, onEnd);
    },
  ).on('error', onEnd);
  return () => void request.destroy();
}
