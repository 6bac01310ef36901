// The real steps and engine, run over overlays until nothing more would be written.
import { setImmediate as letOthersRun } from 'node:timers/promises';
import { conditionOf } from '../../api/conditions.ts';
import { counted } from '../../api/counted.ts';
import { Lease } from '../../api/foreign.ts';
import { isActive, Member } from '../../api/member.ts';
import { clusterOf } from '../../api/names.ts';
import { isDeleting, type Kind, type KubeObject } from '../../api/object.ts';
import { EndpointSliceExport, EndpointSliceImport } from '../../api/records.ts';
import { TrafficManagerProfile } from '../../api/traffic-manager.ts';
import { PublicIpFinder } from '../../azure/public-ip-finder.ts';
import { KubeError } from '../../kube/errors.ts';
import { HUB_LEASE, relayHolding } from '../../runtime/engine/hub-lease.ts';
import { type PassSetting, runPass } from '../../runtime/engine/pass.ts';
import { KeyIndex } from '../../runtime/index/key-index.ts';
import { MemberLimiter } from '../../runtime/members/member-limiter.ts';
import { hintsForWorld } from '../../runtime/messages/message.ts';
import { Snapshot } from '../../runtime/resync/snapshot.ts';
import { clusterOfKey, parseKey } from '../../runtime/step/key.ts';
import { kindsOf, watchedKinds } from '../../runtime/step/step.ts';
import { SILENT } from '../../runtime/telemetry/log.ts';
import { STEPS } from '../../steps/index.ts';
import { complete, type FleetAccess, listSignal, type Visit } from '../inspect/session.ts';
import { type AzureEdit, AzureOverlay } from './azure-overlay.ts';
import { type Edit, Overlay } from './overlay.ts';

export interface Rehearsal {
  /** By cluster, with the hub's under the empty name. */
  clusters: Map<string, Edit[]>;
  azure: AzureEdit[];
  /** What could not be worked out. */
  problems: string[];
}

/** No key needs this many passes, unless something would never settle. */
const MOST_PASSES_A_KEY = 200;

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

/** The hub is under the empty name. */
async function readClusters(
  session: FleetAccess,
  kinds: readonly Kind[],
  doing: (what: string) => void,
): Promise<{ hub: Snapshot; snapshots: Map<string, Snapshot>; problems: Set<string> }> {
  doing('Reading the hub');
  const hub = await session.readFleet(kinds.filter((kind) => !kind.inMember));
  const participants = hub
    .objects(Member)
    .filter(({ spec }) => !spec.heartbeatOnly)
    .map((member) => ({ name: member.metadata.name, member }));
  doing(`Reading ${participants.length} members`);
  const inMember = kinds.filter((kind) => kind.inMember);
  const visits = await session.visit(participants, (client) =>
    Snapshot.take(client, inMember, listSignal()).then(complete),
  );
  const snapshots = new Map([
    ['', hub],
    ...visits.flatMap((one): [string, Snapshot][] => ('found' in one ? [[one.name, one.found]] : [])),
  ]);
  const skipped = session.invalidObjects.size;
  const invalidObjects =
    skipped > 0 ? [`${counted(skipped, 'object')} that Fleetwire cannot read would be left alone`] : [];
  return { hub, snapshots, problems: new Set([...visits.flatMap(blindSpot), ...invalidObjects]) };
}

export async function rehearse(session: FleetAccess, doing: (what: string) => void): Promise<Rehearsal> {
  const { policy } = session.settings;
  // Whether the functions can reach a member is not something that the user's credentials can tell.
  const steps = STEPS.filter((step) => !step.judgesConnection && step.enabled?.(policy) !== false);
  session.noteNamespace();
  const { hub, snapshots, problems } = await readClusters(session, watchedKinds(steps), doing);

  const indexes = steps.map((step) => new KeyIndex(step, SILENT, (cluster) => snapshots.has(cluster)));
  const due = new Map<string, { index: KeyIndex; key: string }>();
  const wake = (index: KeyIndex, keys: string[]): void => {
    for (const key of keys) due.set(`${index.step.name} ${key}`, { index, key });
  };
  const rechecks: (() => void)[] = [];
  const overlays = new Map(
    snapshots.entries().map(([cluster, snapshot]) => {
      for (const index of indexes)
        for (const kind of kindsOf(index.step))
          for (const object of snapshot.objects(kind)) index.note(kind, object.metadata, object, cluster);
      const changed = ({ kind, name, after }: Edit): void => {
        for (const index of indexes) {
          const wakes = index.note(kind, name, after, cluster);
          wake(index, wakes.keys);
          rechecks.push(
            ...wakes.rechecks.map(
              ({ keys }) =>
                () =>
                  wake(index, keys()),
            ),
          );
        }
      };
      return [cluster, new Overlay(snapshot, changed)];
    }),
  );
  for (const index of indexes) {
    const chosen = await Promise.all(
      index
        .keys()
        .map(async (key) =>
          !session.namespace || (await namespaceOf(index, key, hub)) === session.namespace ? [key] : [],
        ),
    );
    wake(index, chosen.flat());
  }

  const deployment = await session.deployment();
  const azure = new AzureOverlay(() =>
    session.arm([...hub.objects(TrafficManagerProfile).map(({ status }) => status?.resourceID), deployment]),
  );
  const setting = settingFor(session, overlays, azure);
  const passes = new Map<string, number>();
  for (const [id, { index, key: text }] of due) {
    due.delete(id);
    const [key, count] = [parseKey(text), (passes.get(id) ?? 0) + 1];
    if (passes.set(id, count).size % 500 === 0) {
      doing(`Planning: ${passes.size} keys done, ${due.size} to go`);
      await letOthersRun();
    }
    if (count > MOST_PASSES_A_KEY) problems.add(`${id} does not settle`);
    if (key && count <= MOST_PASSES_A_KEY) {
      const { outcome } = await runPass(index.step, key, index.hints(text, 'all'), {
        ...setting,
        signal: new AbortController().signal,
      });
      if (outcome.type === 'error')
        problems.add(`${clusterOfKey(text) ?? 'The hub'}, step ${index.step.name}: ${outcome.message}`);
    }
    if (due.size === 0) for (const recheck of rechecks.splice(0)) recheck();
  }
  const clusters = new Map(overlays.entries().map(([cluster, { edits }]) => [cluster, [...edits.values()]]));
  return { clusters, azure: azure.edits, problems: [...problems] };
}

function settingFor(
  session: FleetAccess,
  overlays: Map<string, Overlay>,
  { trafficManager, publicIps }: AzureOverlay,
): Omit<PassSetting, 'signal'> {
  const overlayOf = (name: string): Overlay => {
    const overlay = overlays.get(name);
    if (!overlay) throw new KubeError(`${name} cannot be read`);
    return overlay;
  };
  const members = { clientFor: ({ metadata }: Member) => overlayOf(metadata.name), forget: () => undefined };
  const ipFinder = new PublicIpFinder(publicIps, Infinity);
  // A user who may not read the Lease is shown the plan for a fleet with no relay.
  const relay = session.hub
    .get(Lease, { namespace: session.settings.policy.systemNamespace, name: HUB_LEASE })
    .then(relayHolding, () => undefined);
  return {
    leadingRelay: () => relay,
    systems: {
      hub: overlayOf(''),
      members,
      limiter: new MemberLimiter(),
      trafficManager,
      publicIps,
      ipFinder,
    },
    policy: session.settings.policy,
    log: SILENT,
    now: () => new Date(),
    sample: () => undefined,
  };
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
