// What a test of the whole fleet gets: one namespace in the hub and in every member.
import { expect } from 'vitest';
import { putPublicIp } from '../../infra/local/arm-admin.ts';
import { adminOf } from './api-server.ts';
import { memberManifests, namespace, newPublicIp } from './manifests.ts';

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

export async function openSite(fleet, name) {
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
