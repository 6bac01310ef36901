// What each routing method asks of a profile's endpoints.
import { isIP } from 'node:net';
import { numberOf } from '../../../shared/steps/traffic/subnets.ts';
import { badRequest } from './replies.ts';
import { firstRepeat } from './resources.ts';
import type { Endpoint, ProfileSettings } from './schemas.ts';

type Subnet = NonNullable<Endpoint['properties']['subnets']>[number];

export function checkRouting(
  endpoints: Endpoint[],
  { trafficRoutingMethod }: Pick<ProfileSettings, 'trafficRoutingMethod'>,
): void {
  const priority = firstRepeat(endpoints.map(({ properties }) => String(properties.priority)));
  if (priority)
    throw badRequest(`Endpoint priorities must be unique in the profile. ${priority} is used twice.`);
  const each = (what: string, has: (endpoint: Endpoint) => unknown): void => {
    const lacking = endpoints.find((endpoint) => !has(endpoint));
    if (lacking)
      throw badRequest(`With ${trafficRoutingMethod} routing the endpoint '${lacking.name}' needs ${what}.`);
  };
  if (trafficRoutingMethod === 'Performance')
    each('an endpointLocation', ({ properties }) => properties.endpointLocation);
  if (trafficRoutingMethod === 'MultiValue')
    each('to be external, with an IP address', ({ properties }) => isIP(properties.target));
  if (trafficRoutingMethod === 'Subnet') checkSubnets(endpoints);
  if (trafficRoutingMethod === 'Geographic') {
    each('a geoMapping', ({ properties }) => properties.geoMapping?.length);
    const region = firstRepeat(endpoints.flatMap(({ properties }) => properties.geoMapping ?? []));
    if (region) throw badRequest(`A region can be mapped to only one endpoint. '${region}' is mapped twice.`);
  }
}

function checkSubnets(endpoints: Endpoint[]): void {
  if (endpoints.filter(({ properties }) => !properties.subnets?.length).length > 1)
    throw badRequest('Only one endpoint can be the fallback, which has no subnets.');
  const ranges = endpoints.flatMap(({ properties }) => properties.subnets ?? []).map(rangeOf);
  for (const [at, { first, family, start, end }] of ranges.entries()) {
    if (
      ranges.slice(0, at).some((other) => other.family === family && other.start <= end && start <= other.end)
    )
      throw badRequest(`Subnets cannot overlap, and the one at ${first} does.`);
  }
}

function rangeOf({ first, last = first, scope }: Subnet): {
  first: string;
  family: number;
  start: bigint;
  end: bigint;
} {
  const family = isIP(first);
  const bits = family === 6 ? 128 : 32;
  if (!family || isIP(last) !== family || (scope ?? 0) > bits)
    throw badRequest(`The subnet at ${first} is not valid.`);
  const start = numberOf(first);
  const size = 1n << BigInt(bits - (scope ?? bits));
  if (start % size !== 0n) throw badRequest(`${first} is not the first address of its subnet.`);
  const end = scope === undefined ? numberOf(last) : start + size - 1n;
  if (end < start) throw badRequest(`The subnet at ${first} ends before it begins.`);
  return { first, family, start, end };
}
