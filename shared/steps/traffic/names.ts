// How our objects and their Azure resources find each other.
import { quote } from '../../api/names.ts';
import type { TrafficManagerBackend, TrafficManagerProfile } from '../../api/traffic-manager.ts';
import type { AzureEndpoint, ProfileAddress } from '../../azure/traffic-manager.ts';

// Azure ignores case, and changes it.
export const sameText = (a: string | undefined, b: string | undefined): boolean =>
  a?.toLowerCase() === b?.toLowerCase();

export function addressOf({ metadata, spec }: TrafficManagerProfile): ProfileAddress {
  return { resourceGroup: spec.resourceGroup, name: `fleet-${metadata.uid}` };
}

export const nameOf = (endpoint: AzureEndpoint): string => endpoint.name?.toLowerCase() ?? '';

const prefixOf = ({ metadata }: TrafficManagerBackend): string => `fleet-${metadata.uid}#`.toLowerCase();

export function endpointName(backend: TrafficManagerBackend, cluster: string): string {
  return `${prefixOf(backend)}${backend.spec.backend.name}#${cluster}`;
}

export function owns(backend: TrafficManagerBackend, endpoint: AzureEndpoint): boolean {
  return nameOf(endpoint).startsWith(prefixOf(backend));
}

/** Undefined for an endpoint that no backend made. */
export function clusterOfEndpoint(endpoint: AzureEndpoint): string | undefined {
  return /^fleet-[^#]+#[^#]+#([^#]+)$/.exec(nameOf(endpoint))?.[1];
}

/** An endpoint as its user knows it, for a message. */
export function describeEndpoint(
  endpoint: AzureEndpoint,
  backends: readonly TrafficManagerBackend[],
): string {
  const [cluster, owner] = [clusterOfEndpoint(endpoint), backends.find((backend) => owns(backend, endpoint))];
  return cluster && owner
    ? `cluster ${cluster} of backend ${quote(owner.metadata.name)}`
    : `endpoint ${quote(nameOf(endpoint))}`;
}
