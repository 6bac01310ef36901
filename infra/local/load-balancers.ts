// Plays Azure's cloud controller in one cluster: an internal load balancer gets a private address at once.
import { Service } from '../../shared/api/in-member.ts';
import { isInternal } from '../../shared/model/exportable.ts';
import type { Cluster } from './clusters.ts';
import { type Controller, type Report, startController } from './controller.ts';

const prefixOf = ({ index }: Cluster): string => `10.${200 + index}`;

export const loadBalancerRange = (cluster: Cluster): string => `${prefixOf(cluster)}.0.0/16`;

export function startLoadBalancers(cluster: Cluster, report: Report): Controller {
  /** By uid, so that a write that must be repeated gives the same address. */
  const serials = new Map<string, number>();
  return startController(cluster, Service, report, async (service, client, signal) => {
    if (!isInternal(service) || service.status?.loadBalancer?.ingress?.length) return;
    const serial = serials.get(service.metadata.uid) ?? serials.size + 1;
    serials.set(service.metadata.uid, serial);
    const ip = `${prefixOf(cluster)}.${(serial >> 8) & 0xff}.${serial & 0xff}`;
    await client.setStatus(Service, service.metadata, { loadBalancer: { ingress: [{ ip }] } }, signal);
  });
}
