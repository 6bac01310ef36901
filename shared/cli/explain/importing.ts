// From the hub's summary of a service to the slices in each importing cluster.
import { conditionOf, type HasConditions } from '../../api/conditions.ts';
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
import { same } from '../../api/values.ts';
import { FLEET } from '../../model/apis.ts';
import { requesterOf } from '../../model/fleet-marks.ts';
import { clusterOfRecord, heldElsewhere, isAccepted } from '../../model/records.ts';
import { readyAddresses, type SliceContent } from '../../model/slice-content.ts';
import { recordNameOf } from '../../model/slice-marks.ts';
import { isDerived, isOurs } from '../../model/standard-marks.ts';
import { importersOf, listedClusters, rulesIn } from '../../model/summary.ts';
import { KEPT_CONDITION } from '../../steps/common/kept.ts';
import {
  apiName,
  type HubService,
  importOf,
  isImporter,
  seenBy,
  servingOf,
  slicesInView,
} from '../inspect/hub-view.ts';
import { someOf } from '../inspect/output.ts';
import { broken, heading, type Node, ok, unknown } from '../inspect/tree.ts';
import { choiceLinks } from './choice.ts';
import { behind, brokenAs, clusterLinks, portLinks, portsText, tolerated } from './common.ts';
import type { Cluster, Evidence, Local } from './evidence.ts';
import { policyLinks, refusedImportLink, waitingImportLink } from './policies.ts';

const isExported = ({ summary }: HubService): boolean => listedClusters(summary).length > 0;

export function hubLinks(evidence: Evidence): Node[] {
  return evidence.services.flatMap((service) => {
    const { kind } = service.api.summary;
    const listed = listedClusters(service.summary);
    const accepted = service.exports.filter(isAccepted).map(clusterOfRecord);
    const missing = accepted.filter((name) => !listed.includes(name));
    if (missing.length > 0) return [behind(`No ${kind} lists the export of ${someOf(missing)}`, evidence)];
    const { clusters, readyEndpoints } = servingOf(service);
    return isExported(service)
      ? [
          ok(`${kind}: ${counted(readyEndpoints, 'ready endpoint')} from ${someOf(clusters)}`),
          ...policyLinks(service),
        ]
      : [];
  });
}

export function importLinks(evidence: Evidence): Node[] {
  const { from } = evidence;
  const clusters = evidence.clusters.filter(({ name }) => from === undefined || name === from);
  const links = evidence.services.flatMap((service) =>
    clusters.flatMap((cluster) =>
      heading(`${cluster.name}, ${apiName(service.api)} API`, importInto(cluster, service, evidence)),
    ),
  );
  // Under the standard API a cluster does not ask, so one that is refused has nothing to show for it.
  const refused = evidence.services.flatMap((service) =>
    clusters
      .filter(
        (one) =>
          from !== undefined ||
          (service.api !== FLEET && one.member && 'found' in one && one.found.hasNamespace),
      )
      .filter((one) => !isImporter(service, one.name) && seenBy(service.summary, one).isRefused)
      .map(({ name }) => ({ service, name })),
  );
  if (links.length > 0 || (from === undefined && evidence.backends.length > 0)) {
    const names = refused.filter(({ service }) => service.api !== FLEET).map(({ name }) => name);
    return [
      ...links,
      ...(names.length > 0 ? [ok(`The policies keep its standard import from ${someOf(names, 10)}`)] : []),
    ];
  }
  const exported = evidence.services.filter(isExported);
  if (refused[0] && exported.every((service) => refused.some((one) => one.service === service)))
    return [refusedImportLink(refused[0].service, refused[0].name)];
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
  const fix = `Create a MultiClusterService for ${name} in ${from ?? 'the cluster that needs it'}, or export it with multicluster.x-k8s.io, which each cluster that has a Member and the namespace imports.`;
  return [
    ...trouble,
    broken(
      'NotImported',
      from ? `${from} does not import it` : 'No cluster imports it, and no TrafficManagerBackend names it',
      fix,
    ),
  ];
}

function importInto(cluster: Cluster, service: HubService, evidence: Evidence): Node[] {
  const seen = seenBy(service.summary, cluster);
  if (seen.isRefused) {
    const links = refusalLinks(cluster, service, evidence);
    if (links) return links.length > 0 ? [...clusterLinks(cluster), ...links] : [];
  }
  const choices = importersOf(service.summary).includes(cluster.name)
    ? choiceLinks(seen, cluster.name, evidence.from !== undefined)
    : [];
  if (!('found' in cluster))
    return isImporter(service, cluster.name)
      ? [...clusterLinks(cluster), ...answerLinks(cluster.name, service, evidence), ...choices]
      : [];
  const kept = keptLinks(cluster.found, service);
  // The hub's endpoints are then no measure of the importer's.
  if (kept.length > 0) return [...clusterLinks(cluster), ...kept];
  const links =
    service.api === FLEET
      ? fleetImport(cluster.found, service, evidence)
      : standardImport(cluster.found, service, evidence);
  return links.length > 0 ? [...clusterLinks(cluster), ...choices, ...links] : [];
}

