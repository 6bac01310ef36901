// The services and DNS backends that a cluster stands behind, and how the commands name them.
import { Member } from '../../api/member.ts';
import { hubNamespaceOf } from '../../api/names.ts';
import { InternalServiceExport } from '../../api/records.ts';
import { conditionOf } from '../../api/conditions.ts';
import { fullName, type Kind, type KubeObject } from '../../api/object.ts';
import { TrafficManagerBackend } from '../../api/traffic-manager.ts';
import { type Api, APIS, type Summary } from '../../model/apis.ts';
import { DRAINED_PREFIX } from '../../model/dns-drain.ts';
import { listedClusters } from '../../model/summary.ts';
import type { Route } from '../../model/view.ts';
import { unlessNotServed } from '../../runtime/step/errors.ts';
import type { ClusterReader } from '../../runtime/step/step.ts';
import { apiName } from '../inspect/hub-view.ts';
import { type Audience, audiencesOf } from '../inspect/sharing.ts';

export async function listAll<T extends KubeObject>(hub: ClusterReader, kind: Kind<T>): Promise<T[]> {
  return (await hub.list(kind).catch(unlessNotServed)) ?? [];
}

export const describeService = (api: Api, summary: Summary): string =>
  `service ${fullName(api.serviceOf(summary))} (${apiName(api)} API)`;

/** By `title`, which names the service. One that policies split is given once for each audience that the cluster reaches. */
export async function servicesFrom(
  hub: ClusterReader,
  cluster: string,
): Promise<(Audience & { title: string })[]> {
  const found = await Promise.all(
    APIS.map(async (api) =>
      (await listAll(hub, api.summary))
        .filter((summary) => listedClusters(summary).includes(cluster))
        .flatMap((summary) => audiencesOf(summary))
        .filter(({ summary }) => listedClusters(summary).includes(cluster))
        .map((one) => ({ ...one, title: describeService(api, one.summary) + one.suffix })),
    ),
  );
  return found.flat().sort((a, b) => a.title.localeCompare(b.title, 'en'));
}

/** Such as ` on port admin, IPv6`. Empty if they are all the routes that there are. */
export function describeRoutes(routes: readonly Route[], all: readonly Route[]): string {
  const without = (matches: (route: Route) => boolean): boolean =>
    all.some((route) => matches(route) && !routes.includes(route));
  if (!without(() => true)) return '';
  const parts = routes.map(({ family, port }) => {
    if (!without((other) => other.family === family)) return family;
    const name = port ? `port ${port}` : 'its unnamed port';
    return without((other) => other.port === port) ? `${name} of ${family}` : name;
  });
  return ` on ${[...new Set(parts)].join(', ')}`;
}

/** The clusters that have an endpoint of it in Azure. */
export const clustersBehind = ({ status }: TrafficManagerBackend): string[] =>
  status?.endpoints?.flatMap(({ from }) => from?.cluster ?? []) ?? [];

/** A rehearsal also makes the endpoints that the real Azure has refused, and these leave them out. */
export async function backendsIn(hub: ClusterReader, real: ClusterReader): Promise<TrafficManagerBackend[]> {
  const present = new Map(
    (await listAll(real, TrafficManagerBackend)).map((one) => [one.metadata.uid, clustersBehind(one)]),
  );
  return (await listAll(hub, TrafficManagerBackend)).map((backend) => {
    const clusters = present.get(backend.metadata.uid) ?? [];
    const endpoints = backend.status?.endpoints?.filter(
      ({ from }) => from && clusters.includes(from.cluster),
    );
    return { ...backend, status: { ...backend.status, endpoints } };
  });
}

export const profileOf = ({ metadata, spec }: TrafficManagerBackend): string =>
  `TrafficManagerProfile ${fullName({ namespace: metadata.namespace, name: spec.profile.name })}`;

export const describeBackend = (backend: TrafficManagerBackend): string =>
  `TrafficManagerBackend ${fullName(backend.metadata)} of ${profileOf(backend)}`;

/** The traffic step's reason, without the opening that says that the cluster is drained. */
export function whyNeededIn(backend: TrafficManagerBackend, cluster: string): string {
  const message = conditionOf(backend, DRAINED_PREFIX + cluster)?.message ?? '';
  return message.replace(/^.*?: /, '').replace(/\.$/, '');
}

/** The hub has no export of it and cannot ask. If it has lost some, importers and Azure still keep their endpoints. */
export async function isUnheardOf(hub: ClusterReader, cluster: string): Promise<boolean> {
  const member = await hub.get(Member, { namespace: '', name: cluster }).catch(unlessNotServed);
  if (!member || member.spec.heartbeatOnly || conditionOf(member, 'Reachable')?.status === 'True')
    return false;
  return (await hub.list(InternalServiceExport, hubNamespaceOf(cluster))).length === 0;
}
