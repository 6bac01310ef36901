// From a Service in one cluster to its records on the hub.
import { conditionOf, type HasConditions } from '../../api/conditions.ts';
import { counted } from '../../api/counted.ts';
import { EndpointSlice, Service } from '../../api/in-member.ts';
import { ANNOTATION } from '../../api/names.ts';
import { fullName, isDeleting, isSameName } from '../../api/object.ts';
import type { InternalServiceExport } from '../../api/records.ts';
import { same } from '../../api/values.ts';
import { FLEET } from '../../model/apis.ts';
import { exportKindOf, isExporting } from '../../model/exportable.ts';
import { clusterOfRecord } from '../../model/records.ts';
import { readyAddresses } from '../../model/slice-content.ts';
import { ownerOfSlice } from '../../model/slice-marks.ts';
import { derivedOnly, importBehind } from '../../model/standard-marks.ts';
import { chosenClusters, view as viewOf } from '../../model/view.ts';
import { weightOf } from '../../model/weight.ts';
import { apiName, exportedAddresses, type ServiceView } from '../inspect/hub-view.ts';
import { someOf } from '../inspect/output.ts';
import { broken, heading, type Node, ok } from '../inspect/tree.ts';
import { behind, brokenAs, clusterLinks, drainLink, portLinks, portsText, tolerated } from './common.ts';
import type { Cluster, Evidence, Local } from './evidence.ts';

export function exportLinks(evidence: Evidence): Node[] {
  const links = evidence.views.flatMap((view) =>
    evidence.clusters.flatMap((cluster) =>
      heading(`${cluster.name}, ${apiName(view.api)} API`, exportFrom(cluster, view, evidence)),
    ),
  );
  if (links.length > 0) return links;
  const name = fullName(evidence.service);
  const having = evidence.clusters
    .filter((one) => 'found' in one && one.found.own(Service))
    .map((one) => one.name);
  return [
    having.length > 0
      ? broken(
          'NotExported',
          `No cluster exports ${name}`,
          `Create a ServiceExport of that name beside the Service in ${someOf(having)}.`,
        )
      : broken(
          'NoService',
          `No cluster that could be read has a Service ${name}`,
          'Check the name, or create the Service and a ServiceExport beside it.',
        ),
  ];
}

/** Empty if the cluster does not export through this API. It ends at the first link that nothing can pass. */
function exportFrom(cluster: Cluster, view: ServiceView, evidence: Evidence): Node[] {
  const local = 'found' in cluster ? cluster.found : undefined;
  const serviceExport = local?.own(exportKindOf(view.api));
  const record = view.exports.find((one) => clusterOfRecord(one) === cluster.name);
  if (!serviceExport && !record) return [];

  const links = [...clusterLinks(cluster), ...drainLink(cluster)];
  const onHub = exportedAddresses(view.slices.filter((one) => clusterOfRecord(one) === cluster.name));
  if (!local) return [...links, verdictLink(record, view, evidence), endpointsOnHub(onHub)];
  if (!serviceExport)
    return [...links, behind('The ServiceExport is gone, but the hub still has its record', evidence, local)];
  if (local.hasAgents && view.api !== FLEET) {
    const mend =
      'Export it with a ServiceExport of networking.fleet.azure.com, or `fleetwire join` the cluster.';
    return [...links, broken('OtherApi', "The cluster's agents do not serve multicluster.x-k8s.io", mend)];
  }
  const own = exportLink(serviceExport, view, evidence, local);
  const hasOthers = chosenClusters(viewOf(view.summary)).some((name) => name !== cluster.name);
  // Taking one cluster out by its weight is as deliberate as a drain.
  if (own.cause === 'ZeroWeight' && hasOthers)
    return [
      ...links,
      tolerated(own, true),
      ...(record ? [behind('The hub still has its record', evidence, local)] : []),
    ];

  const slices = local.all(EndpointSlice).filter((slice) => isSameName(ownerOfSlice(slice), view));
  const chain = [
    serviceLink(local.own(Service), view),
    tolerated(own, own.cause !== 'ZeroWeight' && !!record && isExporting(view.api, serviceExport)),
    verdictLink(record, view, evidence, local),
    endpointsLink(slices, local),
    same(readyAddresses(slices), onHub)
      ? endpointsOnHub(onHub)
      : behind(`The hub has other endpoints (${onHub.length})`, evidence, local),
  ];
  const end = chain.findIndex(({ state }) => state === 'broken');
  return [...links, ...(end < 0 ? chain : chain.slice(0, end + 1))];
}

