// What the relay and the functions say of themselves.
export const textAt = async (url) => (await fetch(url)).text();

/** The sum of the series that begin so, if there are any. */
export async function metric(url, series) {
  const lines = (await textAt(url)).split('\n').filter((line) => line.startsWith(series));
  return lines.length > 0 ? lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0) : undefined;
}

/** Whether the relay still has something to send. One that is stopped has not. */
export const relayHoldsKeys = (fleet) =>
  metric(`${fleet.relay.url}/metrics`, 'fleetwire_relay_pending_keys').then(Boolean, () => false);
