import { expect } from 'vitest';
import { callArm } from '../../infra/local/arm-admin.ts';
import { meanwhile, quiet, record, runResync, test } from '../support/fleet.ts';
import { HTTP, N, stateOf, withMeta } from '../support/manifests.ts';

const SINCE = '2026-01-01T00:00:00Z';
const condition = (type, status, reason) => ({
  conditions: [
    {
      type,
      status,
      reason,
      message: 'written by another controller',
      lastTransitionTime: SINCE,
      observedGeneration: 1,
    },
  ],
});
const held = (manifest, ...finalizers) =>
  withMeta(manifest, { finalizers: finalizers.map((name) => `${N}/${name}`) });

test('what the reference left, on the hub and in Azure, is adopted with no Azure write and no change to traffic', async ({
  fleet,
  hub,
  shop,
}) => {
  const exports = [await shop.loadBalanced('b', 2), await shop.loadBalanced('a', 1)];
  const status = { type: 'ClusterSetIP', ports: [HTTP], clusters: [{ cluster: 'b' }, { cluster: 'a' }] };
  const untouched = [
    {
      ...withMeta(held(shop.serviceImport, 'serviceimport-cleanup'), {
        annotations: { [`${N}/service-in-use-by`]: '{"MemberClusters":{"fleet-member-c":"c"}}' },
      }),
      status,
    },
    { ...held(shop.imported('c'), 'internalsvcimport-cleanup'), status },
    held(shop.slice('a'), 'endpointsliceexport-cleanup'),
    { ...shop.copy('a', 'c'), spec: shop.slice('a').spec },
  ];
  const versions = () =>
    Promise.all(untouched.map(async (manifest) => (await hub.read(manifest)).metadata.resourceVersion));
  let before, seen;

  await meanwhile(fleet.relay, 'stopped', async () => {
    await hub.create(
      ...exports.map((one) => ({
        ...held(one, 'internal-svc-export-cleanup'),
        status: condition('Conflict', 'False', 'NoConflictFound'),
      })),
      ...untouched,
    );
    // A profile that matched at first sight never got the cleanup finalizer.
    const profile = await hub.create({
      ...held(shop.profile({ monitorConfig: { timeoutInSeconds: 10 } }), 'metrics-cleanup'),
      status: condition('Programmed', 'True', 'Programmed'),
    });
    const backend = await hub.create(
      held(shop.backend({ weight: 10 }), 'metrics-cleanup', 'traffic-manager-backend-cleanup'),
    );
    await callArm(
      fleet,
      'PUT',
      `/subscriptions/${fleet.arm.subscriptionId}/resourceGroups/rg/providers/Microsoft.Network/trafficmanagerprofiles/fleet-${profile.metadata.uid}`,
      {
        location: 'global',
        tags: { [`${N}.trafficManagerProfile`]: shop.key },
        properties: {
          profileStatus: 'Enabled',
          trafficRoutingMethod: 'Weighted',
          dnsConfig: { relativeName: `${shop.namespace}-web`, ttl: 60 },
          monitorConfig: {
            protocol: 'HTTP',
            port: 80,
            path: '/',
            intervalInSeconds: 30,
            timeoutInSeconds: 10,
            toleratedNumberOfFailures: 3,
          },
          endpoints: exports.map(({ spec }, index) => ({
            name: `fleet-${backend.metadata.uid}#web#${spec.serviceReference.clusterId}`,
            type: 'Microsoft.Network/trafficManagerProfiles/AzureEndpoints',
            properties: {
              targetResourceId: spec.publicIPResourceID,
              endpointStatus: 'Enabled',
              weight: [7, 4][index],
            },
          })),
        },
      },
    );
    [before, seen] = [await versions(), record(fleet)];
  });

  await expect.poll(async () => stateOf(await hub.read(shop.backend()), 'Accepted')).toBe('True/Accepted');
  await runResync(fleet);
  await quiet(fleet);
  expect(seen.azureWrites()).toEqual([]);
  expect(await versions()).toEqual(before);
  const [profile, backend] = [await hub.read(shop.profile()), await hub.read(shop.backend())];
  expect(profile.metadata.finalizers).toEqual([`${N}/traffic-manager-profile-cleanup`]);
  expect(backend.metadata.finalizers).toEqual([`${N}/traffic-manager-backend-cleanup`]);
  expect(profile.status.conditions[0].lastTransitionTime).toBe(SINCE);
});
