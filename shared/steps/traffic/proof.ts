// The hub is a cache, so an exporter is asked before its record, or the lack of one, changes where clients are sent.
import { ANNOTATION } from '../../api/names.ts';
import { isDeleting, type ObjectName } from '../../api/object.ts';
import type { ExportSpec, InternalServiceExport } from '../../api/records.ts';
import { serviceOfBackend, type TrafficManagerBackend } from '../../api/traffic-manager.ts';
import type { AzureEndpoint } from '../../azure/traffic-manager.ts';
import { APIS, FLEET, STANDARD } from '../../model/apis.ts';
import { mapInTurns } from '../../runtime/step/concurrency.ts';
import type { World } from '../../runtime/step/step.ts';
import { askExporter, isDrainBehind } from '../common/exporter.ts';
import { type Kept, whyKept, whyRecordInDoubt } from '../common/kept.ts';
import { clustersIn, whyPoliciesInDoubt } from './allowed.ts';
import { addressFor, leadsTo, whyNotPublic } from './desired/addresses.ts';
import { isSelected, targetSettingFor } from './desired/candidates.ts';
import { exportingClusters, exportOf } from './exporters.ts';
import { clusterOfEndpoint, endpointOf, owns } from './names.ts';
import type { ObservedBackend } from './observed.ts';
import { isEnabled } from './rules.ts';

interface Doubt {
  kept?: Kept | undefined;
  policyDoubt?: string;
}

/** The clusters whose endpoints stay as they are in Azure, or are not made yet. A settled backend asks nobody. */
export async function readKept(
  world: World,
  { backend, source }: ObservedBackend,
  endpoints: readonly AzureEndpoint[],
): Promise<Pick<ObservedBackend, 'kept' | 'policyDoubt'>> {
  const isShifting = backend.spec.shift && endpoints.some((endpoint) => owns(backend, endpoint));
  if (isDeleting(backend) || 'failure' in source || (backend.spec.weight === 0 && !isShifting))
    return { kept: [] };
  const [service, exporting] = [serviceOfBackend(backend), exportingClusters(source)];
  const present = endpoints.flatMap((one) => (owns(backend, one) ? (clusterOfEndpoint(one) ?? []) : []));
  // A backend that may use nothing may be about to take another's place, by a policy that came with it.
  const hoped = exporting.length === 0 ? source.refused : [];
  const clusters = [...new Set([...exporting, ...present, ...hoped])]
    .filter((one) => isSelected(backend, one))
    .sort();
  const doubts = await mapInTurns(clusters, async (cluster): Promise<Doubt> => {
    const record = exporting.includes(cluster) ? exportOf(cluster, source) : undefined;
    const subject = { backend, cluster, actual: endpointOf(backend, cluster, endpoints) };
    const isRefused = source.refused.includes(cluster);
    const isArriving = !subject.actual && !!record?.spec && isUsable(subject, record.spec);
    const listing = source.summaries.filter((one) => clustersIn(one).includes(cluster));
    // Without a summary, a refusal is the record's own verdict, and an arrival needs that no policy names the service.
    const relied = !isArriving ? source.summaries : listing.length === 0 ? [undefined] : listing;
    const policyDoubt =
      isRefused || isArriving ? await whyPoliciesInDoubt(world, service, relied) : undefined;
    if (policyDoubt) return { kept: { cluster, reason: 'HubBehind', isPassing: true }, policyDoubt };
    // A policy needs no word from the cluster that it refuses.
    if (isRefused) return {};
    if (record?.spec) return { kept: await whyInDoubt(world, subject, record) };
    return {
      kept: subject.actual
        ? await whyKeptInAnyApi(world, cluster, service)
        : { cluster, reason: 'HubBehind' },
    };
  });
  return {
    kept: doubts.flatMap(({ kept }) => kept ?? []),
    policyDoubt: doubts.find(({ policyDoubt }) => policyDoubt)?.policyDoubt,
  };
}

/** A backup may be from before a drain, or from during one. Only a cluster whose endpoint would switch is asked. */
export async function withTrueDrains(
  world: World,
  observed: ObservedBackend,
  endpoints: readonly AzureEndpoint[],
): Promise<ObservedBackend> {
  const { backend, source } = observed;
  if ('failure' in source) return observed;
  const truths = await mapInTurns(source.listed, async (cluster) => {
    const [actual, isDrained] = [endpointOf(backend, cluster, endpoints), source.drained.includes(cluster)];
    const isWrong =
      !!actual &&
      isEnabled(actual) === isDrained &&
      (await isDrainBehind(world, { cluster, service: serviceOfBackend(backend), apis: APIS }, isDrained));
    return isDrained !== isWrong;
  });
  return { ...observed, source: { ...source, drained: source.listed.filter((_cluster, at) => truths[at]) } };
}

async function whyKeptInAnyApi(
  world: World,
  cluster: string,
  service: ObjectName,
): Promise<Kept | undefined> {
  const kept = await Promise.all(APIS.map((api) => whyKept(api, world, cluster, service)));
  if (!kept.includes(undefined)) return kept.find((one) => one?.reason === 'HubBehind') ?? kept[0];
  // Without the cluster's own word the proof is the hub's, which has it only in the API that the cluster used.
  const answers = await Promise.all(APIS.map((api) => askExporter(api, world, cluster, service)));
  const hasAnswered = answers.some(({ state }) => state === 'exporting' || state === 'withdrawn');
  return kept.find((one) => one && (hasAnswered || one.reason === 'HubBehind'));
}

interface Subject {
  backend: TrafficManagerBackend;
  cluster: string;
  actual: AzureEndpoint | undefined;
}

const isWanted = (spec: ExportSpec): boolean => spec.weight !== 0 && !whyNotPublic(spec);

const isUsable = ({ backend, cluster, actual }: Subject, spec: ExportSpec): boolean =>
  isWanted(spec) && typeof addressFor(targetSettingFor(backend, cluster), spec, { actual }) === 'object';

async function whyInDoubt(
  world: World,
  subject: Subject,
  record: InternalServiceExport,
): Promise<Kept | undefined> {
  const [{ backend, cluster, actual }, { spec, metadata }] = [subject, record];
  if (!spec) return undefined;
  const isStillThere = isWanted(spec) && !!actual && leadsTo(actual, spec);
  // Only the backend's own spec can then change it.
  if (actual ? isStillThere : !isUsable(subject, spec)) return undefined;
  if (isWanted(spec) && !isUsable(subject, spec) && ANNOTATION.publicIpUnknown in metadata.annotations)
    return { cluster, reason: 'HubBehind' };
  const [api, service] = [STANDARD.owns(record) ? STANDARD : FLEET, serviceOfBackend(backend)];
  const kept = await whyRecordInDoubt(api, world, cluster, service);
  // A cluster that is down can still be given an endpoint, which Azure then probes.
  if (kept?.reason === 'ClusterUnreachable') return actual && kept;
  // Its expiry is nothing to Traffic Manager.
  const isSilent = !kept && actual && (await askExporter(api, world, cluster, service)).state === 'silent';
  return isSilent ? { cluster, reason: 'ClusterUnreachable' } : kept;
}
