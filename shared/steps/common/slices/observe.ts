// What the importer's pass reads: the slices that its message names, and all of the service's when those are not enough.
import { Namespace } from '../../../api/foreign.ts';
import { EndpointSlice } from '../../../api/in-member.ts';
import { hubNamespaceOf, LABEL } from '../../../api/names.ts';
import { fullName, isSameName, type ObjectName, splitName } from '../../../api/object.ts';
import { EndpointSliceExport } from '../../../api/records.ts';
import { same } from '../../../api/values.ts';
import { type Api, FLEET, type Summary } from '../../../model/apis.ts';
import { clusterOfRecord, isSliceRecordOf } from '../../../model/records.ts';
import { summaryFor } from '../../../model/sharing/scope.ts';
import { inView, readyInRecord, readyPortsOf } from '../../../model/slice-content.ts';
import { formatRevision, provenanceOf, sourceRevisionOf } from '../../../model/slice-marks.ts';
import { isOurs } from '../../../model/standard-marks.ts';
import { directImportersOf, isServedDirectly, listedClusters, NO_VIEW } from '../../../model/summary.ts';
import { standbysOf } from '../../../model/view.ts';
import { mapInTurns } from '../../../runtime/step/concurrency.ts';
import { unlessNotServed } from '../../../runtime/step/errors.ts';
import { checksumOf } from '../../../runtime/step/mirror.ts';
import type { World } from '../../../runtime/step/step.ts';
import { whyKept } from '../kept.ts';
import type { Site } from '../per-member.ts';
import { readStanding, type Standing } from '../place.ts';
import { liveOne } from '../placement.ts';
import { getAll } from '../reading.ts';
import { findLink, readRequester, type Requester, sliceNamespaceOf } from './link.ts';
import { exportersOf, listImported, sliceLocator } from './locate.ts';
import { withdrawnBy } from './make-before-break.ts';
import { followMoves } from './moves.ts';
import { changesOf, exporterOf, type Import, type SliceChange } from './plan.ts';
import { fenceAndSpill, type Spill } from './spill.ts';

export interface Observed extends Import, Spill, Standing {
  summary: Summary | undefined;
  /** Whether the summary should name this importer. */
  isDirect: boolean;
  /** Every slice that differs from the view is among the pairs. */
  isComplete: boolean;
  requester: Requester | undefined;
}

interface Names {
  records: ObjectName[];
  slices: ObjectName[];
}

export async function observe(api: Api, world: World, site: Site, service: ObjectName): Promise<Observed> {
  const { sources, copies, coverage, isSampled, view: pending } = world.slices;
  const named = { records: Object.keys(sources).map(splitName), slices: copies.map(splitName) };
  const readWith = ({ records = [], slices = [] }: Partial<Names>): Promise<Observed> =>
    read(api, world, site, service, {
      records: [...named.records, ...records],
      slices: [...named.slices, ...slices],
    });
  const observed = await readWith({});
  const changes = changesOf(observed);
  const applied = directImportersOf(observed.summary).get(site.cluster);
  // A slice that new address ranges would cut is still the same as its record, so no message names it.
  const mayHaveNewRanges =
    applied !== undefined &&
    applied !== observed.view.revision &&
    observed.view.chosen.some(({ addressRanges }) => addressRanges);
  // What replaces a cluster may be elsewhere, only a list proves that a drained one is needed, and what changes how one
  // slice is tied concerns them all.
  const needsAll =
    coverage === 'none' ||
    (pending !== observed.view.revision && applied === NO_VIEW) ||
    (coverage !== 'all' && mayHaveNewRanges) ||
    changes.some(({ isHeld }) => isHeld) ||
    observed.spillsTo === 'outOfService' ||
    (!!isSampled && mayNeedStandby(observed, changes)) ||
    (coverage !== 'all' && changes.some((change) => isRelinked(observed, change)));
  const exporters = needsAll
    ? listedClusters(summaryFor(observed.summary, observed.place))
    : await exportersToList(world, observed, changes);
  if (!needsAll && exporters.length === 0)
    return { ...observed, isComplete: pending === observed.view.revision };

  const slices = (needsAll ? await listImported(api, world, site.reader, service) : []).map(
    ({ metadata }) => metadata,
  );
  const result = await followMoves({
    reader: world.hub,
    kind: EndpointSliceExport,
    list: () => listRecords(api, world, service, exporters),
    isRead: () => needsAll,
    readyIn: (one) => readyInRecord(inView(observed.view, clusterOfRecord(one), one.spec) ?? one.spec),
    readWith: (records) => readWith({ records: records.map(({ metadata }) => metadata), slices }),
    withdrawn: (again) => withdrawnBy(followingRecords(again, changesOf(again))),
  });
  return { ...result, isComplete: needsAll || pending === result.view.revision };
}

/** Whether the slice changes for another reason than its record, such as a new derived Service. */
function isRelinked({ link }: Observed, change: SliceChange): boolean {
  const { pair, content, before, after } = change;
  if (!content || typeof link !== 'object') return false;
  const [live, origin] = [liveOne(pair.slice), pair.spec?.endpointSliceReference];
  if (!live) return before.length > 0;
  if (live.metadata.labels[LABEL.serviceName] !== link.derivedName) return true;
  const noted = sourceRevisionOf(live);
  const isSameRevision = !!noted && !!origin && formatRevision(noted) === formatRevision(origin);
  return isSameRevision && same(before, after) && change.write(new Set()).length > 0;
}

