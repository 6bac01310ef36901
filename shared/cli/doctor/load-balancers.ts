// A Member needs `loadBalancers` only for a Service that has none and is imported from another network.
import { Member } from '../../api/member.ts';
import { fullName } from '../../api/object.ts';
import {
  exportOf,
  type HubService,
  isImporter,
  type Objects,
  participantsOf,
  servicesOf,
} from '../inspect/hub-view.ts';
import { someOf } from '../inspect/output.ts';
import { type Node, warning } from '../inspect/tree.ts';

function couldUseOne(service: HubService, cluster: string): boolean {
  const spec = exportOf(service, cluster)?.spec;
  // With Traffic Manager off a record has no type, and then we cannot tell.
  return spec?.type !== undefined && spec.type !== 'LoadBalancer' && !spec.clusterSet?.headless;
}

export function checkLoadBalancers(hub: Objects): Node[] {
  const [clusters, services] = [participantsOf(hub), servicesOf(hub)];
  return hub.objects(Member).flatMap(({ metadata: { name }, spec }) => {
    const outsiders = clusters.filter(({ member }) => member?.spec.network !== spec.network);
    if (spec.loadBalancers || outsiders.length === 0) return [];
    const cutOff = services.filter(
      (service) => couldUseOne(service, name) && outsiders.some((one) => isImporter(service, one.name)),
    );
    if (cutOff.length === 0) return [];
    return warning(
      'NoLoadBalancers',
      `${name} makes no load balancers, so importers in other networks cannot reach its ${someOf([...new Set(cutOff.map(fullName))])}`,
      `Run \`fleetwire join ${name} --load-balancer aks|gke|eks\`, or give each Service an internal load balancer.`,
    );
  });
}
