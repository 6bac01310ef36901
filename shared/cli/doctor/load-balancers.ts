// A Member needs `loadBalancers` only for a Service that has none and that another network would use.
import { Member } from '../../api/member.ts';
import { fullName } from '../../api/object.ts';
import { importersOf } from '../../model/summary.ts';
import { viewsOf } from '../../model/view.ts';
import { type HubService, type Objects, servicesOf } from '../inspect/hub-view.ts';
import { someOf } from '../inspect/output.ts';
import { type Node, warning } from '../inspect/tree.ts';

const exportersLackingOne = ({ summary }: HubService): string[] =>
  importersOf(summary)
    .map(viewsOf(summary))
    .flatMap(({ leftOut }) => leftOut.filter(({ reason }) => reason === 'NoLoadBalancer'))
    .map(({ cluster }) => cluster);

export function checkLoadBalancers(hub: Objects): Node[] {
  const services = servicesOf(hub).map((one) => ({
    title: fullName(one),
    lacking: new Set(exportersLackingOne(one)),
  }));
  return hub.objects(Member).flatMap(({ metadata: { name }, spec }) => {
    const cutOff = services.filter(({ lacking }) => lacking.has(name)).map(({ title }) => title);
    if (spec.loadBalancers || cutOff.length === 0) return [];
    return warning(
      'NoLoadBalancers',
      `${name} makes no load balancers, so importers in other networks cannot reach its ${someOf([...new Set(cutOff)])}`,
      `Run \`fleetwire join ${name} --load-balancer aks|gke|eks\`, or give each Service an internal load balancer.`,
    );
  });
}
