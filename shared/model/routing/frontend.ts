// Where clusters of other networks reach an exported Service: its own load balancer, or one that we made for it.
import { isIP } from 'node:net';
import * as z from 'zod';
import type { Service } from '../../api/in-member.ts';
import {
  ANNOTATION,
  isObjectName,
  isServiceName,
  LABEL,
  MAX_LABEL,
  MAX_NAME,
  withHash,
} from '../../api/names.ts';
import type { KubeObject, ObjectName } from '../../api/object.ts';
import { parseJson } from '../../api/values.ts';
import { type Api, APIS } from '../apis.ts';
import { ROUTING_KEYS } from './annotations.ts';
import { asEndpoint, FAMILIES, familyOf, isPrivate } from './ip.ts';

const MOST_ADDRESSES = 16;

export const frontend = z.object({
  ips: z.array(z.string().refine(isIP)).min(1).max(MOST_ADDRESSES).optional(),
  /** Why it has none, or none in one of the Service's families. */
  lacks: z
    .enum(['AddressPending', 'HostnameOnly', 'PublicAddress', 'FamilyMissing', 'OutsideAddressRanges'])
    .optional(),
});
export type Frontend = z.output<typeof frontend>;

/** The annotations of an export's record that its cluster writes. */
export const RECORD_KEYS = [...ROUTING_KEYS, ANNOTATION.frontend];

export const frontendIn = (record: KubeObject): Frontend | undefined =>
  parseJson(frontend, record.metadata.annotations[ANNOTATION.frontend]);

export function ingressIpsOf(service: Service): string[] {
  const ingress = service.status?.loadBalancer?.ingress ?? [];
  return [...new Set(ingress.flatMap(({ ip = '' }) => asEndpoint(ip) ?? []))].sort();
}

/** Undefined for a Service of another type. The address decides, since a cloud ignores the annotations of another. */
export function frontendOfService(service: Service | undefined, allowsPublic: boolean): Frontend | undefined {
  if (service?.spec.type !== 'LoadBalancer') return undefined;
  const all = ingressIpsOf(service);
  const ips = FAMILIES.flatMap((family) => {
    const ofFamily = all.filter((ip) => familyOf(ip) === family);
    return ofFamily.some(isPrivate) || !allowsPublic ? ofFamily.filter(isPrivate) : ofFamily;
  });
  if (ips.length > 0) return { ips: ips.slice(0, MOST_ADDRESSES) };
  if (all.length > 0) return { lacks: 'PublicAddress' };
  return {
    lacks: service.status?.loadBalancer?.ingress?.some(({ hostname }) => hostname)
      ? 'HostnameOnly'
      : 'AddressPending',
  };
}

export function frontendOf(
  service: Service,
  made: Service | undefined,
  allowsPublic: boolean,
): Frontend | undefined {
  const own = frontendOfService(service, allowsPublic);
  const found = own?.ips ? own : (frontendOfService(made, allowsPublic) ?? own);
  const { ipFamilies = [] } = service.spec;
  const missing = ipFamilies.filter((family) => found?.ips?.every((ip) => familyOf(ip) !== family));
  if (missing.length === 0) return found;
  return { ips: missing.length < ipFamilies.length ? found?.ips : undefined, lacks: 'FamilyMissing' };
}

/** For a load balancer that we make, in order of preference. */
export function loadBalancerNamesOf(api: Api, { name }: ObjectName): string[] {
  const usual = `fleetwire-${api.prefix}lb-${name}`;
  return [usual, withHash(usual, name, MAX_LABEL)].filter(isServiceName);
}

/** The exported Service that we made this load balancer for. A user's copy under another name is theirs. */
export function serviceFrontedBy(api: Api, { metadata }: KubeObject): ObjectName | undefined {
  const name = metadata.annotations[ANNOTATION.loadBalancerFor];
  const service = name === undefined ? undefined : { namespace: metadata.namespace, name };
  return service && isServiceName(service.name) && loadBalancerNamesOf(api, service).includes(metadata.name)
    ? service
    : undefined;
}

export const frontedService = (loadBalancer: KubeObject): ObjectName | undefined =>
  APIS.map((api) => serviceFrontedBy(api, loadBalancer)).find(Boolean);

/** Of the slice that gives such a load balancer the endpoints of a slice which no selector made. */
export const copyNameOf = (loadBalancer: string, original: string): string =>
  withHash(`${loadBalancer}-${original}`, `${loadBalancer}/${original}`, MAX_NAME);

/** Undefined for a slice that is no such copy. */
export function originalOf({
  metadata: { namespace, name, labels, annotations },
}: KubeObject): ObjectName | undefined {
  const original = annotations[ANNOTATION.copyOf];
  const isCopy =
    original && isObjectName(original) && name === copyNameOf(labels[LABEL.serviceName] ?? '', original);
  return isCopy ? { namespace, name: original } : undefined;
}

export const hasRemoteImporter = ({ metadata }: KubeObject): boolean =>
  ANNOTATION.remoteImporter in metadata.annotations;
