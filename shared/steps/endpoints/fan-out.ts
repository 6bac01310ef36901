// Taking changed records to each importer in the same pass. What it leaves undone, the importer's own pass does.
import { ANNOTATION } from '../../api/names.ts';
import { fullName, type ObjectName } from '../../api/object.ts';
import { same } from '../../api/values.ts';
import { FLEET } from '../../model/apis.ts';
import { lacksPolicyOf } from '../../model/sharing/scope.ts';
import {
  familyOfRecord,
  inView,
  readinessOf,
  readyAddresses,
  readyInRecord,
  type RecordSpec,
} from '../../model/slice-content.ts';
import { isAhead, provenanceOf, sourceRevisionOf } from '../../model/slice-marks.ts';
import { importersOf, listedClusters } from '../../model/summary.ts';
import { addressingOf, standbysOf, type View, viewsOf } from '../../model/view.ts';
import { mapInTurns } from '../../runtime/step/concurrency.ts';
import { type Plan, planOf } from '../../runtime/step/plan.ts';
import type { FanOut, Pass, World } from '../../runtime/step/step.ts';
import { askExporter } from '../common/exporter.ts';
import { inMember, type Site } from '../common/per-member.ts';
import { liveOne } from '../common/placement.ts';
import { findLink, tiedTo } from '../common/slices/link.ts';
import { sliceLocator } from '../common/slices/locate.ts';
import { changesOf, exporterOf, type Import, type Pair, planSlices } from '../common/slices/plan.ts';
import { MANY_SLICES, type Observed } from './observe.ts';

export interface RecordChange {
  record: ObjectName;
  before: RecordSpec | undefined;
  after: RecordSpec | undefined;
  writes: string;
}

const sharesAddress = (spec: RecordSpec | undefined, addresses: ReadonlySet<string>): boolean =>
  readyInRecord(spec).some((address) => addresses.has(address));

const formerAddresses = (changes: readonly RecordChange[]): Set<string> =>
  new Set(changes.flatMap(({ before }) => readyInRecord(before)));

export function fanOutOf(exporter: Observed, all: readonly RecordChange[]): FanOut | undefined {
  const { cluster, service, summary, serviceExport } = exporter;
  const changed = all.filter(({ before, after }) => !same(before, after));
  if (changed.length === 0 || changed.length > MANY_SLICES) return undefined;
  if (!listedClusters(summary).includes(cluster)) return undefined;
  if (serviceExport && lacksPolicyOf(summary, serviceExport)) return undefined;
  // An importer must have the slice that an address moved to, however long ago that was recorded.
  const former = formerAddresses(changed);
  const changes = all.filter((one) => changed.includes(one) || sharesAddress(one.after, former));
  const viewOf = viewsOf(summary);
  const concerns = (importer: string): boolean =>
    changed.some(({ before, after }) =>
      [before, after].some((spec) => spec && inView(viewOf(importer), cluster, spec)),
    );
  return {
    keys: importersOf(summary)
      .filter(concerns)
      .map((importer) => ({ ...service, cluster: importer })),
    phase: inMember({
      observe: (world, site) => observe(exporter, viewOf(site.cluster), changes, world, site),
      plan,
    }),
  };
}

async function observe(
  { api, cluster: exporter, service }: Observed,
  view: View,
  changes: readonly RecordChange[],
  world: World,
  { cluster: importer, reader }: Site,
): Promise<Import | undefined> {
  const readPairs = (link?: Import['link']): Promise<(Pair & RecordChange)[]> => {
    const locateSlices = sliceLocator({ api, service, link }, world, reader);
    return mapInTurns(changes, async (change) => ({
      ...change,
      spec: change.after,
      ...(await locateSlices(change.record)),
    }));
  };
  const guessed = readPairs();
  const slices = guessed.then((pairs) => pairs.flatMap(({ slice }) => liveOne(slice) ?? []));
  // All that ties a slice of the fleet API is its label, so an update needs no other read.
  const tied = api === FLEET ? tiedTo((await slices).filter((slice) => provenanceOf(api, slice))) : [];
  const [link] = await Promise.all([
    tied.length === changes.length && new Set(tied).size === 1
      ? { derivedName: tied[0] }
      : findLink(api, world, reader, service, slices),
    slices,
  ]);
  const { current = [], behind = [] } = Object.groupBy(await readPairs(link), (pair) =>
    isCurrent(view, pair) && suitsView(view, pair) && !mayLoseLastEndpoint(view, pair) ? 'current' : 'behind',
  );
  const former = formerAddresses(current);
  if (behind.some(({ after }) => sharesAddress(after, former))) return undefined;
  // The importer's own pass may have just removed a slice on the exporter's word, which is newer than the export's status.
  const isMaking = current.some(({ slice, after }) => after && !liveOne(slice));
  if (isMaking && (await askExporter(api, world, exporter, service)).state !== 'exporting') return undefined;
  return { api, importer, service, view, link, pairs: current };
}

/** Only the step from a record's last state to its next has been checked for endpoints that move. */
function isCurrent(view: View, change: Pair & RecordChange): boolean {
  const { slice, before, after } = change;
  const live = liveOne(slice);
  return (
    !live ||
    [before, after].some(
      (spec) =>
        spec &&
        !isAhead(sourceRevisionOf(live), spec.endpointSliceReference) &&
        same(readyAddresses([live]), readyInRecord(inView(view, exporterOf(change), spec) ?? spec)),
    )
  );
}

/** It may have the importer's last ready endpoint for a port. Only the importer's own pass can tell, and add another first. */
function mayLoseLastEndpoint(view: View, change: Pair & RecordChange): boolean {
  const { before, after } = change;
  const left = readinessOf(after ? [after] : []);
  const isLoss = readinessOf(before ? [before] : []).some((port) => !left.includes(port));
  return isLoss && standbysOf(view).length > 0;
}

/** The view is as old as the pass. Where it decides a slice's ports or addresses, it may only agree with what the importer has. */
function suitsView(view: View, change: Pair & RecordChange): boolean {
  const { slice, before, after } = change;
  const live = liveOne(slice);
  const [had, has] = [before, after].map((spec) => spec && inView(view, exporterOf(change), spec));
  if (
    live &&
    has &&
    live.metadata.annotations[ANNOTATION.via] !== addressingOf(view, exporterOf(change), familyOfRecord(has))
  )
    return false;
  const isCut = has && has.ports?.length !== after?.ports?.length;
  if (isCut && !(live && same(before?.ports, after?.ports))) return false;
  const hasPorts = ({ ports = [] }: RecordSpec): boolean =>
    ports.length === live?.ports.length &&
    ports.every(({ name }, index) => !name || name === live.ports[index]?.name);
  return !live || !has || [had, has].some((spec) => spec && hasPorts(spec));
}

function plan(subject: Import, { now }: Pass): Plan {
  const { api, importer, service, link } = subject;
  if (typeof link === 'object') return planSlices(subject, changesOf(subject), now);
  // The importer is still being set up, by a pass that may not know of these records.
  const sources = Object.fromEntries(subject.pairs.map(({ record }) => [fullName(record), null]));
  const slices = { sources, copies: [], coverage: 'differing' as const };
  return {
    ...planOf([]),
    enqueue: [{ step: `${api.prefix}import`, key: { ...service, cluster: importer }, slices }],
  };
}
