// The hub's objects, sorted by cluster and by service.
import { Namespace } from '../../api/foreign.ts';
import { Member } from '../../api/member.ts';
import { clusterOf } from '../../api/names.ts';
import { isDeleting, type Kind, type KubeObject, type ObjectName } from '../../api/object.ts';
import { EndpointSliceExport, InternalServiceExport, InternalServiceImport } from '../../api/records.ts';
import { TrafficManagerBackend, TrafficManagerProfile } from '../../api/traffic-manager.ts';
import { type Api, apiOf, APIS, FLEET, subjectOf, type Summary } from '../../model/apis.ts';
import { inView, readyAddresses, type SliceContent, sliceContentOf } from '../../model/slice-content.ts';
import { clusterOfRecord, exportedService, importedService, serviceNamed } from '../../model/records.ts';
import { importersOf } from '../../model/summary.ts';
import { view } from '../../model/view.ts';
import type { Participant } from './session.ts';

export interface Objects {
  objects<T extends KubeObject>(kind: Kind<T>, namespace?: string): T[];
}

export const HUB_VIEW_KINDS: readonly Kind[] = [
  Namespace,
  Member,
  ...APIS.map(({ summary }) => summary),
  InternalServiceExport,
  InternalServiceImport,
  EndpointSliceExport,
  TrafficManagerProfile,
  TrafficManagerBackend,
];

/** All that the hub has of one service, through one API. */
export interface HubService extends ObjectName {
  api: Api;
  summary?: Summary;
  exports: InternalServiceExport[];
  imports: InternalServiceImport[];
  slices: EndpointSliceExport[];
}

export const apiName = (api: Api): 'fleet' | 'standard' => (api === FLEET ? 'fleet' : 'standard');

export function participantsOf(hub: Objects): Participant[] {
  const members = new Map(hub.objects(Member).map((member) => [member.metadata.name, member]));
  const homes = hub.objects(Namespace).filter((one) => !isDeleting(one));
  const names = new Set([
    ...members.keys(),
    ...homes.flatMap(({ metadata }) => clusterOf(metadata.name) ?? []),
  ]);
  return [...names].sort().map((name) => ({ name, member: members.get(name) }));
}

export function servicesOf(hub: Objects): HubService[] {
  const services = new Map<string, HubService>();
  const entryOf = (api: Api, name: ObjectName | undefined): HubService | undefined => {
    if (!name) return undefined;
    const service = services.get(subjectOf(api, name)) ?? {
      ...name,
      api,
      exports: [],
      imports: [],
      slices: [],
    };
    services.set(subjectOf(api, name), service);
    return service;
  };
  const live = <T extends KubeObject>(kind: Kind<T>): T[] =>
    hub.objects(kind).filter((one) => !isDeleting(one));
  for (const api of APIS)
    for (const summary of hub.objects(api.summary))
      Object.assign(entryOf(api, api.serviceOf(summary)) ?? {}, { summary });
  for (const one of live(InternalServiceExport)) entryOf(apiOf(one), exportedService(one))?.exports.push(one);
  for (const one of live(InternalServiceImport)) entryOf(apiOf(one), importedService(one))?.imports.push(one);
  for (const one of live(EndpointSliceExport))
    entryOf(apiOf(one), serviceNamed(one.spec.ownerServiceReference))?.slices.push(one);
  return [...services.values()].sort(
    (a, b) => a.namespace.localeCompare(b.namespace, 'en') || a.name.localeCompare(b.name, 'en'),
  );
}

export const exportOf = ({ exports }: HubService, cluster: string): InternalServiceExport | undefined =>
  exports.find((record) => clusterOfRecord(record) === cluster);

export const importOf = ({ imports }: HubService, cluster: string): InternalServiceImport | undefined =>
  imports.find((record) => clusterOfRecord(record) === cluster);

/** It imports the service, or has asked to. */
export const isImporter = (service: HubService, cluster: string): boolean =>
  importersOf(service.summary).includes(cluster) || !!importOf(service, cluster);

/** The slices that an importer should have. */
export function slicesInView(
  { summary, slices }: Pick<HubService, 'summary' | 'slices'>,
  importer?: string,
): SliceContent[] {
  const seen = view(summary, importer);
  return slices
    .flatMap((record) => inView(seen, clusterOfRecord(record), record.spec) ?? [])
    .map(sliceContentOf);
}

export const exportedAddresses = (records: readonly EndpointSliceExport[]): string[] =>
  readyAddresses(records.map(({ spec }) => sliceContentOf(spec)));
