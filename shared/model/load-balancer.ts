// The addresses at which clients can reach an exported Service.
import { BlockList, isIP } from 'node:net';
import type { Service } from '../api/in-member.ts';
import type { ExportSpec } from '../api/records.ts';
import { isInternal } from './exportable.ts';

export const familyOf = (ip: string): 'ipv4' | 'ipv6' => (isIP(ip) === 6 ? 'ipv6' : 'ipv4');

export function subnets(ranges: [first: string, bits: number][]): BlockList {
  const list = new BlockList();
  for (const [first, bits] of ranges) list.addSubnet(first, bits, familyOf(first));
  return list;
}

const PRIVATE = subnets([
  ['10.0.0.0', 8],
  ['100.64.0.0', 10],
  ['127.0.0.0', 8],
  ['169.254.0.0', 16],
  ['172.16.0.0', 12],
  ['192.168.0.0', 16],
  ['::1', 128],
  ['fc00::', 7],
  ['fe80::', 10],
]);

export const isPrivate = (ip: string): boolean => isIP(ip) !== 0 && PRIVATE.check(ip, familyOf(ip));

/** Private addresses count only if there is no other, as in a fleet whose clients are on its own network. */
export function loadBalancerOf(service: Service): ExportSpec['loadBalancer'] {
  if (service.spec.type !== 'LoadBalancer' || isInternal(service)) return undefined;
  const ingress = service.status?.loadBalancer?.ingress ?? [];
  const open = ingress.filter(({ ip = '' }) => !isPrivate(ip));
  const valuesOf = (field: 'ip' | 'hostname'): string[] => {
    const entries = open.some((entry) => entry[field]) ? open : ingress;
    return [...new Set(entries.flatMap((entry) => entry[field] || []))];
  };
  const [ip, ...otherIPs] = valuesOf('ip').sort((a, b) => isIP(a) - isIP(b));
  const [hostname] = valuesOf('hostname');
  return ip || hostname ? { ip, hostname, ...(otherIPs.length > 0 && { otherIPs }) } : undefined;
}

/** IPv4 first. */
export function ipsOf(loadBalancer: ExportSpec['loadBalancer']): string[] {
  return [loadBalancer?.ip ?? '', ...(loadBalancer?.otherIPs ?? [])].filter((ip) => isIP(ip));
}
