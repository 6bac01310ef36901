// What each cluster imports in a rehearsed fleet, and where its clients are sent.
import { EndpointSlice, LocalServiceImport, StandardImport } from '../../../api/in-member.ts';
import { isAgentless } from '../../../api/member.ts';
import type { ImportPort } from '../../../api/multicluster.ts';
import { clusterOf } from '../../../api/names.ts';
import { isDeleting, type ObjectName } from '../../../api/object.ts';
import { type Api, APIS, FLEET, STANDARD, subjectOf } from '../../../model/apis.ts';
import { clusterOfRecord } from '../../../model/records.ts';
import type { SliceContent } from '../../../model/slice-content.ts';
import { provenanceOf } from '../../../model/slice-marks.ts';
import { importersOf, listedClusters } from '../../../model/summary.ts';
import {
  type HubService,
  type Objects,
  participantsOf,
  seenBy,
  servicesOf,
  slicesInView,
} from '../../inspect/hub-view.ts';
import type { Participant } from '../../inspect/session.ts';
import type { StepResults } from '../run-steps.ts';

export interface Import {
  api: Api;
  service: ObjectName;
  cluster: string;
  spec: { type?: string; ports?: ImportPort[]; sessionAffinity?: string; internalTrafficPolicy?: string };
  /** By exporter. */
  slices: Map<string, SliceContent[]>;
}

export function importsIn({ hub, overlays }: StepResults): Import[] {
  const services = servicesOf(hub);
  return participantsOf(hub).flatMap((importer) => {
    const { name, member } = importer;
    const own = member && isAgentless(member) ? overlays.get(name) : undefined;
    return own ? importsOf(name, own) : services.flatMap((service) => importByHub(importer, service));
  });
}

function importsOf(cluster: string, own: Objects): Import[] {
  const slices = Map.groupBy(
    APIS.flatMap((api) =>
      own.objects(EndpointSlice).flatMap((slice) => {
        const source = provenanceOf(api, slice);
        return source
          ? [
              {
                subject: subjectOf(api, source.service),
                from: clusterOf(source.record.namespace) ?? '',
                slice,
              },
            ]
          : [];
      }),
    ),
    ({ subject }) => subject,
  );
  const served = [
    ...own
      .objects(LocalServiceImport)
      .flatMap((one) => (one.status?.clusters?.length ? [{ api: FLEET, one, spec: one.status }] : [])),
    ...own.objects(StandardImport).map((one) => ({ api: STANDARD, one, spec: one.spec ?? {} })),
  ];
  return served
    .filter(({ one }) => !isDeleting(one))
    .map(({ api, one: { metadata: service }, spec }) => {
      const bySource = Map.groupBy(slices.get(subjectOf(api, service)) ?? [], ({ from }) => from);
      return {
        api,
        service,
        cluster,
        spec,
        slices: new Map(bySource.entries().map(([from, all]) => [from, all.map(({ slice }) => slice)])),
      };
    });
}

/** For a cluster that runs its own agents or cannot be read: what the hub would give it. */
function importByHub(importer: Participant, service: HubService): Import[] {
  if (!importersOf(service.summary).includes(importer.name)) return [];
  const { summary, view } = seenBy(service.summary, importer);
  if (!summary?.status || listedClusters(summary).length === 0) return [];
  const hasAgents = !importer.member || !isAgentless(importer.member);
  const slices = Map.groupBy(service.slices, clusterOfRecord)
    .entries()
    .map(([from, records]): [string, SliceContent[]] => [from, slicesInView(records, view, hasAgents)]);
  return [
    {
      api: service.api,
      service,
      cluster: importer.name,
      spec: summary.status as Import['spec'],
      slices: new Map(slices),
    },
  ];
}
