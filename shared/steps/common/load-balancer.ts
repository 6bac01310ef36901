// Finding the load balancer that we made for an exported Service, and whether it is in use.
import { LocalServiceImport, Service, StandardImport } from '../../api/in-member.ts';
import { isAgentless, isExpired, Member } from '../../api/member.ts';
import { isDeleting, isSameName, type Kind, type ObjectName } from '../../api/object.ts';
import { type Api, FLEET } from '../../model/apis.ts';
import { loadBalancerNamesOf, serviceFrontedBy } from '../../model/routing/frontend.ts';
import { readyAddresses } from '../../model/slice-content.ts';
import { mapInTurns } from '../../runtime/step/concurrency.ts';
import { unlessUndefined } from '../../runtime/step/errors.ts';
import type { ClusterReader, MemberAccess, World } from '../../runtime/step/step.ts';
import { liveOne, locate, type Placement } from './placement.ts';
import { listImported } from './slices/locate.ts';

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

/** The members are asked, since the hub may have lost an import. One that does not answer may have the address. */
export async function isImported(
  api: Api,
  world: World,
  { name, cluster, ips }: { name: ObjectName; cluster: string; ips: readonly string[] },
): Promise<boolean> {
  const kind: Kind = api === FLEET ? LocalServiceImport : StandardImport;
  const hasAddress = async (reader: ClusterReader): Promise<boolean> =>
    !!(await reader.get(kind, name).catch(unlessUndefined)) &&
    readyAddresses(await listImported(api, world, reader, name)).some((address) => ips.includes(address));
  const others = (await world.hub.list(Member)).filter(
    (one) => one.metadata.name !== cluster && isAgentless(one) && !isDeleting(one) && !isExpired(one),
  );
  const answers = await mapInTurns(others, async ({ metadata }) => {
    const access = await world.member(metadata.name, 'briefly');
    return !!access && hasAddress(access.reader).catch(() => true);
  });
  return answers.includes(true);
}
