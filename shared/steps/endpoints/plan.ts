import { conditionOf, withConditions } from '../../api/conditions.ts';
import { EndpointSlice } from '../../api/in-member.ts';
import { ANNOTATION } from '../../api/names.ts';
import { fullName, isDeleting } from '../../api/object.ts';
import { EndpointSliceExport } from '../../api/records.ts';
import { ADDRESSES_REFUSED, digestOfRanges, findingOnOutside } from '../../model/address-ranges.ts';
import { FLEET } from '../../model/apis.ts';
import { exportKindOf } from '../../model/exportable.ts';
import type { RecordSpec } from '../../model/slice-content.ts';
import { type Action, ensureStatus, type Note, type Plan, writeCountOf } from '../../runtime/step/plan.ts';
import type { FanOut, Pass } from '../../runtime/step/step.ts';
import { originOf, recordSpec } from '../common/per-member.ts';
import { liveOne, put, removeAll, removeSurplus } from '../common/placement.ts';
import { isRefusalOf, tellOfEndpoints } from '../common/refusal.ts';
import { hasSpec, withSpec } from '../common/sent-spec.ts';
import { holding, makeBeforeBreak } from '../common/slices/make-before-break.ts';
import { countedFromOf, formatWrites } from '../common/slices/plan.ts';
import { fanOutOf, type RecordChange } from './fan-out.ts';
import { addressesOf, type Export, type Observed } from './observe.ts';

export function plan(observed: Observed, { now }: Pass): Plan & { fanOut?: FanOut } {
  const { api, serviceExport, exports } = observed;
  const annotations = { [ANNOTATION.addressRanges]: digestOfRanges(observed.ranges) };
  /** Each record as this plan leaves it. */
  const changes = new Map<Export, RecordChange>();
  const rewrites = exports.map((one) => ({
    ...addressesOf(one),
    write(keeping: ReadonlySet<string>) {
      const { record } = one;
      const [live, after] = [liveOne(record), specOf(observed, one, keeping, now)];
      const isUnchanged = !!live && !!after && hasSpec(live, after);
      const place = live?.metadata ?? (after && record.free);
      const countedFrom = live ? countedFromOf(live) : String(after?.endpointSliceReference.generation);
      const marks = { ...annotations, ...(!live && { [ANNOTATION.countedFrom]: countedFrom }) };
      if (place)
        changes.set(one, {
          record: { namespace: place.namespace, name: place.name },
          before: isUnchanged ? after : live?.spec,
          after,
          writes: formatWrites(countedFrom, (live ? writeCountOf(live) : 0) + Number(!isUnchanged)),
        });
      return after
        ? put(record, withSpec(live, after, { labels: api.labels, annotations: marks }))
        : removeAll(record);
    },
  }));
  const surplus = exports.flatMap(({ record, content }) => (content ? removeSurplus(record) : []));
  const tell = (message: string | undefined): Action[] =>
    serviceExport ? tellOfEndpoints(exportKindOf(api), serviceExport, message, now) : [];
  const planned = makeBeforeBreak(rewrites, [
    ...surplus,
    ...tell(undefined),
    ...tellOfAddresses(observed, now),
  ]);
  return {
    ...planned,
    fanOut: fanOutOf(observed, [...changes.values()]),
    ifFailed: (failure, failed) => [
      isRefusalOf(EndpointSliceExport, failure, failed)
        ? tell(`The hub refused the record of one of its EndpointSlices: ${failure.message}`)
        : [],
      ...(planned.ifFailed?.(failure, failed) ?? []),
    ],
  };
}

function tellOfAddresses({ api, cluster, serviceExport, outside }: Observed, now: Date): Action[] {
  if (!serviceExport || isDeleting(serviceExport)) return [];
  const [finding, before] = [
    findingOnOutside(cluster, outside),
    conditionOf(serviceExport, ADDRESSES_REFUSED),
  ];
  if (finding?.message === before?.message) return [];
  // A standard export gets its Event as it stops being Ready.
  const notes: Note[] =
    finding && !before && api === FLEET
      ? [
          {
            from: 'endpointslice-controller',
            type: 'Warning',
            reason: finding.reason,
            message: finding.message,
          },
        ]
      : [];
  const conditions = withConditions(serviceExport, { [ADDRESSES_REFUSED]: finding }, now);
  return ensureStatus(exportKindOf(api), serviceExport, { conditions }, notes);
}

function specOf(
  { cluster, service }: Observed,
  { slice, content, record }: Export,
  keeping: ReadonlySet<string>,
  now: Date,
): RecordSpec | undefined {
  const stored = liveOne(record)?.spec;
  const others = holding(content?.otherEndpoints ?? [], stored?.otherEndpoints, keeping);
  const addresses = {
    endpoints: holding(content?.endpoints ?? [], stored?.endpoints, keeping),
    otherEndpoints: others.length > 0 ? others : undefined,
  };
  if (!slice || !content) return stored && keeping.size > 0 ? { ...stored, ...addresses } : undefined;
  return recordSpec(
    (endpointSliceReference) => ({
      ...content,
      ...addresses,
      endpointSliceReference,
      ownerServiceReference: {
        namespace: service.namespace,
        name: service.name,
        namespacedName: fullName(service),
      },
    }),
    originOf(cluster, EndpointSlice, slice, now.toISOString()),
    { record: liveOne(record), origin: stored?.endpointSliceReference },
  );
}
