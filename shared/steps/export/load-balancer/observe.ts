// Whether other networks need a load balancer for an export, and whether any of them still uses the one that we made.
import { conditionOf, type HasConditions } from '../../../api/conditions.ts';
import { Service } from '../../../api/in-member.ts';
import { isAgentless, Member } from '../../../api/member.ts';
import { isObjectName } from '../../../api/names.ts';
import { isDeleting, type ObjectName } from '../../../api/object.ts';
import type { Api, Summary } from '../../../model/apis.ts';
import { exportKindOf, isExporting, judgeExport } from '../../../model/exportable.ts';
import { allowsPublicAddress, routingInForce } from '../../../model/routing/annotations.ts';
import {
  frontendOfService,
  ingressIpsOf,
  loadBalancerNamesOf,
  remoteImportersIn,
} from '../../../model/routing/frontend.ts';
import { CROSS_NETWORK } from '../../../model/routing/reasons.ts';
import { readyAddresses } from '../../../model/slice-content.ts';
import { exporterPlaceIn, listedClusters } from '../../../model/summary.ts';
import { isHeadless } from '../../../model/view.ts';
import { mapInTurns } from '../../../runtime/step/concurrency.ts';
import { unlessNotServed, unlessUndefined } from '../../../runtime/step/errors.ts';
import type { World } from '../../../runtime/step/step.ts';
import { readExportRecord } from '../../common/exporter.ts';
import { type Kept, whyUnaskedIsKept } from '../../common/kept.ts';
import { locateLoadBalancer } from '../../common/load-balancer.ts';
import type { Site } from '../../common/per-member.ts';
import { liveOne, type Placement } from '../../common/placement.ts';
import { getAll } from '../../common/reading.ts';
import { listImported } from '../../common/slices/locate.ts';

export interface Observed {
  api: Api;
  member: Member;
  serviceExport: HasConditions | undefined;
  /** Undefined unless it is exported. */
  service: Service | undefined;
  isHeadless: boolean;
  allowsPublic: boolean;
  /** In other networks. */
  importers: string[];
  /** Those of them that are new to the load balancer, and can be asked about it later. */
  newcomers: string[];
  loadBalancer: Placement<Service>;
  isNeeded: boolean;
  /** While there are any, one that is not needed stays. */
  users: Kept[];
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
  const service =
    serviceExport && isExporting(api, serviceExport)
      ? judgeExport(api, serviceExport, found).service
      : undefined;
  const importers = service ? remoteImportersIn(record).filter(isObjectName) : [];
  const isNamed = world.related(Service).some((one) => loadBalancerNamesOf(api, name).includes(one.name));
  if (importers.length === 0 && !isNamed && !(serviceExport && conditionOf(serviceExport, CROSS_NETWORK)))
    return undefined;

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
  const isNeeded = importers.length > 0 && !!member.spec.loadBalancers && !headless && lacksOwn;
  const unnoted = isNeeded ? importers.filter((one) => !remoteImportersIn(live).includes(one)) : [];
  const members = await getAll(
    world.hub,
    Member,
    unnoted.map((one) => ({ namespace: '', name: one })),
  );
  const isWithdrawn = !service && !listedClusters(summary).includes(cluster);
  return {
    api,
    member,
    serviceExport,
    service,
    isHeadless: headless,
    allowsPublic,
    importers,
    newcomers: members.filter(isAgentless).map(({ metadata }) => metadata.name),
    loadBalancer,
    isNeeded,
    users:
      live && !isNeeded && !isWithdrawn
        ? await usersOf(api, world, { name, cluster, summary, live, importers })
        : [],
  };
}

interface Use {
  name: ObjectName;
  cluster: string;
  summary: Summary | undefined;
  live: Service;
  importers: readonly string[];
}

/** A hub that was lost knows of no importer, so each that the load balancer has had is asked. */
async function usersOf(
  api: Api,
  world: World,
  { name, cluster, summary, live, importers }: Use,
): Promise<Kept[]> {
  const ips = ingressIpsOf(live);
  const holds = (addresses: readonly string[] = []): boolean => addresses.some((one) => ips.includes(one));
  if (ips.length === 0) return [];
  if (importers.length > 0 && holds(exporterPlaceIn(summary, cluster).frontend?.ips))
    return [{ cluster, reason: 'HubBehind' }];
  const users = await mapInTurns(
    remoteImportersIn(live).filter(isObjectName),
    async (importer): Promise<Kept | undefined> => {
      const access = await world.member(importer, 'briefly');
      if (!access) return whyUnaskedIsKept(api, world, { cluster: importer, member: undefined }, name);
      if (isDeleting(access.object) || conditionOf(access.object, 'Joined')?.status === 'False')
        return undefined;
      return listImported(api, world, access.reader, name).then(
        (slices) => (holds(readyAddresses(slices)) ? { cluster: importer, reason: 'HubBehind' } : undefined),
        () => ({ cluster: importer, reason: 'ClusterUnreachable' }),
      );
    },
  );
  return users.filter((one) => one !== undefined);
}
