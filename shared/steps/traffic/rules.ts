// What Azure asks of an endpoint, and of two that share a profile. Knowing it first lets a condition name both parties.
import { isIP } from 'node:net';
import type { RoutingMethod } from '../../api/traffic-manager.ts';
import { same } from '../../api/values.ts';
import type { AzureEndpoint, EndpointType } from '../../azure/traffic-manager.ts';
import { nameOf, sameText } from './names.ts';
import { canonical, describeSubnet, findOverlap } from './subnets.ts';

const TYPES: readonly EndpointType[] = ['AzureEndpoints', 'ExternalEndpoints', 'NestedEndpoints'];

export const fullType = (type: EndpointType): string => `Microsoft.Network/trafficManagerProfiles/${type}`;

export const typeOf = ({ type }: AzureEndpoint): EndpointType =>
  TYPES.find((known) => sameText(known, type?.slice(-known.length))) ?? 'AzureEndpoints';

export const isExternal = (endpoint: AzureEndpoint): boolean => typeOf(endpoint) === 'ExternalEndpoints';

export const isEnabled = ({ endpointStatus }: AzureEndpoint): boolean => sameText(endpointStatus, 'Enabled');

const reports = (endpoint: AzureEndpoint, ...results: string[]): boolean =>
  results.some((result) => sameText(result, endpoint.endpointMonitorStatus));

/** Stopped is an endpoint whose public IP is gone. */
export const isDegraded = (endpoint: AzureEndpoint): boolean => reports(endpoint, 'Degraded', 'Stopped');
export const isOnline = (endpoint: AzureEndpoint): boolean => reports(endpoint, 'Online', 'Unmonitored');

const targetOf = ({ targetResourceId, target }: AzureEndpoint): string =>
  canonical(targetResourceId ?? target ?? '');

export const sameTarget = (a: AzureEndpoint, b: AzureEndpoint): boolean => targetOf(a) === targetOf(b);

export function targetKindOf({
  targetResourceId,
  target = '',
}: AzureEndpoint): 'a DNS name' | `an IPv${number} address` {
  const version = targetResourceId ? 0 : isIP(target);
  return version ? `an IPv${version} address` : 'a DNS name';
}

export const regionsOf = ({ geoMapping }: AzureEndpoint): string[] =>
  geoMapping?.map((region) => region.toUpperCase()).sort() ?? [];

export const isFallback = ({ subnets }: AzureEndpoint): boolean => !subnets?.length;

/** The part of an endpoint that this method reads. */
function settingOf(endpoint: AzureEndpoint, method: RoutingMethod): unknown {
  switch (method) {
    case 'Weighted':
      return endpoint.weight;
    case 'Priority':
      return endpoint.priority;
    case 'Performance':
      // Azure answers `westeurope` with `West Europe`.
      return isExternal(endpoint) && endpoint.endpointLocation?.toLowerCase().replaceAll(' ', '');
    case 'Geographic':
      return regionsOf(endpoint);
    case 'Subnet':
      return (endpoint.subnets ?? []).map(describeSubnet).sort();
    case 'MultiValue':
      return undefined;
  }
}

/** Both get the same clients, whatever their targets. */
export const sameRouting = (a: AzureEndpoint, b: AzureEndpoint, method: RoutingMethod): boolean =>
  isEnabled(a) === isEnabled(b) && same(settingOf(a, method), settingOf(b, method));

export function matches(actual: AzureEndpoint, wanted: AzureEndpoint, method: RoutingMethod): boolean {
  return (
    nameOf(actual) === nameOf(wanted) &&
    sameText(actual.type, wanted.type) &&
    sameTarget(actual, wanted) &&
    sameRouting(actual, wanted, method)
  );
}

/** What the method needs and the endpoint lacks, to follow the endpoint's name in a sentence. */
export function lackOf(endpoint: AzureEndpoint, method: RoutingMethod): string | undefined {
  if (method === 'Geographic' && !endpoint.geoMapping?.length) return 'needs regions for Geographic routing';
  if (method === 'Performance' && typeOf(endpoint) !== 'AzureEndpoints' && !endpoint.endpointLocation)
    return 'needs a location for Performance routing';
  if (method === 'MultiValue' && targetKindOf(endpoint) === 'a DNS name')
    return 'needs target IP for MultiValue routing';
  return undefined;
}

/** The clients that both would serve, under a method that gives each client to one endpoint. */
export function sharedClients(a: AzureEndpoint, b: AzureEndpoint, method: RoutingMethod): string | undefined {
  if (method === 'Geographic') {
    const others = regionsOf(b);
    const region = regionsOf(a).find((one) => others.includes(one));
    return region && `region ${region}`;
  }
  if (method !== 'Subnet') return undefined;
  if (isFallback(a) && isFallback(b)) return 'the clients outside all subnets, as neither has subnets';
  const subnet = findOverlap(a.subnets ?? [], b.subnets ?? []);
  return subnet && `subnet ${describeSubnet(subnet)}`;
}

/** An heir that was to take over some of this endpoint's clients, whom none of `serving` would answer instead. */
export function missingHeir(
  endpoint: AzureEndpoint,
  heirs: readonly AzureEndpoint[],
  serving: readonly AzureEndpoint[],
  method: RoutingMethod,
): AzureEndpoint | undefined {
  const claims: AzureEndpoint[] =
    method === 'Geographic'
      ? regionsOf(endpoint).map((region) => ({ geoMapping: [region] }))
      : (endpoint.subnets ?? []).map((subnet) => ({ subnets: [subnet] }));
  const isLeftTo = (heir: AzureEndpoint, claim: AzureEndpoint): boolean =>
    !!sharedClients(claim, heir, method) && !serving.some((other) => sharedClients(claim, other, method));
  return heirs.find((heir) =>
    (claims.length > 0 ? claims : [endpoint]).some((claim) => isLeftTo(heir, claim)),
  );
}

/** Why the two cannot share a profile, to follow their names in a sentence. */
export function clashOf(a: AzureEndpoint, b: AzureEndpoint, method: RoutingMethod): string | undefined {
  if (sameTarget(a, b)) return `have the same target, ${targetOf(a)}`;
  const kinds = [targetKindOf(a), targetKindOf(b)];
  if (kinds[0] !== kinds[1] && (method !== 'MultiValue' || kinds.includes('a DNS name')))
    return `have ${kinds.join(' and ')} as targets, which one profile cannot mix`;
  const clients = sharedClients(a, b, method);
  return clients && `both claim ${clients}`;
}

/** The first thing for which Azure would refuse these endpoints together. */
export function faultIn(
  endpoints: readonly AzureEndpoint[],
  method: RoutingMethod,
  describe: (endpoint: AzureEndpoint) => string = nameOf,
): string | undefined {
  for (const [at, endpoint] of endpoints.entries()) {
    const lack = lackOf(endpoint, method);
    if (lack) return `${describe(endpoint)} ${lack}`;
    for (const earlier of endpoints.slice(0, at)) {
      const clash = clashOf(earlier, endpoint, method);
      if (clash) return `${describe(earlier)} and ${describe(endpoint)} ${clash}`;
    }
  }
  return undefined;
}