/** Whether a cluster in use has lost a port. Only a record of every exporter then shows which should replace it. */
function mayNeedStandby(observed: Observed, changes: readonly SliceChange[]): boolean {
  const isLoss = ({ pair, content }: SliceChange): boolean =>
    !new Set(readyPortsOf(pair.slice.own)).isSubsetOf(new Set(readyPortsOf(content ? [content] : [])));
  return (
    standbysOf(observed.view).length > 0 &&
    (!!observed.spillsTo || followingRecords(observed, changes).some(isLoss))
  );
}

/** The changes that follow a record, and not the going of its cluster. */
function followingRecords({ summary, place }: Observed, changes: readonly SliceChange[]): SliceChange[] {
  const listed = listedClusters(summaryFor(summary, place));
  return changes.filter(
    ({ pair, isReplaced, content }) => listed.includes(exporterOf(pair)) && (content || !isReplaced),
  );
}

/** The message names every record that an address had moved to when it was sent. If one has changed since, only a list can. */
async function exportersToList(
  { hub, slices: hints }: World,
  observed: Observed,
  changes: readonly SliceChange[],
): Promise<string[]> {
  const following = followingRecords(observed, changes);
  if (observed.link === 'ended' || withdrawnBy(following).size === 0) return [];
  const changed = await mapInTurns(following, async ({ pair }) => {
    const checksum = checksumOf(await hub.get(EndpointSliceExport, pair.record));
    return hints.sources[fullName(pair.record)] === checksum && !pair.hasMoved ? [] : [exporterOf(pair)];
  });
  return [...new Set(changed.flat())];
}

async function listRecords(
  api: Api,
  { hub }: World,
  service: ObjectName,
  exporters: readonly string[],
): Promise<EndpointSliceExport[]> {
  const records = await mapInTurns(exporters, (cluster) =>
    hub.list(EndpointSliceExport, hubNamespaceOf(cluster), undefined, 'afresh'),
  );
  return records.flat().filter((one) => isSliceRecordOf(api, service, one));
}

/** A hub that lacks the service's namespace has no summary, but it has records, and the pods must still be followed. */
async function standInFor(
  world: World,
  service: ObjectName,
  slices: readonly EndpointSlice[],
): Promise<Summary | undefined> {
  const [first] = slices;
  if (!first || (await world.hub.get(Namespace, { namespace: '', name: service.namespace })))
    return undefined;
  const kept = await mapInTurns(exportersOf(FLEET, slices), (cluster) =>
    whyKept(FLEET, world, cluster, service),
  );
  const clusters = kept.flatMap((one) => (one?.reason === 'HubBehind' ? [{ cluster: one.cluster }] : []));
  return { metadata: { ...first.metadata, annotations: {} }, status: { clusters } };
}

/** Starts the reads that a pass is sure to need, so that they overlap. The readers keep the answers, and the failures. */
export function readAhead(api: Api, { hub, slices }: World, { reader }: Site, service: ObjectName): void {
  void Promise.allSettled([
    hub.get(api.summary, api.summaryName(service)),
    getAll(hub, EndpointSliceExport, Object.keys(slices.sources).map(splitName)),
    getAll(reader, EndpointSlice, slices.copies.map(splitName)),
  ]);
}

async function read(
  api: Api,
  world: World,
  site: Site,
  service: ObjectName,
  names: Names,
): Promise<Observed> {
  const { hub } = world;
  const { cluster: importer, reader } = site;
  // A user's copy of one of the fleet API's, in another namespace, is theirs.
  const placed = names.slices.filter(({ namespace }) => namespace === sliceNamespaceOf(api, world, service));
  const reading = getAll(reader, EndpointSlice, placed).then((slices) =>
    slices.filter((one) => isSameName(provenanceOf(api, one)?.service, service)),
  );
  const [summary, link, known, relay] = await Promise.all([
    hub.get(api.summary, api.summaryName(service)).catch(unlessNotServed),
    findLink(api, world, reader, service, reading),
    reading,
    world.leadingRelay(),
  ]);
  const standIn = api === FLEET && !summary ? await standInFor(world, service, known) : summary;
  const recordNames = [...names.records, ...known.flatMap((slice) => provenanceOf(api, slice)?.record ?? [])];
  const locateSlices = sliceLocator({ api, service, link }, world, reader, known);
  const records = await mapInTurns(
    [...new Map(recordNames.map((one) => [fullName(one), one])).values()],
    async ({ namespace, name }) => {
      const record = { namespace, name };
      const stored = await hub.get(EndpointSliceExport, record);
      return { record, spec: stored && isSliceRecordOf(api, service, stored) ? stored.spec : undefined };
    },
  );
  const requester = await readRequester(api, reader, service);
  const isNoted = directImportersOf(summary).has(importer);
  const isNew = api !== FLEET && !!requester && !isOurs(requester.object);
  const { place, waiting } = await readStanding(world, { member: site.object, service, isNew }, standIn);
  const isKeptOut = !!waiting && !isNoted;
  const allowed = summaryFor(standIn, place);
  const subject = { service, importer, place, link };
  const spill = await fenceAndSpill(
    api,
    world,
    { ...subject, summary: allowed },
    isKeptOut ? [] : records,
    locateSlices,
  );
  // The standard API's importers name themselves. The service step names the fleet API's, as it grants their claims.
  const isDirect =
    api === FLEET
      ? isNoted
      : link !== 'ended' &&
        (isNoted || (!!requester && !waiting)) &&
        listedClusters(allowed).length > 0 &&
        isServedDirectly(summary, importer, relay);
  return {
    api,
    ...subject,
    ...spill,
    summary,
    requester,
    isDirect,
    waiting,
    isComplete: false,
  };
}
