// Sees every version of what importers route by, and notes each harm, however brief.
import { N } from '../support/manifests.ts';
import { DRAINED, MEMBERS, type Scene, WITH_AGENTS } from './scene.ts';
import { watch } from './watch.ts';

const SERVICE_NAME = 'kubernetes.io/service-name';
const IMPORT_NAME = 'multicluster.kubernetes.io/service-name';
const SLICES = '/apis/discovery.k8s.io/v1/endpointslices';
const ROUTING_BY = [
  '/api/v1/services',
  '/apis/multicluster.x-k8s.io/v1beta1/serviceimports',
  `/apis/${N}/v1alpha1/serviceimports`,
];

const addressesIn = (slice) =>
  ((slice.spec ?? slice).endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready !== false)
    .flatMap(({ addresses }) => addresses);

/** The service of the scene that an imported slice, or an agent's copy of one, gives endpoints to. */
function serviceOf({ metadata: { namespace, labels = {} }, spec }, home) {
  if (spec)
    return spec.ownerServiceReference.namespace === home ? spec.ownerServiceReference.name : undefined;
  if (namespace === 'fleet-system') return labels[SERVICE_NAME] === `${home}-web` ? 'web' : undefined;
  const service = labels[IMPORT_NAME];
  const isRouted = service === 'db' || labels[SERVICE_NAME] === `derived-${service}`;
  return namespace === home && isRouted ? service : undefined;
}

/** The scene must have settled, since a drained cluster serves while it is the only exporter. */
export async function watchImporters({ fleet, hub, site }, scene: Scene) {
  const harms: string[] = [];
  const stops = [];
  const slices = new Map([...MEMBERS, WITH_AGENTS].map((importer) => [importer, new Map()]));
  const served = (importer, service) =>
    [...slices.get(importer).values()]
      .filter((slice) => serviceOf(slice, site.namespace) === service)
      .flatMap(addressesIn)
      .sort();

  const judgeSlice = (importer) => (type, slice) => {
    const { uid, name } = slice.metadata;
    const known = slices.get(importer);
    const before = known.get(uid);
    if (type === 'DELETED' || !serviceOf(slice, site.namespace)) known.delete(uid);
    else known.set(uid, slice);

    for (const address of known.has(uid) ? addressesIn(slice) : [])
      if (scene.origins.get(address).cluster === DRAINED)
        harms.push(`${importer} got ${address} of the drained cluster`);
    if (!before) return;
    const [service, had] = [serviceOf(before, site.namespace), addressesIn(before)];
    if (type === 'DELETED' && !had.some((address) => scene.origins.get(address).isDeleted))
      harms.push(`${importer} lost the slice ${name} of ${service}`);
    for (const address of had)
      if (scene.wanted(service).includes(address) && !served(importer, service).includes(address))
        harms.push(`${importer} lost ${address} of ${service}`);
  };
  // Nothing can be made again without being deleted first.
  const judgeRouting =
    (importer) =>
    (type, { kind, metadata: { namespace, name } }) => {
      const isOfScene = namespace === site.namespace || name === `${site.namespace}-web`;
      if (isOfScene && type === 'DELETED') harms.push(`${importer} lost the ${kind} ${namespace}/${name}`);
    };

  const follow = async (cluster, admin, path, listener) => {
    const { items, metadata } = await admin.call('GET', path);
    for (const item of items) listener('ADDED', item);
    const onEnd = (why) => harms.push(`the watch of ${path} in ${cluster.name} ended: ${why}`);
    stops.push(watch(cluster, path, metadata.resourceVersion, listener, onEnd));
  };
  for (const [index, cluster] of fleet.members.entries()) {
    await follow(cluster, site.members[index], SLICES, judgeSlice(cluster.name));
    for (const path of ROUTING_BY)
      await follow(cluster, site.members[index], path, judgeRouting(cluster.name));
  }
  const copies = `/apis/${N}/v1alpha1/namespaces/fleet-member-${WITH_AGENTS}/endpointsliceimports`;
  await follow(fleet.hub, hub, copies, judgeSlice(WITH_AGENTS));

  return { harms, served, stop: () => stops.forEach((stop) => stop()) };
}
