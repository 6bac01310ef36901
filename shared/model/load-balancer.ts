// The addresses at which clients can reach an exported Service.
import { isIP } from 'node:net';
import type { Service } from '../api/in-member.ts';
import type { ExportSpec } from '../api/records.ts';
import { isInternal } from './exportable.ts';
import { isPrivate } from './routing/ip.ts';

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
