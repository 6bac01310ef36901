// The standard API keeps imported slices in the service's own namespace.
import { conditionOf } from '../../api/conditions.ts';
import { EndpointSlice, Service, StandardImport } from '../../api/in-member.ts';
import {
  ANNOTATION,
  isObjectName,
  isServiceName,
  LABEL,
  MAX_NAME,
  STANDARD_SLICE_MANAGER,
  withHash,
} from '../../api/names.ts';
import { byAge, fullName, type KubeObject, type ObjectName, splitName } from '../../api/object.ts';
import { type ClusterReader, watch } from '../../runtime/step/step.ts';
import { STANDARD } from '../../model/apis.ts';
import { locate, usualAndSpare } from '../common/placement.ts';
import { getAll } from '../common/reading.ts';
import { serviceNamed } from '../../model/records.ts';
import { derivedPortName } from '../standard-import/derived.ts';
import { derivedNameOf, importBehind, isDerived, usualDerivedName } from '../../model/standard-marks.ts';
import type { Destination, Link } from './destination.ts';

function recordNameOf({ metadata }: KubeObject): string | undefined {
  const { name } = splitName(metadata.annotations[ANNOTATION.clusterSetSource] ?? '');
  // A user's copy under another name is theirs.
  return isObjectName(name) && metadata.annotations[ANNOTATION.derivedAs] === metadata.name
    ? name
    : undefined;
}

function linkTo({ metadata, spec }: StandardImport, derivedName: string | undefined, source: string): Link {
  const unnamed = derivedName ? spec?.ports.find(({ name }) => !name) : undefined;
  return {
    labels: {
      [LABEL.importName]: metadata.name,
      [LABEL.sourceCluster]: source,
      [LABEL.managedBy]: STANDARD_SLICE_MANAGER,
      // kube-proxy complains of a slice that has neither.
      ...(derivedName ? { [LABEL.serviceName]: derivedName } : { [LABEL.headless]: '' }),
    },
    portName: unnamed && derivedPortName(unnamed, spec?.ports ?? []),
    hintsZones: !!spec?.trafficDistribution,
  };
}

/** `labelled` are the Services that the slice is tied to now. Never a user's, which would start to route to it. */
async function findDerived(
  reader: ClusterReader,
  serviceImport: StandardImport,
  labelled: readonly string[],
  related: readonly ObjectName[],
): Promise<string | undefined> {
  const { metadata, spec } = serviceImport;
  if (spec?.type !== 'ClusterSetIP') return undefined;
  const serving = metadata.annotations[ANNOTATION.currentDerived] ?? usualDerivedName(metadata.name);
  const names = [derivedNameOf(serviceImport), serving, ...labelled].filter(isServiceName);
  const { namespace } = metadata;
  const services = await getAll(reader, Service, [...names.map((name) => ({ namespace, name })), ...related]);
  const ours = services.filter((one) => isDerived(one, metadata, serviceImport)).sort(byAge);
  // One that has gone is about to be made again, and its slices stay as they are.
  return (
    ours.at(-1)?.metadata.name ?? labelled.find((name) => !services.some((one) => one.metadata.name === name))
  );
}

export const standardDestination: Destination = {
  api: STANDARD,
  source: ANNOTATION.clusterSetSource,
  recordNameOf,
  watches: [
    watch({
      kind: StandardImport,
      announces: ({ metadata }) => fullName(metadata),
      matters: (object) => {
        const { type, ports, trafficDistribution } = object.spec ?? {};
        return [type, ports, trafficDistribution, conditionOf(object, 'Ready')?.reason];
      },
    }),
    watch({
      kind: Service,
      announces: (derived) => {
        const service = importBehind(derived);
        return service && fullName(service);
      },
    }),
  ],

  async find(world, { reader }, name, reading) {
    const related = world.related(EndpointSlice);
    const isOurs = (slice: EndpointSlice): boolean => recordNameOf(slice) === name;
    const [record, named] = await Promise.all([
      reading,
      getAll(reader, EndpointSlice, related).then((slices) => slices.filter(isOurs)),
      // Asked for now so that the reads overlap; the reader keeps the answers.
      getAll(reader, StandardImport, world.related(StandardImport)),
      getAll(reader, Service, world.related(Service)),
    ]);
    const service = serviceNamed(record?.spec.ownerServiceReference);
    const serviceImport = service && (await reader.get(StandardImport, service));
    if (!record || !service || !serviceImport)
      return { slice: { kind: EndpointSlice, own: named, free: undefined }, link: undefined };

    const labelled = named
      .map(({ metadata }) => metadata.labels[LABEL.serviceName] ?? '')
      .filter(isServiceName);
    const derivedName = await findDerived(reader, serviceImport, labelled, world.related(Service));

    // Some ingress controllers find a Service's slices by the start of their names.
    const source = record.spec.endpointSliceReference.clusterId.toLowerCase();
    const prefix = derivedName ?? usualDerivedName(service.name);
    const names = usualAndSpare(withHash(`${prefix}-${source}`, name, MAX_NAME), name);
    const slice = await locate(reader, EndpointSlice, {
      namespace: service.namespace,
      names,
      related: [],
      isOurs,
    });
    const misplaced = named.filter(
      ({ metadata }) => !slice.own.some((one) => one.metadata.uid === metadata.uid),
    );
    const annotations = { [ANNOTATION.derivedAs]: (slice.own[0]?.metadata ?? slice.free)?.name };
    return { slice, misplaced, link: { ...linkTo(serviceImport, derivedName, source), annotations } };
  },
};
