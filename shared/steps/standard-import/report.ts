// Writing to a ServiceImport. Of someone else's we touch only the addresses, our annotations and the Ready condition.
import { conditionOf, type Finding, withConditions } from '../../api/conditions.ts';
import { StandardImport } from '../../api/in-member.ts';
import type { MergedService } from '../../api/multicluster.ts';
import { ANNOTATION } from '../../api/names.ts';
import { without } from '../../api/values.ts';
import { hasOurIps, isOurs, usualDerivedName } from '../../model/standard-marks.ts';
import { type Action, ensure, ensureStatus, type Note, signed } from '../../runtime/step/plan.ts';
import { familyOf } from './derived.ts';
import type { DesiredImport } from './desired.ts';

export interface Subject {
  serviceImport: StandardImport;
  desired: DesiredImport;
  /** Only for an import of ours. */
  merged: MergedService | undefined;
  pruned: readonly string[];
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
  return [written, writeStatus({ ...subject, serviceImport }, ready, now)];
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
    },
    fields: { spec: { ...desired.spec, ...(isFilled && addresses), ...without(pruned) } },
  });
  return signed(written, serviceImport);
}

/** A failure is an Event when it is news. */
function writeStatus({ serviceImport, merged, pruned }: Subject, ready: Finding, now: Date): Action[] {
  const status = {
    clusters: merged ? merged.clusters?.map(({ cluster }) => ({ cluster })) : serviceImport.status?.clusters,
    conditions: withConditions(serviceImport, { Ready: ready }, now),
    ...without(pruned),
  };
  const isNewFailure =
    ready.status === 'False' && conditionOf(serviceImport, 'Ready')?.reason !== ready.reason;
  return ensureStatus(
    StandardImport,
    serviceImport,
    status,
    isNewFailure ? [syncNote('Warning', ready.message)] : [],
  );
}
