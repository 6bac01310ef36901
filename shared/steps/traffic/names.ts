// How our objects and their Azure resources find each other.
import { ANNOTATION, isShortName, quote } from '../../api/names.ts';
import type { ObjectName } from '../../api/object.ts';
import {
  isCrossNamespace,
  serviceOfBackend,
  type TrafficManagerBackend,
  type TrafficManagerProfile,
} from '../../api/traffic-manager.ts';
import type { AzureEndpoint } from '../../azure/traffic-manager.ts';

// Azure ignores case, and changes it.
export const sameText = (a: string | undefined, b: string | undefined): boolean =>
  a?.toLowerCase() === b?.toLowerCase();

/** Of the Azure profile that this object would make. */
export const profileName = ({ metadata }: TrafficManagerProfile): string => `fleet-${metadata.uid}`;

export const isProfileName = (name: string): boolean => /^fleet-/i.test(name);

/** Of the Azure profile in its status, which is a predecessor's after a takeover, and anyone's in a copied object. */
export function lastProfileName({ status }: TrafficManagerProfile): string | undefined {
  const name = status?.resourceID?.split('/').at(-1)?.toLowerCase() ?? '';
  return isProfileName(name) && isShortName(name) ? name : undefined;
}

export const nameOf = (endpoint: AzureEndpoint): string => endpoint.name?.toLowerCase() ?? '';

const prefixOf = (uid: string): string => `fleet-${uid}#`.toLowerCase();

export const notedUidsOf = ({ metadata }: TrafficManagerBackend): string[] =>
  metadata.annotations[ANNOTATION.endpointOwners]?.split(',') ?? [];

/** The backend's service in its endpoints' names. No Kubernetes name has an underscore, and Azure allows no slash. */
export function servicePartOf(backend: TrafficManagerBackend): string {
  const { namespace, name } = serviceOfBackend(backend);
  return isCrossNamespace(backend) ? `${namespace}_${name}` : name;
}

export function serviceInPart(part: string, ownNamespace: string): ObjectName {
  const [name = '', namespace = ownNamespace] = part.split('_').reverse();
  return { namespace, name };
}

export function endpointName(backend: TrafficManagerBackend, cluster: string): string {
  return `${prefixOf(backend.metadata.uid)}${servicePartOf(backend)}#${cluster}`;
}

export function owns(backend: TrafficManagerBackend, endpoint: AzureEndpoint): boolean {
  const [{ uid }, noted] = [backend.metadata, notedUidsOf(backend)];
  // A copy of a backend has its annotation, and must prove for itself that the others have gone.
  return (noted[0] === uid ? noted : [uid]).some((one) => nameOf(endpoint).startsWith(prefixOf(one)));
}

/** Undefined for an endpoint that no backend made. */
export function originOf(
  endpoint: AzureEndpoint,
): { uid: string; service: string; cluster: string } | undefined {
  const [, uid, service, cluster] = /^fleet-([^#,]+)#([^#]+)#([^#]+)$/.exec(nameOf(endpoint)) ?? [];
  return uid && service && cluster ? { uid, service, cluster } : undefined;
}

export const clusterOfEndpoint = (endpoint: AzureEndpoint): string | undefined => originOf(endpoint)?.cluster;

/** The backend's endpoint for a cluster, under its own uid or else a predecessor's. */
export function endpointOf(
  backend: TrafficManagerBackend,
  cluster: string,
  endpoints: readonly AzureEndpoint[],
): AzureEndpoint | undefined {
  const name = endpointName(backend, cluster);
  const suffix = name.slice(name.indexOf('#'));
  const found = endpoints.filter((one) => nameOf(one).endsWith(suffix) && owns(backend, one));
  return found.find((one) => nameOf(one) === name) ?? found[0];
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
