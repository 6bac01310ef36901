// The importer's pass: it makes one member's slices of a service match its view, from the hub's records alone.
import { EndpointSlice } from '../../../api/in-member.ts';
import { isActive } from '../../../api/member.ts';
import { hubNamespaceOf, IMPORTER_PREFIX, isShortName, LABEL, SLICE_MANAGER } from '../../../api/names.ts';
import { fullName, isSameName, type ObjectName, splitName } from '../../../api/object.ts';
import { EndpointSliceExport } from '../../../api/records.ts';
import { same } from '../../../api/values.ts';
import { type Api, FLEET, type Summary } from '../../../model/apis.ts';
import { isSliceRecordOf } from '../../../model/records.ts';
import {
  formatRevision,
  generationOf,
  isAhead,
  provenanceOf,
  sourceRevisionOf,
} from '../../../model/slice-marks.ts';
import { directImportersOf, isServedDirectly, listedClusters } from '../../../model/summary.ts';
import { view } from '../../../model/view.ts';
import { mapInTurns } from '../../../runtime/step/concurrency.ts';
import { unlessNotServed } from '../../../runtime/step/errors.ts';
import { AGAIN } from '../../../runtime/step/outcome.ts';
import { annotate, type Plan, planOf } from '../../../runtime/step/plan.ts';
import type { Label, Pass, Phase, World } from '../../../runtime/step/step.ts';
import { inMember, type Site } from '../per-member.ts';
import { liveOne } from '../placement.ts';
import { getAll, isAboutToBeListed } from '../reading.ts';
import { findLink, sliceNamespaceOf } from './link.ts';
import { sliceLocator } from './locate.ts';
import { withdrawnBy } from './make-before-break.ts';
import { changesOf, exporterOf, type Import, type Pair, planSlices } from './plan.ts';

interface Observed extends Import {
  summary: Summary | undefined;
  /** Whether the summary should name this importer. */
  isDirect: boolean;
  /** Every slice that differs from the view is among the pairs. */
  isComplete: boolean;
  /** Some slice was left as it is, because the hub is behind it. */
  isWaiting: boolean;
}

interface Names {
  records: ObjectName[];
  slices: ObjectName[];
}

export function importerPhase(api: Api): Phase {
  return inMember({
    observe: (world, site, { kind, namespace, name }) =>
      kind === undefined && isShortName(name)
        ? observe(api, world, site, { namespace, name })
        : Promise.resolve(undefined),
    plan,
  });
}

async function observe(api: Api, world: World, site: Site, service: ObjectName): Promise<Observed> {
  const { sources, copies, coverage, view: pending } = world.slices;
  const named = { records: Object.keys(sources).map(splitName), slices: copies.map(splitName) };
  const observed = await read(api, world, site, service, named);
  if (coverage !== 'none' && !(await needsAllSlices(world, observed)))
    return { ...observed, isComplete: pending === observed.view.revision };
  const all = await listNames(api, world, site, observed);
  const names = { records: [...named.records, ...all.records], slices: [...named.slices, ...all.slices] };
  return { ...(await read(api, world, site, service, names)), isComplete: true };
}

/** A message names the slices that differed when it was sent. That is enough, unless what is to be done involves others. */
async function needsAllSlices({ hub, slices: hints }: World, observed: Observed): Promise<boolean> {
  const changes = changesOf(observed);
  // What replaces a cluster may be elsewhere.
  if (changes.some(({ isHeld }) => isHeld)) return true;
  // What changes a slice whose record has not changed, such as a new derived Service, concerns them all.
  const isRelinked = changes.some(({ pair: { spec, slice }, content, before, after, write }) => {
    const [live, origin] = [liveOne(slice), spec?.endpointSliceReference];
    const noted = live && sourceRevisionOf(live);
    const isSameRevision =
      noted && origin && formatRevision(noted) === formatRevision(origin) && same(before, after);
    return !!content && (isSameRevision ? write(new Set()).length > 0 : !live && before.length > 0);
  });
  if (isRelinked && hints.coverage !== 'all') return true;
  // An address that a record has lost since then may have moved to another.
  const listed = listedClusters(observed.summary);
  const lost = changes.filter(
    ({ pair, isReplaced, content }) => listed.includes(exporterOf(pair)) && (content || !isReplaced),
  );
  if (observed.link === 'ended' || withdrawnBy(lost).size === 0) return false;
  const records = await mapInTurns(lost, ({ pair }) => hub.get(EndpointSliceExport, pair.record));
  return lost.some(
    ({ pair }, index) => hints.sources[fullName(pair.record)] !== generationOf(records[index]),
  );
}

