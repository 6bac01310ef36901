// On a fleet of its own, since losing the hub would disturb the shared one.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startFleet } from '../../infra/local/fleet.ts';
import { adminOf } from '../support/api-server.ts';
import { member, namespace, serviceManifests, stateOf } from '../support/manifests.ts';
import { reinstallHub, storageOf } from '../support/storage.ts';

test('the hub is erased, installed again and restored, while the member and the product run on', async () => {
  const dir = await mkdtemp(join(tmpdir(), 'fleetwire-storage-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  const fleet = await startFleet({ dir, members: 1 });
  onTestFinished(() => fleet.stop());
  const [hub, storage] = [adminOf(fleet.hub), storageOf(fleet)];
  onTestFinished(hub.close);
  const inMember = async () => [...(await storageOf(fleet, fleet.members[0]).snapshot()).keys()];
  const keysOfMember = await inMember();
  const joined = await hub.read(member('member-1'));
  const snapshot = await storage.snapshot();

  await storage.erase();
  await expect(hub.list(member('member-1'))).rejects.toHaveProperty('status', 404);
  expect(await hub.read(namespace('fleet-system'))).toBeUndefined();
  expect(await inMember()).toEqual(expect.arrayContaining(keysOfMember));

  await reinstallHub(fleet);
  expect(await hub.list(member('member-1'))).toEqual([]);
  const profile = serviceManifests('later', 'web').profile();
  await hub.create(namespace('later'), profile);
  await expect
    .poll(async () => stateOf(await hub.read(profile), 'Programmed'), { timeout: 60_000 })
    .toMatch(/^True/);

  await storage.restore(snapshot);
  expect((await hub.read(member('member-1'))).metadata.uid).toBe(joined.metadata.uid);
  expect(await hub.read(profile)).toBeUndefined();
});
