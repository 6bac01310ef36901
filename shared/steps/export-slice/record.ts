// What a slice's record on the hub is called, and what it says.
import { hash } from 'node:crypto';
import type { EndpointSlice } from '../../api/in-member.ts';
import { ANNOTATION, isObjectName } from '../../api/names.ts';
import { fullName, type ObjectName } from '../../api/object.ts';
import type { EndpointSliceExport } from '../../api/records.ts';
import { type Api, FLEET } from '../../model/apis.ts';

export type Content = Omit<EndpointSliceExport['spec'], 'endpointSliceReference' | 'ownerServiceReference'>;

type Endpoint = EndpointSlice['endpoints'][number];

const PART_LENGTH = 81;

/** The name that the reference stored, else one in its shape whose random part is derived, so that it need not be stored. */
export function recordNames(
  api: Api,
  cluster: string,
  source: ObjectName,
  slice: EndpointSlice | undefined,
): string[] {
  const digest = hash('sha256', `${api.prefix && `${api.prefix}:`}${cluster}/${fullName(source)}`, 'buffer');
  const parts = [cluster, source.namespace, source.name].map((part) => part.slice(0, PART_LENGTH));
  const letters = [...digest.subarray(0, 25)].map((byte) => String.fromCharCode(97 + (byte % 26))).join('');
  const stored = (api === FLEET && slice?.metadata.annotations[ANNOTATION.uniqueName]) || '';
  return [stored, [...parts, digest.toString('hex').slice(0, 5)].join('-'), letters].filter(isObjectName);
}

/** Undefined for a slice of names, which nothing can route to. */
export function contentOf(api: Api, { addressType, endpoints, ports }: EndpointSlice): Content | undefined {
  if (addressType !== 'IPv4' && addressType !== 'IPv6') return undefined;
  // Only the standard API has a traffic policy that goes by the node.
  const exported = ({ addresses, hostname, zone, nodeName }: Endpoint): Content['endpoints'][number] => ({
    addresses,
    hostname,
    zone,
    nodeName: api === FLEET ? undefined : nodeName,
  });
  const ready = endpoints.filter(({ conditions }) => conditions.ready !== false).map(exported);
  const draining = endpoints
    .filter(({ conditions }) => conditions.ready === false && conditions.serving && conditions.terminating)
    .map((endpoint) => ({ ...exported(endpoint), terminating: true }));
  const others = addressType === 'IPv6' ? [...ready, ...draining] : draining;
  return {
    addressType: 'IPv4',
    endpoints: addressType === 'IPv4' ? ready : [],
    otherEndpoints: others.length > 0 ? others : undefined,
    sourceAddressType: addressType === 'IPv6' ? addressType : undefined,
    ports: ports.length > 0 ? ports : undefined,
  };
}

export function hasAdditions({ endpoints, otherEndpoints, sourceAddressType }: Content): boolean {
  return (
    !!otherEndpoints ||
    !!sourceAddressType ||
    endpoints.some(({ hostname, zone, nodeName }) => (hostname ?? zone ?? nodeName) !== undefined)
  );
}

/** What the reference's CRDs can hold of it. */
export function withoutAdditions({
  addressType,
  endpoints,
  ports,
  sourceAddressType,
}: Content): Content | undefined {
  return sourceAddressType
    ? undefined
    : { addressType, endpoints: endpoints.map(({ addresses }) => ({ addresses })), ports };
}
