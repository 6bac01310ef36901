// A Member's addressRanges. We apply them as we write a member's records, and as we read those of a cluster's own agents.
import { hash } from 'node:crypto';
import type { Finding } from '../api/conditions.ts';
import type { EndpointSliceExport } from '../api/records.ts';
import type { Frontend } from './routing/frontend.ts';
import { familyOf, isWithin, type Ranges } from './routing/ip.ts';
import type { Placed } from './routing/place.ts';

/** On a ServiceExport, or on the record of a slice that a cluster's own agents wrote. */
export const ADDRESSES_REFUSED = 'AddressesRefused';
const OUTSIDE_RANGES = 'OutsideAddressRanges';

const MOST_NAMED = 3;

interface Endpoint {
  addresses: string[];
}
type Endpoints = Pick<EndpointSliceExport['spec'], 'endpoints' | 'otherEndpoints'>;

/** Those that a summary holds, because the cluster's records are not ours to write. */
export const rangesOnRead = (cluster: Placed | undefined): Ranges =>
  cluster?.spec?.heartbeatOnly ? cluster.spec.addressRanges : undefined;

export const digestOfRanges = (ranges: Ranges): string | undefined =>
  ranges && hash('sha256', ranges.toSorted().join()).slice(0, 12);

export function addressesOutside(ranges: Ranges, content: Endpoints | undefined): string[] {
  if (!ranges || !content) return [];
  const isAllowed = isWithin(ranges);
  return [...content.endpoints, ...(content.otherEndpoints ?? [])].flatMap(({ addresses }) =>
    addresses.filter((address) => !isAllowed(address)),
  );
}

export function endpointsWithin<T extends Endpoint>(ranges: Ranges, endpoints: T[]): T[] {
  if (!ranges) return endpoints;
  const isAllowed = isWithin(ranges);
  return endpoints
    .map((one) => ({ ...one, addresses: one.addresses.filter(isAllowed) }))
    .filter(({ addresses }) => addresses.length > 0);
}

export function recordWithin<T extends Endpoints>(ranges: Ranges, content: T): T {
  if (!ranges) return content;
  const others = endpointsWithin(ranges, content.otherEndpoints ?? []);
  return {
    ...content,
    endpoints: endpointsWithin(ranges, content.endpoints),
    otherEndpoints: others.length > 0 ? others : undefined,
  };
}

export function frontendWithin(ranges: Ranges, frontend: Frontend | undefined): Frontend | undefined {
  if (!ranges || !frontend?.ips) return frontend;
  const ips = frontend.ips.filter(isWithin(ranges));
  const losesFamily = new Set(ips.map(familyOf)).size < new Set(frontend.ips.map(familyOf)).size;
  return { ips: ips.length > 0 ? ips : undefined, lacks: losesFamily ? OUTSIDE_RANGES : frontend.lacks };
}

/** Undefined if there are none. */
export function findingOnOutside(cluster: string, addresses: readonly string[]): Finding | undefined {
  const distinct = [...new Set(addresses)].sort();
  if (distinct.length === 0) return undefined;
  const named = distinct.slice(0, MOST_NAMED).join(', ') + (distinct.length > MOST_NAMED ? ' and more' : '');
  const message =
    `Addresses outside the ranges of cluster ${cluster} are left out: ${named}. ` +
    `If they are the cluster's own, add their range to spec.addressRanges of Member ${cluster} on the hub.`;
  return { status: 'True', reason: OUTSIDE_RANGES, message };
}
