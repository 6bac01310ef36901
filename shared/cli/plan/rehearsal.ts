// What the functions would write now, in the whole fleet and in Azure.
import { conditionOf } from '../../api/conditions.ts';
import { counted } from '../../api/counted.ts';
import { Lease } from '../../api/foreign.ts';
import { isActive, Member } from '../../api/member.ts';
import { clusterOf } from '../../api/names.ts';
import { isDeleting, type Kind, type KubeObject } from '../../api/object.ts';
import { EndpointSliceExport, EndpointSliceImport } from '../../api/records.ts';
import { TrafficManagerProfile } from '../../api/traffic-manager.ts';
import { HUB_LEASE, relayHolding } from '../../runtime/engine/hub-lease.ts';
import type { KeyIndex } from '../../runtime/index/key-index.ts';
import { hintsForWorld } from '../../runtime/messages/message.ts';
import { Snapshot } from '../../runtime/resync/snapshot.ts';
import { parseKey } from '../../runtime/step/key.ts';
import { type Step, watchedKinds } from '../../runtime/step/step.ts';
import { STEPS } from '../../steps/index.ts';
import { complete, type FleetAccess, listSignal, type Participant, type Visit } from '../inspect/session.ts';
import { type AzureEdit, AzureOverlay } from './azure-overlay.ts';
import type { Edit } from './overlay.ts';
import { runSteps, type StepResults, type StepRun } from './run-steps.ts';

export interface Rehearsal {
  /** By cluster, with the hub's under the empty name. */
  clusters: Map<string, Edit[]>;
  azure: AzureEdit[];
  /** What could not be worked out. */
  problems: string[];
}

/** Why a member's changes cannot be foreseen, if they cannot. */
function blindSpot({ name, member, ...visit }: Visit<Snapshot>): string[] {
  if (!member) return [];
  if (isActive(member)) return 'problem' in visit ? [`${name} cannot be read: ${visit.problem}`] : [];
  const isUntried =
    !isDeleting(member) &&
    member.status?.confirmedGeneration !== member.metadata.generation &&
    conditionOf(member, 'Reachable')?.observedGeneration !== member.metadata.generation;
  return isUntried
    ? [`${name} is left out, because the functions have not yet tried its Member as it is now`]
    : [];
}

export function readMembers(
  session: FleetAccess,
  participants: readonly Participant[],
  steps: readonly Step[],
): Promise<Visit<Snapshot>[]> {
  const kinds = watchedKinds(steps).filter((kind) => kind.inMember);
  return session.visit(participants, (client) => Snapshot.take(client, kinds, listSignal()).then(complete));
}

/** The hub is under the empty name. */
async function readClusters(
  session: FleetAccess,
  steps: readonly Step[],
  doing: (what: string) => void,
): Promise<{ hub: Snapshot; snapshots: Map<string, Snapshot>; problems: Set<string> }> {
  doing('Reading the hub');
  const hub = await session.readFleet(watchedKinds(steps).filter((kind) => !kind.inMember));
  const participants = hub
    .objects(Member)
    .filter(({ spec }) => !spec.heartbeatOnly)
    .map((member) => ({ name: member.metadata.name, member }));
  doing(`Reading ${participants.length} members`);
  const visits = await readMembers(session, participants, steps);
  const snapshots = new Map([
    ['', hub],
    ...visits.flatMap((one): [string, Snapshot][] => ('found' in one ? [[one.name, one.found]] : [])),
  ]);
  const skipped = session.invalidObjects.size;
  const invalidObjects =
    skipped > 0 ? [`${counted(skipped, 'object')} that Fleetwire cannot read would be left alone`] : [];
  return { hub, snapshots, problems: new Set([...visits.flatMap(blindSpot), ...invalidObjects]) };
}

/** The fleet as it is now, ready for `runSteps`. */
export async function readFleet(
  session: FleetAccess,
  doing: (what: string) => void,
): Promise<{ hub: Snapshot; run: StepRun & { azure: AzureOverlay }; problems: string[] }> {
  const { policy } = session.settings;
  // Whether the functions can reach a member is not something that the user's credentials can tell.
  const steps = STEPS.filter((step) => !step.judgesConnection && step.enabled?.(policy) !== false);
  const { hub, snapshots, problems } = await readClusters(session, steps, doing);

  const deployment = await session.deployment();
  const azure = new AzureOverlay(() =>
    session.arm([...hub.objects(TrafficManagerProfile).map(({ status }) => status?.resourceID), deployment]),
  );
  // A user who may not read the Lease is shown the plan for a fleet with no relay.
  const relay = session.hub
    .get(Lease, { namespace: policy.systemNamespace, name: HUB_LEASE })
    .then(relayHolding, () => undefined);
  const run = { steps, snapshots, azure, policy, leadingRelay: () => relay, startsWith: () => true, doing };
  return { hub, run, problems: [...problems] };
}

export const editsOf = ({ overlays }: StepResults): Rehearsal['clusters'] =>
  new Map(overlays.entries().map(([cluster, { edits }]) => [cluster, [...edits.values()]]));

export async function rehearse(session: FleetAccess, doing: (what: string) => void): Promise<Rehearsal> {
  session.noteNamespace();
  const { hub, run, problems } = await readFleet(session, doing);
  const results = await runSteps({
    ...run,
    startsWith: async (key, index) =>
      !session.namespace || (await namespaceOf(index, key, hub)) === session.namespace,
  });
  return { clusters: editsOf(results), azure: run.azure.edits, problems: [...problems, ...results.problems] };
}

/** The namespace of the service that a key is about. A slice's key does not have it, and its record does. */
async function namespaceOf(index: KeyIndex, key: string, hub: Snapshot): Promise<string | undefined> {
  const related = hintsForWorld(index.hints(key)).related;
  for (const kind of [EndpointSliceExport, EndpointSliceImport] as Kind<
    KubeObject & Pick<EndpointSliceImport, 'spec'>
  >[]) {
    const [name] = related(kind);
    const record = name && clusterOf(name.namespace) ? await hub.get(kind, name) : undefined;
    if (record) return record.spec.ownerServiceReference.namespace;
  }
  return parseKey(key)?.namespace;
}