const endpointsOnHub = (addresses: readonly string[]): Node =>
  addresses.length > 0
    ? ok(`The hub has ${counted(addresses.length, 'ready endpoint')}`)
    : broken('NoReadyEndpoints', 'The hub has no ready endpoint of it', 'Check its pods in that cluster.');

function serviceLink(service: Service | undefined, view: ServiceView): Node {
  if (!service || isDeleting(service))
    return broken(
      'NoService',
      `There is no Service ${fullName(view)}`,
      'Create it, or delete the ServiceExport.',
    );
  if (importBehind(service))
    return brokenAs('NoService', 'Service', { message: derivedOnly(fullName(view)) });
  const { type, clusterIP, ports } = service.spec;
  if (type === 'ExternalName')
    return broken(
      'ExternalName',
      'The Service is an ExternalName, which has no endpoints',
      'Export the Service that it stands for.',
    );
  if (clusterIP === 'None' && view.api === FLEET)
    return broken(
      'Headless',
      'The Service is headless, which the fleet API cannot export',
      'Use a ServiceExport of multicluster.x-k8s.io.',
    );
  return ok(`Service: ${clusterIP === 'None' ? 'headless' : type}, ${portsText(ports)}`);
}

function exportLink(serviceExport: HasConditions, view: ServiceView, evidence: Evidence, local: Local): Node {
  if (isDeleting(serviceExport))
    return broken('NotExported', 'The ServiceExport is being deleted', 'Create it again once it has gone.');
  const weight = weightOf(serviceExport);
  const mend = `Set the annotation ${ANNOTATION.weight} to a number from 1 to 1000, or remove it.`;
  if ('problem' in weight) return broken('InvalidWeight', weight.problem.replace(/\.$/, ''), mend);
  if (weight.weight === 0 && view.api === FLEET)
    return broken('ZeroWeight', 'The ServiceExport has the weight 0, so nothing is exported', mend);
  const [validity, ready, conflict] = ['Valid', 'Ready', 'Conflict'].map((type) =>
    conditionOf(serviceExport, type),
  );
  if (validity?.status !== 'True')
    return behind('The ServiceExport has not been found valid', evidence, local);
  const refusal =
    ready?.reason === 'Failed'
      ? ready
      : conflict?.message.includes('could not be exported')
        ? conflict
        : undefined;
  return refusal ? brokenAs('ExportFailed', 'ServiceExport', refusal) : ok('ServiceExport: valid');
}

function verdictLink(
  record: InternalServiceExport | undefined,
  view: ServiceView,
  evidence: Evidence,
  local?: Local,
): Node {
  const verdict = record && conditionOf(record, 'Conflict');
  if (verdict?.status === 'False') return ok('The hub accepts it');
  // In the standard API the cluster still serves the ports that it has in common.
  if (verdict?.status === 'True')
    return tolerated(brokenAs('Conflict', 'Conflict', verdict), view.api !== FLEET);
  if (view.api === FLEET && !evidence.hubHasNamespace)
    return broken(
      'HubNamespaceMissing',
      `The hub has no namespace ${view.namespace}`,
      `Create the namespace ${view.namespace} on the hub.`,
    );
  return verdict
    ? brokenAs('ExportFailed', 'The hub refuses it', verdict)
    : behind('The hub has given no verdict on it', evidence, record ? undefined : local);
}

function endpointsLink(slices: readonly EndpointSlice[], local: Local): Node {
  const ready = readyAddresses(slices);
  if (slices.every(({ endpoints }) => endpoints.length === 0))
    return broken(
      'NoEndpoints',
      'The Service has no endpoints',
      "Check that its selector matches the pods' labels, and that they run.",
    );
  if (ready.length === 0)
    return broken('NoReadyEndpoints', 'None of its endpoints is ready', "Check the pods' readiness probes.");
  const service = local.own(Service);
  const mend =
    "Give its targetPort a container port that exists. In a slice written by hand, use the Service's name for the port.";
  const [lacking] = service ? portLinks(service, slices, mend) : [];
  return (
    lacking ?? ok(`${counted(ready.length, 'ready endpoint')} in ${counted(slices.length, 'EndpointSlice')}`)
  );
}
