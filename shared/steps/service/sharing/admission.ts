// Which exports the policies let be judged at all.
import { conditionOf, type Finding } from '../../../api/conditions.ts';
import { byAge, fullName, isDeleting, type KubeObject, type ObjectName } from '../../../api/object.ts';
import type { InternalServiceExport } from '../../../api/records.ts';
import { apiOf, type Summary } from '../../../model/apis.ts';
import { PENDING_VERDICT } from '../../../model/exportable.ts';
import { clusterOfRecord, verdictOf } from '../../../model/records.ts';
import type { Placed } from '../../../model/routing/place.ts';
import {
  ALLOWED,
  allowanceOf,
  awaitedPolicies,
  isRuledOn,
  listPolicies,
  POLICIES_UNAVAILABLE,
} from '../../../model/sharing/allowed.ts';
import { keysOf } from '../../../model/sharing/match.ts';
import { groupsOf, mayExport, type Selected, selectedBy } from '../../../model/sharing/rules.ts';
import { exporterPlaceIn, importerPlaceIn, listedClusters } from '../../../model/summary.ts';
import type { Failure } from '../../../runtime/step/outcome.ts';
import type { Pass } from '../../../runtime/step/step.ts';
import { isByAgents } from '../../common/kept.ts';
import type { Policies } from './policies.ts';

interface Subject {
  service: ObjectName;
  summary: Summary | undefined;
  exports: readonly InternalServiceExport[];
  imports: readonly KubeObject[];
  policies: Policies;
  places: ReadonlyMap<string, Placed>;
}

export interface Admission {
  /** Nothing else has a say in the service. Those that are being deleted are among them. */
  admitted: InternalServiceExport[];
  refused: InternalServiceExport[];
  /** What the policies add to a record's conditions, or put in place of its verdict. */
  findingsOn(record: InternalServiceExport): Record<string, Finding | undefined>;
  selected(cluster: string): Selected;
  /** Why no cluster may start to import the service just now. */
  importsWait: string | undefined;
}

export function admit(subject: Subject, { now, policy }: Pick<Pass, 'now' | 'policy'>): Admission {
  const { service, summary, exports, policies, places } = subject;
  const { rules, missing, failure } = policies;
  const known = new Map<string, Selected>();
  const selected = (cluster: string): Selected => {
    const found = known.get(cluster) ?? selectedIn(subject, cluster);
    known.set(cluster, found);
    return found;
  };
  const listed = listedClusters(summary);
  const isRecent = (time: string | undefined): boolean =>
    time === undefined || now.getTime() - Date.parse(time) < policy.unknownClusterWaitMs;
  const whyAwaiting = (record: InternalServiceExport): string | undefined => {
    const names = missing.get(record);
    return names && describeMissing(service, clusterOfRecord(record), names);
  };
  // One export's word holds up the others only for a while, and not in a service that was open before it came.
  const witness = [...(rules.length === 0 ? missing.keys() : [])]
    .sort(byAge)
    .find(
      (record) =>
        (listed.length === 0 || listed.includes(clusterOfRecord(record))) &&
        isRecent(conditionOf(record, ALLOWED)?.lastTransitionTime),
    );
  const everyoneWaits = failure ? describeFailure(failure) : witness && whyAwaiting(witness);

  const whyWaiting = (record: InternalServiceExport): string | undefined => {
    const cluster = clusterOfRecord(record);
    // A cluster's own memory of a policy can keep it out, and never in.
    if (isDeleting(record) || listed.includes(cluster)) return undefined;
    if (failure) return everyoneWaits;
    if (rules.length === 0) return whyAwaiting(record) ?? everyoneWaits;
    if (lacksMember(subject, cluster))
      return `The hub has no Member ${cluster}, by whose labels the SharingPolicies go. Join the cluster again.`;
    // Importers keep the endpoints of an export that waits, so it may not put off its refusal for long.
    return isRecent(places.get(cluster)?.metadata.creationTimestamp) ? whyAwaiting(record) : undefined;
  };
  const { admitted = [], refused = [] } = Object.groupBy(exports, (record) => {
    if (whyWaiting(record)) return 'waiting';
    return isDeleting(record) || mayExport(rules, selected(clusterOfRecord(record))) ? 'admitted' : 'refused';
  });

  const findingsOn: Admission['findingsOn'] = (record) => {
    const cluster = clusterOfRecord(record);
    const [waiting, awaited] = [whyWaiting(record), awaitedPolicies(record)];
    const why = waiting ?? (failure ? everyoneWaits : rules.length === 0 ? whyAwaiting(record) : undefined);
    if (why !== undefined && (waiting ?? !isRuledOn(record))) {
      const message = awaited.length > 0 ? `${why} ${listPolicies(awaited)}` : why;
      // A listed export with nothing to wait for has no trouble, even if the policies cannot be read.
      const isUntold = awaited.length > 0 || (!!waiting && !isRuledOn(record));
      return {
        ...(waiting && !verdictOf(apiOf(record), record) && { Conflict: unknown(PENDING_VERDICT, why) }),
        ...(isUntold && { [ALLOWED]: unknown(POLICIES_UNAVAILABLE, message) }),
      };
    }
    if (rules.length === 0 && awaited.length === 0 && !isRuledOn(record)) return { [ALLOWED]: undefined };
    const allowance = allowanceOf(rules, service, { ...selected(cluster), cluster }, describeLost(policies));
    return {
      [ALLOWED]: allowance,
      // The reference's agents know of no other way to be refused.
      ...(allowance.status === 'False' && { Conflict: { ...allowance, status: 'True' } }),
    };
  };
  return { admitted, refused: refused.sort(byAge), findingsOn, selected, importsWait: everyoneWaits };
}

