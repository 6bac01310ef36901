// Where each API wants an imported slice, and how it ties the slice to its service.
import type { HasConditions } from '../../../api/conditions.ts';
import {
  type EndpointSlice,
  LocalNamespace,
  LocalServiceImport,
  MultiClusterService,
  Service,
  StandardImport,
} from '../../../api/in-member.ts';
import {
  ANNOTATION,
  clusterOf,
  isObjectName,
  isServiceName,
  LABEL,
  MAX_NAME,
  SLICE_MANAGER,
  STANDARD_SLICE_MANAGER,
  usualAndSpare,
  withHash,
} from '../../../api/names.ts';
import {
  byAge,
  controllerOf,
  isDeleting,
  isSameName,
  type Kind,
  type ObjectName,
} from '../../../api/object.ts';
import { type Api, FLEET } from '../../../model/apis.ts';
import { isRequest, serviceBehind } from '../../../model/fleet-marks.ts';
import {
  derivedNameOf,
  derivedPortName,
  isDerived,
  usualDerivedName,
} from '../../../model/standard-marks.ts';
import type { ClusterReader, World } from '../../../runtime/step/step.ts';
import { getAll } from '../reading.ts';

export interface Link {
  /** Undefined for a service that has no derived Service. */
  derivedName: string | undefined;
  /** For the port that has none. */
  portName?: string | undefined;
  /** kube-proxy follows a Service's trafficDistribution only by these hints. */
  hintsZones?: boolean;
  /** Of a standard import's derived Service, which Kubernetes deletes along with the import. */
  clusterIps?: string | undefined;
}

/** `pending`: the cluster imports the service, but has nothing to tie a slice to. `ended`: it does not import it. */
export type LinkState = Link | 'pending' | 'ended';

export function sliceNamespaceOf(api: Api, { policy }: World, service: ObjectName): string {
  return api === FLEET ? policy.systemNamespace : service.namespace;
}

/** In order of preference. */
export function sliceNamesOf(
  api: Api,
  service: ObjectName,
  record: ObjectName,
  derivedName?: string,
): string[] {
  // Some ingress controllers find a Service's slices by the start of their names.
  const prefix = `${derivedName ?? usualDerivedName(service.name)}-${clusterOf(record.namespace) ?? ''}`;
  return usualAndSpare(api === FLEET ? record.name : withHash(prefix, record.name, MAX_NAME), record.name);
}

export function sliceLabelsOf(
  api: Api,
  service: ObjectName,
  exporter: string,
  { derivedName }: Link,
): Record<string, string | undefined> {
  if (api === FLEET) return { [LABEL.serviceName]: derivedName, [LABEL.managedBy]: SLICE_MANAGER };
  return {
    [LABEL.importName]: service.name,
    [LABEL.sourceCluster]: exporter,
    [LABEL.managedBy]: STANDARD_SLICE_MANAGER,
    // kube-proxy complains of a slice that has neither.
    [LABEL.serviceName]: derivedName,
    [LABEL.headless]: derivedName ? undefined : '',
  };
}

export const tiedTo = (slices: readonly EndpointSlice[]): string[] =>
  slices.map(({ metadata }) => metadata.labels[LABEL.serviceName] ?? '').filter(isServiceName);

/** `slices` are some that the cluster has of the service. */
export function findLink(
  api: Api,
  world: World,
  reader: ClusterReader,
  service: ObjectName,
  slices: Promise<EndpointSlice[]>,
): Promise<LinkState> {
  const namespace = sliceNamespaceOf(api, world, service);
  const readServices = async (names: (string | undefined)[]): Promise<Service[]> => {
    const related = world.related(Service).filter((one) => one.namespace === namespace);
    const valid = [...names, ...tiedTo(await slices)].flatMap((name) =>
      name && isServiceName(name) ? [{ namespace, name }] : [],
    );
    return (await getAll(reader, Service, [...valid, ...related])).sort(byAge);
  };
  return api === FLEET
    ? fleetLink(reader, service, readServices)
    : standardLink(reader, service, readServices, slices);
}

/** The object whose conditions tell its user how the import fares. */
export interface Requester {
  kind: Kind;
  object: HasConditions;
}

export async function readRequester(
  api: Api,
  reader: ClusterReader,
  service: ObjectName,
): Promise<Requester | undefined> {
  const read = async (kind: Kind, name: ObjectName): Promise<Requester | undefined> => {
    const object = await reader.get(kind, name);
    return object && { kind, object };
  };
  if (api !== FLEET) return read(StandardImport, service);
  const serviceImport = await reader.get(LocalServiceImport, service);
  const controller = serviceImport && controllerOf(serviceImport);
  return controller && isRequest(controller) && isObjectName(controller.name)
    ? read(MultiClusterService, { ...service, name: controller.name })
    : undefined;
}

type ServiceReader = (names: (string | undefined)[]) => Promise<Service[]>;

async function fleetLink(
  reader: ClusterReader,
  service: ObjectName,
  readServices: ServiceReader,
): Promise<LinkState> {
  const serviceImport = await reader.get(LocalServiceImport, service);
  const request = await readRequester(FLEET, reader, service);
  // While one MultiClusterService takes over from another there are two, and the newer stays.
  const derived = (await readServices([request?.object.metadata.labels[LABEL.derivedService]])).findLast(
    (one) => !isDeleting(one) && isSameName(serviceBehind(one), service),
  );
  if (derived) return { derivedName: derived.metadata.name };
  return serviceImport?.status?.clusters?.length ? 'pending' : 'ended';
}

async function standardLink(
  reader: ClusterReader,
  service: ObjectName,
  readServices: ServiceReader,
  slices: Promise<EndpointSlice[]>,
): Promise<LinkState> {
  const [serviceImport, home] = await Promise.all([
    reader.get(StandardImport, service),
    reader.get(LocalNamespace, { namespace: '', name: service.namespace }),
  ]);
  if (!home || isDeleting(home)) return 'ended';
  if (!serviceImport) return 'pending';
  const { metadata, spec } = serviceImport;
  const hintsZones = !!spec?.trafficDistribution;
  if (spec?.type !== 'ClusterSetIP') return { derivedName: undefined, hintsZones };

  const serving = metadata.annotations[ANNOTATION.currentDerived] ?? usualDerivedName(metadata.name);
  const services = await readServices([derivedNameOf(serviceImport), serving]);
  // Never a user's Service, which would start to route to the slice. One that has gone is about to be made again.
  const derived = services.findLast((one) => isDerived(one, metadata, serviceImport));
  const derivedName =
    derived?.metadata.name ??
    tiedTo(await slices).find((name) => !services.some((one) => one.metadata.name === name));
  const unnamed = derivedName ? spec.ports.find(({ name }) => !name) : undefined;
  return {
    derivedName,
    portName: unnamed && derivedPortName(unnamed, spec.ports),
    hintsZones,
    clusterIps: derived?.spec.clusterIPs?.join(),
  };
}
