// Finding the load balancer that we made for an exported Service.
import { Service } from '../../api/in-member.ts';
import { isSameName, type ObjectName } from '../../api/object.ts';
import type { Api } from '../../model/apis.ts';
import { loadBalancerNamesOf, serviceFrontedBy } from '../../model/routing/frontend.ts';
import type { ClusterReader, MemberAccess } from '../../runtime/step/step.ts';
import { liveOne, locate, type Placement } from './placement.ts';

export function locateLoadBalancer(
  api: Api,
  reader: ClusterReader,
  service: ObjectName,
): Promise<Placement<Service>> {
  const { namespace } = service;
  const names = loadBalancerNamesOf(api, service);
  const isOurs = (one: Service): boolean => isSameName(serviceFrontedBy(api, one), service);
  return locate(reader, Service, {
    namespace,
    names,
    related: names.map((name) => ({ namespace, name })),
    isOurs,
  });
}

/** Undefined, too, once its Member asks for none. */
export async function readLoadBalancer(
  api: Api,
  { object, reader }: Pick<MemberAccess, 'object' | 'reader'>,
  service: ObjectName,
): Promise<Service | undefined> {
  return object.spec.loadBalancers && liveOne(await locateLoadBalancer(api, reader, service));
}
