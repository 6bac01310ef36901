// Three members of the model that share a namespace, for the tests of the standard API.
import { HTTP, memberManifests, namespace, stateOf } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { isImported } from '../support/standard.ts';

export const {
  service,
  slice,
  standardExport,
  standardImport,
  standardDerived,
  summary,
  serviceExport,
  multiClusterService,
} = memberManifests('team');
export const GRPC = { name: 'grpc', protocol: 'TCP', port: 90 };

export let model, a, b, c;

export async function joinMembers() {
  model = new Model();
  [a, b, c] = ['a', 'b', 'c'].map((name) => model.join(name));
  for (const cluster of [a, b, c]) cluster.apply(namespace('team'));
  await model.settled();
}

/** A second after the export before it. */
export function exportFrom(cluster, spec = {}, exportSpec?, address = '10.0.0.1') {
  model.time += 1000;
  const ports = (spec.ports ?? [HTTP]).map(({ name }) => ({ name, protocol: 'TCP', port: 8080 }));
  cluster.apply(
    service({ internalTrafficPolicy: 'Cluster', ...spec }),
    slice([address], { ports }),
    standardExport(exportSpec),
  );
}

export const imported = (cluster) => cluster.all('EndpointSlice').filter(isImported);
export const sourceOf = ({ metadata }) => metadata.labels['multicluster.kubernetes.io/source-cluster'];
export const conflictIn = (cluster) => stateOf(cluster.read(standardExport()), 'Conflict');
