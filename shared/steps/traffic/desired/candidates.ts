// The endpoint that one export would have under one backend's settings, before other endpoints are considered.
import { isIP } from 'node:net';
import { isObjectName, quote } from '../../../api/names.ts';
import type { InternalServiceExport } from '../../../api/records.ts';
import type { EndpointSettings, RoutingMethod, TrafficManagerBackend } from '../../../api/traffic-manager.ts';
import type { AzureEndpoint } from '../../../azure/traffic-manager.ts';
import { endpointName, nameOf } from '../names.ts';
import { fullType, isExternal, targetKindOf } from '../rules.ts';
import { subnetsOf } from '../subnets.ts';

export interface Exporter {
  cluster: string;
  spec: NonNullable<InternalServiceExport['spec']>;
  isDrained: boolean;
}

export interface Candidate {
  backend: TrafficManagerBackend;
  name: string;
  cluster: string;
  exportWeight: number;
  isDrained: boolean;
  /** Its target, and the setting that the routing method reads, unless that is a weight or a priority. */
  route: AzureEndpoint;
  actual: AzureEndpoint | undefined;
  /** Its route in Azure, at the address that its load balancer has now. For when it cannot have `route`. */
  standing: AzureEndpoint | undefined;
}

export interface Unusable {
  cluster: string;
  cause: string;
}

type Target = NonNullable<EndpointSettings['target']>;

const REFERENCE_FIELDS = ['profile', 'backend', 'weight'];

export const isPlainBackend = ({ spec }: TrafficManagerBackend): boolean =>
  Object.keys(spec).every((field) => REFERENCE_FIELDS.includes(field));

export function ownSettings({ spec }: TrafficManagerBackend, cluster: string): EndpointSettings | undefined {
  return spec.clusters?.find(({ name }) => name === cluster);
}

export function isSelected(backend: TrafficManagerBackend, cluster: string): boolean {
  return backend.spec.otherClusters !== 'Exclude' || ownSettings(backend, cluster) !== undefined;
}

const settingsFor = (backend: TrafficManagerBackend, cluster: string): EndpointSettings => ({
  ...backend.spec,
  ...ownSettings(backend, cluster),
});

/** The part of a cluster's route that needs no export: its name, and the clients that it is to serve. */
export function claimsOf(
  backend: TrafficManagerBackend,
  cluster: string,
  method: RoutingMethod,
): AzureEndpoint {
  const { regions, subnets = [] } = settingsFor(backend, cluster);
  return {
    name: endpointName(backend, cluster),
    ...(method === 'Geographic' && { geoMapping: regions }),
    ...(method === 'Subnet' && { subnets: subnetsOf(subnets) }),
  };
}

function whyNotPublic({ type, isInternalLoadBalancer, weight = 1 }: Exporter['spec']): string | undefined {
  if (type !== 'LoadBalancer') return `the Service's type is ${quote(type ?? '')}, and must be LoadBalancer`;
  if (isInternalLoadBalancer) return 'the Service has an internal load balancer, and needs a public one';
  if (weight < 0 || !Number.isSafeInteger(weight)) return `its weight ${weight} is out of range`;
  return undefined;
}

/** Text says why there is none. */
function addressFor(target: Target, spec: Exporter['spec']): AzureEndpoint | string {
  const { ip = '', hostname = '' } = spec.loadBalancer ?? {};
  const type = fullType('ExternalEndpoints');
  if (target === 'IP') {
    if (isIP(ip)) return { type, target: ip };
    return `its load balancer has no IP address${hostname ? '; set target to Hostname' : ' yet'}`;
  }
  if (target === 'Hostname') {
    if (isObjectName(hostname.toLowerCase())) return { type, target: hostname };
    return `its load balancer has no hostname${ip ? '; set target to IP' : ' yet'}`;
  }
  if (!spec.publicIPResourceID) {
    const hint = hostname || ip ? `; outside Azure, set target to ${hostname ? 'Hostname' : 'IP'}` : '';
    return `the Service has no Azure public IP yet${hint}`;
  }
  if (!spec.isDNSLabelConfigured)
    return 'its public IP has no DNS label; set service.beta.kubernetes.io/azure-dns-label-name on the Service';
  return { type: fullType('AzureEndpoints'), targetResourceId: spec.publicIPResourceID };
}

function targetSettingOf(actual: AzureEndpoint): Target {
  if (!isExternal(actual)) return 'AzurePublicIP';
  return targetKindOf(actual) === 'a DNS name' ? 'Hostname' : 'IP';
}

/** The route that an endpoint has in Azure. */
export function routeOf(actual: AzureEndpoint): AzureEndpoint {
  const { type, target, targetResourceId, endpointLocation, geoMapping, subnets } = actual;
  const address = isExternal(actual) ? { target, endpointLocation } : { targetResourceId };
  return { name: nameOf(actual), type, ...address, geoMapping, subnets };
}

function standingRoute(actual: AzureEndpoint, spec: Exporter['spec']): AzureEndpoint {
  const address = addressFor(targetSettingOf(actual), spec);
  const canFollow = typeof address !== 'string' && targetKindOf(address) === targetKindOf(actual);
  return { ...routeOf(actual), ...(canFollow && address) };
}

/** Both are given when a working endpoint is told to take a kind of target that its export lacks: it keeps the one it has. */
export function candidateFor(
  backend: TrafficManagerBackend,
  { cluster, spec, isDrained }: Exporter,
  endpoints: readonly AzureEndpoint[],
  method: RoutingMethod,
): { candidate?: Candidate; unusable?: Unusable } {
  const cause = whyNotPublic(spec);
  if (cause) return { unusable: { cluster, cause } };
  const { target = 'AzurePublicIP', location } = settingsFor(backend, cluster);
  const name = endpointName(backend, cluster);
  const actual = endpoints.find((endpoint) => nameOf(endpoint) === name);
  const standing = actual && standingRoute(actual, spec);
  const common = { backend, name, cluster, exportWeight: spec.weight ?? 1, isDrained, actual, standing };
  const address = addressFor(target, spec);
  if (typeof address === 'string') {
    const stays = actual && standing && targetSettingOf(actual) !== target;
    return {
      unusable: { cluster, cause: address },
      ...(stays && { candidate: { ...common, route: standing } }),
    };
  }
  const route = {
    ...claimsOf(backend, cluster, method),
    ...address,
    ...(method === 'Performance' && isExternal(address) && { endpointLocation: location }),
  };
  return { candidate: { ...common, route } };
}
