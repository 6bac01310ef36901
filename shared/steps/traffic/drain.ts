// A drained cluster's endpoints are disabled, but only while its clients have somewhere else to go.
import type { Finding } from '../../api/conditions.ts';
import type { RoutingMethod, TrafficManagerBackend } from '../../api/traffic-manager.ts';
import type { AzureEndpoint } from '../../azure/traffic-manager.ts';
import { DRAINED_PREFIX } from '../../model/dns-drain.ts';
import { isFallback, regionsOf } from './rules.ts';

/** Who would get no answer if only `serving` were enabled. Azure looks past a disabled endpoint, to a wider region or the fallback. */
export function whyNeeded(
  endpoint: AzureEndpoint,
  serving: readonly AzureEndpoint[],
  method: RoutingMethod,
): string | undefined {
  if (serving.length === 0) return 'the profile would have no enabled endpoint';
  if (method === 'Subnet' && !serving.some(isFallback))
    return 'its clients would get no answer; move its subnets, or let another cluster serve with none';
  if (method !== 'Geographic') return undefined;
  const served = new Set(serving.flatMap(regionsOf));
  // A code names a state's country, but not a country's continent.
  const stranded = regionsOf(endpoint).find(
    (region) => !served.has('WORLD') && !served.has(region.replace(/-.*/, '')),
  );
  return (
    stranded && `clients in ${stranded} could get no answer; give that region or WORLD to another cluster`
  );
}

export interface Drain {
  cluster: string;
  /** Why it must keep serving. */
  need: string | undefined;
  /** Azure has its endpoint enabled. */
  isServing: boolean;
}

/** Undefined while none of the backend's clusters is drained. */
function drainFinding(drains: readonly Drain[]): Finding | undefined {
  if (drains.length === 0) return undefined;
  const needed = drains.flatMap(({ cluster, need }) =>
    need ? [`Cluster ${cluster} is drained but keeps serving: ${need}.`] : [],
  );
  const late = drains.filter(({ need, isServing }) => !need && isServing);
  const done = drains.filter(({ need, isServing }) => !need && !isServing).map(({ cluster }) => cluster);
  const message = [
    ...needed,
    ...late.map(({ cluster }) => `The endpoint of cluster ${cluster} is not disabled yet.`),
    ...(done.length > 0 ? [`Disabled in Azure: ${done.join(', ')}.`] : []),
  ].join(' ');
  if (needed.length > 0) return { status: 'False', reason: 'StillNeeded', message };
  return late.length > 0
    ? { status: 'Unknown', reason: 'Pending', message }
    : { status: 'True', reason: 'Drained', message };
}

/** `Drained`, and a condition for each drained cluster. That of a cluster which is back is removed. */
export function drainFindings(
  { status }: TrafficManagerBackend,
  drains: readonly Drain[],
): Record<string, Finding | undefined> {
  const findings: Record<string, Finding | undefined> = { Drained: drainFinding(drains) };
  for (const { type } of status?.conditions ?? [])
    if (type.startsWith(DRAINED_PREFIX)) findings[type] = undefined;
  for (const drain of drains) findings[DRAINED_PREFIX + drain.cluster] = drainFinding([drain]);
  return findings;
}