/** For a cluster that no export may reach. Undefined if it has an import of its own making, or one that it keeps. */
function refusalLinks(cluster: Cluster, service: HubService, evidence: Evidence): Node[] | undefined {
  const local = 'found' in cluster ? cluster.found : undefined;
  const standard = service.api === FLEET ? undefined : local?.own(StandardImport);
  if ((standard && !isOurs(standard)) || (local && keptLinks(local, service).length > 0)) return undefined;
  const refusal = refusedImportLink(service, cluster.name);
  if (standard || importersOf(service.summary).includes(cluster.name))
    return [refusal, behind('It still has its import', evidence, local)];
  return importOf(service, cluster.name) ? [refusal] : [];
}

function keptLinks(local: Local, { api, name }: HubService): Node[] {
  const requesters: (HasConditions | undefined)[] =
    api === FLEET
      ? local.all(MultiClusterService).filter(({ spec }) => spec.serviceImport?.name === name)
      : [local.own(StandardImport)];
  return requesters
    .flatMap((one) => (one && conditionOf(one, KEPT_CONDITION)) ?? [])
    .map((kept) => tolerated(brokenAs(KEPT_CONDITION, 'Its import', kept), true));
}

/** Why the hub does not grant an import that the policies allow, if it does not. */
function withheldLink(what: string, cluster: string, service: HubService): Node | undefined {
  const [record, holders] = [importOf(service, cluster), importersOf(service.summary)];
  if (holders.includes(cluster)) return undefined;
  const answer = record && conditionOf(record, 'Imported');
  if (answer?.reason === 'ImportedByAnotherCluster') return brokenAs('ImportedElsewhere', what, answer);
  // The reference's CRD keeps no condition. Under policies, only the hub knows which holders are its rivals.
  const isHeld = holders.length > 0 && rulesIn(service.summary).length === 0;
  return (
    waitingImportLink(service, cluster) ??
    (isHeld ? brokenAs('ImportedElsewhere', what, { message: heldElsewhere(service, holders) }) : undefined)
  );
}

function unexportedLink(what: string, { services }: Evidence): Node {
  const fix = 'Export it with a ServiceExport of networking.fleet.azure.com too, or use its standard import.';
  return services.some(isExported)
    ? broken('OtherApi', `${what} cannot import a multicluster.x-k8s.io export`, fix)
    : unknown(`${what} waits for an export`);
}

/** What the hub alone can tell of an import. */
function answerLinks(cluster: string, service: HubService, evidence: Evidence): Node[] {
  if (service.api !== FLEET) return [];
  if (!isExported(service)) return [unexportedLink('Its ServiceImport', evidence)];
  if (importOf(service, cluster)?.status?.clusters?.length) return [ok('The hub grants its import')];
  return [
    withheldLink('Its ServiceImport', cluster, service) ??
      behind('The hub has not answered its import', evidence),
  ];
}

function fleetImport(local: Local, service: HubService, evidence: Evidence): Node[] {
  const requests = local
    .all(MultiClusterService)
    .filter(({ spec }) => spec.serviceImport?.name === service.name)
    .sort(byAge);
  const serviceImport = local.own(LocalServiceImport);
  const holder = requests.find(
    ({ metadata }) => metadata.uid === (serviceImport && controllerOf(serviceImport)?.uid),
  );
  const request = holder ?? requests[0];
  if (!request) {
    const text = 'Its ServiceImport counts as an import, but gives clients no address';
    const link = broken(
      'NotImported',
      text,
      `Create a MultiClusterService for ${service.name} in ${local.cluster}.`,
    );
    return serviceImport ? [tolerated(link, evidence.from === undefined)] : [];
  }
  const what = `MultiClusterService ${request.metadata.name}`;
  if (!isExported(service)) return [unexportedLink(what, evidence)];
  const validity = conditionOf(request, 'Valid');
  if (validity?.status !== 'True') {
    const hasAsked = isImporter(service, local.cluster);
    const withheld = validity && hasAsked && withheldLink(what, local.cluster, service);
    if (withheld) return [withheld];
    // Its question is on the hub and no answer has come back, so the condition dates from before the export.
    const isWaiting = hasAsked && request === holder && !serviceImport?.status?.clusters?.length;
    // The condition of fleet-networking's agents names no cause.
    return [
      validity && !isWaiting && !local.hasAgents
        ? brokenAs('ImportFailed', what, validity)
        : behind(`${what} has not been served`, evidence, local),
    ];
  }
  const derived = local.all(Service).find((one) => isSameName(requesterOf(one), request.metadata));
  return [ok(`${what}: valid`), ...derivedLinks(derived, local, service, evidence)];
}

