// Writing to a ServiceImport. Of someone else's we touch only the addresses, our annotations and the Ready condition.
import { conditionOf, type Finding, withConditions } from '../../api/conditions.ts';
import { StandardImport } from '../../api/in-member.ts';
import { ANNOTATION } from '../../api/names.ts';
import { fullName } from '../../api/object.ts';
import { without } from '../../api/values.ts';
import { familyOf } from '../../model/routing/ip.ts';
import { CROSS_NETWORK, crossNetworkFinding, whyUnusable } from '../../model/routing/reasons.ts';
import { hasOurIps, isMoved, isOurs, usualDerivedName } from '../../model/standard-marks.ts';
import type { View } from '../../model/view.ts';
import {
  type Action,
  ensure,
  ensureStatus,
  events,
  type Note,
  signed,
  targetOf,
} from '../../runtime/step/plan.ts';
import { type Kept, KEPT_CONDITION, keptFinding } from '../common/kept.ts';
import { endpointsRefusal } from '../common/refusal.ts';
import type { DesiredImport } from './desired.ts';

export interface Subject {
  serviceImport: StandardImport;
  desired: DesiredImport;
  /** Only for an import of ours. */
  clusters: string[] | undefined;
  kept: readonly Kept[];
  pruned: readonly string[];
  view: View;
}

export function syncNote(type: Note['type'], message: string): Note {
  const reason = type === 'Normal' ? 'SyncDerivedServiceSucceed' : 'SyncDerivedServiceFailed';
  return { from: 'serviceimport-controller', type, reason, message };
}

interface Addresses {
  ips: readonly string[];
  /** Left as it is when absent. */
  derivedName?: string;
}

/** Two stages: the spec, and a status that speaks of the generation which that write makes. */
export function writeImport(
  subject: Subject,
  addresses: Addresses,
  ready: Finding,
  now: Date,
): [Action[], Action[]] {
  const written = writeSpec(subject, addresses);
  const { metadata } = subject.serviceImport;
  const isNewGeneration = written.some((action) => action.type === 'update' && 'spec' in action.changes);
  const serviceImport = {
    ...subject.serviceImport,
    metadata: { ...metadata, generation: metadata.generation + Number(isNewGeneration) },
  };
  const warned = isNewGeneration
    ? events(targetOf(StandardImport, serviceImport), lossNotes(subject, addresses))
    : [];
  return [written, [...writeStatus({ ...subject, serviceImport }, ready, now), ...warned]];
}

/** The addresses and their families go in one write. */
function writeSpec({ serviceImport, desired, pruned }: Subject, { ips, derivedName }: Addresses): Action[] {
  const isFilled = hasOurIps(serviceImport);
  const filled = pruned.includes('ipFamilies') ? ips.slice(0, 1) : ips;
  const asked = isOurs(serviceImport) ? undefined : desired.spec.ipFamilies;
  const addresses =
    filled.length > 0
      ? { ips: filled, ipFamilies: asked?.length ? asked : filled.map(familyOf) }
      : { ips: undefined };
  const isNoted = isFilled && !isOurs(serviceImport) && filled.length > 0;
  const written = ensure(StandardImport, serviceImport, {
    labels: desired.labels,
    annotations: {
      ...desired.annotations,
      ...(derivedName && {
        [ANNOTATION.derivedService]: derivedName,
        [ANNOTATION.currentDerived]:
          derivedName === usualDerivedName(serviceImport.metadata.name) ? undefined : derivedName,
      }),
      [ANNOTATION.clusterIps]: isNoted ? filled.join() : undefined,
      [ANNOTATION.importedService]: isNoted ? fullName(serviceImport.metadata) : undefined,
    },
    fields: { spec: { ...desired.spec, ...(isFilled && addresses), ...without(pruned) } },
  });
  return signed(written, serviceImport);
}

/** The oldest export wins each conflict, so a cluster that joins with an older one can change a service that is in use. */
function lossNotes({ serviceImport, desired, clusters }: Subject, { ips }: Addresses): Note[] {
  const { spec } = serviceImport;
  if (!spec || !clusters || isMoved(serviceImport)) return [];
  const addresses = spec.ips?.filter((ip) => !ips.includes(ip)) ?? [];
  const ports = spec.ports.filter(
    ({ port, protocol }) => !desired.spec.ports.some((one) => one.port === port && one.protocol === protocol),
  );
  const losses = [
    spec.type !== desired.spec.type && `changes from type ${spec.type} to ${desired.spec.type}`,
    addresses.length > 0 && `loses the address ${addresses.join(' and ')}`,
    ports.length > 0 && `loses port ${ports.map(({ port }) => port).join(', ')}`,
  ].filter(Boolean);
  const message = `The service ${losses.join(', and ')}. Its oldest export, which wins each conflict, is in cluster ${clusters[0] ?? ''}.`;
  return losses.length > 0
    ? [{ from: 'serviceimport-controller', type: 'Warning', reason: 'ServiceChanged', message }]
    : [];
}

function writeStatus(
  { serviceImport, clusters, pruned, kept, view }: Subject,
  finding: Finding,
  now: Date,
): Action[] {
  const refusal = finding.status === 'True' ? endpointsRefusal(serviceImport) : undefined;
  // While anything is kept, the hub's view is not what this cluster has.
  const isViewed = kept.length === 0;
  const unusable = finding.status === 'True' && isViewed ? whyUnusable(view) : undefined;
  const Ready = refusal ? failed(refusal) : (unusable ?? finding);
  const status = {
    // It tells where to look for endpoints, not that there are any, so no endpoint change has to write it.
    endpointSliceObjects: clusters ? 'Present' : serviceImport.status?.endpointSliceObjects,
    clusters: clusters?.map((cluster) => ({ cluster })) ?? serviceImport.status?.clusters,
    conditions: withConditions(
      serviceImport,
      {
        Ready,
        [KEPT_CONDITION]: keptFinding(kept),
        ...(clusters && isViewed && { [CROSS_NETWORK]: crossNetworkFinding(view) }),
      },
      now,
    ),
    ...without(pruned),
  };
  return ensureStatus(
    StandardImport,
    serviceImport,
    status,
    refusal ? [] : failureNotes(serviceImport, Ready),
  );
}

export function reportRefusal(serviceImport: StandardImport, cause: string, now: Date): Action[] {
  const Ready = failed(`This cluster refused a change: ${cause}`);
  const status = { ...serviceImport.status, conditions: withConditions(serviceImport, { Ready }, now) };
  return ensureStatus(StandardImport, serviceImport, status, failureNotes(serviceImport, Ready));
}

const failed = (message: string): Finding => ({ status: 'False', reason: 'Failed', message });

/** A failure is an Event when it is news. */
function failureNotes(serviceImport: StandardImport, { status, reason, message }: Finding): Note[] {
  const isNews = status === 'False' && conditionOf(serviceImport, 'Ready')?.reason !== reason;
  return isNews ? [syncNote('Warning', message)] : [];
}
