// A slice's endpoints as the hub records them, and as an importer gets them.
import type { EndpointSlice } from '../api/in-member.ts';
import type { EndpointSliceExport } from '../api/records.ts';
import { recordWithin } from './address-ranges.ts';
import { type Api, FLEET } from './apis.ts';
import { addressesVia, choiceOf, EVERY_PORT, type Family, portId, portsFrom, type View } from './view.ts';

export type RecordSpec = EndpointSliceExport['spec'];
export type RecordContent = Omit<RecordSpec, 'endpointSliceReference' | 'ownerServiceReference'>;
export type SliceContent = Omit<EndpointSlice, 'metadata'>;

/** Undefined for a slice of names, which nothing can route to. */
export function recordContentOf(
  api: Api,
  { addressType, endpoints, ports }: SliceContent,
): RecordContent | undefined {
  if (addressType !== 'IPv4' && addressType !== 'IPv6') return undefined;
  type Endpoint = SliceContent['endpoints'][number];
  const exported = ({
    addresses,
    hostname,
    zone,
    nodeName,
  }: Endpoint): RecordContent['endpoints'][number] => ({
    addresses,
    hostname,
    zone,
    // Only the standard API has a traffic policy that goes by the node.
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

export const familyOfRecord = (content: RecordContent): Family => content.sourceAddressType ?? 'IPv4';

/** With the API server's defaults filled in, so that a stored slice compares equal. */
export function sliceContentOf(content: RecordContent): SliceContent {
  const all: NonNullable<RecordContent['otherEndpoints']> = [
    ...(content.sourceAddressType ? [] : content.endpoints),
    ...(content.otherEndpoints ?? []),
  ];
  return {
    addressType: familyOfRecord(content),
    endpoints: all.map(({ terminating = false, ...endpoint }) => ({
      ...endpoint,
      conditions: { ready: !terminating, serving: true, terminating },
    })),
    ports: (content.ports ?? []).map((port) => ({
      ...port,
      name: port.name ?? '',
      protocol: port.protocol ?? 'TCP',
    })),
  };
}

/** The part of an exporter's record that is in an importer's view, addressed as that importer can reach it. */
export function inView(view: View, exporter: string, record: RecordSpec): RecordSpec | undefined {
  const family = familyOfRecord(record);
  const [names, ips] = [portsFrom(view, exporter, family), addressesVia(view, exporter, family)];
  const allowed = recordWithin(choiceOf(view, exporter)?.addressRanges, record);
  const spec = ips ? behindLoadBalancer(allowed, ips, view) : allowed;
  if (!names || !spec.ports || names.includes(EVERY_PORT)) return names && spec;
  return { ...spec, ports: spec.ports.filter(({ name = '' }) => names.includes(name)) };
}

/**
 * Each slice with a ready pod holds the load balancer, so no pass needs all of them to know whether one has. Consumers
 * fold the repeats into one, which is why none may be listed as terminating.
 */
function behindLoadBalancer(spec: RecordSpec, ips: readonly string[], { portNumbers }: View): RecordSpec {
  const endpoints = readyInRecord(spec).length > 0 ? ips.map((ip) => ({ addresses: [ip] })) : [];
  return {
    ...spec,
    endpoints: spec.sourceAddressType ? [] : endpoints,
    otherEndpoints: spec.sourceAddressType && endpoints.length > 0 ? endpoints : undefined,
    ports: spec.ports?.flatMap((one) => {
      const port = portNumbers?.get(one.name ?? '');
      return port === undefined ? [] : [{ ...one, port }];
    }),
  };
}

/** Sorted, and each once. */
export function readyAddresses(slices: readonly Pick<SliceContent, 'endpoints'>[]): string[] {
  const ready = slices.flatMap(({ endpoints }) =>
    endpoints.filter(({ conditions }) => conditions.ready !== false),
  );
  return [...new Set(ready.flatMap(({ addresses }) => addresses.slice(0, 1)))].sort();
}

export function readyInRecord(content: RecordContent | undefined): string[] {
  const others = content?.otherEndpoints?.filter(({ terminating }) => !terminating) ?? [];
  const ready = [...(content && !content.sourceAddressType ? content.endpoints : []), ...others];
  return [...new Set(ready.flatMap(({ addresses }) => addresses.slice(0, 1)))].sort();
}

/** Like `readyPortsOf`, but a headless service may have no ports, and is then noted by its families alone. */
export function readinessOf(records: readonly RecordContent[]): string[] {
  const slices = records.map(sliceContentOf);
  const portless = slices.filter((one) => one.ports.length === 0 && readyAddresses([one]).length > 0);
  const ports = readyPortsOf(slices);
  const families = new Set(portless.map(({ addressType }) => addressType).sort());
  return [...ports, ...families.values().filter((family) => !ports.some((id) => id.startsWith(family)))];
}

/** The families and ports on which these slices can take traffic, sorted. */
export function readyPortsOf(slices: readonly SliceContent[]): string[] {
  const ready = slices.filter(({ endpoints }) =>
    endpoints.some(({ conditions }) => conditions.ready !== false),
  );
  const ids = ready.flatMap(({ addressType, ports }) =>
    ports.map(({ name = '' }) => portId(addressType, name)),
  );
  return [...new Set(ids)].sort();
}
