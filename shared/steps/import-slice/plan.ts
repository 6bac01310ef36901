import type { EndpointSlice } from '../../api/in-member.ts';
import { ANNOTATION, FINALIZER, LABEL, SLICE_MANAGER } from '../../api/names.ts';
import { fullName, isDeleting } from '../../api/object.ts';
import { EndpointSliceImport } from '../../api/records.ts';
import { type Action, ensure, type Plan, planOf, REPLAN } from '../../runtime/plan.ts';
import type { Pass } from '../../runtime/step.ts';
import { durationSince } from '../per-member.ts';
import { liveOne, put, removeAll, removeSurplus } from '../placement.ts';
import type { Observed } from './observe.ts';

/** MEI-4 and F-8, with the API server's defaults filled in so that a stored slice compares equal. */
export function contentOf({ spec }: EndpointSliceImport): Omit<EndpointSlice, 'metadata'> {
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

export function plan({ cluster, record, slice, derived }: Observed, { now }: Pass): Plan {
  if (!record) return planOf([removeAll(slice)]);
  const hold = (isHeld: boolean): Action[] =>
    ensure(EndpointSliceImport, record, { finalizers: { [FINALIZER.sliceImport]: isHeld } });
  if (isDeleting(record)) return planOf([removeAll(slice), hold(false)]); // MEI-1
  if (!derived) return planOf([]); // MEI-2, MEI-3 and F-11: the derived Service's coming wakes this key

  const content = contentOf(record);
  const live = liveOne(slice);
  // The address type cannot be changed.
  if (live && live.addressType !== content.addressType) return planOf([removeAll(slice)], REPLAN);
  const otherLabels = Object.keys(live?.metadata.labels ?? {}).map((label): [string, undefined] => [
    label,
    undefined,
  ]);
  const written = put(slice, {
    labels: {
      ...Object.fromEntries(otherLabels),
      [LABEL.serviceName]: derived.metadata.name,
      [LABEL.managedBy]: SLICE_MANAGER,
    },
    annotations: { [ANNOTATION.source]: fullName(record.metadata) },
    fields: content,
  });

  // MEI-5
  const origin = record.spec.endpointSliceReference;
  const isNewRevision = written.some(
    (action) => action.type !== 'update' || 'endpoints' in action.changes || 'ports' in action.changes,
  );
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
  return planOf([hold(true), written, [...removeSurplus(slice), ...sampled]]);
}
