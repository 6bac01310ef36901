// What two runs of the model are compared by.
import { fullName } from '../../../shared/api/object.ts';

const TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;
const VERSIONS = /^(resourceVersion|generation|fleetwire\.dev\/(writes|source-writes|counted-from|sent))$/;
const ALLOCATED = /uid-\d+|10\.96\.\d+\.\d+/g;

export const clustersIn = (model) => [['hub', model.hub], ...model.members];

const isMap = (value) => value && typeof value === 'object' && !Array.isArray(value);

function withoutVersions(object) {
  return JSON.stringify(object, (field, value) => {
    if (VERSIONS.test(field)) return undefined;
    if (field === 'observedGeneration') return value === object.metadata.generation ? 'current' : 'old';
    return isMap(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  });
}

/**
 * Gives a function that lists a model's objects and Azure profiles as text, by name. Versions and times are left
 * out. So are uids and cluster IPs, but for those that `start` has: an object that was made again must show.
 */
export function describer(start) {
  const known = new Set(JSON.stringify(clustersIn(start).map(([, { objects }]) => objects)).match(ALLOCATED));
  const textOf = (object) =>
    withoutVersions(object)
      .replace(TIME, 'time')
      .replace(ALLOCATED, (value) => (known.has(value) ? value : 'new'));
  const texts = new WeakMap();
  return (model): Record<string, string> => {
    const entries = clustersIn(model).flatMap(([cluster, { objects }]) =>
      objects.map((object) => {
        if (!texts.has(object)) texts.set(object, textOf(object));
        return [
          `${cluster} ${object.apiVersion} ${object.kind} ${fullName(object.metadata)}`,
          texts.get(object),
        ];
      }),
    );
    for (const [name, profile] of model.azure.profiles) {
      const endpoints = profile.endpoints.toSorted((a, b) => a.name.localeCompare(b.name));
      entries.push([`azure ${name}`, textOf({ ...profile, endpoints })]);
    }
    return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
  };
}

/** Each address that an importer's Service leads to, and each target that Azure gives out. */
export function serving(model): string[] {
  const imported = [...model.members].flatMap(([cluster, { objects }]) => {
    const services = objects
      .filter(({ kind }) => kind === 'Service')
      .map(({ metadata }) => fullName(metadata));
    return objects
      .filter(
        ({ kind, metadata }) =>
          kind === 'EndpointSlice' && metadata.labels['endpointslice.kubernetes.io/managed-by'],
      )
      .flatMap(({ metadata: { namespace, labels }, endpoints }) => {
        const name = labels['kubernetes.io/service-name'];
        const service = name ? fullName({ namespace, name }) : `headless in ${namespace}`;
        if (name && !services.includes(service)) return [];
        return endpoints.map(({ addresses }) => `${cluster} ${service} ${addresses}`);
      });
  });
  const inAzure = [...model.azure.profiles].flatMap(([name, { endpoints }]) =>
    endpoints
      .filter(({ endpointStatus }) => endpointStatus !== 'Disabled')
      .map(({ targetResourceId, target }) => `azure ${name} ${targetResourceId ?? target}`),
  );
  return [...imported, ...inAzure];
}
