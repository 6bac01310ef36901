// The families and ranges of IP addresses.
import { BlockList, isIP, isIPv6, SocketAddress } from 'node:net';

export const FAMILIES = ['IPv4', 'IPv6'] as const;
export type Family = (typeof FAMILIES)[number];

export const familyOf = (ip: string): Family => (isIPv6(ip) ? 'IPv6' : 'IPv4');

const nodeFamilyOf = (ip: string): 'ipv4' | 'ipv6' => (isIPv6(ip) ? 'ipv6' : 'ipv4');

function inRanges(...ranges: string[]): (ip: string) => boolean {
  const list = new BlockList();
  for (const [first = '', bits] of ranges.map((range) => range.split('/')))
    list.addSubnet(first, Number(bits), nodeFamilyOf(first));
  return (ip) => isIP(ip) !== 0 && list.check(ip, nodeFamilyOf(ip));
}

/** CIDRs. Undefined stands for every address. */
export type Ranges = string[] | undefined;

/** Each family by itself, since one list would take ::/0 to hold all of IPv4. */
export function isWithin(ranges: readonly string[]): (ip: string) => boolean {
  const { IPv4 = [], IPv6 = [] } = Object.groupBy(ranges, (range) => familyOf(range.replace(/\/.*/, '')));
  const checks = { IPv4: inRanges(...IPv4), IPv6: inRanges(...IPv6) };
  return (ip) => checks[familyOf(ip)](ip);
}

const LOCAL = ['127.0.0.0/8', '169.254.0.0/16', '::1/128', 'fe80::/10'];

export const isPrivate = inRanges(
  ...LOCAL,
  '10.0.0.0/8',
  '100.64.0.0/10',
  '172.16.0.0/12',
  '192.168.0.0/16',
  'fc00::/7',
);

const isUnroutable = inRanges(...LOCAL, '0.0.0.0/32', '224.0.0.0/4', '::/128', 'ff00::/8');

/** As an EndpointSlice must spell it. Undefined for one that it cannot hold. */
export const asEndpoint = (address: string): string | undefined =>
  isIP(address) && !isUnroutable(address)
    ? new SocketAddress({ address, family: nodeFamilyOf(address) }).address
    : undefined;
