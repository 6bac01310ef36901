// Whether other networks need a load balancer for an export, and whether any of them still uses the one that we made.
import { conditionOf, type HasConditions } from '../../../api/conditions.ts';
import { Service } from '../../../api/in-member.ts';
import type { Member } from '../../../api/member.ts';
import { ANNOTATION } from '../../../api/names.ts';
import type { ObjectName } from '../../../api/object.ts';
import type { Api } from '../../../model/apis.ts';
import { exportKindOf, isExporting, judgeExport } from '../../../model/exportable.ts';
import { allowsPublicAddress, routingInForce } from '../../../model/routing/annotations.ts';
import {
  frontendOfService,
  hasRemoteImporter,
  ingressIpsOf,
  loadBalancerNamesOf,
} from '../../../model/routing/frontend.ts';
import { CROSS_NETWORK } from '../../../model/routing/reasons.ts';
import { exporterPlaceIn } from '../../../model/summary.ts';
import { isHeadless } from '../../../model/view.ts';
import { unlessNotServed, unlessUndefined } from '../../../runtime/step/errors.ts';
import type { World } from '../../../runtime/step/step.ts';
import { readExportRecord } from '../../common/exporter.ts';
import { isImported, locateLoadBalancer } from '../../common/load-balancer.ts';
import type { Site } from '../../common/per-member.ts';
import { liveOne, type Placement } from '../../common/placement.ts';

export interface Observed {
  api: Api;
  member: Member;
  serviceExport: HasConditions | undefined;
  /** Undefined unless it is exported, and another network imports it. */
  service: Service | undefined;
  isHeadless: boolean;
  allowsPublic: boolean;
  loadBalancer: Placement<Service>;
  isNeeded: boolean;
  /** It is not needed, but an importer may still have its address. */
  isInUse: boolean;
}

export async function observeLoadBalancer(
  api: Api,
  world: World,
  site: Site,
  name: ObjectName,
): Promise<Observed | undefined> {
  const { cluster, reader, object: member } = site;
  const [serviceExport, found, record] = await Promise.all([
    reader.get(exportKindOf(api), name).catch(unlessUndefined),
    reader.get(Service, name),
    readExportRecord(api, world, cluster, name),
  ]);
  const exported =
    serviceExport && isExporting(api, serviceExport)
      ? judgeExport(api, serviceExport, found).service
      : undefined;
  const service = record && hasRemoteImporter(record) ? exported : undefined;
  const isNamed = world.related(Service).some((one) => loadBalancerNamesOf(api, name).includes(one.name));
  if (!service && !isNamed && !(serviceExport && conditionOf(serviceExport, CROSS_NETWORK))) return undefined;

  const [loadBalancer, summary] = await Promise.all([
    locateLoadBalancer(api, reader, name),
    world.hub.get(api.summary, api.summaryName(name)).catch(unlessNotServed),
  ]);
  const live = liveOne(loadBalancer);
  const allowsPublic = !!serviceExport && allowsPublicAddress(routingInForce(serviceExport, record));
  const headless = isHeadless(summary) || service?.spec.clusterIP === 'None';
  const own = frontendOfService(service, allowsPublic);
  // Its own may be about to get an address. In a cloud that gives a hostname, ours would get one too.
  const lacksOwn = !own || own.lacks === 'PublicAddress' || (!own.ips && !!live);
  const isNeeded = !!service && !!member.spec.loadBalancers && !headless && lacksOwn;

  const ips = live && !isNeeded ? ingressIpsOf(live) : [];
  // While the summary offers it, an importer may be about to take it.
  const isOffered =
    (!!service || !exported) &&
    !!exporterPlaceIn(summary, cluster).frontend?.ips?.some((ip) => ips.includes(ip));
  const isInUse =
    ips.length > 0 &&
    (isOffered ||
      (!!exported && !service && isHubNew(world, member, live)) ||
      (await isImported(api, world, { name, cluster, ips })));
  return {
    api,
    member,
    serviceExport,
    service,
    isHeadless: headless,
    allowsPublic,
    loadBalancer,
    isNeeded,
    isInUse,
  };
}

/** The hub was lost since the load balancer was made, and the clusters that use it may not have joined again yet. */
function isHubNew({ now, policy }: World, { metadata }: Member, loadBalancer: Service | undefined): boolean {
  const ageMs = now().getTime() - Date.parse(metadata.creationTimestamp);
  return (
    loadBalancer?.metadata.annotations[ANNOTATION.memberUid] !== metadata.uid &&
    ageMs < policy.unknownClusterWaitMs
  );
}
