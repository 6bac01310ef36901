// The services of one seed, and the manifests that users write for them.
import { memberManifests, N, namespace, serviceManifests, withMeta } from '../support/manifests.ts';
import { OWNER } from './oracle/state.ts';

export const MEMBERS = ['member-1', 'member-2', 'member-3'];
export const RESOURCE_GROUP = 'chaos';

export const ownedBy = (owner, manifest) =>
  withMeta(manifest, { labels: { ...manifest.metadata.labels, [OWNER]: owner } });

const BOTH = ['fleet', 'standard'];
const everywhere = (...apis) => Object.fromEntries(MEMBERS.map((cluster) => [cluster, apis]));

export function catalogOf(seed) {
  const [home, annex, transient] = ['', '-b', '-t'].map((suffix) => `chaos-${seed}${suffix}`);
  // A public service goes through one API in each cluster, as its weight would otherwise depend on which was first.
  const mixed = { 'member-1': ['fleet'], 'member-2': ['standard'], 'member-3': ['fleet'] };
  // `lasting` clusters never withdraw the export, so that some endpoints are guarded from start to end.
  const entries = {
    anchor: { namespace: home, name: 'anchor', apis: everywhere(...BOTH), lasting: ['member-1', 'member-2'] },
    front: {
      namespace: home,
      name: 'front',
      apis: mixed,
      lasting: ['member-1', 'member-2'],
      profile: 'front',
    },
    // These two give the same `<namespace>-<name>`.
    left: { namespace: home, name: 'b-web', apis: everywhere('fleet'), profile: 'front' },
    right: { namespace: annex, name: 'web', apis: mixed, profile: 'site' },
    cache: { namespace: transient, name: 'cache', apis: everywhere(...BOTH) },
    // Others take every name that Fleetwire first gave to this one's objects.
    clash: { namespace: home, name: 'clash', apis: everywhere(...BOTH) },
  };
  const services = Object.entries(entries).map(([key, entry], index) => [key, serviceOf(seed, entry, index)]);
  return {
    home,
    transient,
    namespaces: [home, annex, transient],
    namespace: (name) => ownedBy('user', namespace(name)),
    services: Object.fromEntries(services),
  };
}

function serviceOf(seed, entry, index) {
  const inMember = memberManifests(entry.namespace, entry.name);
  const ipOf = (cluster) => ({
    resourceGroup: RESOURCE_GROUP,
    name: `ip-${seed}-${index}-${cluster}`,
    dnsLabel: `ip-${seed}-${index}-${cluster}`,
    address: `198.${18 + ((seed >> 8) & 1)}.${seed & 255}.${index * 10 + MEMBERS.indexOf(cluster) + 1}`,
  });
  const balanced = (cluster) => ({
    ...inMember.service({ type: 'LoadBalancer' }),
    status: { loadBalancer: { ingress: [{ ip: ipOf(cluster).address }] } },
  });
  const user = (manifest) => ownedBy('user', manifest);
  return {
    lasting: [],
    ...entry,
    publicIps: entry.profile ? MEMBERS.map(ipOf) : [],
    service: (cluster) => user(entry.profile ? balanced(cluster) : inMember.service()),
    slice: (suffix, endpoints) => user(inMember.slice([], { endpoints }, suffix)),
    serviceExport: (api, weight) =>
      user(
        withMeta(api === 'fleet' ? inMember.serviceExport() : inMember.standardExport(), {
          annotations: { [`${N}/weight`]: String(weight) },
        }),
      ),
    request: () => user(inMember.multiClusterService()),
    trafficProfile: (path, name = entry.profile) =>
      user(
        serviceManifests(entry.namespace, name).profile({
          resourceGroup: RESOURCE_GROUP,
          monitorConfig: { path },
        }),
      ),
    backend: (weight) =>
      user(
        serviceManifests(entry.namespace, entry.name).backend({ profile: { name: entry.profile }, weight }),
      ),
  };
}
