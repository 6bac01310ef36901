// Taking a cluster out of traffic is one annotation. The rest is waiting for the functions to act on it.
import { Namespace } from '../../api/foreign.ts';
import { isDrained } from '../../api/member.ts';
import { ANNOTATION, clusterOf, hubNamespaceOf } from '../../api/names.ts';
import { fullName, type Kind, type KubeObject } from '../../api/object.ts';
import { EndpointSliceImport } from '../../api/records.ts';
import { TrafficManagerBackend } from '../../api/traffic-manager.ts';
import { definedOnly } from '../../api/values.ts';
import type { KubeClient } from '../../kube/client.ts';
import { apiOf, APIS, subjectOf, type Summary } from '../../model/apis.ts';
import { drainStateOf } from '../../model/dns-drain.ts';
import { drainedClusters, listedClusters } from '../../model/summary.ts';
import { chosenClusters, view } from '../../model/view.ts';
import { unlessNotServed } from '../../runtime/step/errors.ts';
import type { ClusterReader } from '../../runtime/step/step.ts';

export interface Traffic {
  /** What has not caught up yet. */
  pending: string[];
  /** What the cluster goes on serving, because nothing else could. */
  kept: string[];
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
  const { annotations } = namespace.metadata;
  if (changed && !dryRun) {
    await hub.update(Namespace, namespace.metadata, {
      annotations: definedOnly({
        ...annotations,
        [ANNOTATION.drained]: drained ? 'true' : undefined,
      }),
    });
  }
  return { changed };
}

export async function trafficTo(hub: ClusterReader, cluster: string, drained: boolean): Promise<Traffic> {
  const all = async <T extends KubeObject>(kind: Kind<T>): Promise<T[]> =>
    (await hub.list(kind).catch(unlessNotServed)) ?? [];
  const traffic: Traffic = { pending: [], kept: [] };
  const withdrawn = new Map<string, Summary>();
  for (const api of APIS) {
    for (const summary of (await all(api.summary)).filter((one) => listedClusters(one).includes(cluster))) {
      const service = `service ${fullName(api.serviceOf(summary))}`;
      if (drainedClusters(summary).includes(cluster) !== drained) traffic.pending.push(service);
      else if (drained && chosenClusters(view(summary)).includes(cluster)) traffic.kept.push(service);
      else if (drained) withdrawn.set(subjectOf(api, api.serviceOf(summary)), summary);
    }
  }
  // A copy is held until its importer's slice has gone.
  for (const copy of drained ? await all(EndpointSliceImport) : []) {
    const { endpointSliceReference: source, ownerServiceReference: service } = copy.spec;
    const summary = withdrawn.get(subjectOf(apiOf(copy), service));
    const stays = chosenClusters(view(summary, clusterOf(copy.metadata.namespace))).includes(cluster);
    if (summary && source.clusterId.toLowerCase() === cluster && !stays)
      traffic.pending.push(
        `the endpoints of ${fullName(service)} in ${clusterOf(copy.metadata.namespace) ?? ''}`,
      );
  }
  for (const backend of await all(TrafficManagerBackend)) {
    const state = dnsState(backend, cluster, drained);
    if (state) traffic[state].push(`TrafficManagerBackend ${fullName(backend.metadata)}`);
  }
  return { pending: [...new Set(traffic.pending)], kept: [...new Set(traffic.kept)] };
}

function dnsState(
  backend: TrafficManagerBackend,
  cluster: string,
  drained: boolean,
): keyof Traffic | undefined {
  if (!backend.status?.endpoints?.some(({ from }) => from?.cluster === cluster)) return undefined;
  const state = drainStateOf(backend, cluster);
  if (drained && state === 'needed') return 'kept';
  return (state === 'disabled') === drained ? undefined : 'pending';
}
