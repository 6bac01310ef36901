// The endpoints of a cluster that the hub does not list stay where they are, until there is proof that they have gone.
import { type Finding, timestamp } from '../../api/conditions.ts';
import { Namespace } from '../../api/foreign.ts';
import { isDrained, isExpired, type Member } from '../../api/member.ts';
import { hubNamespaceOf } from '../../api/names.ts';
import type { KubeObject, ObjectName } from '../../api/object.ts';
import type { Api } from '../../model/apis.ts';
import { departureKey, goneFrom, isGone, withdrawalKey } from '../../model/departures.ts';
import { verdictOf } from '../../model/records.ts';
import { isNotAllowed } from '../../model/sharing/allowed.ts';
import { AGAIN, DONE, type Outcome } from '../../runtime/step/outcome.ts';
import { type Action, writeCountOf } from '../../runtime/step/plan.ts';
import type { World } from '../../runtime/step/step.ts';
import { type Departures, noteDeadlines, readDepartures } from './departures.ts';
import { askExporter, isHubBehind, readExportRecord } from './exporter.ts';
import { isAboutToBeListed } from './reading.ts';

export const KEPT_CONDITION = 'EndpointsKept';

interface HubBehind {
  reason: 'HubBehind';
  /** The hub has the record and is about to act on it, which is not worth a condition. */
  isPassing?: boolean;
}

interface ClusterUnreachable {
  reason: 'ClusterUnreachable';
  /** Either needs no word from the cluster, only another that can take its traffic. */
  outOfService?: 'Drained' | 'Expired' | undefined;
}

interface ClusterUnknown {
  reason: 'ClusterUnknown';
  until: Date;
  /** Given while they lack that time. */
  departures: Departures | undefined;
}

export type Kept = { cluster: string } & (HubBehind | ClusterUnreachable | ClusterUnknown);

/** For a cluster that the service's summary does not list. Undefined if its export has gone. */
export async function whyKept(
  api: Api,
  world: World,
  cluster: string,
  service: ObjectName,
): Promise<Kept | undefined> {
  if (await isAboutToBeListed(api, world.hub, cluster, service))
    return { cluster, reason: 'HubBehind', isPassing: true };
  const record = await readExportRecord(api, world, cluster, service);
  // A policy needs no word from the cluster that it refuses.
  if (record && isNotAllowed(record)) return undefined;
  const testimony = await askExporter(api, world, cluster, service);
  if (testimony.state === 'withdrawn') return undefined;
  if (testimony.state === 'exporting') {
    return verdictOf(api, testimony.serviceExport) === 'Refused'
      ? undefined
      : { cluster, reason: 'HubBehind' };
  }
  const { state, member } = testimony;
  return state === 'silent'
    ? unreachable(world, member)
    : whyUnaskedIsKept(api, world, { cluster, member }, service);
}

/** For a cluster that it lists. Undefined if the hub's record of the export can be believed. */
export async function whyRecordInDoubt(
  api: Api,
  world: World,
  cluster: string,
  service: ObjectName,
): Promise<Kept | undefined> {
  const testimony = await askExporter(api, world, cluster, service);
  if (testimony.state === 'silent')
    return isExpired(testimony.member) ? undefined : unreachable(world, testimony.member);
  // Its record may be on its way out, or gone, while the summary still follows it.
  if (testimony.state === 'withdrawn') return { cluster, reason: 'HubBehind' };
  if (testimony.state === 'exporting')
    return (await isHubBehind(api, world, cluster, service)) ? { cluster, reason: 'HubBehind' } : undefined;
  const record = await readExportRecord(api, world, cluster, service);
  return record && !isByAgents(record)
    ? whyUnaskedIsKept(api, world, { cluster, member: testimony.member }, service)
    : undefined;
}

/** The records of a cluster that runs its own agents are all that it says. Ours count their writes. */
export const isByAgents = (record: KubeObject): boolean => writeCountOf(record) === 0;

async function unreachable({ hub }: World, member: Member): Promise<Kept> {
  const cluster = member.metadata.name;
  const home = await hub.get(Namespace, { namespace: '', name: hubNamespaceOf(cluster) });
  const outOfService = isExpired(member) ? 'Expired' : home && isDrained(home) ? 'Drained' : undefined;
  return { cluster, reason: 'ClusterUnreachable', outOfService };
}

interface Exporter {
  cluster: string;
  member: Member | undefined;
}

/** Only the hub's notes can tell of a cluster that we cannot ask. */
export async function whyUnaskedIsKept(
  api: Api,
  world: World,
  { cluster, member }: Exporter,
  service: ObjectName,
): Promise<Kept | undefined> {
  const [departures, now] = [await readDepartures(world), world.now()];
  if (!departures || isGone(departures.object, withdrawalKey(api, cluster, service), now)) return undefined;
  if (member) return unreachable(world, member);
  const noted = goneFrom(departures.object, departureKey(cluster), now);
  const until = noted ?? new Date(now.getTime() + world.policy.unknownClusterWaitMs);
  return until > now
    ? { cluster, reason: 'ClusterUnknown', until, departures: noted ? undefined : departures }
    : undefined;
}

/** Starts the wait for each cluster that the hub does not know. */
export function noteKept(kept: readonly Kept[], now: Date): Action[] {
  const unnoted = kept.flatMap((one) => (one.reason === 'ClusterUnknown' && one.departures ? [one] : []));
  const times = Object.fromEntries(unnoted.map(({ cluster, until }) => [departureKey(cluster), until]));
  return unnoted[0]?.departures ? noteDeadlines(unnoted[0].departures, times, now) : [];
}

/** No event of the hub's follows if the export ends meanwhile. After the retries, the resync sees it. */
export const outcomeOfKept = (kept: readonly Kept[]): Outcome => (kept.length > 0 ? AGAIN : DONE);

function describe(kept: Kept): string {
  const { cluster } = kept;
  if (kept.reason === 'ClusterUnknown')
    return (
      `The hub does not know cluster ${cluster}, so its endpoints stay as they are until ${timestamp(kept.until)}. ` +
      `Join it again, or run \`fleetwire leave ${cluster}\` if it has gone.`
    );
  return kept.reason === 'HubBehind'
    ? `The hub lacks the latest from cluster ${cluster}, so nothing is taken away. If this lasts, see the conditions of its ServiceExport and its Member.`
    : `Cluster ${cluster} cannot be asked, so nothing is taken away on the hub's word alone. See the conditions of its Member.`;
}

/** For the condition of type `KEPT_CONDITION`. */
export function keptFinding(all: readonly Kept[]): Finding | undefined {
  const kept = all.filter((one) => one.reason !== 'HubBehind' || !one.isPassing);
  const { reason } = kept.find((one) => one.reason !== 'HubBehind') ?? kept[0] ?? {};
  return reason && { status: 'True', reason, message: [...new Set(kept.map(describe))].join(' ') };
}
