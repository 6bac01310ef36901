// The rules for a profile's endpoints.
import { isIP, isIPv6, SocketAddress } from 'node:net';
import type { PublicIps } from './public-ips.ts';
import { badRequest } from './replies.ts';
import { firstRepeat } from './resources.ts';
import { checkRouting } from './routing.ts';
import { isDnsName, type Endpoint, type EndpointInput, type ProfileSettings } from './schemas.ts';

const MAX_ENDPOINTS = 200;

export type IpLookup = Pick<PublicIps, 'find'>;

/** Resolves the target and, unless one is given, picks the first priority that `others` leave free. */
export function completeEndpoint(input: EndpointInput, others: EndpointInput[], ips: IpLookup): Endpoint {
  const taken = new Set(others.map((other) => other.properties.priority));
  let firstFree = 1;
  while (taken.has(firstFree)) firstFree++;
  const target = input.kind === 'azureEndpoints' ? azureTarget(input, ips) : externalTarget(input);
  const priority = input.properties.priority ?? firstFree;
  return { ...input, properties: { ...input.properties, ...target, priority } };
}

/** The endpoints that a PUT of the whole profile gives it. */
export function completeEndpoints(inputs: EndpointInput[], ips: IpLookup): Endpoint[] {
  if (new Set(inputs.map(({ properties }) => properties.priority === undefined)).size > 1)
    throw badRequest('Either all endpoints or none must be given a priority.');
  const endpoints: Endpoint[] = [];
  for (const input of inputs) endpoints.push(completeEndpoint(input, endpoints, ips));
  return endpoints;
}

function azureTarget(
  { name, properties: { targetResourceId } }: EndpointInput,
  ips: IpLookup,
): { target: string; targetResourceId: string; endpointLocation: string } {
  if (!targetResourceId) throw badRequest(`The Azure endpoint '${name}' needs a targetResourceId.`);
  const ip = ips.find(targetResourceId);
  if (!ip) throw badRequest(`The target '${targetResourceId}' of endpoint '${name}' was not found.`);
  const target = ip.properties.dnsSettings?.fqdn;
  if (!target) throw badRequest(`The target '${targetResourceId}' of endpoint '${name}' has no DNS name.`);
  return { target, targetResourceId: targetResourceId.toLowerCase(), endpointLocation: ip.location };
}

function externalTarget({ name, properties: { target, targetResourceId } }: EndpointInput): {
  target: string;
} {
  if (targetResourceId) throw badRequest(`The external endpoint '${name}' cannot have a targetResourceId.`);
  if (!target || !(isIP(target) || isDnsName(target))) {
    throw badRequest(`The external endpoint '${name}' needs a DNS name or an IP address as its target.`);
  }
  return { target };
}

/** Refuses a set of endpoints that cannot share a profile. */
export function checkEndpoints(endpoints: Endpoint[], settings: ProfileSettings, ips: IpLookup): void {
  if (endpoints.length > MAX_ENDPOINTS) {
    throw badRequest(`A profile can have at most ${MAX_ENDPOINTS} endpoints.`);
  }
  const name = firstRepeat(endpoints.map((endpoint) => endpoint.name));
  if (name) throw badRequest(`Endpoint name must be unique in the profile. '${name}' is used twice.`);

  const target = firstRepeat(endpoints.flatMap((endpoint) => targetsOf(endpoint, ips)));
  if (target) throw badRequest(`Endpoint target must be unique in the profile. '${target}' is used twice.`);

  const DNS_NAME = 0;
  const families = new Set(endpoints.map((endpoint) => isIP(endpoint.properties.target)));
  if (families.size > 1 && (families.has(DNS_NAME) || settings.trafficRoutingMethod !== 'MultiValue')) {
    throw badRequest('A profile cannot mix DNS name, IPv4 and IPv6 endpoint targets.');
  }
  checkRouting(endpoints, settings);
}

/** Everything by which two endpoints can turn out to have the same target. */
function targetsOf({ properties: { target, targetResourceId } }: Endpoint, ips: IpLookup): string[] {
  const ip = targetResourceId ? ips.find(targetResourceId)?.properties : undefined;
  const targets = targetResourceId ? [targetResourceId, ip?.dnsSettings?.fqdn, ip?.ipAddress] : [target];
  return targets
    .filter((text) => text !== undefined)
    .map((address) => (isIPv6(address) ? new SocketAddress({ address, family: 'ipv6' }).address : address));
}
