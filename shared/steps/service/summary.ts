// The writes that bring a service's summary up to date.
import { ANNOTATION, FINALIZER, hubNamespaceOf, IMPORTER_PREFIX } from '../../api/names.ts';
import { fullName } from '../../api/object.ts';
import { definedOnly, same } from '../../api/values.ts';
import type { Api } from '../../model/apis.ts';
import { claimsOf, directImportersOf, listedClusters, outOfServiceIn } from '../../model/summary.ts';
import {
  type Action,
  create,
  ensure,
  ensureStatus,
  events,
  type Note,
  remove,
  signed,
  targetOf,
} from '../../runtime/step/plan.ts';
import type { Observed } from './observe.ts';
import type { Ruling } from './rules.ts';

type Annotations = Record<string, string | undefined>;

const unlessEmpty = (value: object): string | undefined =>
  Object.keys(value).length > 0 ? JSON.stringify(value) : undefined;

function annotationsOf(
  { summary, outOfService, readyPorts }: Observed,
  { refused }: Ruling,
  importers: readonly string[],
): Annotations {
  const claims = Object.fromEntries(
    importers.toSorted().map((cluster) => [hubNamespaceOf(cluster), cluster]),
  );
  return {
    [ANNOTATION.conflictedExports]: unlessEmpty(refused.map(({ metadata }) => fullName(metadata))),
    [ANNOTATION.absentClusters]: unlessEmpty(outOfService),
    [ANNOTATION.readyPorts]: readyPorts && JSON.stringify(readyPorts),
    // Claims that already say the right thing keep their text.
    ...(!same(claimsOf(summary), claims) && {
      [ANNOTATION.inUseBy]: importers.length > 0 ? JSON.stringify({ MemberClusters: claims }) : undefined,
    }),
  };
}

/** Each importer keeps the value of its own. */
function importerAnnotations(
  { summary, directImporters }: Observed,
  importers: readonly string[],
): Annotations {
  const applied = directImportersOf(summary);
  const direct = directImporters.filter((cluster) => importers.includes(cluster));
  return Object.fromEntries(
    [...applied.keys(), ...direct].map((cluster) => [
      IMPORTER_PREFIX + cluster,
      direct.includes(cluster) ? (applied.get(cluster) ?? '') : undefined,
    ]),
  );
}

/** What says that a cluster should get no traffic, or can take none yet, is noted before the cluster is listed. */
export function noteBeforeListing(
  api: Api,
  { summary, outOfService, readyPorts }: Observed,
  { status }: Ruling,
): Action[] {
  const joining = listedClusters({ status }).filter((cluster) => !listedClusters(summary).includes(cluster));
  if (!summary || joining.length === 0 || Object.keys(outOfService).length === 0) return [];
  const annotations = {
    [ANNOTATION.absentClusters]: JSON.stringify({ ...outOfServiceIn(summary), ...outOfService }),
    [ANNOTATION.readyPorts]: readyPorts && JSON.stringify(readyPorts),
  };
  return signed(ensure(api.summary, summary, { annotations }), summary);
}

export function planSummary(
  { api, namesImporters }: { api: Api; namesImporters: boolean },
  observed: Observed,
  ruling: Ruling,
  importers: readonly string[],
): { made: Action[]; published: Action[][] } {
  const [{ service, summary }, { status, isFresh }] = [observed, ruling];
  const annotations = {
    ...annotationsOf(observed, ruling, importers),
    ...(namesImporters && importerAnnotations(observed, importers)),
  };
  const isClaimed = importers.length > 0;
  // An Event needs a namespace.
  const note = (reason: string, message: string): Note[] =>
    api.summary.namespaced ? [{ from: 'serviceimport-controller', type: 'Normal', reason, message }] : [];
  const resolved = isFresh
    ? note('SuccessfulUpdateStatus', `Resolved the ports of service ${fullName(service)} from its exports.`)
    : [];

  if (!summary) {
    if (!status) return { made: [], published: [] };
    const target = { kind: api.summary, ...api.summaryName(service) };
    const finalizers = isClaimed ? [FINALIZER.serviceImport] : [];
    return {
      made: signed(create(api.summary, target, { finalizers, annotations: definedOnly(annotations) })),
      published: [[{ type: 'status', target, status }, ...events(target, resolved)]],
    };
  }
  const unexported = status ? [] : remove(api.summary, summary);
  const farewell =
    unexported.length > 0
      ? note('NoExportedService', `No cluster exports service ${fullName(service)}.`)
      : [];
  const finalizers = { [FINALIZER.serviceImport]: isClaimed };
  return {
    made: [],
    published: [
      ensureStatus(api.summary, summary, status ?? {}, resolved),
      signed(ensure(api.summary, summary, { annotations, finalizers }), summary),
      [...unexported, ...events(targetOf(api.summary, summary), farewell)],
    ],
  };
}
