// What an exporter says of one slice, when the hub's record of it is in doubt.
import { Namespace } from '../../../api/foreign.ts';
import { ClusterRole, EndpointSlice, WRITER_ROLE } from '../../../api/in-member.ts';
import { ANNOTATION, hubNamespaceOf, LABEL } from '../../../api/names.ts';
import { isDeleting, isSameName, type ObjectName } from '../../../api/object.ts';
import { EndpointSliceExport, InternalServiceExport } from '../../../api/records.ts';
import { same } from '../../../api/values.ts';
import { endpointsWithin } from '../../../model/address-ranges.ts';
import type { Api } from '../../../model/apis.ts';
import { exportedService, isSliceRecordOf, sliceRecordNames } from '../../../model/records.ts';
import { readyAddresses, readyInRecord, type RecordSpec } from '../../../model/slice-content.ts';
import { isAhead, ownerOfSlice, sourceRevisionOf } from '../../../model/slice-marks.ts';
import { mapInTurns } from '../../../runtime/step/concurrency.ts';
import { writeCountOf } from '../../../runtime/step/plan.ts';
import type { World } from '../../../runtime/step/step.ts';
import { askExporter, canBeAsked, type Testimony } from '../exporter.ts';
import { isByAgents, whyUnaskedIsKept } from '../kept.ts';
import { findRecords, getAll } from '../reading.ts';
import { countedFromOf, type Pair } from './plan.ts';

interface Doubt {
  api: Api;
  service: ObjectName;
  exporter: string;
  live: EndpointSlice | undefined;
  record: EndpointSliceExport | undefined;
}

type Exporting = Extract<Testimony, { state: 'exporting' }>;

/** As its record would have them. */
const readyInSource = ({ member }: Exporting, { endpoints }: EndpointSlice): string[] =>
  readyAddresses([{ endpoints: endpointsWithin(member.spec.addressRanges, endpoints) }]);

/** Starts at once all the reads that will confirm a new slice. The reader keeps the answers. */
export function askAhead(api: Api, world: World, exporter: string, spec: RecordSpec): void {
  const ask = async (): Promise<unknown> => {
    const access = await world.member(exporter, 'briefly');
    if (!access || !canBeAsked(access.object)) return undefined;
    return Promise.allSettled([
      askExporter(api, world, exporter, spec.ownerServiceReference),
      access.reader.get(ClusterRole, { namespace: '', name: WRITER_ROLE }),
      access.reader.get(EndpointSlice, spec.endpointSliceReference),
    ]);
  };
  ask().catch(() => undefined);
}

/** For a slice that would be made, would get pods for a load balancer, would go back to an older state, or would go. */
export async function confirm(world: World, doubt: Doubt): Promise<Partial<Pair>> {
  const { api, service, exporter, live } = doubt;
  const testimony = await askExporter(api, world, exporter, service);
  // While an exporter is down, an importer can still get its slices from the hub.
  const unanswered = { isWaiting: !!live };
  switch (testimony.state) {
    case 'silent':
      return unanswered;
    case 'withdrawn':
      return live ? { spec: undefined } : { isWaiting: true };
    case 'unasked': {
      if (await isAgentsWord(world, doubt)) return {};
      const kept = await whyUnaskedIsKept(
        api,
        world,
        { cluster: exporter, member: testimony.member },
        service,
      );
      return { isWaiting: !!kept, kept };
    }
    case 'exporting':
      return checkWithExporter(world, testimony, doubt).catch(() => unanswered);
  }
}

async function checkWithExporter(world: World, testimony: Exporting, doubt: Doubt): Promise<Partial<Pair>> {
  const { record } = doubt;
  if (record && (await isOutdated(testimony, doubt, record))) return { isWaiting: true };
  return record && leavingIn(doubt).size === 0 ? {} : findMoves(world, testimony, doubt);
}

/**
 * For a slice whose record is newer. An address that moves is recorded in its new slice first, but only if the hub still
 * has it in the old one. Otherwise only the exporter can tell a move from a removal.
 */
