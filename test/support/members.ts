// Coming between Fleetwire and a member.
import { expect } from 'vitest';
import { READ_IN_MEMBERS } from '../../shared/api/in-member.ts';
import { quiet, until } from './fleet.ts';
import { conditionIn, member, stateOf } from './manifests.ts';
import { startProxy } from './proxy.ts';

export const reachOf = async (hub, name) => stateOf(await hub.read(member(name)), 'Reachable');

/** Runs `work` with a Member's spec or labels changed, and then waits until it is reachable as before. */
export async function withMember(hub, name, changes, work) {
  const { spec, metadata } = await hub.read(member(name));
  await hub.set(member(name), changes);
  try {
    await work();
  } finally {
    const before = { '/spec': spec, '/metadata/labels': metadata.labels ?? {} };
    const { generation } = (await hub.set(member(name), before)).metadata;
    await until(async () =>
      expect(conditionIn(await hub.read(member(name)), 'Reachable')).toMatchObject({
        status: 'True',
        observedGeneration: generation,
      }),
    );
  }
}

/** The same for several Members, whose changes are given by name. */
export const withMembers = (hub, changes: Record<string, object>, work) =>
  Object.entries(changes).reduce(
    (inner, [name, own]) =>
      () =>
        withMember(hub, name, own, inner),
    work,
  )();

/** Runs `work` with a proxy between Fleetwire and a member. */
export async function behindProxy(fleet, hub, cluster, work) {
  const proxy = await startProxy(cluster);
  await withMember(hub, cluster.name, proxy.address, async () => {
    await until(() => expect(proxy.watches()).toHaveLength(READ_IN_MEMBERS.length));
    await quiet(fleet);
    await work(proxy);
  });
}
