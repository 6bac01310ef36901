// The hub's objects, sorted by cluster and by service.
import { Namespace } from '../../api/foreign.ts';
import { Member } from '../../api/member.ts';
import { clusterOf } from '../../api/names.ts';
import { isDeleting, type Kind, type KubeObject, type ObjectName } from '../../api/object.ts';
import { EndpointSliceExport, InternalServiceExport, InternalServiceImport } from '../../api/records.ts';
import { TrafficManagerBackend, TrafficManagerProfile } from '../../api/traffic-manager.ts';
import { type Api, apiOf, APIS, FLEET, subjectOf, type Summary } from '../../model/apis.ts';
import { readyAddresses, sliceContentOf } from '../../model/slice-content.ts';
import { exportedService, importedService, serviceNamed } from '../../model/records.ts';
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

export interface ServiceView extends ObjectName {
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

export function servicesOf(hub: Objects): ServiceView[] {
  const views = new Map<string, ServiceView>();
  const viewOf = (api: Api, service: ObjectName | undefined): ServiceView | undefined => {
    if (!service) return undefined;
    const view = views.get(subjectOf(api, service)) ?? {
      ...service,
      api,
      exports: [],
      imports: [],
      slices: [],
    };
    views.set(subjectOf(api, service), view);
    return view;
  };
  const live = <T extends KubeObject>(kind: Kind<T>): T[] =>
    hub.objects(kind).filter((one) => !isDeleting(one));
  for (const api of APIS)
    for (const summary of hub.objects(api.summary))
      Object.assign(viewOf(api, api.serviceOf(summary)) ?? {}, { summary });
  for (const one of live(InternalServiceExport)) viewOf(apiOf(one), exportedService(one))?.exports.push(one);
  for (const one of live(InternalServiceImport)) viewOf(apiOf(one), importedService(one))?.imports.push(one);
  for (const one of live(EndpointSliceExport))
    viewOf(apiOf(one), serviceNamed(one.spec.ownerServiceReference))?.slices.push(one);
  return [...views.values()].sort(
    (a, b) => a.namespace.localeCompare(b.namespace, 'en') || a.name.localeCompare(b.name, 'en'),
  );
}

export const exportedAddresses = (records: readonly EndpointSliceExport[]): string[] =>
  readyAddresses(records.map(({ spec }) => sliceContentOf(spec)));
