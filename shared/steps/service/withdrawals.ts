// A cluster that runs its own agents cannot be asked, so the end of its export is noted while its record still shows it.
import { Namespace } from '../../api/foreign.ts';
import { isAgentless, Member } from '../../api/member.ts';
import { isDeleting, type ObjectName } from '../../api/object.ts';
import { InternalServiceExport } from '../../api/records.ts';
import { type Api, FLEET, type Summary } from '../../model/apis.ts';
import { departureKey, withdrawalKey } from '../../model/departures.ts';
import { clusterOfRecord, standsAccepted, verdictOf } from '../../model/records.ts';
import { listedClusters } from '../../model/summary.ts';
import { unlessNotServed } from '../../runtime/step/errors.ts';
import type { Action } from '../../runtime/step/plan.ts';
import type { World } from '../../runtime/step/step.ts';
import { type Departures, forget, noteGone, readDepartures } from '../common/departures.ts';
import { isByAgents } from '../common/kept.ts';
import { isCrdDeleting } from '../common/reading.ts';

export interface Withdrawals {
  /** Those of them that the summary stops listing have withdrawn, or were refused. */
  clusters: string[];
  /** Those that it may start to list, which ends what was noted of them. */
  returning: string[];
  departures: Departures;
}

export async function readWithdrawals(
  api: Api,
  world: World,
  summary: Summary | undefined,
  { exports, refused }: Record<'exports' | 'refused', readonly InternalServiceExport[]>,
): Promise<Withdrawals | undefined> {
  const { hub } = world;
  const isOwnDoing = async (record: InternalServiceExport): Promise<boolean> => {
    const cluster = clusterOfRecord(record);
    const wasServing = listedClusters(summary).includes(cluster) || verdictOf(api, record) === 'Accepted';
    const mayEnd =
      isDeleting(record) || refused.includes(record) || (api === FLEET && !standsAccepted(record));
    if (!cluster || !wasServing || !mayEnd) return false;
    const member = await hub.get(Member, { namespace: '', name: cluster }).catch(unlessNotServed);
    if (member && isAgentless(member)) return false;
    if (!isDeleting(record)) return true;
    const home = await hub.get(Namespace, { namespace: '', name: record.metadata.namespace });
    return !(home && isDeleting(home)) && !(await isCrdDeleting(hub, InternalServiceExport));
  };
  const answers = await Promise.all(exports.map(isOwnDoing));
  const clusters = exports.filter((_record, index) => answers[index]).map(clusterOfRecord);
  const returning = exports
    .filter((record) => isByAgents(record) && !isDeleting(record) && verdictOf(api, record) !== 'Refused')
    .map(clusterOfRecord)
    .filter((cluster) => cluster && !listedClusters(summary).includes(cluster));
  const departures = clusters.length + returning.length > 0 ? await readDepartures(world) : undefined;
  return departures && { clusters, returning, departures };
}

export function noteWithdrawals(
  api: Api,
  { service, withdrawals }: { service: ObjectName; withdrawals: Withdrawals | undefined },
  status: Summary['status'],
  now: Date,
): Action[] {
  if (!withdrawals) return [];
  const gone = withdrawals.clusters.filter((cluster) => !listedClusters({ status }).includes(cluster));
  const keys = gone.map((cluster) => withdrawalKey(api, cluster, service));
  const back = withdrawals.returning.filter((cluster) => listedClusters({ status }).includes(cluster));
  const { departures } = withdrawals;
  return [
    ...noteGone(departures, keys, now),
    ...forget(
      departures,
      back.flatMap((cluster) => [departureKey(cluster), withdrawalKey(api, cluster, service)]),
    ),
  ];
}
