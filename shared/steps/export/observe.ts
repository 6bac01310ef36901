import type { HasConditions } from '../../api/conditions.ts';
import { Service } from '../../api/in-member.ts';
import type { Member } from '../../api/member.ts';
import { ANNOTATION, isResourceGroupName, isSubscriptionId, quote } from '../../api/names.ts';
import { isDeleting, type Kind, type ObjectName } from '../../api/object.ts';
import { InternalServiceExport } from '../../api/records.ts';
import { unlessUndefined } from '../../runtime/step/errors.ts';
import type { World } from '../../runtime/step/step.ts';
import { type Api, STANDARD } from '../../model/apis.ts';
import { readLoadBalancer } from '../common/load-balancer.ts';
import type { Site } from '../common/per-member.ts';
import { liveOne, locateRecord, type Placement } from '../common/placement.ts';
import { keepsField } from '../common/reading.ts';
import { exportedService } from '../../model/records.ts';
import { additionsOf } from '../../model/export-record.ts';
import { ipsOf, loadBalancerOf } from '../../model/load-balancer.ts';
import type { IpLookup } from './record.ts';

export interface Observed<E extends HasConditions = HasConditions> {
  api: Api;
  cluster: string;
  name: ObjectName;
  serviceExport: E | undefined;
  service: Service | undefined;
  record: Placement<InternalServiceExport>;
  /** One that we made for other networks, unless its Member no longer asks for that. */
  loadBalancer: Service | undefined;
  addressRanges: Member['spec']['addressRanges'];
  /** Undefined when there is no public address to look up. */
  publicIp: IpLookup | undefined;
  /** Whether the hub's CRDs store what we add to the reference's. Only known if the Service has any of it. */
  keepsAdditions: boolean;
}

export async function observe(
  { api, kind }: { api: Api; kind: Kind<HasConditions> },
  world: World,
  site: Site,
  name: ObjectName,
): Promise<Observed> {
  const { hub, policy } = world;
  const { cluster, hubNamespace, reader } = site;
  const related = world.related(InternalServiceExport);
  const [serviceExport, service, record, made] = await Promise.all([
    reader.get(kind, name).catch(unlessUndefined),
    reader.get(Service, name),
    locateRecord(hub, InternalServiceExport, { api, hubNamespace, service: name, related }, exportedService),
    readLoadBalancer(api, site, name),
  ]);
  const observed = {
    api,
    cluster,
    name,
    serviceExport,
    service,
    record,
    loadBalancer: made,
    addressRanges: site.object.spec.addressRanges,
    publicIp: undefined,
    keepsAdditions: true,
  };
  if (!service || !serviceExport || isDeleting(serviceExport)) return observed;
  const stored = liveOne(record)?.spec;
  const needsAdditions = api === STANDARD || additionsOf(service) || loadBalancerOf(service);
  const { ipFamilies, sessionAffinity, loadBalancer, clusterSet } = stored ?? {};
  const isInDoubt = needsAdditions && !(ipFamilies ?? sessionAffinity ?? loadBalancer ?? clusterSet);
  return {
    ...observed,
    publicIp: policy.trafficManager
      ? await lookUp(world, site.object, service, stored?.publicIPResourceID)
      : undefined,
    keepsAdditions: !isInDoubt || (await keepsField(hub, InternalServiceExport, ['spec', 'clusterSet'])),
  };
}

async function lookUp(
  world: World,
  member: Member,
  service: Service,
  knownId: string | undefined,
): Promise<IpLookup | undefined> {
  const addresses = ipsOf(loadBalancerOf(service));
  const annotated = service.metadata.annotations[ANNOTATION.resourceGroup]?.trim();
  if (addresses.length === 0) return undefined;
  if (!annotated && !member.spec.publicIPs)
    return { state: 'invalid', problem: 'the Member on the hub has no spec.publicIPs' };
  const subscriptionId = member.spec.publicIPs?.subscriptionID || undefined;
  const resourceGroup = annotated || member.spec.publicIPs?.resourceGroup || undefined;
  if (resourceGroup && !isResourceGroupName(resourceGroup)) {
    return { state: 'invalid', problem: `${quote(resourceGroup)} is not the name of a resource group` };
  }
  if (subscriptionId && !isSubscriptionId(subscriptionId)) {
    return {
      state: 'invalid',
      problem: `the Member's subscriptionID ${quote(subscriptionId)} is not a GUID`,
    };
  }
  const read = await world.findPublicIp({ subscriptionId, resourceGroup, addresses, knownId });
  return {
    ...read,
    address: addresses.join(' or '),
    where: resourceGroup ? `resource group ${resourceGroup}` : 'the subscription',
  };
}
