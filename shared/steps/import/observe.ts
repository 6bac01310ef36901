import { LocalServiceImport, MultiClusterService, Service } from '../../api/in-member.ts';
import { isObjectName } from '../../api/names.ts';
import { byAge, controllerOf, isSameName, type ObjectName } from '../../api/object.ts';
import { InternalServiceImport } from '../../api/records.ts';
import { ServiceImport } from '../../api/services.ts';
import { FLEET } from '../../model/apis.ts';
import { isRequest, requesterOf } from '../../model/fleet-marks.ts';
import { importedService } from '../../model/records.ts';
import type { View } from '../../model/view.ts';
import { formatKey, type Key, ownKey } from '../../runtime/step/key.ts';
import type { World } from '../../runtime/step/step.ts';
import type { Site } from '../common/per-member.ts';
import { viewFrom } from '../common/place.ts';
import { liveOne, locate, locateRecord, type Placement } from '../common/placement.ts';
import { getAll } from '../common/reading.ts';
import { type Answer, readAnswer } from './answer.ts';
import { derivedNames } from './derived.ts';

export interface Request {
  object: MultiClusterService;
  derived: Placement<Service>;
}

export interface Observed {
  cluster: string;
  service: ObjectName;
  serviceImport: ServiceImport | undefined;
  /** The MultiClusterServices that ask for this service, oldest first. */
  requests: Request[];
  /** Derived Services whose MultiClusterService has gone. */
  orphans: Service[];
  record: Placement<InternalServiceImport>;
  /** Undefined if nothing asks for the service. */
  answer: Answer | undefined;
  /** Undefined unless the cluster is served as the hub says. */
  view: View | undefined;
}

export function keyOfRequest(request: MultiClusterService): Key {
  const name = request.spec.serviceImport?.name;
  return name ? { namespace: request.metadata.namespace, name } : ownKey(MultiClusterService, request);
}

export async function observe(
  world: World,
  { cluster, hubNamespace, reader, object: member }: Site,
  key: Key,
): Promise<Observed> {
  const { hub, policy } = world;
  const service = { namespace: key.namespace, name: key.name };
  // A MultiClusterService that names no service is judged by itself.
  const isStray = key.kind !== undefined;
  const named = isStray ? [service] : world.related(MultiClusterService);
  const related = world.related(Service).filter(({ namespace }) => namespace === policy.systemNamespace);
  const where = { api: FLEET, hubNamespace, service, related: world.related(InternalServiceImport) };
  const [serviceImport, record, services] = await Promise.all([
    isStray ? undefined : reader.get(LocalServiceImport, service),
    isStray
      ? { kind: InternalServiceImport, own: [], free: undefined }
      : locateRecord(hub, InternalServiceImport, where, importedService),
    getAll(reader, Service, related),
    getAll(reader, MultiClusterService, named),
  ]);

  // Whatever the message names, nothing is taken from a MultiClusterService without reading it.
  const controller = serviceImport && controllerOf(serviceImport);
  const owners = [
    ...(controller && isRequest(controller) && isObjectName(controller.name)
      ? [{ ...service, name: controller.name }]
      : []),
    ...services.map(requesterOf).filter((requester) => !!requester),
  ];
  const all = await getAll(reader, MultiClusterService, [...named, ...owners]);
  const requestFor = async (object: MultiClusterService): Promise<Request> => ({
    object,
    derived: await locate(reader, Service, {
      namespace: policy.systemNamespace,
      names: derivedNames(object),
      related,
      isOurs: (candidate) => isSameName(requesterOf(candidate), object.metadata),
    }),
  });
  const asking = all.filter((object) => formatKey(keyOfRequest(object)) === formatKey(key)).sort(byAge);
  const subject = { member, reader, service, record: liveOne(record), present: serviceImport?.status };
  const [requests, answer] = await Promise.all([
    Promise.all(asking.map(requestFor)),
    !isStray && (serviceImport ?? asking[0]) ? readAnswer(world, subject) : undefined,
  ]);
  const orphans = services.filter((one) => {
    const requester = requesterOf(one);
    return requester && !all.some(({ metadata }) => isSameName(metadata, requester));
  });
  const isViewed = answer?.type === 'served' && answer.kept.length === 0;
  const view = isViewed ? viewFrom(member, await hub.get(ServiceImport, service)) : undefined;
  return { cluster, service, serviceImport, requests, orphans, record, answer, view };
}