function standardImport(local: Local, service: HubService, evidence: Evidence): Node[] {
  const serviceImport = local.own(StandardImport);
  if (!serviceImport)
    return !local.hasAgents && local.hasNamespace && isExported(service)
      ? [waitingImportLink(service, local.cluster) ?? behind('There is no ServiceImport', evidence)]
      : [];
  const ready = conditionOf(serviceImport, 'Ready');
  if (ready?.status === 'False')
    return [
      brokenAs(
        ready.reason === 'Failed' || ready.reason === 'Pending' ? 'ImportFailed' : ready.reason,
        'ServiceImport',
        ready,
        'Fix what that names, or export the Service in a form that this cluster can use.',
      ),
    ];
  const { type, ports } = serviceImport.spec ?? {};
  const link = ok(`ServiceImport: ${type ?? 'no type'}, ${portsText(ports)}`);
  if (type === 'ClusterSetIP') {
    const derived = local.all(Service).find((one) => isDerived(one, service, serviceImport));
    return [
      link,
      ...derivedLinks(derived, local, service, evidence),
      ...localPolicyLinks(derived, local, service, evidence),
    ];
  }
  const slices = local
    .all(EndpointSlice)
    .filter(
      (one) =>
        recordNameOf(service.api, one) &&
        isSameName({ ...one.metadata, name: one.metadata.labels[LABEL.importName] ?? '' }, service),
    );
  return [link, slicesLink(slices, local, service, evidence)];
}

function localPolicyLinks(
  derived: Service | undefined,
  { cluster, participant }: Local,
  service: HubService,
  { from }: Evidence,
): Node[] {
  if (
    derived?.spec.internalTrafficPolicy !== 'Local' ||
    listedClusters(seenBy(service.summary, participant).summary).includes(cluster)
  )
    return [];
  const text = 'Its internalTrafficPolicy is Local, and this cluster exports no pod of it';
  const link = broken('LocalTrafficPolicy', text, 'Set it to Cluster in the exported Service.');
  return [tolerated(link, from === undefined)];
}

function derivedLinks(
  derived: Service | undefined,
  local: Local,
  service: HubService,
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
  const endpoints = slicesLink(slices, local, service, evidence);
  const fix = 'Use the port names of the exported Service, and check that its pods have each port.';
  return [
    ok(`Service ${fullName(metadata)} at ${addresses.join(', ')}`),
    endpoints,
    ...(endpoints.state === 'ok' ? portLinks(derived, slices, fix) : []),
  ];
}

/** Each ready address with each of its ports, sorted. */
function readyTargets(slices: readonly SliceContent[]): string[] {
  const targets = slices.flatMap((slice) =>
    readyAddresses([slice]).flatMap((address) =>
      slice.ports.map(({ name = '', port }) => [address, name, port].join()),
    ),
  );
  return [...new Set(targets)].sort();
}

function slicesLink(
  slices: readonly EndpointSlice[],
  local: Local,
  service: HubService,
  evidence: Evidence,
): Node {
  const isImported = ({ metadata }: EndpointSlice): boolean =>
    service.api === FLEET || LABEL.sourceCluster in metadata.labels;
  const imported = slices.filter(isImported);
  const expected = slicesInView(
    service.slices,
    seenBy(service.summary, local.participant).view,
    local.hasAgents,
  );
  const [has, wants] = [readyAddresses(imported), readyAddresses(expected)];
  if (!same(has, wants)) {
    const text = `Its EndpointSlices have other endpoints (${has.length}) than the hub (${wants.length})`;
    return behind(text, evidence, local);
  }
  if (!same(readyTargets(imported), readyTargets(expected)))
    return behind('Its EndpointSlices have other ports than the hub', evidence, local);
  const ready = readyAddresses(slices).length;
  return ready > 0
    ? ok(`${counted(ready, 'ready endpoint')} in ${counted(slices.length, 'EndpointSlice')}`)
    : unknown('It has no ready endpoint to import');
}
