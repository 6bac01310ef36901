// How the relay tells that an importer's slices differ from its view.
import { EndpointSlice } from '../../../api/in-member.ts';
import { ANNOTATION, LABEL } from '../../../api/names.ts';
import { EndpointSliceExport } from '../../../api/records.ts';
import type { Api, Summary } from '../../../model/apis.ts';
import { clusterOfRecord, sliceProblem } from '../../../model/records.ts';
import { readyPortsOf, type SliceContent, sliceContentOf } from '../../../model/slice-content.ts';
import { formatRevision, provenanceOf, sourceAnnotationOf } from '../../../model/slice-marks.ts';
import { directImportersOf, importersOf } from '../../../model/summary.ts';
import { type View, viewsOf } from '../../../model/view.ts';
import type { Mirror } from '../../../runtime/step/mirror.ts';

const OWN_LABELS = [
  LABEL.serviceName,
  LABEL.managedBy,
  LABEL.importName,
  LABEL.sourceCluster,
  LABEL.headless,
];

/** The part of a slice that is the same in every importer. */
const versionOf = (revision: string | undefined, { endpoints }: SliceContent): unknown => [
  revision,
  endpoints.map(({ addresses, conditions }) => [addresses, conditions.ready]),
];

const groupsOf = ({ chosen }: View): string[] =>
  chosen.flatMap(({ cluster, ports }) => Object.keys(ports).map((family) => `${cluster} ${family}`));

export function importerMirror(api: Api): Mirror<EndpointSliceExport, EndpointSlice, Summary> {
  return {
    source: {
      kind: EndpointSliceExport,
      describe(record) {
        if (!api.owns(record) || sliceProblem(record)) return undefined;
        const { spec } = record;
        const content = sliceContentOf(spec);
        const group = `${clusterOfRecord(record)} ${content.addressType}`;
        const version = versionOf(formatRevision(spec.endpointSliceReference), content);
        return {
          service: spec.ownerServiceReference,
          versions: [version],
          changesWhen: spec,
          group,
          // Enough to show what can take a drained cluster's place.
          standsFor: [group, ...readyPortsOf([content])].join(),
        };
      },
    },
    copy: {
      kind: EndpointSlice,
      describe(slice) {
        const { metadata, addressType, endpoints, ports } = slice;
        const { labels, annotations } = metadata;
        const provenance = provenanceOf(api, slice);
        return (
          provenance && {
            service: provenance.service,
            source: provenance.record,
            versions: [versionOf(annotations[ANNOTATION.sourceRevision], slice)],
            ownedFields: [
              addressType,
              endpoints,
              ports,
              OWN_LABELS.map((key) => labels[key]),
              annotations[sourceAnnotationOf(api)],
            ],
            tie: [
              labels[LABEL.serviceName],
              ports.map(({ name }) => name),
              endpoints.some(({ hints }) => hints),
            ].join(),
          }
        );
      },
    },
    gate: {
      kind: api.summary,
      describe(summary) {
        const [viewOf, direct] = [viewsOf(summary), directImportersOf(summary)];
        const groups = new Map<View, string[]>();
        const admissions = importersOf(summary).map((cluster) => {
          const view = viewOf(cluster);
          if (!groups.has(view)) groups.set(view, groupsOf(view));
          const isApplied = (direct.get(cluster) ?? view.revision) === view.revision;
          return { cluster, groups: groups.get(view) ?? [], pending: isApplied ? undefined : view.revision };
        });
        return { service: api.serviceOf(summary), admissions };
      },
    },
  };
}