export async function confirmRemovals(world: World, doubt: Doubt): Promise<Partial<Pair>> {
  const { api, service, exporter, live, record } = doubt;
  if (!live || !record || isByAgents(record) || leavingIn(doubt).size === 0) return {};
  if (hasEveryRevisionSince(live, record)) return {};
  const testimony = await askExporter(api, world, exporter, service);
  if (testimony.state !== 'exporting') return { isWaiting: testimony.state === 'silent' };
  return findMoves(world, testimony, doubt).catch(() => ({ isWaiting: true }));
}

/** Then the hub lost nothing, which saves a list. A record that was restored or made again has missed some. */
function hasEveryRevisionSince(live: EndpointSlice, record: EndpointSliceExport): boolean {
  const [countedFrom, count] = live.metadata.annotations[ANNOTATION.sourceWrites]?.split('/') ?? [];
  const writes = writeCountOf(record) - Number(count);
  const revisions =
    record.spec.endpointSliceReference.generation - Number(sourceRevisionOf(live)?.generation);
  return countedFrom === countedFromOf(record) && writes > 0 && writes >= revisions;
}

/** Where the importer's slice holds a load balancer, that stands for any ready pod. */
function asImported({ live }: Doubt, pods: string[]): Set<string> {
  return new Set(
    live && ANNOTATION.via in live.metadata.annotations && pods.length > 0 ? readyAddresses([live]) : pods,
  );
}

function leavingIn(doubt: Doubt): Set<string> {
  const { live, record } = doubt;
  return new Set(readyAddresses(live ? [live] : [])).difference(
    asImported(doubt, readyInRecord(record?.spec)),
  );
}

async function isAgentsWord({ hub }: World, { api, service, exporter, record }: Doubt): Promise<boolean> {
  if (record) return isByAgents(record);
  const namespace = hubNamespaceOf(exporter);
  const search = { api, kind: InternalServiceExport, service, serviceOf: exportedService, named: [] };
  const [home, exported] = await Promise.all([
    hub.get(Namespace, { namespace: '', name: namespace }),
    findRecords(hub, { ...search, expectedIn: [namespace] }),
  ]);
  return !(home && isDeleting(home)) && exported.some(isByAgents);
}

async function isOutdated(
  exporter: Exporting,
  { live }: Doubt,
  { spec }: EndpointSliceExport,
): Promise<boolean> {
  const source = await exporter.reader.get(EndpointSlice, spec.endpointSliceReference);
  if (!source) return true;
  const ready = readyInSource(exporter, source);
  if (!live) return !new Set(readyInRecord(spec)).isSubsetOf(new Set(ready));
  // A record is not written again while it says the same.
  if (same(readyInRecord(spec), ready) && same(spec.ports ?? [], source.ports)) return false;
  // If the source is older than the importer's slice too, it is the exporter that was restored.
  return (
    source.metadata.uid !== spec.endpointSliceReference.uid ||
    !isAhead(sourceRevisionOf(live), source.metadata)
  );
}

/** The slice waits while the exporter still has it, or an address that it would lose, and the hub does not know. */
async function findMoves({ hub }: World, testimony: Exporting, doubt: Doubt): Promise<Partial<Pair>> {
  const { api, service, exporter, live, record } = doubt;
  const [leaving, uid] = [leavingIn(doubt), live && !record ? sourceRevisionOf(live)?.uid : undefined];
  const sources = await testimony.reader.list(EndpointSlice, service.namespace, [
    LABEL.serviceName,
    service.name,
  ]);
  const answers = await mapInTurns(sources, async (source) => {
    const shared = leaving.intersection(asImported(doubt, readyInSource(testimony, source)));
    const isOwn = !isDeleting(source) && isSameName(ownerOfSlice(source), service);
    if (!isOwn || (shared.size === 0 && source.metadata.uid !== uid)) return 'unrelated';
    const namespace = hubNamespaceOf(exporter);
    const names = sliceRecordNames(api, exporter, source.metadata, source).map((name) => ({
      namespace,
      name,
    }));
    const isRecorded = (await getAll(hub, EndpointSliceExport, names)).some(
      (one) =>
        isSliceRecordOf(api, service, one) && shared.isSubsetOf(asImported(doubt, readyInRecord(one.spec))),
    );
    return isRecorded ? 'recorded' : 'unrecorded';
  });
  return { isWaiting: answers.includes('unrecorded'), hasMoved: answers.includes('recorded') };
}
