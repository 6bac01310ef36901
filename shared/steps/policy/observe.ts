import { Namespace } from '../../api/foreign.ts';
import { isAgentless, Member } from '../../api/member.ts';
import {
  fullName,
  isDeleting,
  type Kind,
  type KubeObject,
  type ObjectName,
  splitName,
} from '../../api/object.ts';
import { InternalServiceExport, InternalServiceImport } from '../../api/records.ts';
import type { SharingPolicy } from '../../api/sharing-policy.ts';
import { serviceOfBackend, TrafficManagerBackend } from '../../api/traffic-manager.ts';
import { type Api, apiOf, APIS, STANDARD } from '../../model/apis.ts';
import {
  clusterOfRecord,
  exportedService,
  importedService,
  recordProblem,
  referenceProblem,
} from '../../model/records.ts';
import { awaitedPolicies, isNotAllowed } from '../../model/sharing/allowed.ts';
import type { Rule } from '../../model/sharing/rules.ts';
import { listedClusters, rulesIn } from '../../model/summary.ts';
import { failureOf, unlessNotServed } from '../../runtime/step/errors.ts';
import type { Failure } from '../../runtime/step/outcome.ts';
import type { World } from '../../runtime/step/step.ts';
import { readAllPolicies } from '../common/policies.ts';
import { type Clusters, clustersOf } from './clusters.ts';

/** A service that some cluster asks to export, and who asks for it. */
export interface Demand {
  service: ObjectName;
  /** Clusters, for each API that it is exported through. */
  apis: { exporters: string[]; importers: string[] }[];
  backends: ObjectName[];
}

export interface Fleet {
  clusters: Clusters;
  demands: Demand[];
  /** The rules in force, by each summary that has an exporter. */
  summaries: { service: ObjectName; rules: Rule[] }[];
  /** Those that policies keep out of any summary. */
  heldExports: InternalServiceExport[];
}

export type Observed = { policies: SharingPolicy[] } & ({ fleet: Fleet } | { failure: Failure });

export async function observe(world: World): Promise<Observed | undefined> {
  const policies = await readAllPolicies(world.hub);
  if (policies.length === 0) return undefined;
  return readFleet(world).then(
    (fleet) => ({ policies, fleet }),
    (error: unknown) => ({ policies, failure: failureOf(error) }),
  );
}

async function readFleet({ hub, policy }: World): Promise<Fleet> {
  const all = async <T extends KubeObject>(kind: Kind<T>): Promise<T[]> =>
    (await hub.list(kind).catch(unlessNotServed)) ?? [];
  const live = async <T extends KubeObject>(kind: Kind<T>): Promise<T[]> =>
    (await all(kind)).filter((one) => !isDeleting(one));
  const summariesOf = async (api: Api): Promise<Fleet['summaries']> =>
    (await live(api.summary))
      .filter((summary) => listedClusters(summary).length > 0)
      .map((summary) => ({ service: api.serviceOf(summary), rules: rulesIn(summary) }));
  const [members, namespaces, exports, imports, backends, ...summaries] = await Promise.all([
    all(Member),
    all(Namespace),
    live(InternalServiceExport),
    live(InternalServiceImport),
    policy.trafficManager ? live(TrafficManagerBackend) : [],
    ...APIS.map(summariesOf),
  ]);
  return {
    clusters: clustersOf(members, namespaces),
    demands: demandsOf({ members, exports, imports, backends }),
    summaries: summaries.flat(),
    heldExports: exports.filter(isHeld),
  };
}

interface Requests {
  members: readonly Member[];
  exports: readonly InternalServiceExport[];
  imports: readonly InternalServiceImport[];
  backends: readonly TrafficManagerBackend[];
}

function demandsOf({ members, exports, imports, backends }: Requests): Demand[] {
  const exported = byService(
    exports.filter((one) => !referenceProblem(one)),
    exportedService,
  );
  const imported = byService(
    imports.filter((one) => !importProblem(one)),
    importedService,
  );
  const backed = byService(backends, serviceOfBackend);
  // The hub does not know which of them have the namespace.
  const everyone = members
    .filter(mayImport)
    .map(({ metadata }) => metadata.name)
    .sort();
  const clustersIn = (api: Api, records: readonly KubeObject[] = []): string[] =>
    [...new Set(records.filter((one) => apiOf(one) === api).map(clusterOfRecord))].sort();
  return [...exported.keys()].sort().map((name) => ({
    service: splitName(name),
    apis: APIS.map((api) => ({
      exporters: clustersIn(api, exported.get(name)),
      importers: api === STANDARD ? everyone : clustersIn(api, imported.get(name)),
    })).filter(({ exporters }) => exporters.length > 0),
    backends: (backed.get(name) ?? [])
      .map(({ metadata }) => metadata)
      .sort((a, b) => (fullName(a) < fullName(b) ? -1 : 1)),
  }));
}

export const isHeld = (record: InternalServiceExport): boolean =>
  isNotAllowed(record) || awaitedPolicies(record).length > 0;

export const mayImport = (member: Member): boolean => isAgentless(member) && !isDeleting(member);

function byService<T>(
  objects: readonly T[],
  serviceOf: (one: T) => ObjectName | undefined,
): Map<string, T[]> {
  return Map.groupBy(objects, (one) => fullName(serviceOf(one) ?? { namespace: '', name: '' }));
}

const importProblem = (record: InternalServiceImport): string | undefined =>
  recordProblem(record, record.spec.serviceImportReference.clusterId, record.spec.serviceImportReference);
