// What a test of the whole fleet gets: one namespace in the hub and in every member.
import { expect } from 'vitest';
import { putPublicIp } from '../../infra/local/arm-admin.ts';
import { READ_IN_MEMBERS } from '../../shared/api/in-member.ts';
import { adminOf } from './api-server.ts';
import { test as base, newPublicIp, quiet, tidy, until } from './fleet.ts';
import { conditionIn, member, memberManifests, namespace, stateOf } from './manifests.ts';
import { startProxy } from './proxy.ts';

export const test = base.extend<{ site: Awaited<ReturnType<typeof openSite>> }>({
  site: async ({ fleet, shop }, use) => {
    const site = await openSite(fleet, shop.namespace);
    await use(site);
    await tidy(...site.members);
  },
});

/** The addresses behind a derived Service, sorted. */
export async function importedAddresses(admin, derived) {
  return (await importedSlices(admin, derived))
    .flatMap(({ endpoints }) => endpoints?.flatMap(({ addresses }) => addresses) ?? [])
    .sort();
}

export async function importedSlices(admin, { metadata }) {
  const labelSelector = `kubernetes.io/service-name=${metadata.name}`;
  return (
    await admin.call(
      'GET',
      `/apis/discovery.k8s.io/v1/namespaces/${metadata.namespace}/endpointslices`,
      undefined,
      { labelSelector },
    )
  ).items;
}

async function openSite(fleet, name) {
  const members = fleet.members.map(adminOf);
  await Promise.all(members.map((admin) => admin.create(namespace(name))));
  const manifests = memberManifests(name);
  const { service, slice, serviceExport, derived } = manifests;
  return {
    ...manifests,
    namespace: name,
    /** An administrator of each of member-1, member-2 and member-3. */
    members,
    exportFrom: (admin, addresses) => admin.create(service(), slice(addresses), serviceExport()),
    /** Exports a LoadBalancer whose public IP exists in Azure. */
    async exportPublicly(
      admin,
      addresses,
      { weight, ip = newPublicIp(), annotations }: Record<string, never> = {},
    ) {
      await putPublicIp(fleet, ip);
      const status = { loadBalancer: { ingress: [{ ip: ip.address }] } };
      await admin.create(
        { ...service({ type: 'LoadBalancer' }, annotations), status },
        slice(addresses),
        serviceExport(weight),
      );
    },
    /** Waits until the member imports exactly these addresses. */
    arrive: (admin, addresses) => expect.poll(() => importedAddresses(admin, derived())).toEqual(addresses),
  };
}

export const reachOf = async (hub, name) => stateOf(await hub.read(member(name)), 'Reachable');

/** Runs `work` with a Member's spec changed, and then waits until it is reachable as before. */
export async function withMember(hub, name, changes, work) {
  const { spec } = await hub.read(member(name));
  await hub.set(member(name), changes);
  try {
    await work();
  } finally {
    const { generation } = (await hub.set(member(name), { '/spec': spec })).metadata;
    await until(async () =>
      expect(conditionIn(await hub.read(member(name)), 'Reachable')).toMatchObject({
        status: 'True',
        observedGeneration: generation,
      }),
    );
  }
}

/** Runs `work` with a proxy between Fleetwire and a member. */
export async function behindProxy(fleet, hub, cluster, work) {
  const proxy = await startProxy(cluster);
  await withMember(hub, cluster.name, proxy.address, async () => {
    await until(() => expect(proxy.watches()).toHaveLength(READ_IN_MEMBERS.length));
    await quiet(fleet);
    await work(proxy);
  });
}
