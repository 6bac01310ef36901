// What join and doctor find of overlays, overlapping addresses and missing load balancers.
import { describe, expect, test } from 'vitest';
import { Member } from '../../shared/api/member.ts';
import { EndpointSliceExport } from '../../shared/api/records.ts';
import { checkLoadBalancers } from '../../shared/cli/doctor/load-balancers.ts';
import { memberFindings } from '../../shared/cli/doctor/members.ts';
import { checkOrphans } from '../../shared/cli/doctor/orphans.ts';
import { snapshotOf } from '../../shared/cli/forecast/forecast.ts';
import { HUB_VIEW_KINDS } from '../../shared/cli/inspect/hub-view.ts';
import { networkWarnings } from '../../shared/cli/join/network-warnings.ts';
import { checkPodNetworks } from '../../shared/cli/pod-network/findings.ts';
import { noNodes, readNodes, REGION } from '../../shared/cli/pod-network/nodes.ts';
import { findOverlaps } from '../../shared/cli/pod-network/overlaps.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { policy } from '../steps/governed.ts';
import { FLEET, service } from '../steps/importers.ts';
import { balanced, placedFleet, steered } from '../steps/placed.ts';
import { member, namespace, serviceManifests, withMeta } from '../support/manifests.ts';
import { Model } from '../support/model.ts';

const { slice } = serviceManifests('shop');
const AKS = { 'kubernetes.azure.com/cluster': 'MC_shop' };
const STORED = { name: 'one', uid: 'u', resourceVersion: '1', creationTimestamp: '' };

const node = (metadata, ...podCIDRs) => ({ metadata: { ...STORED, ...metadata }, spec: { podCIDRs } });
const factsOf = (...nodes) =>
  readNodes({ list: (kind) => Promise.resolve(nodes.map((one) => kind.schema.parse(one))) });
const AZURE_OVERLAY = await factsOf(node({ labels: { 'kubernetes.azure.com/podnetwork-type': 'overlay' } }));

const cluster = (name, facts = {}, network?) => ({ name, network, ranges: [], regions: [], ...facts });
const linesOf = (findings) => findings.map(({ state, text }) => `${state}: ${text}`);
const check = (clusters, ...slices) =>
  linesOf(
    checkPodNetworks(
      clusters,
      slices.map((one) => EndpointSliceExport.schema.parse(withMeta(one, STORED))),
    ),
  );

describe('Nodes', () => {
  test.for([
    ['Azure CNI Overlay', node({ labels: { ...AKS, 'kubernetes.azure.com/podnetwork-type': 'overlay' } })],
    [
      'Azure CNI Overlay',
      node({ labels: { ...AKS, 'kubernetes.azure.com/azure-cni-overlay': 'true' } }, '10.244.0.0/24'),
    ],
    ['kubenet', node({ labels: AKS }, '10.244.0.0/24')],
    ["Flannel's tunnels", node({ annotations: { 'flannel.alpha.coreos.com/backend-type': 'vxlan' } })],
    ["Calico's tunnels", node({ annotations: { 'projectcalico.org/IPv4IPIPTunnelAddr': '10.1.0.1' } })],
    [undefined, node({ labels: AKS })],
    [
      undefined,
      node({ labels: { ...AKS, 'kubernetes.azure.com/podnetwork-type': 'vnetblock' } }, '10.1.0.0/28'),
    ],
    [undefined, node({ annotations: { 'flannel.alpha.coreos.com/backend-type': 'host-gw' } }, '10.1.0.0/24')],
  ])('show the overlay %s (%#)', async ([name, one]) => {
    expect((await factsOf({ metadata: STORED }, one)).overlay?.name).toBe(name);
  });

  test('give each region once', async () => {
    const nodes = ['west', 'east', 'west', ''].map((region) => node({ labels: { [REGION]: region } }));
    expect((await factsOf(...nodes, node({}))).regions).toEqual(['east', 'west']);
  });

  test('that are absent or cannot be read say why', async () => {
    const failing = (status) => readNodes({ list: () => Promise.reject(new KubeError('No', { status })) });
    expect([await factsOf(), await failing(403), await failing(500)].map(({ unseen }) => unseen)).toEqual([
      'there is no Node',
      'you may not list Nodes',
      'Nodes cannot be listed: No',
    ]);
  });
});

