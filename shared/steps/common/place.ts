// An importer goes by its own Member for where it is, and notes that in each summary for the others.
import { Namespace } from '../../api/foreign.ts';
import { Member } from '../../api/member.ts';
import { hubNamespaceOf } from '../../api/names.ts';
import type { ObjectName } from '../../api/object.ts';
import { same } from '../../api/values.ts';
import type { Summary } from '../../model/apis.ts';
import { type Place, type Placed, placedBy, placeOf } from '../../model/routing/place.ts';
import { summaryFor } from '../../model/sharing/scope.ts';
import {
  criteriaIn,
  directImportersOf,
  importerPlaceIn,
  importersOf,
  listedClusters,
} from '../../model/summary.ts';
import { view, type View } from '../../model/view.ts';
import type { Outcome } from '../../runtime/step/outcome.ts';
import type { World } from '../../runtime/step/step.ts';
import { dependency } from '../../runtime/step/watch.ts';
import { unlessPoliciesNoted } from './policies.ts';

/** The subject that `placeWatch` provides. */
export const PLACE = 'place of the cluster';

export const placeWatch = dependency(Member, {
  provides: ({ metadata, spec }) => (spec.network || Object.keys(metadata.labels).length > 0 ? [PLACE] : []),
  changesWhen: ({ metadata, spec }) => [metadata.labels, spec.network],
});

/** Reads its hub namespace only if those labels count. */
export async function readPlaced(
  { hub }: World,
  cluster: string,
  member: Member | undefined,
  needsLabels: boolean,
): Promise<Placed | undefined> {
  const needsHome = needsLabels && (!member || member.spec.heartbeatOnly);
  return placedBy(
    member,
    needsHome ? await hub.get(Namespace, { namespace: '', name: hubNamespaceOf(cluster) }) : undefined,
  );
}

export interface Standing {
  place: Place;
  /** Set while the summary's policies may not be the hub's, so that they must not let the member in or out. */
  waiting?: Outcome | undefined;
}

/**
 * A new label reaches an importer at once, and a policy that was changed just before it does not. Until the summary has
 * that, the importer goes by its old labels. `isNew`: it would start to import, if the summary lets it.
 */
export async function readStanding(
  world: World,
  { member, service, isNew = false }: { member: Member; service: ObjectName; isNew?: boolean },
  summary: Summary | undefined,
): Promise<Standing> {
  const { name } = member.metadata;
  const [place, { selectedBy }] = [placeOf(member, criteriaIn(summary)), importerPlaceIn(summary, name)];
  const isRelabelled =
    !same(selectedBy, place.selectedBy) &&
    directImportersOf(summary).get(name) === view(summary, name).revision;
  const isStarting =
    isNew && !importersOf(summary).includes(name) && listedClusters(summaryFor(summary, place)).length > 0;
  const waiting = isRelabelled || isStarting ? await unlessPoliciesNoted(world, service, summary) : undefined;
  return { place: waiting ? { ...place, selectedBy } : place, waiting };
}

export const viewFrom = (member: Member, summary: Summary | undefined): View =>
  view(summary, member.metadata.name, { place: placeOf(member, criteriaIn(summary)) });
