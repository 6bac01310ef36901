// The public address of an exported Service.
import type { Service } from '../api/in-member.ts';
import type { ExportSpec } from '../api/records.ts';
import { isInternal } from './exportable.ts';

export function loadBalancerOf(service: Service): ExportSpec['loadBalancer'] {
  const isPublic = service.spec.type === 'LoadBalancer' && !isInternal(service);
  const { ip, hostname } = service.status?.loadBalancer?.ingress?.[0] ?? {};
  return isPublic && (ip || hostname) ? { ip, hostname } : undefined;
}