async function listNames(
  api: Api,
  world: World,
  { reader }: Site,
  { service, summary }: Observed,
): Promise<Names> {
  const label: Label = api === FLEET ? [LABEL.managedBy, SLICE_MANAGER] : [LABEL.importName, service.name];
  const slices = await reader.list(EndpointSlice, sliceNamespaceOf(api, world, service), label);
  const records = await mapInTurns(listedClusters(summary), (cluster) =>
    world.hub.list(EndpointSliceExport, hubNamespaceOf(cluster)),
  );
  return {
    records: records
      .flat()
      .filter((one) => isSliceRecordOf(api, service, one))
      .map(({ metadata }) => metadata),
    slices: slices
      .filter((one) => isSameName(provenanceOf(api, one)?.service, service))
      .map(({ metadata }) => metadata),
  };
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
  const reading = getAll(reader, EndpointSlice, names.slices).then((slices) =>
    slices.filter((one) => isSameName(provenanceOf(api, one)?.service, service)),
  );
  const [summary, link, known, relay] = await Promise.all([
    hub.get(api.summary, api.summaryName(service)).catch(unlessNotServed),
    findLink(api, world, reader, service, reading),
    reading,
    world.leadingRelay(),
  ]);
  const recordNames = [...names.records, ...known.flatMap((slice) => provenanceOf(api, slice)?.record ?? [])];
  const locateSlices = sliceLocator({ api, service, link }, world, reader, known);
  const pairs = await mapInTurns(
    [...new Map(recordNames.map((one) => [fullName(one), one])).values()],
    async ({ namespace, name }) => {
      const record = { namespace, name };
      const [slices] = await Promise.all([locateSlices(record), hub.get(EndpointSliceExport, record)]);
      return pairOf(api, world, { service, summary }, { record, ...slices });
    },
  );
  // The standard API's importers name themselves. The service step names the fleet API's, as it grants their claims.
  const isDirect =
    api === FLEET
      ? directImportersOf(summary).has(importer)
      : link !== 'ended' && listedClusters(summary).length > 0 && isServedDirectly(summary, importer, relay);
  return {
    api,
    importer,
    service,
    summary,
    view: view(summary, importer),
    link,
    pairs: pairs.filter((pair) => !!pair),
    isDirect,
    isComplete: false,
    isWaiting: pairs.includes(undefined),
  };
}

/** Undefined if the slice must stay as it is for now. */
async function pairOf(
  api: Api,
  world: World,
  { service, summary }: Pick<Observed, 'service' | 'summary'>,
  pair: Omit<Pair, 'spec'>,
): Promise<Pair | undefined> {
  const readSpec = async (how?: 'afresh'): Promise<Pair['spec']> => {
    const record = await world.hub.get(EndpointSliceExport, pair.record, how);
    return record && isSliceRecordOf(api, service, record) ? record.spec : undefined;
  };
  const [exporter, live] = [exporterOf(pair), liveOne(pair.slice) ?? pair.misplaced[0]];
  const isListed = listedClusters(summary).includes(exporter);
  if (live && !isListed && (await isAboutToBeListed(api, world.hub, exporter, service))) return undefined;
  const [noted, seen] = [live && sourceRevisionOf(live), await readSpec()];
  if (!isListed || !isAhead(noted, seen?.endpointSliceReference)) return { ...pair, spec: seen };

  // The fence. A record is written before its slices, so one that is still the older when read again was restored, or
  // else its source was. Only the exporter can tell which.
  const spec = await readSpec('afresh');
  if (!spec || !isAhead(noted, spec.endpointSliceReference)) return { ...pair, spec };
  const member = await world.member(exporter);
  if (!member || !isActive(member.object)) return { ...pair, spec };
  const source = await member.reader
    .get(EndpointSlice, spec.endpointSliceReference)
    .catch(() => 'unreadable' as const);
  return source !== 'unreadable' && isAhead(noted, source?.metadata) ? { ...pair, spec } : undefined;
}

function plan(observed: Observed, { now }: Pass): Plan {
  const { api, importer, summary, isDirect, isComplete, isWaiting } = observed;
  const changes = changesOf(observed);
  const planned = planSlices(observed, changes, now);
  if (planned.outcome.type === 'replan') return planned;
  const isBehind = isWaiting || changes.some(({ isHeld }) => isHeld);
  // Last, because `drain` and `undrain` take it for proof that the slices are there.
  const applied =
    isComplete && !isBehind ? observed.view.revision : (directImportersOf(summary).get(importer) ?? '');
  const noted = summary
    ? annotate(api.summary, summary, IMPORTER_PREFIX + importer, isDirect ? applied : undefined)
    : [];
  return {
    ...planOf([...planned.stages, noted], isBehind ? AGAIN : planned.outcome),
    ifFailed: planned.ifFailed,
  };
}
