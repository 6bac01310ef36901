// A drained cluster's endpoints are disabled, but only while its clients have somewhere else to go.
import type { Finding } from '../../api/conditions.ts';
import { quote } from '../../api/names.ts';
import { isSameName } from '../../api/object.ts';
import {
  type RoutingMethod,
  serviceOfBackend,
  type TrafficManagerBackend,
} from '../../api/traffic-manager.ts';
import type { AzureEndpoint } from '../../azure/traffic-manager.ts';
import { DRAINED_PREFIX } from '../../model/dns-drain.ts';
import type { Candidate } from './desired/candidates.ts';
import { nameOf } from './names.ts';
import { isDegraded, isEnabled, isFallback, regionsOf, sameTarget } from './rules.ts';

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

const FAILS_PROBES = "fails Azure's probes";

/** Why it cannot take the drained one's clients, to follow its name in a sentence. */
function whyUnfit(other: Candidate, drained: Candidate): string | undefined {
  const { actual, route, readyPorts } = other;
  if (other.isExpired) return 'has expired';
  // The result of a probe of its old address says nothing.
  if (actual && isDegraded(actual) && sameTarget(actual, route)) return FAILS_PROBES;
  // What the hub has lost neither lets a drain begin nor undoes one.
  if (!readyPorts)
    return drained.actual && !isEnabled(drained.actual) ? undefined : 'is not known to have ready endpoints';
  if (readyPorts.length === 0) return 'has no ready endpoints';
  if (!isSameName(serviceOfBackend(other.backend), serviceOfBackend(drained.backend))) return undefined;
  const lacking = drained.readyPorts?.find((port) => !readyPorts.includes(port));
  return lacking === undefined ? undefined : `has no ready endpoints for port ${quote(lacking)}`;
}

interface Scene {
  admitted: readonly Candidate[];
  /** The endpoints that this pass does not change. */
  fixed: readonly AzureEndpoint[];
  method: RoutingMethod;
  describe: (endpoint: AzureEndpoint) => string;
}

/** Why a drained cluster must keep serving, if it must, and the names of the endpoints that could replace it. */
export function judgeDrain(
  drained: Candidate,
  { admitted, fixed, method, describe }: Scene,
): { need: string | undefined; replacements: string[] } {
  const others = [
    ...fixed
      .filter(isEnabled)
      .map((route) => ({ route, flaw: isDegraded(route) ? FAILS_PROBES : undefined })),
    ...admitted
      .filter(({ isDrained }) => !isDrained)
      .map((one) => ({ route: one.route, flaw: whyUnfit(one, drained) })),
  ];
  const fit = others.flatMap(({ route, flaw }) => (flaw ? [] : [route]));
  const replacements = fit.map(nameOf);
  if (!whyNeeded(drained.route, fit, method)) return { need: undefined, replacements };
  const flaws = others
    .flatMap(({ route, flaw }) =>
      flaw && !whyNeeded(drained.route, [...fit, route], method) ? `${describe(route)} ${flaw}` : [],
    )
    .sort();
  const all = others.map(({ route }) => route);
  const need =
    flaws.join(', and ') || (whyNeeded(drained.route, all, method) ?? whyNeeded(drained.route, fit, method));
  return { need, replacements };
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
