// From the hub's summary of a service to the slices in each importing cluster.
import { conditionOf } from '../../api/conditions.ts';
import { counted } from '../../api/counted.ts';
import {
  EndpointSlice,
  LocalServiceImport,
  MultiClusterService,
  Service,
  StandardImport,
} from '../../api/in-member.ts';
import { LABEL } from '../../api/names.ts';
import { byAge, controllerOf, fullName, isSameName } from '../../api/object.ts';
import type { InternalServiceImport } from '../../api/records.ts';
import { same } from '../../api/values.ts';
import { FLEET } from '../../model/apis.ts';
import { requesterOf } from '../../model/fleet-marks.ts';
import { clusterOfRecord, heldElsewhere, isAccepted } from '../../model/records.ts';
import { readyAddresses } from '../../model/slice-content.ts';
import { recordNameOf } from '../../model/slice-marks.ts';
import { isDerived } from '../../model/standard-marks.ts';
import { claimsOf, listedClusters } from '../../model/summary.ts';
import { chosenClusters, view as viewOf } from '../../model/view.ts';
import { apiName, exportedAddresses, type ServiceView } from '../inspect/hub-view.ts';
import { someOf } from '../inspect/output.ts';
import { broken, heading, type Node, ok, unknown } from '../inspect/tree.ts';
import { behind, brokenAs, clusterLinks, portLinks, portsText, tolerated } from './common.ts';
import type { Cluster, Evidence, Local } from './evidence.ts';

function expectedOf({ slices, summary }: ServiceView, importer?: string): string[] {
  const sources = chosenClusters(viewOf(summary, importer));
  return exportedAddresses(slices.filter((slice) => sources.includes(clusterOfRecord(slice))));
}

const isExported = ({ summary }: ServiceView): boolean => listedClusters(summary).length > 0;

export function hubLinks(evidence: Evidence): Node[] {
  return evidence.views.flatMap((view) => {
    const { kind } = view.api.summary;
    const listed = listedClusters(view.summary);
    const accepted = view.exports.filter(isAccepted).map(clusterOfRecord);
    const missing = accepted.filter((name) => !listed.includes(name));
    if (missing.length > 0) return [behind(`No ${kind} lists the export of ${someOf(missing)}`, evidence)];
    const ready = counted(expectedOf(view).length, 'ready endpoint');
    return isExported(view)
      ? [ok(`${kind}: ${ready} from ${someOf(chosenClusters(viewOf(view.summary)))}`)]
      : [];
  });
}

export function importLinks(evidence: Evidence): Node[] {
  const { from } = evidence;
  const clusters = evidence.clusters.filter(({ name }) => from === undefined || name === from);
  const links = evidence.views.flatMap((view) =>
    clusters.flatMap((cluster) =>
      heading(`${cluster.name}, ${apiName(view.api)} API`, importInto(cluster, view, evidence)),
    ),
  );
  if (links.length > 0 || (from === undefined && evidence.backends.length > 0)) return links;
  const { namespace, name } = evidence.service;
  const [cluster] = clusters;
  const trouble = from !== undefined && cluster ? clusterLinks(cluster) : [];
  if (from !== undefined && cluster && 'found' in cluster && !cluster.found.hasNamespace)
    return [
      broken(
        'NamespaceMissing',
        `${from} has no namespace ${namespace}`,
        `Create the namespace ${namespace} there.`,
      ),
    ];
  const mend = `Create a MultiClusterService for ${name} in ${from ?? 'the cluster that needs it'}, or export it with multicluster.x-k8s.io, which each cluster that has a Member and the namespace imports.`;
  return [
    ...trouble,
    broken(
      'NotImported',
      from ? `${from} does not import it` : 'No cluster imports it, and no TrafficManagerBackend names it',
      mend,
    ),
  ];
}

function importInto(cluster: Cluster, view: ServiceView, evidence: Evidence): Node[] {
  if (!('found' in cluster)) {
    const record = view.imports.find((one) => clusterOfRecord(one) === cluster.name);
    return record ? [...clusterLinks(cluster), ...answerLinks(record, view, evidence)] : [];
  }
  const links =
    view.api === FLEET
      ? fleetImport(cluster.found, view, evidence)
      : standardImport(cluster.found, view, evidence);
  return links.length > 0 ? [...clusterLinks(cluster), ...links] : [];
}

/** The clusters that hold the import, unless this one is among them. */
function rivalsOf(cluster: string, { summary }: ServiceView): string[] {
  const claims = summary ? claimsOf(summary) : {};
  const holders = claims === 'corrupt' ? [] : Object.values(claims);
  return holders.includes(cluster) ? [] : holders;
}

function unexportedLink(what: string, { views }: Evidence): Node {
  const mend =
    'Export it with a ServiceExport of networking.fleet.azure.com too, or use its standard import.';
  return views.some(isExported)
    ? broken('OtherApi', `${what} cannot import a multicluster.x-k8s.io export`, mend)
    : unknown(`${what} waits for an export`);
}

/** What the hub alone can tell of an import. */
function answerLinks(record: InternalServiceImport, view: ServiceView, evidence: Evidence): Node[] {
  if (view.api !== FLEET) return [];
  if (!isExported(view)) return [unexportedLink('Its ServiceImport', evidence)];
  if (record.status?.clusters?.length) return [ok('The hub grants its import')];
  const rivals = rivalsOf(clusterOfRecord(record), view);
  return rivals.length > 0
    ? [brokenAs('ImportedElsewhere', 'Its ServiceImport', { message: heldElsewhere(view, rivals) })]
    : [behind('The hub has not answered its import', evidence)];
}

