// Which backend takes over the endpoints of one that has gone. They keep their names: a renamed endpoint would be a
// new one to Azure, which forgets that it fails its probes and sends it traffic.
import { ANNOTATION } from '../../../api/names.ts';
import { isDeleting } from '../../../api/object.ts';
import { TrafficManagerBackend } from '../../../api/traffic-manager.ts';
import type { AzureEndpoint } from '../../../azure/traffic-manager.ts';
import { type Action, ensure, targetOf } from '../../../runtime/step/plan.ts';
import { isSelected } from '../desired/candidates.ts';
import { clusterOfEndpoint, notedUidsOf, originOf, owns, servicePartOf } from '../names.ts';
import type { ObservedBackend } from '../observed.ts';
import { noteFrom } from '../report.ts';
import { isEnabled } from '../rules.ts';

/** The uids whose endpoints each backend would take. That those have gone, only a list of all backends can prove. */
export function successions(
  backends: readonly ObservedBackend[],
  endpoints: readonly AzureEndpoint[],
): Map<TrafficManagerBackend, string[]> {
  const owned = endpoints.filter((endpoint) => backends.some(({ backend }) => owns(backend, endpoint)));
  const orphans = Map.groupBy(
    endpoints.filter((endpoint) => !owned.includes(endpoint)),
    (endpoint) => originOf(endpoint)?.uid,
  );
  const taken = new Map<TrafficManagerBackend, string[]>();
  for (const [uid, left] of orphans) {
    if (!uid) continue;
    const [heir] = backends
      .map((one) => ({ backend: one.backend, claim: claimOf(one, uid, left, owned) }))
      .filter(({ claim }) => claim > 0)
      .sort((a, b) => b.claim - a.claim);
    if (heir) taken.set(heir.backend, [...(taken.get(heir.backend) ?? []), uid]);
  }
  return taken;
}

/** 0 for none. Several backends may share a service, and come back in any order. */
function claimOf(
  { backend, source }: ObservedBackend,
  uid: string,
  left: readonly AzureEndpoint[],
  owned: readonly AzureEndpoint[],
): number {
  const isOfService = (endpoint: AzureEndpoint): boolean =>
    originOf(endpoint)?.service === servicePartOf(backend);
  if (isDeleting(backend) || !left.every(isOfService)) return 0;
  const remembered = backend.status?.endpoints?.map((entry) => originOf(entry)?.uid) ?? [];
  if ([...remembered, ...notedUidsOf(backend)].includes(uid)) return Number.MAX_SAFE_INTEGER;
  // It would delete them, perhaps just before their own backend comes back. So another service must have the traffic.
  const isReplaced = owned.some((endpoint) => isEnabled(endpoint) && !isOfService(endpoint));
  if (backend.spec.weight === 0 && !isReplaced) return 0;
  const isNew = !owned.some((endpoint) => owns(backend, endpoint));
  const wanted = left
    .flatMap((endpoint) => clusterOfEndpoint(endpoint) ?? [])
    .filter((cluster) => isSelected(backend, cluster))
    .filter((cluster) => isNew || ('listed' in source && source.listed.includes(cluster)));
  // Of equals, one that has yet to get the endpoints that it asks for.
  return wanted.length > 0 ? wanted.length + Number(isNew && backend.spec.weight > 0) / 2 : 0;
}

/** Notes on each successor whose endpoints it now owns, so that no later pass needs the list. */
export function takeOverEndpoints(
  backends: readonly ObservedBackend[],
  endpoints: readonly AzureEndpoint[],
): Action[][] {
  const kind = TrafficManagerBackend;
  const taken = [...successions(backends, endpoints)];
  const notes = taken.map(([backend, uids]): Action => {
    const message = `Took over the endpoints of the earlier backend with uid ${uids.join(', ')}.`;
    return { type: 'event', target: targetOf(kind, backend), note: noteFrom(kind, 'TookOver', { message }) };
  });
  const writes = taken.flatMap(([backend, uids]) => {
    const held = endpoints.flatMap((one) => (owns(backend, one) ? (originOf(one)?.uid ?? []) : []));
    const value = [...new Set([backend.metadata.uid, ...held, ...uids])].join();
    return ensure(kind, backend, { annotations: { [ANNOTATION.endpointOwners]: value } });
  });
  return writes.length > 0 ? [writes, notes] : [];
}
