import { isIP } from 'node:net';
import { EndpointSlice, LocalNamespace, Service, StandardImport } from '../../api/in-member.ts';
import { ClusterSetService, type MergedService } from '../../api/multicluster.ts';
import { ANNOTATION, isServiceName, isShortName, LABEL } from '../../api/names.ts';
import { isDeleting, type ObjectName } from '../../api/object.ts';
import { InternalServiceImport } from '../../api/records.ts';
import { STANDARD } from '../../model/apis.ts';
import { importedService } from '../../model/records.ts';
import { arrivingFor, summaryFor } from '../../model/sharing/scope.ts';
import { isFromOtherNamespace } from '../../model/slice-marks.ts';
import { derivedNameOf, isMoved, isOurs, usualDerivedName } from '../../model/standard-marks.ts';
import {
  claimantsOf,
  directImportersOf,
  importersOf,
  isServedDirectly,
  listedClusters,
} from '../../model/summary.ts';
import { view, type View } from '../../model/view.ts';
import { unlessNotServed } from '../../runtime/step/errors.ts';
import type { Outcome } from '../../runtime/step/outcome.ts';
import type { ClusterReader, World } from '../../runtime/step/step.ts';
import type { Kept } from '../common/kept.ts';
import type { Site } from '../common/per-member.ts';
import { readStanding } from '../common/place.ts';
import { locateRecord, type Placement } from '../common/placement.ts';
import { getAll, installedSchema } from '../common/reading.ts';
import { whyImportIsKept } from '../common/summary-behind.ts';
import { isRespecified } from './desired.ts';

export interface Observed {
  cluster: string;
  name: ObjectName;
  hasNamespace: boolean;
  summary: ClusterSetService | undefined;
  view: View;
  /** Set while the cluster may not start to import, because the summary may lack a policy. */
  waiting: Outcome | undefined;
  /** Undefined while no cluster exports the service to this one. */
  merged: MergedService | undefined;
  serviceImport: StandardImport | undefined;
  /** Ours and others', at each name that the derived Service has, had or should have. */
  services: Service[];
  /** Only for an import that needs copies on the hub, or did. */
  record: Placement<InternalServiceImport>;
  needsCopies: boolean;
  /** For an import that was deleted: the addresses that its slices say it had. */
  formerIps: string[] | undefined;
  /** While there are any, the import stays as it is. */
  kept: Kept[];
  /** The fields that the member's CRD prunes, as an older official one does. */
  pruned: string[];
}

const NEWER_FIELDS = {
  spec: ['ipFamilies', 'internalTrafficPolicy', 'trafficDistribution'],
  status: ['conditions', 'endpointSliceObjects'],
};

export async function observe(
  world: World,
  { cluster, hubNamespace, reader, object: member }: Site,
  { namespace, name: importName }: ObjectName,
): Promise<Observed> {
  const { hub } = world;
  const name = { namespace, name: importName };
  const readServices = (names: (string | undefined)[]): Promise<Service[]> =>
    getAll(
      reader,
      Service,
      names.flatMap((one) => (one && isServiceName(one) ? [{ namespace, name: one }] : [])),
    );
  const named = world.related(Service).filter((one) => one.namespace === namespace);
  const likely = [usualDerivedName(importName), ...named.map((one) => one.name)];
  const where = { api: STANDARD, hubNamespace, service: name, related: world.related(InternalServiceImport) };
  // An import that was written by hand can have a name that no export can.
  const canBeExported = isShortName(importName);
  const [home, whole, serviceImport, relay] = await Promise.all([
    reader.get(LocalNamespace, { namespace: '', name: namespace }),
    canBeExported ? hub.get(ClusterSetService, STANDARD.summaryName(name)).catch(unlessNotServed) : undefined,
    reader.get(StandardImport, name),
    world.leadingRelay(),
    // Asked for now so that the reads overlap; the reader keeps the answers.
    readServices(likely),
  ]);
  const hasNamespace = !!home && !isDeleting(home);
  const isNew = hasNamespace && !(serviceImport && isOurs(serviceImport));
  const { place, waiting } = await readStanding(world, { member, service: name, isNew }, whole);
  const summary = summaryFor(whole, place);
  const merged = summary?.status?.clusters?.length ? summary.status : undefined;
  const chosen = [
    serviceImport && derivedNameOf(serviceImport),
    serviceImport?.metadata.annotations[ANNOTATION.currentDerived],
    merged?.exportedAnnotations?.[ANNOTATION.derivedService],
  ];
  const needsCopies = !isServedDirectly(summary, cluster, relay);
  const mayHaveRecord =
    canBeExported && (needsCopies || where.related.length > 0 || claimantsOf(summary).includes(cluster));
  const [services, pruned, record] = await Promise.all([
    readServices([...likely, ...chosen]),
    prunedFields(reader, serviceImport),
    mayHaveRecord
      ? locateRecord(hub, InternalServiceImport, where, importedService)
      : { kind: InternalServiceImport, own: [], free: undefined },
  ]);
  const isServing = hasNamespace && serviceImport && isOurs(serviceImport) && !isMoved(serviceImport);
  const kept = isServing
    ? await whyImportIsKept(STANDARD, world, name, {
        reader,
        summary,
        had: listedClusters(serviceImport),
        given: listedClusters(summary),
        isRespecified: !!merged && isRespecified(serviceImport, merged, pruned),
      })
    : [];
  // An import that is deleted comes back with another address, so it outlasts an exchange of all its exporters.
  const arriving = isServing && !merged ? arrivingFor(whole, place) : [];
  return {
    waiting: importersOf(whole).includes(cluster) ? undefined : waiting,
    cluster,
    name,
    hasNamespace,
    merged,
    serviceImport,
    services,
    record,
    needsCopies,
    summary,
    view: view(summary, cluster, { place }),
    formerIps:
      !serviceImport && hasNamespace && directImportersOf(summary).has(cluster)
        ? await readFormerIps(reader, name)
        : undefined,
    kept: [...kept, ...arriving.map((one): Kept => ({ cluster: one, reason: 'HubBehind', isPassing: true }))],
    pruned,
  };
}

async function readFormerIps(
  reader: ClusterReader,
  { namespace, name }: ObjectName,
): Promise<string[] | undefined> {
  const slices = await reader.list(EndpointSlice, namespace, [LABEL.importName, name]);
  const notes = slices
    .filter((one) => !isFromOtherNamespace(STANDARD, one))
    .flatMap(({ metadata }) => metadata.annotations[ANNOTATION.clusterIps] ?? []);
  return notes[0]
    ?.split(',')
    .filter((ip) => isIP(ip))
    .slice(0, 2);
}

async function prunedFields(
  reader: ClusterReader,
  serviceImport: StandardImport | undefined,
): Promise<string[]> {
  if (!serviceImport) return [];
  const { ipFamilies, internalTrafficPolicy } = serviceImport.spec ?? {};
  // We always write these, so the CRD is read only when one is missing.
  const hasOwnFields = internalTrafficPolicy && serviceImport.status?.endpointSliceObjects;
  if (ipFamilies && (hasOwnFields || !isOurs(serviceImport))) return [];
  const schema = await installedSchema(reader, StandardImport);
  return Object.entries(NEWER_FIELDS).flatMap(([part, fields]) => {
    const kept = schema?.properties?.[part]?.properties;
    return fields.filter((field) => kept && !(field in kept));
  });
}
