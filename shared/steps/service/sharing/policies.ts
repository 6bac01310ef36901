// The policies that hold for a service. One that cannot be read, or that the hub has lost, has not been deleted.
import { conditionOf } from '../../../api/conditions.ts';
import { isDeleting, type KubeObject, type ObjectName } from '../../../api/object.ts';
import type { InternalServiceExport, InternalServiceImport } from '../../../api/records.ts';
import { SharingPolicy } from '../../../api/sharing-policy.ts';
import { same } from '../../../api/values.ts';
import { apiOf, type Summary } from '../../../model/apis.ts';
import { clusterOfRecord, verdictOf } from '../../../model/records.ts';
import type { Placed } from '../../../model/routing/place.ts';
import {
  awaitedPolicies,
  isNotAllowed,
  lastPoliciesOf,
  NOT_ALLOWED,
  POLICIES_UNAVAILABLE,
} from '../../../model/sharing/allowed.ts';
import {
  byName,
  isEnforced,
  mayExport,
  mayReach,
  type Rule,
  rulesFor,
  type Selected,
  selectedBy,
} from '../../../model/sharing/rules.ts';
import {
  claimantsOf,
  exporterPlaceIn,
  importerPlaceIn,
  listedClusters,
  sharingIn,
} from '../../../model/summary.ts';
import { failureOf } from '../../../runtime/step/errors.ts';
import type { Failure } from '../../../runtime/step/outcome.ts';
import type { ClusterReader, World } from '../../../runtime/step/step.ts';
import { isKnownOpen, readAllPolicies, readPolicyDefinition } from '../../common/policies.ts';

export interface Policies {
  rules: Rule[];
  /** The uid of their CRD. */
  definition: string | undefined;
  /** Among the rules, those that only the summary still has. */
  lost: string[];
  /** For each record that knows of some, the policies that the hub lacks. */
  missing: ReadonlyMap<InternalServiceExport, string[]>;
  /** Why they cannot be read. The rules are then the summary's. */
  failure?: Failure;
}

interface Subject {
  summary: Summary | undefined;
  exports: readonly InternalServiceExport[];
  imports: readonly InternalServiceImport[];
}

/** A message names the policies by revision, so a pass that lets nobody in or out reads none of them. */
export async function readPolicies(
  world: World,
  service: ObjectName,
  subject: Subject,
  readPlaces: (rules: readonly Rule[]) => Promise<ReadonlyMap<string, Placed>>,
): Promise<Policies> {
  const { rules = [], definition } = sharingIn(subject.summary) ?? {};
  const noted: Policies = { rules, definition, lost: [], missing: new Map() };
  if (isKnownOpen(world, subject.summary) && !subject.exports.some(lastPoliciesOf)) return noted;
  const named = world.related(SharingPolicy).map(({ name }) => name);
  const isCurrent = same(named.sort(), rules.map(({ revision }) => revision).sort());
  if (subject.exports.every(isDeleting)) return noted;
  if (isCurrent && !hasApplicant(subject) && !isRelabelled(subject, rules, await readPlaces(rules)))
    return noted;
  return readAfresh(world.hub, service, subject.exports, noted).catch((error: unknown) => ({
    ...noted,
    failure: failureOf(error),
  }));
}

function hasApplicant({ summary, exports, imports }: Subject): boolean {
  const [listed, claimants] = [listedClusters(summary), claimantsOf(summary)];
  const isApplying = (record: InternalServiceExport): boolean =>
    awaitedPolicies(record).length > 0 ||
    !(listed.includes(clusterOfRecord(record)) || verdictOf(apiOf(record), record) === 'Refused');
  const isAsking = (record: InternalServiceImport): boolean =>
    !claimants.includes(clusterOfRecord(record)) &&
    (conditionOf(record, 'Imported')?.reason ?? POLICIES_UNAVAILABLE) === POLICIES_UNAVAILABLE;
  const isLive = (record: KubeObject): boolean => !isDeleting(record);
  return !summary || exports.filter(isLive).some(isApplying) || imports.filter(isLive).some(isAsking);
}

/** Labels are read as they are now, so they may be newer than the policies that the message names. */
function isRelabelled(
  { summary, exports, imports }: Subject,
  rules: readonly Rule[],
  places: ReadonlyMap<string, Placed>,
): boolean {
  const selected = (cluster: string): Selected =>
    selectedBy(rules, places.get(cluster)?.metadata.labels ?? {});
  const differs = (cluster: string, noted: Selected): boolean =>
    !same(selected(cluster).selectedBy, noted.selectedBy);
  return (
    listedClusters(summary).some((one) => differs(one, exporterPlaceIn(summary, one))) ||
    claimantsOf(summary).some((one) => differs(one, importerPlaceIn(summary, one))) ||
    exports.some((one) => isNotAllowed(one) && mayExport(rules, selected(clusterOfRecord(one)))) ||
    imports.some(
      (one) =>
        conditionOf(one, 'Imported')?.reason === NOT_ALLOWED &&
        listedClusters(summary).some((exporter) =>
          mayReach(rules, selected(exporter), selected(clusterOfRecord(one))),
        ),
    )
  );
}

async function readAfresh(
  hub: ClusterReader,
  service: ObjectName,
  exports: readonly InternalServiceExport[],
  noted: Policies,
): Promise<Policies> {
  const policies = await readAllPolicies(hub);
  const isAbsent = (name: string): boolean => !policies.some(({ metadata }) => metadata.name === name);
  const current = rulesFor(policies.filter(isEnforced), service);
  const absent = noted.rules.filter(({ name }) => isAbsent(name));
  const found =
    current.length + absent.length > 0 || exports.some(isNotAllowed)
      ? await readPolicyDefinition(hub)
      : undefined;
  const crd = found && !isDeleting(found) ? found.metadata : undefined;
  const lost = crd && crd.uid === noted.definition ? [] : absent;

  // With every export refused there is no summary, and only the records tell of the policies.
  const knownTo = (record: InternalServiceExport): string[] => {
    const { names = [], definition } = lastPoliciesOf(record) ?? {};
    return isNotAllowed(record) && definition !== crd?.uid ? names : awaitedPolicies(record);
  };
  const rules = [...current, ...lost].sort(byName);
  const missing = exports
    .filter((record) => !isDeleting(record))
    .map((record): [InternalServiceExport, string[]] => [
      record,
      knownTo(record).filter((name) => isAbsent(name) && !lost.some((one) => one.name === name)),
    ]);
  return {
    rules,
    definition: lost.length > 0 ? noted.definition : crd?.uid,
    lost: lost.map(({ name }) => name),
    missing: new Map(missing.filter(([, names]) => names.length > 0)),
  };
}
