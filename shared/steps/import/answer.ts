// What the hub has answered to a member's import, and whether that can be believed.
import { conditionOf } from '../../api/conditions.ts';
import { LocalServiceImport } from '../../api/in-member.ts';
import { isActive, type Member } from '../../api/member.ts';
import { hubNamespaceOf } from '../../api/names.ts';
import { fullName, type ObjectName } from '../../api/object.ts';
import type { InternalServiceImport } from '../../api/records.ts';
import { importStatus, type ImportStatus, ServiceImport } from '../../api/services.ts';
import { same } from '../../api/values.ts';
import { FLEET, type Summary } from '../../model/apis.ts';
import { heldElsewhere, lastVerdictOf } from '../../model/records.ts';
import { POLICIES_UNAVAILABLE, whyNotImported } from '../../model/sharing/allowed.ts';
import { summaryFor } from '../../model/sharing/scope.ts';
import { claimsOf, importerPlaceIn, listedClusters, rulesIn } from '../../model/summary.ts';
import type { ClusterReader, World } from '../../runtime/step/step.ts';
import type { Kept } from '../common/kept.ts';
import { readStanding } from '../common/place.ts';
import { clustersWhileKept, portsWhileKept, whyImportIsKept } from '../common/summary-behind.ts';

export type Answer =
  /** While any is `kept`, the status is the member's own. */
  | { type: 'served'; status: ImportStatus; kept: Kept[] }
  /** The hub will serve it in a moment. What the member has stays meanwhile. */
  | { type: 'awaited' }
  | { type: 'nothing'; why: string; isHeldElsewhere?: boolean };

/** The member's CRD may be the reference's, which has none of the fields that we added. */
export const localStatus = importStatus.omit({ ipFamilies: true });

interface Import {
  member: Member;
  reader: ClusterReader;
  service: ObjectName;
  record: InternalServiceImport | undefined;
  present: ImportStatus | undefined;
}

export async function readAnswer(world: World, subject: Import): Promise<Answer> {
  const { member, reader, service, record, present } = subject;
  const had = listedClusters({ status: present });
  const status = record?.status?.clusters?.length ? record.status : undefined;
  if (status && (had.length === 0 || same(localStatus.parse(status), present)))
    return { type: 'served', status, kept: [] };

  const specOf = (one: ImportStatus | undefined): unknown => ({
    ...localStatus.parse(one ?? {}),
    clusters: undefined,
  });
  const isRespecified = !!status && !same(specOf(status), specOf(present));
  const whole = await world.hub.get(ServiceImport, service);
  const { place } = await readStanding(world, subject, whole);
  const summary: (ServiceImport & Summary) | undefined = summaryFor(whole, place);
  const given = listedClusters(status ? { status } : summary);
  // An answer is written after its summary.
  if (isRespecified && !same(specOf(status), specOf(summary?.status))) return { type: 'awaited' };
  const kept = await whyImportIsKept(FLEET, world, service, { reader, summary, had, given, isRespecified });
  if (kept.length > 0) {
    if (had.length === 0) return { type: 'awaited' };
    const clusters = clustersWhileKept(had, given, kept).map((cluster) => ({ cluster }));
    const ports = portsWhileKept(present?.ports ?? [], { clusters: given, ports: status?.ports ?? [] }, kept);
    return { type: 'served', status: { ...present, clusters, ports }, kept };
  }
  if (status) return { type: 'served', status, kept };
  const refusal = record && conditionOf(record, 'Imported');
  if (refusal?.reason === POLICIES_UNAVAILABLE && had.length === 0)
    return { type: 'nothing', why: refusal.message };
  if (given.length > 0) return awaitClaim(world, subject, whole, listedClusters(summary));
  if (summary?.notAllowed?.length)
    return { type: 'nothing', why: whyNotImported(rulesIn(summary), service, member.metadata.name) };
  const why = `No cluster exports service ${fullName(service)}. Create a ServiceExport beside it in one.`;
  return { type: 'nothing', why };
}

async function awaitClaim(
  world: World,
  { member, service, record, present }: Import,
  summary: ServiceImport | undefined,
  reaching: readonly string[],
): Promise<Answer> {
  const claims = claimsOf(summary);
  const isRival = (holder: string): boolean =>
    listedClusters(summaryFor(summary, importerPlaceIn(summary, holder.toLowerCase()))).some((one) =>
      reaching.includes(one),
    );
  const holders =
    claims === 'corrupt' || hubNamespaceOf(member.metadata.name) in claims
      ? []
      : Object.values(claims).filter(isRival);
  if (holders.length === 0 || world.policy.importPolicy === 'shared') return { type: 'awaited' };
  // The hub lost this cluster's claim, or has an old one of another's.
  const isReturning = !record || lastVerdictOf(record) !== 'Refused';
  const hasEnded = async (holder: string): Promise<boolean> => {
    const other = await world.member(holder.toLowerCase(), 'briefly');
    if (!other || !isActive(other.object)) return false;
    return other.reader.get(LocalServiceImport, service).then(
      (theirs) => !theirs,
      () => false,
    );
  };
  const mayKeep =
    present?.clusters?.length && (isReturning || (await Promise.all(holders.map(hasEnded))).every(Boolean));
  return mayKeep
    ? { type: 'awaited' }
    : { type: 'nothing', why: heldElsewhere(service, holders), isHeldElsewhere: true };
}
