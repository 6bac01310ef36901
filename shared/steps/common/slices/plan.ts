// What one importer's slices should be, given some of a service's records. The fan-out and the importer's own pass share this.
import { EndpointSlice } from '../../../api/in-member.ts';
import { ANNOTATION, clusterOf, LABEL } from '../../../api/names.ts';
import { fullName, type KubeObject, type ObjectName } from '../../../api/object.ts';
import { type Api, FLEET } from '../../../model/apis.ts';
import { optionalFields } from '../../../model/optional-fields.ts';
import {
  familyOfRecord,
  inView,
  readyAddresses,
  readyInRecord,
  readyPortsOf,
  type RecordSpec,
  type SliceContent,
  sliceContentOf,
} from '../../../model/slice-content.ts';
import { formatRevision, sourceAnnotationOf } from '../../../model/slice-marks.ts';
import { addressingOf, choiceOf, standbysOf, type View } from '../../../model/view.ts';
import {
  type Action,
  ensure,
  type Plan,
  planOf,
  remove,
  REPLAN,
  signed,
} from '../../../runtime/step/plan.ts';
import type { Kept } from '../kept.ts';
import { durationSince } from '../per-member.ts';
import { liveOne, type Placement, put, removeAll } from '../placement.ts';
import { type Link, type LinkState, sliceLabelsOf } from './link.ts';
import { holding, makeBeforeBreak, type Rewrite } from './make-before-break.ts';

/** A record on the hub, and the importer's slice of it. */
export interface Pair {
  record: ObjectName;
  /** Undefined if there is no such record. */
  spec: RecordSpec | undefined;
  /** The record's count of our writes, from `formatWrites`, as it has that spec. */
  writes?: string | undefined;
  slice: Placement<EndpointSlice>;
  /** Ours under other names, to go once that one is there. */
  misplaced: EndpointSlice[];
  /** The slice must stay as it is for now, because the hub may be behind it. */
  isWaiting?: boolean;
  /** Why, if that concerns its cluster as a whole. */
  kept?: Kept | undefined;
  /** The exporter still has an address that the slice would lose, under a record that the message may not name. */
  hasMoved?: boolean;
  /** It has no record, and its cluster is out of service. It goes once others serve its ports. */
  makesWay?: boolean;
}

export interface Import {
  api: Api;
  importer: string;
  service: ObjectName;
  view: View;
  link: LinkState;
  pairs: Pair[];
}

export interface SliceChange extends Rewrite {
  pair: Pair;
  /** Undefined if the slice goes, or is left as it is. */
  content?: SliceContent;
  /** It should make way for another cluster's slices, which are not there. */
  isHeld?: boolean;
}

export const exporterOf = ({ record }: Pick<Pair, 'record'>): string => clusterOf(record.namespace) ?? '';

export const formatWrites = (countedFrom: string, count: number): string => `${countedFrom}/${count}`;

export const countedFromOf = ({ metadata }: KubeObject): string =>
  metadata.annotations[ANNOTATION.countedFrom] ?? '';

const removeEach = (slices: readonly EndpointSlice[]): Action[] =>
  slices.flatMap((one) => remove(EndpointSlice, one));

/** They go, unless they must hold some addresses for now. */
function withdraw(slices: readonly EndpointSlice[], keeping: ReadonlySet<string>): Action[] {
  if (keeping.size === 0) return removeEach(slices);
  return slices.flatMap((one) =>
    signed(ensure(EndpointSlice, one, { fields: { endpoints: holding([], one.endpoints, keeping) } }), one),
  );
}

const portNamesOf = (slices: readonly SliceContent[]): Set<string | undefined> =>
  new Set(slices.flatMap(({ ports }) => ports.map(({ name }) => name)));

function linked(spec: RecordSpec, { hintsZones, portName = '' }: Link, isLocal: boolean): SliceContent {
  const { addressType, endpoints, ports } = sliceContentOf(spec);
  return {
    addressType,
    endpoints: endpoints.map((endpoint) => ({
      ...endpoint,
      // A node's name means something only in its own cluster, where internalTrafficPolicy goes by it.
      nodeName: isLocal ? endpoint.nodeName : undefined,
      hints: hintsZones && endpoint.zone ? { forZones: [{ name: endpoint.zone }] } : undefined,
    })),
    ports: ports.map((port) => ({ ...port, name: port.name || portName })),
  };
}

const routable = (spec: RecordSpec, { servicePorts }: View): RecordSpec => ({
  ...spec,
  ports: spec.ports?.filter(({ name = '' }) => servicePorts?.includes(name) ?? true),
});

