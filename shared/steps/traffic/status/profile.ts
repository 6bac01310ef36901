import { type Finding, withConditions } from '../../../api/conditions.ts';
import { FINALIZER, isResourceGroupName, quote } from '../../../api/names.ts';
import { hasFinalizer, isDeleting } from '../../../api/object.ts';
import { type TrafficManagerBackend, TrafficManagerProfile } from '../../../api/traffic-manager.ts';
import type { AzureFailure } from '../../../azure/arm.ts';
import type { AzureWrite, ProfileRead } from '../../../azure/traffic-manager.ts';
import { AGAIN, DONE, type Failure, type Outcome, retryFor } from '../../../runtime/step/outcome.ts';
import { type Action, ensureStatus, events, type Note, targetOf } from '../../../runtime/step/plan.ts';
import type { AzureAttempt, Pass } from '../../../runtime/step/step.ts';
import { methodOf, profileWrite, relativeDnsName, wantedMethod } from '../desired/azure-profile.ts';
import { healthOf } from './health.ts';
import type { Wait } from '../desired/intent.ts';
import type { MethodChange } from '../writes/method.ts';
import { lastProfileName, profileName } from '../names.ts';
import type { ObservedProfile } from '../observed.ts';
import { describeAddress, hold, invalid, noteFrom, pending, type Report } from '../report.ts';

export interface ProfileGoal extends ObservedProfile {
  hubId: string | undefined;
  methodChange?: MethodChange | undefined;
}

export interface ProfileVerdict extends ObservedProfile {
  /** The routing method could not be changed, so the backends go on under the old one. */
  keepsOldMethod?: boolean;
  /** Undefined once the profile is being deleted and nothing is left in Azure. */
  finding: Finding | undefined;
  /** The Azure error behind the finding. */
  failure?: AzureFailure;
  outcome: Outcome;
}

const attemptOnProfile = ({ attempts }: Pass): AzureAttempt | undefined =>
  attempts.find(({ write }) => write.verb.endsWith('Profile'));

function neededWrite(goal: ProfileGoal): AzureWrite | undefined {
  const { object, address, azure, methodChange } = goal;
  if (isDeleting(object))
    return azure.state === 'found' && !goal.isRetained
      ? { verb: 'deleteProfile', profile: address }
      : undefined;
  if (azure.state === 'failed' || goal.refusal || !isResourceGroupName(object.spec.resourceGroup))
    return undefined;
  const actual = azure.state === 'found' ? azure.profile : undefined;
  const method = (methodChange?.obstacle && methodOf(actual)) ?? wantedMethod(object);
  return methodChange?.write ?? profileWrite(goal, actual, method, goal.hubId);
}

/** Each pass tries once; a failure waits for the retry. */
export function nextProfileWrite(observed: ProfileGoal, pass: Pass): AzureWrite | undefined {
  return attemptOnProfile(pass) ? undefined : neededWrite(observed);
}

/** Held from just before the first write, and whenever the Azure profile exists. */
export function holdProfile(observed: ProfileGoal): Action[] {
  if (isDeleting(observed.object)) return [];
  const held = observed.azure.state === 'found' || neededWrite(observed) !== undefined || undefined;
  return hold(TrafficManagerProfile, observed.object, FINALIZER.profile, held);
}

export function judgeProfile(observed: ProfileGoal, pass: Pass): ProfileVerdict {
  const { object, azure, methodChange, refusal } = observed;
  const where = describeAddress(observed.address);
  const attempt = attemptOnProfile(pass);
  const verdict = (
    status: Finding['status'],
    reason: string,
    message: string,
    outcome: Outcome,
  ): ProfileVerdict => ({
    ...observed,
    finding: { status, reason, message },
    outcome,
  });
  const failed = (
    failure: AzureFailure,
    status: Finding['status'],
    reason: string,
    what: string,
  ): ProfileVerdict => ({
    ...verdict(status, reason, `${what}: ${failure.message}`, retryFor(failure)),
    failure,
  });
  const needed = neededWrite(observed);
  const failure = needed && attempt?.failure;

  if (isDeleting(object)) {
    if (failure) return failed(failure, 'Unknown', 'Pending', `${where} could not be deleted`);
    // Only its tags tell whether it is ours to delete. Without our finalizer, that cannot hold up the deletion.
    if (azure.state === 'failed' && hasFinalizer(object, FINALIZER.profile))
      return failed(azure.failure, 'Unknown', 'Pending', `${where} could not be deleted`);
    // Deleted in the middle of this pass: its own message follows.
    if (needed && attempt?.write.verb !== 'deleteProfile')
      return verdict('Unknown', 'Pending', `${where} is being deleted.`, AGAIN);
    return { ...observed, azure: { state: 'missing' }, finding: undefined, outcome: DONE };
  }
  if (!isResourceGroupName(object.spec.resourceGroup)) {
    const message =
      `spec.resourceGroup ${quote(object.spec.resourceGroup)} is not the name of a resource group: use letters, digits ` +
      'and _ - . ( ), with no dot at the end. The field cannot change, so create the profile again.';
    return verdict('False', 'Invalid', message, DONE);
  }
  if (azure.state === 'failed') {
    return azure.failure.status === 403
      ? failed(
          azure.failure,
          'False',
          'Invalid',
          `${where} may not be read; grant Traffic Manager Contributor on the group`,
        )
      : failed(azure.failure, 'Unknown', 'Pending', `${where} could not be read`);
  }
  if (refusal) {
    const message = `The DNS name ${relativeDnsName(object)} is taken: ${where} ${refusal}.`;
    return verdict('False', 'DNSNameNotAvailable', message, { type: 'error', class: 'user', message });
  }
  if (failure?.cause === 'nameTaken') {
    const fix = object.spec.dnsConfig?.relativeName
      ? 'create the profile again with another spec.dnsConfig.relativeName'
      : 'give the profile another name or namespace';
    const what = `The DNS name ${relativeDnsName(object)} is taken; ${fix}`;
    return failed(failure, 'False', 'DNSNameNotAvailable', what);
  }
  if (failure?.cause === 'refused')
    return { ...failed(failure, 'False', 'Invalid', `${where} was refused`), keepsOldMethod: !!methodChange };
  if (failure) return failed(failure, 'Unknown', 'Pending', `${where} could not be written`);
  if (needed)
    return verdict('Unknown', 'Pending', `${where} was written but does not match the spec yet.`, AGAIN);
  if (methodChange?.obstacle)
    return { ...observed, finding: methodChange.obstacle, keepsOldMethod: true, outcome: DONE };
  return verdict('True', 'Programmed', `${where} matches the spec.`, DONE);
}

