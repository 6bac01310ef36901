// Two clusters as AKS makes them by default: the nodes reach each other, and the pods, in one range, do not.
import { expect, onTestFinished } from 'vitest';
import { loadBalancerRange, startLoadBalancers } from '../../infra/local/load-balancers.ts';
import { test } from '../support/fleet.ts';
import { memberManifests, stateOf } from '../support/manifests.ts';
import { withMembers } from '../support/members.ts';
import { cannotSendPackets, openRig } from './rig/index.ts';

const INTERNAL = { 'service.beta.kubernetes.io/azure-load-balancer-internal': 'true' };
const SELECTOR = { app: 'web' };

/** Each has a node, a cloud, and one pod that answers with the member's name. */
async function openMembers(fleet, site) {
  const rig = await openRig();
  const openMember = async (index) => {
    const [cluster, admin] = [fleet.members[index], site.members[index]];
    const cloud = startLoadBalancers(cluster, console.error);
    onTestFinished(() => cloud.stop());
    const node = await rig.addNode(cluster);
    const pod = await rig.addOverlayPod(node);
    await pod.serve(8080, cluster.name);
    await declarePod(admin, site.namespace, pod.addresses.IPv4);
    return { name: cluster.name, cluster, admin, node, address: pod.addresses.IPv4 };
  };
  const members = await Promise.all([openMember(0), openMember(1)]);
  // A load balancer hands its packets to a node as they are, and kube-proxy does the rest.
  for (const [from, to] of [members, members.toReversed()])
    await from.node.ip(`route add ${loadBalancerRange(to.cluster)} via ${to.node.addresses.IPv4}`);
  return members;
}

/** The Pod from which Kubernetes' own controller writes the slices of a Service with a selector. */
async function declarePod(admin, namespace, ip) {
  const pods = `/api/v1/namespaces/${namespace}/pods`;
  const spec = { containers: [{ name: 'main', image: 'none' }] };
  await admin.call('POST', pods, { metadata: { name: 'web', labels: SELECTOR }, spec });
  await expect.poll(() => admin.call('GET', `${pods}/web`)).toHaveProperty('status.phase', 'Running');
  await admin.call('PATCH', `${pods}/web/status`, [
    { op: 'add', path: '/status/podIP', value: ip },
    { op: 'add', path: '/status/podIPs', value: [{ ip }] },
  ]);
}

async function expectAnswers({ admin, node }, derived, answerers) {
  await expect.poll(() => admin.read(derived)).toBeDefined();
  const url = `http://${(await admin.read(derived)).spec.clusterIP}`;
  await expect.poll(() => node.answers(url)).toEqual(answerers.map(({ name }) => name));
}

test.skipIf(cannotSendPackets)(
  'two clusters whose pods have the same address serve each other, once each names its network',
  async ({ fleet, hub, site }) => {
    const members = await openMembers(fleet, site);
    const [first, second] = members;
    expect(first.address).toBe(second.address);

    // The first member's Services have load balancers of their own, and Fleetwire makes the second's.
    const serviceIn = (exporter, { service }, spec = {}) =>
      exporter === first ? service({ ...spec, type: 'LoadBalancer' }, INTERNAL) : service(spec);
    const imports = [];
    for (const [exporter, importer] of [members, members.toReversed()]) {
      const standard = memberManifests(site.namespace, `standard-${exporter.name}`);
      await exporter.admin.create(
        serviceIn(exporter, standard, { selector: SELECTOR }),
        standard.standardExport(),
      );
      // With no selector, so that a load balancer that Fleetwire makes needs a copy of the slice.
      const own = memberManifests(site.namespace, `fleet-${exporter.name}`);
      await exporter.admin.create(
        serviceIn(exporter, own),
        own.slice([exporter.address]),
        own.serviceExport(),
      );
      await importer.admin.create(own.multiClusterService());
      for (const [derived, exported, imported] of [
        [standard.standardDerived(), standard.standardExport(), standard.standardImport()],
        [own.derived(), own.serviceExport(), own.multiClusterService()],
      ])
        imports.push({ exporter, importer, derived, exported, imported });
    }
    for (const member of members)
      await member.admin.create(serviceIn(member, site, { selector: SELECTOR }), site.standardExport());
    const madeIn = async ({ admin }) =>
      (await admin.list(site.service())).filter(
        ({ metadata, spec }) =>
          spec.type === 'LoadBalancer' && metadata.labels?.['app.kubernetes.io/managed-by'] === 'fleetwire',
      );

    // In one network, the importer's own pod gets what was meant for the other cluster's.
    for (const { importer, derived } of imports) await expectAnswers(importer, derived, [importer]);

    const networks = {
      [first.name]: { '/spec/network': 'first' },
      [second.name]: { '/spec/network': 'second', '/spec/loadBalancers': { annotations: INTERNAL } },
    };
    await withMembers(hub, networks, async () => {
      for (const { exporter, importer, derived, exported, imported } of imports) {
        await expectAnswers(importer, derived, [exporter]);
        for (const read of [() => exporter.admin.read(exported), () => importer.admin.read(imported)])
          await expect.poll(async () => stateOf(await read(), 'CrossNetwork')).toMatch(/^True/);
      }
      // Each both exports and imports this one.
      for (const member of members) await expectAnswers(member, site.standardDerived(), members);
      expect([(await madeIn(first)).length, (await madeIn(second)).length]).toEqual([0, 3]);

      // No loop: what comes in through a load balancer is never sent on to another cluster.
      for (const [from, to] of [members, members.toReversed()]) {
        const balancers = (await to.admin.list(site.service())).flatMap(
          ({ status }) => status.loadBalancer.ingress ?? [],
        );
        expect(balancers).toHaveLength(3);
        for (const { ip } of balancers) expect(await from.node.answers(`http://${ip}`)).toEqual([to.name]);
      }
    });
    await expect.poll(() => madeIn(second)).toEqual([]);
  },
);
