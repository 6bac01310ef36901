// A SharingPolicy on a real API server.
import { expect } from 'vitest';
import { SharingPolicy } from '../../shared/api/sharing-policy.ts';
import { policy } from '../steps/governed.ts';
import { test, until } from '../support/fleet.ts';
import { INVALID_SPECS, VALID_SPECS } from '../support/policy-specs.ts';

test('what the CRD accepts can be read', async ({ hub }) => {
  for (const spec of VALID_SPECS) {
    const stored = await hub.dryRun(policy('p', spec));
    expect(
      SharingPolicy.schema.parse({ ...stored, metadata: { resourceVersion: '1', ...stored.metadata } }).spec,
    ).toMatchObject(spec);
  }
});

test('it refuses a malformed policy by field and cause, even without strict validation', async ({ hub }) => {
  for (const [spec, field, cause] of INVALID_SPECS)
    await expect.soft(hub.dryRun(policy('p', spec))).rejects.toThrow(new RegExp(`${field}.*${cause}`));
});

test('kubectl can wait for a policy and show what it refuses, and its Event is recorded', async ({
  fleet,
  hub,
  shop,
}) => {
  const closing = policy(shop.namespace, {
    namespaces: [shop.namespace],
    exporters: { matchLabels: { no: 'such' } },
  });
  const kubectl = (verb, ...args) => fleet.kubectl('hub', [verb, `sharingpolicy/${shop.namespace}`, ...args]);
  await hub.create(shop.exported('a'), closing);
  await kubectl('wait', '--for=condition=Ready');
  expect(await kubectl('get', '--no-headers')).toMatch(/ Enforce +True +False +1 +1 +0 +0 /);
  await until(async () =>
    expect(
      await hub.eventsOf({ ...closing, metadata: { ...closing.metadata, namespace: 'default' } }),
    ).toEqual(['Warning NoMatchingMember']),
  );
});
