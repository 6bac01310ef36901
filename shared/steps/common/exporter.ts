// Asking an exporter itself. The hub is a cache of what members say, so what it lacks or has is no proof.
import { conditionOf, type HasConditions } from '../../api/conditions.ts';
import { Namespace } from '../../api/foreign.ts';
import { ClusterRole, Service, WRITER_ROLE } from '../../api/in-member.ts';
import { isActive, isAgentless, Member } from '../../api/member.ts';
import { hubNamespaceOf, isNamespaceName } from '../../api/names.ts';
import { isDeleting, type ObjectName } from '../../api/object.ts';
import { InternalServiceExport } from '../../api/records.ts';
import type { Api } from '../../model/apis.ts';
import { drainOf, remembersDrain } from '../../model/drain-count.ts';
import { isRecordOf } from '../../model/export-record.ts';
import { exportKindOf, judgeExport } from '../../model/exportable.ts';
import { exportedService } from '../../model/records.ts';
import { asksToDrain, routingInForce } from '../../model/routing/annotations.ts';
import { isRuledOn, rememberedPolicies } from '../../model/sharing/allowed.ts';
import { unlessUndefined } from '../../runtime/step/errors.ts';
import type { ClusterReader, World } from '../../runtime/step/step.ts';
import { liveOne, locateRecord } from './placement.ts';
import { keepsField } from './reading.ts';

export type Testimony =
  | {
      state: 'exporting';
      reader: ClusterReader;
      serviceExport: HasConditions;
      service: Service;
      member: Member;
    }
  | { state: 'withdrawn' }
  /** It is ours to ask, and gave no answer. */
  | { state: 'silent'; member: Member }
  /** It runs its own agents, or the hub has lost its Member. One that is there has not been reached yet. */
  | { state: 'unasked'; member: Member | undefined };

export const canBeAsked = (member: Member): boolean =>
  isActive(member) && conditionOf(member, 'Reachable')?.reason !== 'Unreachable';

export async function askExporter(
  api: Api,
  world: World,
  cluster: string,
  name: ObjectName,
): Promise<Testimony> {
  const access = isNamespaceName(hubNamespaceOf(cluster))
    ? await world.member(cluster, 'briefly')
    : undefined;
  if (!access || isDeleting(access.object) || access.object.spec.heartbeatOnly)
    return { state: 'unasked', member: undefined };
  const { object: member, reader } = access;
  if (conditionOf(member, 'Joined')?.status === 'False') return { state: 'withdrawn' };
  if (!isAgentless(member)) return { state: 'unasked', member };
  if (!canBeAsked(member)) return { state: 'silent', member };
  const answer = await Promise.all([
    reader.get(exportKindOf(api), name).catch(unlessUndefined),
    reader.get(Service, name),
  ]).catch(() => undefined);
  if (!answer) return { state: 'silent', member };
  const [serviceExport] = answer;
  if (!serviceExport || isDeleting(serviceExport)) return { state: 'withdrawn' };
  const { service, weightProblem } = judgeExport(api, serviceExport, answer[1]);
  return service && weightProblem?.reason !== 'ZeroWeight'
    ? { state: 'exporting', reader, serviceExport, service, member }
    : { state: 'withdrawn' };
}

export async function readExportRecord(
  api: Api,
  world: World,
  cluster: string,
  service: ObjectName,
): Promise<InternalServiceExport | undefined> {
  const related = world.related(InternalServiceExport);
  const where = { api, hubNamespace: hubNamespaceOf(cluster), service, related };
  return liveOne(await locateRecord(world.hub, InternalServiceExport, where, exportedService));
}

/** Whether the cluster says something else than the hub's record of its export. False if it cannot be asked. */
export async function isHubBehind(
  api: Api,
  world: World,
  cluster: string,
  name: ObjectName,
): Promise<boolean> {
  const testimony = await askExporter(api, world, cluster, name);
  if (testimony.state !== 'exporting' && testimony.state !== 'withdrawn') return false;
  const record = await readExportRecord(api, world, cluster, name);
  const stored = record?.spec;
  if (testimony.state === 'withdrawn') return !!stored;
  if (!stored || !isRecordOf(api, stored, testimony, false)) return true;
  if (!isRuledOn(record) && rememberedPolicies(testimony.serviceExport).length > 0) return true;
  const routing = Object.entries(routingInForce(testimony.serviceExport, record));
  if (routing.some(([key, value]) => record.metadata.annotations[key] !== value)) return true;
  return (
    !isRecordOf(api, stored, testimony, true) &&
    (await keepsField(world.hub, InternalServiceExport, ['spec', 'clusterSet']))
  );
}

/** Whether a summary is wrong that the cluster or its export is, or is not, `drained`. False if it cannot be asked. */
export async function isDrainBehind(
  world: World,
  { cluster, service, apis }: { cluster: string; service: ObjectName; apis: readonly Api[] },
  drained: boolean,
): Promise<boolean> {
  const access = await world.member(cluster, 'briefly');
  if (!access || !canBeAsked(access.object)) return false;
  const [role, ...exports] = await Promise.all([
    access.reader.get(ClusterRole, { namespace: '', name: WRITER_ROLE }),
    ...apis.map((api) => access.reader.get(exportKindOf(api), service).catch(unlessUndefined)),
  ]).catch(() => []);
  const asked = exports.map((one) => !!one && asksToDrain(one));
  if (asked.includes(true)) return !drained;
  if (!role || asked.includes(undefined) || remembersDrain(role) === drained) return false;
  const home = await world.hub.get(Namespace, { namespace: '', name: hubNamespaceOf(cluster) });
  return drainOf(home, role).drained !== drained;
}
