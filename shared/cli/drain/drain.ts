// Taking a cluster out of traffic is one annotation. The rest is waiting for the functions to act on it.
import { Namespace } from '../../api/foreign.ts';
import { conditionOf } from '../../api/conditions.ts';
import { isActive, isDrained, Member } from '../../api/member.ts';
import { ANNOTATION, hubNamespaceOf } from '../../api/names.ts';
import { fullName, isDeleting, type ObjectName } from '../../api/object.ts';
import { EndpointSliceExport, EndpointSliceImport } from '../../api/records.ts';
import { serviceOfBackend, TrafficManagerBackend } from '../../api/traffic-manager.ts';
import { same } from '../../api/values.ts';
import type { KubeClient } from '../../kube/client.ts';
import { apiOf, APIS, subjectOf, type Summary } from '../../model/apis.ts';
import { drainStateOf } from '../../model/dns-drain.ts';
import { clusterOfRecord, sliceProblem, sourceOfCopy } from '../../model/records.ts';
import { inView } from '../../model/slice-content.ts';
import {
  clustersThatAre,
  copyImportersOf,
  directImportersOf,
  listedClusters,
  readyPortsIn,
} from '../../model/summary.ts';
import { viewsOf } from '../../model/view.ts';
import type { ClusterReader } from '../../runtime/step/step.ts';
import { clustersBehind, listAll } from '../forecast/dependents.ts';
import { type DrainEffects, drainEffects, NO_EFFECTS } from './effects.ts';

export interface Traffic extends DrainEffects {
  /** What has not caught up yet. */
  pending: string[];
}

export async function markDrained(
  hub: KubeClient,
  name: string,
  { drained, dryRun }: { drained: boolean; dryRun: boolean },
): Promise<{ changed: boolean }> {
  const namespace = await hub.get(Namespace, { namespace: '', name: hubNamespaceOf(name) });
  if (!namespace)
    throw new Error(`${name} is not in the fleet: ${hub.title} has no namespace ${hubNamespaceOf(name)}`);
  const changed = isDrained(namespace) !== drained;
  // This one key alone, because the functions count the drains in another.
  if (changed && !dryRun)
    await hub.annotate(Namespace, namespace.metadata, { [ANNOTATION.drained]: drained ? 'true' : undefined });
  return { changed };
}

export async function trafficTo(hub: ClusterReader, cluster: string, drained: boolean): Promise<Traffic> {
  const pending: string[] = [];
  const drainedAnyway = new Set<string>();
  const summaries = new Map<string, Summary>();
  // A cluster is often drained because it is down, and then its own slices send it nothing.
  const isAwaited = (member: Member): boolean =>
    isActive(member) &&
    !(drained && member.metadata.name === cluster && conditionOf(member, 'Reachable')?.status === 'False');
  const members = new Set(
    (await listAll(hub, Member)).filter(isAwaited).map(({ metadata }) => metadata.name),
  );
  const behind = (service: ObjectName, importer: string): void =>
    void pending.push(`the endpoints of ${fullName(service)} in ${importer}`);
  for (const api of APIS) {
    for (const summary of (await listAll(hub, api.summary)).filter((one) =>
      listedClusters(one).includes(cluster),
    )) {
      const service = api.serviceOf(summary);
      // Until the exporters' readiness is noted, the view takes each to be able to replace this one.
      if (clustersThatAre(summary, 'ExportDrained').includes(cluster)) drainedAnyway.add(fullName(service));
      if (
        clustersThatAre(summary, 'Drained').includes(cluster) !== drained ||
        (drained && !readyPortsIn(summary))
      ) {
        pending.push(`service ${fullName(service)}`);
        continue;
      }
      const viewOf = viewsOf(summary);
      for (const [importer, applied] of directImportersOf(summary))
        if (members.has(importer) && applied !== viewOf(importer).revision) behind(service, importer);
      if (copyImportersOf(summary).length > 0) summaries.set(subjectOf(api, service), summary);
    }
  }
  // Of a cluster that runs its own agents the hub knows only its copies. One is held until its slice has gone.
  const records = summaries.size > 0 ? await hub.list(EndpointSliceExport, hubNamespaceOf(cluster)) : [];
  const copies = Map.groupBy(records.length > 0 ? await listAll(hub, EndpointSliceImport) : [], (copy) =>
    fullName(sourceOfCopy(copy)),
  );
  for (const record of records.filter((one) => !isDeleting(one) && !sliceProblem(one))) {
    const service = record.spec.ownerServiceReference;
    const summary = summaries.get(subjectOf(apiOf(record), service));
    const viewOf = viewsOf(summary);
    for (const importer of copyImportersOf(summary)) {
      const wanted = inView(viewOf(importer), cluster, record.spec);
      const copy = copies.get(fullName(record.metadata))?.find((one) => clusterOfRecord(one) === importer);
      if (wanted ? !copy || isDeleting(copy) || !same(copy.spec.ports, wanted.ports) : copy)
        behind(service, importer);
    }
  }
  for (const backend of await listAll(hub, TrafficManagerBackend)) {
    const state = drainStateOf(backend, cluster);
    const staysDrained = drained || drainedAnyway.has(fullName(serviceOfBackend(backend)));
    if (clustersBehind(backend).includes(cluster) && state === (staysDrained ? 'serving' : 'disabled'))
      pending.push(`TrafficManagerBackend ${fullName(backend.metadata)}`);
  }
  const effects = drained ? await drainEffects(hub, cluster) : NO_EFFECTS;
  return { pending: [...new Set(pending)], ...effects };
}