function farewell({ address, isRetained, refusal }: ProfileVerdict): Note {
  const where = describeAddress(address);
  if (!isRetained && !refusal)
    return noteFrom(TrafficManagerProfile, 'Deleted', { message: `Deleted ${where}.` });
  const next = refusal ? "It is not this hub's." : 'A profile of this name will take it over.';
  return noteFrom(TrafficManagerProfile, 'Retained', { message: `Left ${where} as it is. ${next}` });
}

export function reportProfile(verdict: ProfileVerdict, pass: Pass): Report {
  const { object, address, azure, finding, failure, outcome } = verdict;
  const kind = TrafficManagerProfile;
  const target = targetOf(kind, object);
  const where = describeAddress(address);
  if (!finding) {
    const released = hold(kind, object, FINALIZER.profile, false);
    const notes = hasFinalizer(object, FINALIZER.profile) ? [farewell(verdict)] : [];
    return { actions: [...released, ...events(target, notes)], outcome };
  }
  const attempt = attemptOnProfile(pass);
  const wrote =
    attempt && !attempt.failure ? [noteFrom(kind, 'Programmed', { message: `Wrote ${where}.` })] : [];
  const health = healthOf(kind, object, azure);
  const status = {
    ...knownValues(object, azure),
    conditions: withConditions(object, { Programmed: finding, ...health.findings }, pass.now),
  };
  const warnings = failure ? [noteFrom(kind, 'AzureAPIError', finding)] : [];
  const isTakenOver =
    azure.state === 'found' && ![profileName(object), lastProfileName(object)].includes(address.name);
  const takeover = isTakenOver ? [noteFrom(kind, 'TookOver', { message: `Took over ${where}.` })] : [];
  return {
    actions: [
      ...ensureStatus(kind, object, status, [...takeover, ...warnings, ...health.notes]),
      ...events(target, wrote),
    ],
    outcome,
  };
}

/** The values go only when Azure says that the profile has. */
function knownValues(
  { status }: TrafficManagerProfile,
  azure: ProfileRead,
): { dnsName?: string; resourceID?: string } {
  if (azure.state === 'failed') return { dnsName: status?.dnsName, resourceID: status?.resourceID };
  return azure.state === 'found'
    ? { dnsName: azure.profile.dnsConfig?.fqdn, resourceID: azure.profile.id }
    : {};
}

/** Undefined if the profile is no reason to wait. */
export function waitForProfile(
  backend: TrafficManagerBackend,
  profile: ProfileVerdict | { failure: Failure } | undefined,
): Wait | undefined {
  const wait = (finding: Finding, outcome: Outcome = DONE): Wait => ({ backend, finding, outcome });
  const named = `TrafficManagerProfile ${quote(backend.spec.profile.name)}`;
  if (profile && !('object' in profile)) {
    return wait(pending(`${named} could not be read: ${profile.failure.message}`), profile.failure);
  }
  const readFailure = profile?.azure.state === 'failed' ? profile.azure.failure : undefined;
  if (isDeleting(backend)) {
    if (!readFailure || !hasFinalizer(backend, FINALIZER.backend)) return undefined;
    const finding = pending(`The endpoints cannot be deleted yet. ${profile?.finding?.message ?? ''}`);
    return { ...wait(finding, profile?.outcome), failure: readFailure };
  }
  if (!profile?.finding) return wait(invalid(`${named} does not exist in this namespace. Create it.`));
  if (profile.finding.status === 'True' || profile.keepsOldMethod) return undefined;
  const finding = profile.finding.status === 'False' ? invalid : pending;
  // The profile's own message names the Azure profile and the error, and its retry serves us too.
  return {
    ...wait(finding(`${named} is not programmed. ${profile.finding.message}`)),
    failure: readFailure,
  };
}
