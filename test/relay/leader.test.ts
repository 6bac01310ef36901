import { expect, test } from 'vitest';
import { Leader } from '../../shared/relay/leader.ts';
import { jsonLogger } from '../../shared/runtime/telemetry/log.ts';

test('a Lease that another took and released between two renewals begins a new term', async () => {
  const lease = { metadata: { resourceVersion: '1' }, spec: { holderIdentity: '' } };
  const changes: boolean[] = [];
  const leader = new Leader({
    client: {
      get: () => Promise.resolve(lease),
      update: (_kind, _seen, { spec }) => Promise.resolve((lease.spec = spec)),
    },
    identity: 'us',
    leaseSeconds: 2,
    onChange: (isLeading) => changes.push(isLeading),
    log: jsonLogger(),
  });
  const stop = new AbortController();
  const running = leader.run(stop.signal);
  await expect.poll(() => changes).toEqual([true]);
  lease.spec.holderIdentity = '';
  await expect.poll(() => changes, { timeout: 5000 }).toEqual([true, false, true]);
  stop.abort();
  await running;
});
