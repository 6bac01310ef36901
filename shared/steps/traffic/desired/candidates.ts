// The endpoint that one export would have under one backend's settings, before other endpoints are considered.
import type { ExportSpec } from '../../../api/records.ts';
import {
  type EndpointSettings,
  isCrossNamespace,
  type RoutingMethod,
  type TrafficManagerBackend,
} from '../../../api/traffic-manager.ts';
import type { AzureEndpoint } from '../../../azure/traffic-manager.ts';
import { endpointName, endpointOf, nameOf } from '../names.ts';
import { isEnabled, isExternal, targetKindOf } from '../rules.ts';
import { subnetsOf } from '../subnets.ts';
import { addressFor, type Target, targetSettingOf, whyNotPublic } from './addresses.ts';

export interface Exporter {
  cluster: string;
  /** Undefined while the hub's word on it is in doubt. Its endpoint then keeps its address, and none is made. */
  spec: ExportSpec | undefined;
  /** Undefined while no summary lists it. */
  isDrained: boolean | undefined;
  isExpired: boolean;
  /** Their names. Known only while the profile has a drained cluster. */
  readyPorts: string[] | undefined;
}

export interface Candidate extends Pick<Exporter, 'cluster' | 'isExpired' | 'readyPorts'> {
  backend: TrafficManagerBackend;
  name: string;
  /** Undefined if neither the hub's record nor the backend's status tells it. */
  exportWeight: number | undefined;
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

const REFERENCE_FIELDS = ['profile', 'backend', 'weight'];

export const isPlainBackend = (backend: TrafficManagerBackend): boolean =>
  !isCrossNamespace(backend) && Object.keys(backend.spec).every((field) => REFERENCE_FIELDS.includes(field));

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

export const targetSettingFor = (backend: TrafficManagerBackend, cluster: string): Target =>
  settingsFor(backend, cluster).target ?? 'AzurePublicIP';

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

/** The route that an endpoint has in Azure. */
export function routeOf(actual: AzureEndpoint): AzureEndpoint {
  const { type, target, targetResourceId, endpointLocation, geoMapping, subnets } = actual;
  const address = isExternal(actual) ? { target, endpointLocation } : { targetResourceId };
  return { name: nameOf(actual), type, ...address, geoMapping, subnets };
}

function standingRoute(actual: AzureEndpoint, spec: ExportSpec): AzureEndpoint {
  const address = addressFor(targetSettingOf(actual), spec, { actual });
  const canFollow = typeof address !== 'string' && targetKindOf(address) === targetKindOf(actual);
  return { ...routeOf(actual), ...(canFollow && address) };
}

interface Scene {
  endpoints: readonly AzureEndpoint[];
  method: RoutingMethod;
  /** Of the addresses that the profile takes. Undefined if it takes both. */
  family?: number | undefined;
}

/** Both are given when a working endpoint is told to take a kind of target that its export lacks: it keeps the one it has. */
export function candidateFor(
  backend: TrafficManagerBackend,
  { spec, ...exporter }: Exporter,
  { endpoints, method, family }: Scene,
): { candidate?: Candidate; unusable?: Unusable } {
  const { cluster } = exporter;
  const cause = spec && whyNotPublic(spec);
  if (cause) return { unusable: { cluster, cause } };
  const actual = endpointOf(backend, cluster, endpoints);
  const name = actual ? nameOf(actual) : endpointName(backend, cluster);
  const standing = actual && (spec ? standingRoute(actual, spec) : routeOf(actual));
  const lastWeight = backend.status?.endpoints?.find((entry) => entry.name === name)?.from?.weight ?? 0;
  const at = (route: AzureEndpoint): Candidate => ({
    ...exporter,
    backend,
    name,
    exportWeight: spec ? (spec.weight ?? 1) : lastWeight > 0 ? lastWeight : undefined,
    isDrained: exporter.isDrained ?? (!!actual && !isEnabled(actual)),
    route,
    actual,
    standing,
  });
  const { location } = settingsFor(backend, cluster);
  const routeTo = ({ type, target, targetResourceId }: AzureEndpoint): AzureEndpoint => ({
    ...claimsOf(backend, cluster, method),
    name,
    type,
    ...(targetResourceId ? { targetResourceId } : { target }),
    ...(method === 'Performance' && !targetResourceId && { endpointLocation: location }),
  });
  if (!spec) return standing ? { candidate: at(routeTo(standing)) } : {};

  const target = targetSettingFor(backend, cluster);
  const address = addressFor(target, spec, { actual, family });
  if (typeof address !== 'string') return { candidate: at(routeTo(address)) };
  const stays = actual && standing && targetSettingOf(actual) !== target;
  return { unusable: { cluster, cause: address }, ...(stays && { candidate: at(standing) }) };
}