describe('overlaps', () => {
  const addresses = (name, texts) => ({
    name,
    ranges: texts.filter((text) => text.includes('/')),
    exported: texts.filter((text) => !text.includes('/')),
  });

  test.for([
    [['10.244.3.0/24'], ['10.244.0.0/16'], 'The pod range 10.244.3.0/24 of a overlaps one of b'],
    [['10.0.0.0/8', '10.1.0.0/24'], ['10.2.0.0/24'], 'The pod range 10.2.0.0/24 of b overlaps one of a'],
    [['fd00::/48'], ['FD00:0:0:1::/64'], 'The pod range FD00:0:0:1::/64 of b overlaps one of a'],
    [
      ['10.1.0.255'],
      ['10.1.0.0/24'],
      'a exports an endpoint at 10.1.0.255, inside the pod range 10.1.0.0/24 of b',
    ],
    [['10.1.0.1'], ['10.1.0.1'], 'a and b both export an endpoint at 10.1.0.1'],
    [['10.1.0.0/24', '10.1.0.7'], ['10.1.1.0/24', '10.1.1.0'], undefined],
    [['0.0.0.0/0'], ['::/64'], undefined],
    [['junk', '10.0.0.0/33', 'fe80::1%eth0'], ['junk', '10.0.0.0/33', 'fe80::1%eth0'], undefined],
  ])('of %j and %j', ([a, b, text]) => {
    expect(findOverlaps([addresses('a', a), addresses('b', b)])).toEqual(text ? [text] : []);
  });

  test('are told once for each cluster, not for each pair', () => {
    const alike = Array.from({ length: 50 }, (_, at) => addresses(`c${at}`, ['10.244.0.0/24', '10.244.0.5']));
    expect(findOverlaps(alike)).toHaveLength(49);
  });
});

describe('a network', () => {
  const SAME = { ranges: ['10.244.0.0/24'] };

  test('is not compared with another, and one cluster alone may be on an overlay', () => {
    const clusters = [cluster('a', SAME), cluster('b', { ...AZURE_OVERLAY, ...SAME }, 'west')];
    expect(check(clusters, slice('a'), slice('b'))).toEqual([
      expect.stringMatching(/^ok: a is alone in the unnamed network/),
      expect.stringMatching(/^ok: b is alone in network west/),
    ]);
  });

  test('has a fault for an overlap or a closed overlay, and a warning for one that can be routed', async () => {
    const kubenet = await factsOf(node({ labels: AKS }, '10.244.0.0/24'));
    const all = { a: AZURE_OVERLAY, b: AZURE_OVERLAY, c: kubenet, d: SAME };
    const findings = checkPodNetworks(
      Object.entries(all).map(([name, facts]) => cluster(name, facts, 'west')),
      [],
    );
    expect(linesOf(findings)).toEqual([
      'broken: The pods of a, b are on Azure CNI Overlay, so other clusters of network west cannot reach them',
      expect.stringMatching(/^warning: The pods of c are on kubenet.* unless you have added routes/),
      'broken: The pod range 10.244.0.0/24 of d overlaps one of c',
    ]);
    for (const { mend } of findings) expect(mend).toMatch(/--network .*--load-balancer/);
  });

  test('gets a tick only for what was compared', () => {
    const blind = cluster('c', noNodes('you may not list Nodes'));
    const notChecked = 'unknown: The pod network of c was not checked, because you may not list Nodes';
    expect(check([cluster('a', SAME), cluster('b'), blind], slice('a'))).toEqual([
      'ok: The Nodes of a, b show no overlay that Fleetwire knows',
      'unknown: The pod ranges of b were not checked, because no Node names one',
      notChecked,
    ]);
    const ranged = [cluster('a', SAME), cluster('b', { ranges: ['10.245.0.0/24'] }), blind];
    expect(check(ranged, slice('a', ['10.244.0.1']), slice('c')).slice(1)).toEqual([
      'ok: The pod ranges of a, b do not overlap',
      'ok: The 2 endpoints that a, c export all differ',
      notChecked,
    ]);
    expect(check([{ ...blind, name: 'b' }, blind])).toEqual([notChecked.replace('of c', 'of b, c')]);
  });
});

