// The fleet at a glance, from the hub's objects alone.
import { conditionOf, type HasConditions } from '../../api/conditions.ts';
import { Namespace } from '../../api/foreign.ts';
import { isDrained, isExpired, type Member } from '../../api/member.ts';
import { clusterOf } from '../../api/names.ts';
import { fullName, isDeleting } from '../../api/object.ts';
import type { InternalServiceImport } from '../../api/records.ts';
import {
  type EndpointStatus,
  type RoutingMethod,
  TrafficManagerBackend,
  TrafficManagerProfile,
} from '../../api/traffic-manager.ts';
import { clusterOfRecord } from '../../model/records.ts';
import { whyUnusable } from '../../model/routing/reasons.ts';
import {
  isNotAllowed,
  NOT_ALLOWED,
  POLICIES_UNAVAILABLE,
  rememberedPolicies,
} from '../../model/sharing/allowed.ts';
import { importersOf, listedClusters, rulesIn } from '../../model/summary.ts';
import { viewsOf } from '../../model/view.ts';
import {
  apiName,
  type HubService,
  type Objects,
  participantsOf,
  servicesOf,
  servingOf,
} from '../inspect/hub-view.ts';
import { whyUnjudged } from '../inspect/sharing.ts';

export interface MemberStatus {
  name: string;
  /** `Agents` for a cluster that runs its own, of which the hub knows no more. */
  state: string;
  drained: boolean;
  expired: boolean;
  network?: string;
  message?: string;
  exports: number;
  imports: number;
}

export interface ServiceStatus {
  namespace: string;
  name: string;
  api: 'fleet' | 'standard';
  exporters: string[];
  importers: string[];
  readyEndpoints: number;
  conflicts: string[];
  /** The importers that can use none of its exporters, if there are any. */
  cutOff?: string[];
  /** Only if policies have a say in it. */
  sharing?: {
    policies: string[];
    refusedExporters: string[];
    /** Those that asked. An importer of the standard API does not. */
    refusedImporters: string[];
    /** Why nothing new is allowed just now. */
    unavailable?: string;
  };
}

export interface ShareStatus {
  backend: string;
  cluster: string;
  /** Of the DNS answers, from 0 to 1. Absent where that depends on who asks. */
  share?: number;
  health?: string;
  drained: boolean;
}

export interface ProfileStatus {
  namespace: string;
  name: string;
  dnsName?: string;
  routingMethod: RoutingMethod;
  health: string;
  endpoints: ShareStatus[];
  problems: string[];
}

export interface Status {
  /** Why the rest may be out of date. */
  warning?: string;
  members: MemberStatus[];
  services: ServiceStatus[];
  profiles: ProfileStatus[];
}

function stateOf(member: Member | undefined): Pick<MemberStatus, 'state' | 'message'> {
  if (!member) return { state: 'Agents' };
  if (isDeleting(member)) return { state: 'Leaving' };
  const trouble = ['Joined', 'Reachable']
    .map((type) => conditionOf(member, type))
    .find((one) => one?.status === 'False');
  if (trouble) return { state: trouble.reason, message: trouble.message };
  return { state: conditionOf(member, 'Reachable') ? 'Reachable' : 'Pending' };
}

function policyStatus({ summary, exports, imports }: HubService): ServiceStatus['sharing'] {
  const answered = (reason: string): InternalServiceImport[] =>
    imports.filter((one) => conditionOf(one, 'Imported')?.reason === reason);
  const refused = exports.filter(isNotAllowed);
  // With every export refused there is no summary.
  const policies = [
    ...new Set([...rulesIn(summary).map(({ name }) => name), ...refused.flatMap(rememberedPolicies)]),
  ];
  const [waiting] = [
    ...exports.flatMap((one) => whyUnjudged(one) ?? []),
    ...answered(POLICIES_UNAVAILABLE).flatMap((one) => conditionOf(one, 'Imported') ?? []),
  ];
  if (policies.length === 0 && !waiting) return undefined;
  return {
    policies,
    refusedExporters: refused.map(clusterOfRecord).sort(),
    refusedImporters: answered(NOT_ALLOWED).map(clusterOfRecord).sort(),
    unavailable: waiting?.message,
  };
}