function fleetImport(local: Local, view: ServiceView, evidence: Evidence): Node[] {
  const requests = local
    .all(MultiClusterService)
    .filter(({ spec }) => spec.serviceImport?.name === view.name)
    .sort(byAge);
  const serviceImport = local.own(LocalServiceImport);
  const request =
    requests.find(({ metadata }) => metadata.uid === (serviceImport && controllerOf(serviceImport)?.uid)) ??
    requests[0];
  if (!request) {
    const text = 'Its ServiceImport counts as an import, but gives clients no address';
    const link = broken(
      'NotImported',
      text,
      `Create a MultiClusterService for ${view.name} in ${local.cluster}.`,
    );
    return serviceImport ? [tolerated(link, evidence.from === undefined)] : [];
  }
  const what = `MultiClusterService ${request.metadata.name}`;
  if (!isExported(view)) return [unexportedLink(what, evidence)];
  const validity = conditionOf(request, 'Valid');
  if (validity?.status !== 'True') {
    const rivals = rivalsOf(local.cluster, view);
    // The message of fleet-networking's agents names no cause.
    const isRefused = validity && !local.hasAgents && !validity.message.startsWith('No cluster exports');
    if (rivals.length > 0 && (isRefused || (validity && local.hasAgents)))
      return [brokenAs('ImportedElsewhere', what, { message: heldElsewhere(view, rivals) })];
    return [
      isRefused
        ? brokenAs('ImportFailed', what, validity)
        : behind(`${what} has not been served`, evidence, local),
    ];
  }
  const derived = local.all(Service).find((one) => isSameName(requesterOf(one), request.metadata));
  return [ok(`${what}: valid`), ...derivedLinks(derived, local, view, evidence)];
}

function standardImport(local: Local, view: ServiceView, evidence: Evidence): Node[] {
  const serviceImport = local.own(StandardImport);
  if (!serviceImport)
    return !local.hasAgents && local.hasNamespace && isExported(view)
      ? [behind('There is no ServiceImport', evidence)]
      : [];
  const ready = conditionOf(serviceImport, 'Ready');
  if (ready?.status === 'False')
    return [
      brokenAs(
        ready.reason === 'Failed' || ready.reason === 'Pending' ? 'ImportFailed' : ready.reason,
        'ServiceImport',
        ready,
        'Mend what that names, or export the Service in a form that this cluster can use.',
      ),
    ];
  const { type, ports } = serviceImport.spec ?? {};
  const link = ok(`ServiceImport: ${type ?? 'no type'}, ${portsText(ports)}`);
  if (type === 'ClusterSetIP') {
    const derived = local.all(Service).find((one) => isDerived(one, view, serviceImport));
    return [
      link,
      ...derivedLinks(derived, local, view, evidence),
      ...localPolicyLinks(derived, local, view, evidence),
    ];
  }
  const slices = local
    .all(EndpointSlice)
    .filter(
      (one) =>
        recordNameOf(view.api, one) &&
        isSameName({ ...one.metadata, name: one.metadata.labels[LABEL.importName] ?? '' }, view),
    );
  return [link, slicesLink(slices, local, view, evidence)];
}

function localPolicyLinks(
  derived: Service | undefined,
  { cluster }: Local,
  view: ServiceView,
  { from }: Evidence,
): Node[] {
  if (derived?.spec.internalTrafficPolicy !== 'Local' || listedClusters(view.summary).includes(cluster))
    return [];
  const text = 'Its internalTrafficPolicy is Local, and this cluster exports no pod of it';
  const link = broken('LocalTrafficPolicy', text, 'Set it to Cluster in the exported Service.');
  return [tolerated(link, from === undefined)];
}

function derivedLinks(
  derived: Service | undefined,
  local: Local,
  view: ServiceView,
  evidence: Evidence,
): Node[] {
  if (!derived) return [behind('There is no derived Service', evidence, local)];
  const { metadata, spec, status } = derived;
  const addresses = [
    ...(spec.clusterIPs ?? []),
    ...(status?.loadBalancer?.ingress ?? []).map(({ ip, hostname }) => ip ?? hostname),
  ];
  const slices = local
    .all(EndpointSlice)
    .filter((one) =>
      isSameName({ ...one.metadata, name: one.metadata.labels[LABEL.serviceName] ?? '' }, metadata),
    );
  const endpoints = slicesLink(slices, local, view, evidence);
  const mend = 'Use the port names of the exported Service, and check that its pods have each port.';
  return [
    ok(`Service ${fullName(metadata)} at ${addresses.join(', ')}`),
    endpoints,
    ...(endpoints.state === 'ok' ? portLinks(derived, slices, mend) : []),
  ];
}

function slicesLink(
  slices: readonly EndpointSlice[],
  local: Local,
  view: ServiceView,
  evidence: Evidence,
): Node {
  const isImported = ({ metadata }: EndpointSlice): boolean =>
    view.api === FLEET || LABEL.sourceCluster in metadata.labels;
  const [imported, expected] = [readyAddresses(slices.filter(isImported)), expectedOf(view, local.cluster)];
  if (!same(imported, expected))
    return behind(
      `Its EndpointSlices have other endpoints (${imported.length}) than the hub (${expected.length})`,
      evidence,
      local,
    );
  const ready = readyAddresses(slices).length;
  return ready > 0
    ? ok(`${counted(ready, 'ready endpoint')} in ${counted(slices.length, 'EndpointSlice')}`)
    : unknown('It has no ready endpoint to import');
}