describe('join', () => {
  const joiner = (network?) => cluster('new', { ranges: ['10.0.0.0/24'] }, network);
  const hubWith = () =>
    new Model(
      namespace('fleet-member-a'),
      slice('a', ['10.0.0.1']),
      member('beat', { heartbeatOnly: true }),
      member('new', { network: 'old' }),
    ).hub;

  test('warns from what its network exports, and says what it could not look at', async () => {
    expect(await networkWarnings(hubWith().client, joiner())).toEqual([
      'The pod network of a was not checked, because you have no context with that name or server',
      'warning: a exports an endpoint at 10.0.0.1, inside the pod range 10.0.0.0/24 of new',
      expect.stringContaining('--network'),
    ]);
  });

  test('is silent for a cluster that is alone in its network', async () => {
    expect(await networkWarnings(hubWith().client, { ...joiner('old'), ...AZURE_OVERLAY })).toEqual([]);
  });

  test('goes on when a context is unusable or the hub refuses a list', async () => {
    const hub = hubWith();
    const refuse = () => {
      throw new Error('no');
    };
    expect(await networkWarnings(hub.client, joiner(), refuse)).toContain(
      'The pod network of a was not checked, because no',
    );
    hub.before = refuse;
    expect(await networkWarnings(hub.client, joiner())).toEqual(['The pod network could not be checked: no']);
  });
});

describe('doctor', () => {
  async function warningsWith({
    exporter = {},
    importer = {},
    exported = service(),
    settings = {},
    onHub = [],
  }) {
    const { model, a, b } = placedFleet({ a: { network: 'west', ...exporter }, b: importer });
    model.hub.apply(...onHub);
    a.apply(exported, steered(FLEET, settings));
    b.apply(...FLEET.asks);
    await model.settle();
    return linesOf(checkLoadBalancers(await snapshotOf(model.hub.client, HUB_VIEW_KINDS)));
  }

  test('asks for load balancers only where another network imports a Service that has none', async () => {
    expect(await warningsWith({})).toEqual([
      'warning: a makes no load balancers, so importers in other networks cannot reach its shop/web',
    ]);
    expect(await warningsWith({ exporter: { loadBalancers: {} } })).toEqual([]);
    expect(await warningsWith({ importer: { network: 'west' } })).toEqual([]);
    expect(await warningsWith({ exported: balanced('10.1.0.4') })).toEqual([]);
  });

  test('nor for an importer that policies or strict tiers keep from it anyway', async () => {
    expect(await warningsWith({ onHub: [policy('p', { exporters: {} })] })).toEqual([]);
    expect(await warningsWith({ settings: { prefer: 'network', fallback: 'none' } })).toEqual([]);
  });

  test('gives no tick for agents, an edited Member or an empty subscription', () => {
    const reached = {
      type: 'Reachable',
      status: 'True',
      reason: 'Reached',
      message: '',
      lastTransitionTime: '',
    };
    const atGeneration = (generation) =>
      Member.schema.parse({
        ...withMeta(member('a'), { ...STORED, generation }),
        status: { conditions: [{ ...reached, observedGeneration: 1 }] },
      });
    const stateOf = (one) => memberFindings({ name: 'a', member: one, problem: '' })[0].children[0].state;
    expect([undefined, atGeneration(2), atGeneration(1)].map(stateOf)).toEqual(['unknown', 'unknown', 'ok']);
    expect(linesOf(checkOrphans([], { profiles: [], backends: [], hubId: undefined }))).toEqual([
      expect.stringMatching(/^unknown: Orphans were not checked/),
    ]);
  });
});