export function changesOf(subject: Import): SliceChange[] {
  const { importer, view, link, pairs } = subject;
  const contentOf = (pair: Pair, spec: RecordSpec | undefined): SliceContent[] =>
    spec && typeof link === 'object' ? [linked(spec, link, exporterOf(pair) === importer)] : [];
  const wanted = pairs.map((pair) => {
    const spec = pair.spec && link !== 'ended' ? inView(view, exporterOf(pair), pair.spec) : undefined;
    return { pair, spec, contents: contentOf(pair, spec) };
  });
  const served = readyPortsOf(
    wanted.flatMap(({ pair: { slice, isWaiting }, contents }) =>
      !isWaiting && (slice.free ?? liveOne(slice)) ? contents : [],
    ),
  );
  const standbys = standbysOf(view);
  const hasUnconfirmed = pairs.some(
    ({ isWaiting, spec, slice }) => isWaiting && !spec && readyAddresses(slice.own).length > 0,
  );

  return wanted.map(({ pair, spec, contents: [content] }): SliceChange => {
    const { slice } = pair;
    const present = [...slice.own, ...pair.misplaced];
    const before = readyAddresses(present);
    const isReplaced = pair.makesWay ?? (!!pair.spec && standbys.includes(exporterOf(pair)));
    const couldServe =
      isReplaced && pair.spec ? readyPortsOf(contentOf(pair, routable(pair.spec, view))) : [];
    const isHeld = readyPortsOf(present).some(
      (port) => (pair.makesWay ?? couldServe.includes(port)) && !served.includes(port),
    );
    // The hub chose a drained cluster without knowing of the endpoints that replace it here.
    const isPremature = !!choiceOf(view, exporterOf(pair))?.despite && present.length === 0 && hasUnconfirmed;
    if (isHeld || pair.isWaiting || (spec && (link === 'pending' || isPremature)))
      return { pair, isHeld, before, after: [...before, ...readyInRecord(spec)], write: () => [] };
    if (!spec || !content || typeof link !== 'object')
      return { pair, isReplaced, before, after: [], write: (keeping) => withdraw(present, keeping) };
    return {
      pair,
      content,
      isReplaced: isReplaced && !portNamesOf(present).isSubsetOf(portNamesOf([content])),
      before,
      after: readyAddresses([content]),
      write: (keeping) =>
        write(subject, link, pair, spec, {
          ...content,
          endpoints: holding(content.endpoints, slice.own[0]?.endpoints, keeping),
        }),
    };
  });
}

function write(
  { api, service, view }: Import,
  link: Link,
  pair: Pair,
  spec: RecordSpec,
  content: SliceContent,
): Action[] {
  const { record, slice } = pair;
  const [live, revision] = [liveOne(slice), formatRevision(spec.endpointSliceReference)];
  const optional = optionalFields(live, { hints: content.endpoints.some(({ hints }) => hints) });
  const isSameSource = live?.metadata.annotations[ANNOTATION.sourceRevision] === revision;
  return put(slice, {
    labels: {
      ...sliceLabelsOf(api, service, exporterOf(pair), link),
      // KEP-5939's label. The slices that it would mark as inactive are not imported at all.
      ...(api !== FLEET && {
        [LABEL.active]: choiceOf(view, exporterOf(pair))?.tier === undefined ? undefined : 'true',
      }),
    },
    annotations: {
      [sourceAnnotationOf(api)]: fullName(record),
      [ANNOTATION.derivedAs]: api === FLEET ? undefined : (slice.own[0]?.metadata ?? slice.free)?.name,
      [ANNOTATION.importedService]: fullName(service),
      [ANNOTATION.sourceRecord]: fullName(record),
      [ANNOTATION.sourceRevision]: revision,
      [ANNOTATION.via]: addressingOf(view, exporterOf(pair), familyOfRecord(spec)),
      ...(!isSameSource && { [ANNOTATION.sourceWrites]: pair.writes }),
      ...optional.annotations,
      ...((link.clusterIps ?? !link.derivedName) && { [ANNOTATION.clusterIps]: link.clusterIps }),
      [ANNOTATION.sourceGeneration]: undefined,
    },
    fields: live
      ? withOthersFields(content, live, { hints: !optional.isOurs('hints'), rest: isSameSource })
      : content,
  });
}

/** What the source has changed is written whole, so the rest is only kept while it has not. */
function withOthersFields(
  { addressType, endpoints, ports }: SliceContent,
  live: EndpointSlice,
  keeps: { hints: boolean; rest: boolean },
): SliceContent {
  const present = new Map(live.endpoints.map((one) => [one.addresses[0], one]));
  return {
    addressType,
    endpoints: endpoints.map((ours) => {
      const { hints, zone, nodeName } = present.get(ours.addresses[0]) ?? {};
      const rest = { zone: ours.zone ?? zone, nodeName: ours.nodeName ?? nodeName };
      return { ...ours, ...(keeps.hints && { hints }), ...(keeps.rest && rest) };
    }),
    ports: ports.map((ours) => {
      const theirs = keeps.rest ? live.ports.find(({ name }) => name === ours.name) : undefined;
      return { ...ours, appProtocol: ours.appProtocol ?? theirs?.appProtocol };
    }),
  };
}

export function planSlices(subject: Import, changes: readonly SliceChange[], now: Date): Plan {
  const kept = changes.filter(({ content }) => content);
  // The address type cannot be changed.
  const retyped = kept.filter(
    ({ pair, content }) => (liveOne(pair.slice) ?? content)?.addressType !== content?.addressType,
  );
  if (retyped.length > 0) return planOf([retyped.flatMap(({ pair }) => removeAll(pair.slice))], REPLAN);
  return makeBeforeBreak(
    changes,
    kept.flatMap(({ pair }) => [...removeEach(pair.misplaced), ...samplesOf(subject, pair, now)]),
  );
}

/** One for each revision that reaches the importer. */
function samplesOf({ importer }: Import, { spec, slice }: Pair, now: Date): Action[] {
  const [origin, live] = [spec?.endpointSliceReference, liveOne(slice)];
  const noted = live?.metadata.annotations[ANNOTATION.sourceRevision];
  const isNew = origin && (live ? noted !== undefined && noted !== formatRevision(origin) : slice.free);
  const ms = isNew ? durationSince(origin, now) : undefined;
  if (!origin || ms === undefined) return [];
  return [
    {
      type: 'sample',
      sample: { of: 'slice', origin: origin.clusterId, destination: importer, isFirst: !live, ms },
    },
  ];
}
