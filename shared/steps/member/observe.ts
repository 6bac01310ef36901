import { ClusterSetService } from '../../api/multicluster.ts';
import { importerKeys } from '../../model/summary.ts';
import { conditionOf } from '../../api/conditions.ts';
import { InternalMemberCluster, MemberCluster } from '../../api/foreign.ts';
import { ClusterRole, WRITER_ROLE } from '../../api/in-member.ts';
import { Member } from '../../api/member.ts';
import { FINALIZER } from '../../api/names.ts';
import { hasFinalizer, isDeleting, type Kind, type KubeObject } from '../../api/object.ts';
import {
  EndpointSliceExport,
  EndpointSliceImport,
  InternalServiceExport,
  InternalServiceImport,
} from '../../api/records.ts';
import { APIS } from '../../model/apis.ts';
import { ingressIpsOf, serviceFrontedBy } from '../../model/routing/frontend.ts';
import { messageOf, unlessNotServed } from '../../runtime/step/errors.ts';
import type { Key } from '../../runtime/step/key.ts';
import type { MemberAccess, World } from '../../runtime/step/step.ts';
import { type Departures, readDepartures } from '../common/departures.ts';
import { isImported } from '../common/load-balancer.ts';
import { isCrdDeleting } from '../common/reading.ts';
import { type Outage, readOutage } from './expiry.ts';
import { hasLeft } from './heartbeat.ts';
import { findLeftovers, type Leftovers } from './cleanup.ts';

export interface Departure {
  /** What stands for the member in its hub namespace. */
  records: { kind: Kind; object: KubeObject }[];
  /** The standard API's summaries that name it as an importer. */
  summaries: ClusterSetService[];
  /** Not read until its records have been withdrawn, which must not wait for a cluster that is gone. */
  inMember?:
    { leftovers: Leftovers; role: KubeObject | undefined; isStillUsed: boolean } | { trouble: string };
}

export interface Observed {
  name: string;
  /** When KubeFleet began to delete its MemberCluster. */
  deletingSince: string | undefined;
  member: Member | undefined;
  agents: InternalMemberCluster | undefined;
  /** Read only while the cluster is on its way out. */
  copies: EndpointSliceImport[];
  departure: Departure | undefined;
  outage: Outage | undefined;
  departures: Departures | undefined;
  /** The Member is being deleted only because its CRD is, and the cluster is not leaving. */
  isLost: boolean;
}

function isDeparting(member: Member, agents: InternalMemberCluster | undefined): boolean {
  if (isDeleting(member)) return hasFinalizer(member, FINALIZER.member);
  // The condition stops the other steps, so it comes first.
  const isStopped = conditionOf(member, 'Joined')?.status === 'False';
  return agents?.spec.state === 'Leave' && !hasLeft(agents) && isStopped && !member.spec.heartbeatOnly;
}

export async function observe(world: World, { namespace, name }: Key): Promise<Observed> {
  const { hub } = world;
  const [cluster, agents, access] = await Promise.all([
    hub.get(MemberCluster, { namespace: '', name }).catch(unlessNotServed),
    hub.get(InternalMemberCluster, { namespace, name }).catch(unlessNotServed),
    world.member(name),
  ]);
  const deletingSince = cluster?.metadata.deletionTimestamp;
  const isLost = !!access && isDeleting(access.object) && (await isCrdDeleting(hub, Member));
  const departure =
    access && !isLost && isDeparting(access.object, agents)
      ? await readDeparture(world, access, namespace)
      : undefined;
  const copies = deletingSince || departure ? await hub.list(EndpointSliceImport, namespace) : [];
  const outage = access && !departure ? await readOutage(world, access) : undefined;
  const departures = (access ?? deletingSince) ? await readDepartures(world) : undefined;
  return {
    name,
    deletingSince,
    member: access?.object,
    agents,
    copies,
    departure,
    outage,
    departures,
    isLost,
  };
}

async function readDeparture(world: World, access: MemberAccess, namespace: string): Promise<Departure> {
  const { hub, policy } = world;
  const kinds: Kind[] = [InternalServiceExport, EndpointSliceExport, InternalServiceImport];
  const lists = await Promise.all(
    kinds.map(async (kind) => (await hub.list(kind, namespace)).map((object) => ({ kind, object }))),
  );
  const all = (await hub.list(ClusterSetService).catch(unlessNotServed)) ?? [];
  const summaries = all.filter(({ metadata }) =>
    importerKeys(access.object.metadata.name).some((key) => key in metadata.annotations),
  );
  const onHub = { records: lists.flat(), summaries };
  if (summaries.length > 0 || onHub.records.some(({ object }) => !isDeleting(object))) return onHub;
  // The check is brief, where a list would wait a minute for a cluster that hangs.
  const trouble = await access.check();
  if (trouble && (!trouble.isRightCluster || trouble.reason === 'Unreachable'))
    return { ...onHub, inMember: { trouble: trouble.message } };
  try {
    const leftovers = await findLeftovers(access.reader, policy.systemNamespace);
    return {
      ...onHub,
      inMember: {
        leftovers,
        isStillUsed: await hasLoadBalancerInUse(world, access.object.metadata.name, leftovers),
        role: await access.reader.get(ClusterRole, { namespace: '', name: WRITER_ROLE }),
      },
    };
  } catch (error) {
    return { ...onHub, inMember: { trouble: messageOf(error) } };
  }
}

async function hasLoadBalancerInUse(
  world: World,
  cluster: string,
  { services }: Leftovers,
): Promise<boolean> {
  for (const service of services)
    for (const api of APIS) {
      const [name, ips] = [serviceFrontedBy(api, service), ingressIpsOf(service)];
      if (name && ips.length > 0 && (await isImported(api, world, { name, cluster, ips }))) return true;
    }
  return false;
}
