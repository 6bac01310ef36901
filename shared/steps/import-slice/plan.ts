import { EndpointSlice } from '../../api/in-member.ts';
import { ANNOTATION, FINALIZER, hubNamespaceOf } from '../../api/names.ts';
import { fullName, isDeleting } from '../../api/object.ts';
import { EndpointSliceImport } from '../../api/records.ts';
import { type Action, ensure, type Plan, planOf, remove, REPLAN } from '../../runtime/step/plan.ts';
import type { Pass } from '../../runtime/step/step.ts';
import { durationSince } from '../common/per-member.ts';
import { liveOne, put, removeAll, removeSurplus } from '../common/placement.ts';
import type { Found, Link } from './destination.ts';

export interface Observed extends Found {
  cluster: string;
  /** The annotation that names a slice's record. */
  source: string;
  record: EndpointSliceImport | undefined;
}

type Content = Omit<EndpointSlice, 'metadata'>;

/** With the API server's defaults filled in so that a stored slice compares equal. */
export function contentOf({ spec }: EndpointSliceImport): Content {
  const ready = spec.sourceAddressType
    ? []
    : spec.endpoints.map((endpoint) => ({ ...endpoint, terminating: false }));
  return {
    addressType: spec.sourceAddressType ?? spec.addressType,
    endpoints: [...ready, ...(spec.otherEndpoints ?? [])].map(({ terminating = false, ...endpoint }) => ({
      ...endpoint,
      conditions: { ready: !terminating, serving: true, terminating },
    })),
    ports: (spec.ports ?? []).map((port) => ({
      ...port,
      name: port.name ?? '',
      protocol: port.protocol ?? 'TCP',
    })),
  };
}

export const isLocal = ({ metadata, spec }: EndpointSliceImport): boolean =>
  hubNamespaceOf(spec.endpointSliceReference.clusterId) === metadata.namespace;

/** A node's name means something only in its own cluster, where internalTrafficPolicy goes by it. */
export function linked(
  { addressType, endpoints, ports }: Content,
  link: Omit<Link, 'labels'>,
  keepsNodes: boolean,
): Content {
  return {
    addressType,
    endpoints: endpoints.map((endpoint) => ({
      ...endpoint,
      nodeName: keepsNodes ? endpoint.nodeName : undefined,
      hints: link.hintsZones && endpoint.zone ? { forZones: [{ name: endpoint.zone }] } : undefined,
    })),
    ports: ports.map((port) => ({ ...port, name: port.name || (link.portName ?? '') })),
  };
}

export function plan(
  { cluster, source, record, slice, misplaced = [], link }: Observed,
  { now }: Pass,
): Plan {
  const cleared = misplaced.flatMap((one) => remove(EndpointSlice, one));
  const withdrawn = [...removeAll(slice), ...cleared];
  if (!record) return planOf([withdrawn]);
  const hold = (isHeld: boolean): Action[] =>
    ensure(EndpointSliceImport, record, { finalizers: { [FINALIZER.sliceImport]: isHeld } });
  if (isDeleting(record)) return planOf([withdrawn, hold(false)]);
  if (!link) return planOf([]); // The derived Service's coming wakes this key

  const origin = record.spec.endpointSliceReference;
  const content = linked(contentOf(record), link, isLocal(record));
  const live = liveOne(slice);
  // The address type cannot be changed.
  if (live && live.addressType !== content.addressType) return planOf([removeAll(slice)], REPLAN);
  const otherLabels = Object.keys(live?.metadata.labels ?? {}).map((label): [string, undefined] => [
    label,
    undefined,
  ]);
  const isNewRevision = put(slice, { fields: content }).length > 0;
  const labels = { ...Object.fromEntries(otherLabels), ...link.labels };
  const written = put(slice, {
    labels,
    annotations: {
      ...link.annotations,
      [source]: fullName(record.metadata),
      ...(isNewRevision && { [ANNOTATION.sourceGeneration]: String(record.metadata.generation) }),
    },
    fields: content,
  });

  const ms = isNewRevision ? durationSince(origin, now) : undefined;
  const sampled: Action[] =
    ms === undefined
      ? []
      : [
          {
            type: 'sample',
            sample: { of: 'slice', origin: origin.clusterId, destination: cluster, isFirst: !live, ms },
          },
        ];
  const relinked = (old: Content): Action[] =>
    put(slice, { labels, fields: { ...linked(old, link, isLocal(record)), ports: content.ports } });
  return {
    ...planOf([hold(true), written, [...removeSurplus(slice), ...cleared, ...sampled]]),
    needsSession: written.length > 0 && !!live && relinked(live).length > 0,
  };
}