function serviceStatus(service: HubService): ServiceStatus {
  const { namespace, name, api, summary, exports } = service;
  const viewOf = viewsOf(summary);
  const cutOff = importersOf(summary)
    .filter((importer) => whyUnusable(viewOf(importer)))
    .sort();
  const sharing = policyStatus(service);
  return {
    namespace,
    name,
    api: apiName(api),
    exporters: listedClusters(summary).sort(),
    importers: importersOf(summary).sort(),
    readyEndpoints: servingOf(service).readyEndpoints,
    conflicts: exports
      .filter((one) => conditionOf(one, 'Conflict')?.status === 'True' && !isNotAllowed(one))
      .map(clusterOfRecord)
      .sort(),
    ...(cutOff.length > 0 && { cutOff }),
    ...(sharing && { sharing }),
  };
}

/** As Azure answers: only enabled endpoints, and of those the healthy ones unless none is. */
function sharesOf(method: RoutingMethod, endpoints: readonly EndpointStatus[]): (number | undefined)[] {
  if (method !== 'Weighted' && method !== 'Priority')
    return endpoints.map(({ drained }) => (drained ? 0 : undefined));
  const enabled = endpoints.filter(({ drained, health }) => !drained && health !== 'Stopped');
  const healthy = enabled.filter(({ health }) => health !== 'Degraded');
  const served = healthy.length > 0 ? healthy : enabled;
  const first = served.toSorted((a, b) => (a.priority ?? 0) - (b.priority ?? 0))[0];
  const weights = endpoints.map((one) =>
    method === 'Priority' ? Number(one === first) : served.includes(one) ? (one.weight ?? 1) : 0,
  );
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  return weights.map((weight) => weight / (total || 1));
}

function problemOf(object: HasConditions, type: string, what: string): string[] {
  const condition = conditionOf(object, type);
  return condition?.status === 'True'
    ? []
    : [`${what}: ${condition?.message ?? 'Fleetwire has not looked at it yet.'}`];
}

function profileStatus(
  profile: TrafficManagerProfile,
  backends: readonly TrafficManagerBackend[],
): ProfileStatus {
  const { routingMethod = 'Weighted' } = profile.spec;
  const endpoints = backends.flatMap(({ metadata, status }) =>
    (status?.endpoints ?? []).map((one) => ({ ...one, backend: metadata.name })),
  );
  const shares = sharesOf(routingMethod, endpoints);
  const unprogrammed = problemOf(profile, 'Programmed', 'Not programmed');
  return {
    namespace: profile.metadata.namespace,
    name: profile.metadata.name,
    dnsName: profile.status?.dnsName,
    routingMethod,
    health: conditionOf(profile, 'Healthy')?.reason ?? 'Unknown',
    endpoints: endpoints.map(({ backend, from, health, drained = false }, index) => ({
      backend,
      cluster: from?.cluster ?? '',
      share: shares[index],
      health,
      drained,
    })),
    problems:
      unprogrammed.length > 0
        ? unprogrammed
        : backends.flatMap((one) => problemOf(one, 'Accepted', `Backend ${one.metadata.name}`)),
  };
}

export function statusOf(hub: Objects, namespace: string | undefined): Status {
  const services = servicesOf(hub)
    .filter((one) => !namespace || one.namespace === namespace)
    .map(serviceStatus);
  const tally = (field: 'exporters' | 'importers'): Map<string, string[]> =>
    Map.groupBy(
      services.flatMap((one) => one[field]),
      (name) => name,
    );
  const [exported, imported] = [tally('exporters'), tally('importers')];
  const drained = hub
    .objects(Namespace)
    .filter(isDrained)
    .map(({ metadata }) => clusterOf(metadata.name));
  const backends = Map.groupBy(hub.objects(TrafficManagerBackend, namespace), ({ metadata, spec }) =>
    fullName({ ...metadata, name: spec.profile.name }),
  );
  return {
    members: participantsOf(hub).map(({ name, member }) => ({
      name,
      ...stateOf(member),
      drained: drained.includes(name),
      expired: !!member && isExpired(member),
      network: member?.spec.network,
      exports: exported.get(name)?.length ?? 0,
      imports: imported.get(name)?.length ?? 0,
    })),
    services,
    profiles: hub
      .objects(TrafficManagerProfile, namespace)
      .sort((a, b) => fullName(a.metadata).localeCompare(fullName(b.metadata), 'en'))
      .map((profile) => profileStatus(profile, backends.get(fullName(profile.metadata)) ?? [])),
  };
}
