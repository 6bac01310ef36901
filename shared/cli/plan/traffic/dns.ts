// The Traffic Manager endpoints that are lost and gained between two states of a fleet.
import { fullName, type ObjectName } from '../../../api/object.ts';
import { TrafficManagerBackend, TrafficManagerProfile } from '../../../api/traffic-manager.ts';
import { same } from '../../../api/values.ts';
import type { AzureEndpoint, AzureProfile } from '../../../azure/traffic-manager.ts';
import {
  clusterOfEndpoint,
  lastProfileName,
  nameOf,
  owns,
  profileName,
} from '../../../steps/traffic/names.ts';
import { isEnabled, isExternal, regionsOf } from '../../../steps/traffic/rules.ts';
import { describeSubnet } from '../../../steps/traffic/subnets.ts';
import type { Objects } from '../../inspect/hub-view.ts';

/** An enabled endpoint. One that was added by hand has no backend and no cluster. */
export interface DnsEndpoint {
  backend?: string;
  cluster?: string;
  target: string;
  /** What decides its clients, such as `weight 10`. */
  routing?: string;
}

export interface DnsChange extends ObjectName {
  lost: DnsEndpoint[];
  gained: DnsEndpoint[];
  changed: { before: DnsEndpoint; after: DnsEndpoint }[];
  routingMethod?: { before: string; after: string };
  enabledBefore: number;
  enabledAfter: number;
}

interface State {
  hub: Objects;
  /** By their names in Azure. */
  profiles: ReadonlyMap<string, AzureProfile | undefined>;
}

export function dnsChanges(before: State, after: State): DnsChange[] {
  return after.hub
    .objects(TrafficManagerProfile)
    .sort((a, b) => fullName(a.metadata).localeCompare(fullName(b.metadata), 'en'))
    .map((profile) => changeOf(profile, before, after))
    .filter(
      ({ lost, gained, changed, routingMethod }) =>
        routingMethod ?? lost.length + gained.length + changed.length > 0,
    );
}

function changeOf(profile: TrafficManagerProfile, before: State, after: State): DnsChange {
  const { namespace, name } = profile.metadata;
  const inAzure = lastProfileName(profile) ?? profileName(profile);
  const [was, is] = [before, after].map(({ profiles }) => profiles.get(inAzure)?.trafficRoutingMethod);
  const [old, next] = [endpointsIn(before, namespace, inAzure), endpointsIn(after, namespace, inAzure)];
  return {
    namespace,
    name,
    lost: [...old].flatMap(([id, one]) => (next.has(id) ? [] : [one])),
    gained: [...next].flatMap(([id, one]) => (old.has(id) ? [] : [one])),
    changed: [...old].flatMap(([id, one]) => {
      const later = next.get(id);
      return later && !same(one, later) ? [{ before: one, after: later }] : [];
    }),
    ...(was && is && was !== is && { routingMethod: { before: was, after: is } }),
    enabledBefore: old.size,
    enabledAfter: next.size,
  };
}

function endpointsIn({ hub, profiles }: State, namespace: string, inAzure: string): Map<string, DnsEndpoint> {
  const { endpoints = [], trafficRoutingMethod } = profiles.get(inAzure) ?? {};
  const backends = hub.objects(TrafficManagerBackend, namespace);
  const entries = endpoints.filter(isEnabled).map((endpoint): [string, DnsEndpoint] => {
    const backend = backends.find((one) => owns(one, endpoint))?.metadata.name;
    const cluster = clusterOfEndpoint(endpoint);
    // Azure changes the case of what it is sent.
    const target = (endpoint.targetResourceId?.split('/').at(-1) ?? endpoint.target ?? '').toLowerCase();
    return [
      backend === undefined ? nameOf(endpoint) : `${backend} ${cluster ?? ''}`,
      { backend, cluster, target, routing: routingOf(endpoint, trafficRoutingMethod) },
    ];
  });
  return new Map(entries.sort(([a], [b]) => a.localeCompare(b, 'en')));
}

function routingOf(endpoint: AzureEndpoint, method: string | undefined): string | undefined {
  const { weight = 1, priority, endpointLocation = '', subnets = [] } = endpoint;
  if (method === 'Weighted') return `weight ${weight}`;
  if (method === 'Priority') return `priority ${priority ?? 'last'}`;
  if (method === 'Geographic') return `regions ${regionsOf(endpoint).join(' ')}`;
  if (method === 'Subnet')
    return `subnets ${subnets.map(describeSubnet).sort().join(' ') || 'of no other endpoint'}`;
  return method === 'Performance' && isExternal(endpoint)
    ? `location ${endpointLocation.toLowerCase().replaceAll(' ', '')}`
    : undefined;
}