const unknown = (reason: string, message: string): Finding => ({ status: 'Unknown', reason, message });

const describeFailure = ({ message }: Failure): string =>
  `The hub's SharingPolicies cannot be read, so nothing new is allowed: ${message}. Run \`fleetwire doctor\`.`;

const RESTORE = 'To end one for good, apply it with mode Audit, and then delete it.';

const describeMissing = (service: ObjectName, cluster: string, names: readonly string[]): string =>
  `Cluster ${cluster} knows service ${fullName(service)} to be under SharingPolicy ${names.join(', ')}, which the hub lacks. ` +
  `Until that is applied again nothing new is allowed, and importers' endpoints may go stale. ${RESTORE}`;

const describeLost = ({ lost }: Policies): string =>
  lost.length > 0
    ? `The hub has lost SharingPolicy ${lost.slice(0, 5).join(', ')}, which holds as it was. Apply it again. ${RESTORE} `
    : '';

/** We wrote a record of its, so it had a Member, and a restore may not have come to that yet. */
function lacksMember({ exports, imports, places }: Subject, cluster: string): boolean {
  const isOurs = [...exports, ...imports].some((one) => clusterOfRecord(one) === cluster && !isByAgents(one));
  return isOurs && places.get(cluster)?.metadata.name !== cluster;
}

function selectedIn(subject: Subject, cluster: string): Selected {
  const { summary, places, policies } = subject;
  if (policies.rules.length === 0) return {};
  const noted = [exporterPlaceIn(summary, cluster), importerPlaceIn(summary, cluster)].flatMap(
    (one) => one.selectedBy ?? [],
  );
  // New labels may be meant for a policy that cannot be read.
  const staysAsNoted = lacksMember(subject, cluster) || (!!policies.failure && noted.length > 0);
  if (!staysAsNoted) return selectedBy(policies.rules, places.get(cluster)?.metadata.labels ?? {});
  const ids = groupsOf(policies.rules)
    .filter((group) => noted.includes(group.id) || keysOf(group).length === 0)
    .map(({ id }) => id);
  return ids.length > 0 ? { selectedBy: ids } : {};
}
