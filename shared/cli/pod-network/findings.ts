// Within a network an imported endpoint is a pod's own address, so it must be reachable and no other pod's.
import { counted } from '../../api/counted.ts';
import type { EndpointSliceExport } from '../../api/records.ts';
import { clusterOfRecord } from '../../model/records.ts';
import { exportedAddresses } from '../inspect/hub-view.ts';
import { someOf } from '../inspect/output.ts';
import type { Participant } from '../inspect/session.ts';
import { broken, type Node, ok, unknown, warning } from '../inspect/tree.ts';
import type { NodeFacts } from './nodes.ts';
import { findOverlaps } from './overlaps.ts';

export interface PodNetwork extends NodeFacts {
  name: string;
  network: string | undefined;
}

const SEPARATE = '`fleetwire join NAME --network NAME --load-balancer aks|gke|eks`';
const FIX_OVERLAY = `Give each cluster on an overlay a network of its own: ${SEPARATE}.`;
const FIX_OVERLAP =
  `Give the clusters different networks, with ${SEPARATE}, or pod ranges that do not overlap. ` +
  'Until then, a request for one may reach a pod of the other.';

export const sharesEndpoints = ({ member }: Participant): boolean => !member?.spec.heartbeatOnly;

const namesOf = (clusters: readonly PodNetwork[]): string => someOf(clusters.map(({ name }) => name));

/** Clusters of different networks are not compared, because no pod address passes between them. */
export function checkPodNetworks(
  clusters: readonly PodNetwork[],
  slices: readonly EndpointSliceExport[],
): Node[] {
  const records = Map.groupBy(slices, clusterOfRecord);
  return [...Map.groupBy(clusters, ({ network }) => network)].flatMap(([network, peers]) => {
    const title = network === undefined ? 'the unnamed network' : `network ${network}`;
    if (peers.length === 1)
      return [ok(`${namesOf(peers)} is alone in ${title}, so no other cluster gets its pod addresses`)];
    return [...checkOverlays(peers, title), ...checkOverlaps(peers, records), ...unchecked(peers)];
  });
}

function checkOverlays(peers: readonly PodNetwork[], title: string): Node[] {
  const findings = [...Map.groupBy(peers, ({ overlay }) => overlay?.name).values()].flatMap((alike) => {
    const overlay = alike[0]?.overlay;
    if (!overlay) return [];
    const text = `The pods of ${namesOf(alike)} are on ${overlay.name}, so other clusters of ${title} cannot reach them`;
    return overlay.isRoutable
      ? warning('OverlayNetwork', `${text} unless you have added routes`, FIX_OVERLAY)
      : broken('OverlayNetwork', text, FIX_OVERLAY);
  });
  const seen = peers.filter(({ unseen }) => !unseen);
  if (findings.length > 0 || seen.length === 0) return findings;
  return [ok(`The Nodes of ${namesOf(seen)} show no overlay that Fleetwire knows`)];
}

function checkOverlaps(peers: readonly PodNetwork[], records: Map<string, EndpointSliceExport[]>): Node[] {
  const all = peers.map((one) => ({ ...one, exported: exportedAddresses(records.get(one.name) ?? []) }));
  const overlaps = findOverlaps(all);
  if (overlaps.length > 0) return overlaps.map((text) => broken('PodRangesOverlap', text, FIX_OVERLAP));
  const ranged = all.filter(({ ranges }) => ranges.length > 0);
  const exporters = all.filter(({ exported }) => exported.length > 0);
  const endpoints = counted(exporters.flatMap(({ exported }) => exported).length, 'endpoint');
  // It takes two to compare.
  return [
    ...(ranged.length > 1 ? [ok(`The pod ranges of ${namesOf(ranged)} do not overlap`)] : []),
    ...(exporters.length > 1 ? [ok(`The ${endpoints} that ${namesOf(exporters)} export all differ`)] : []),
  ];
}

function unchecked(peers: readonly PodNetwork[]): Node[] {
  const rangeless = peers.filter(({ ranges, overlay }) => ranges.length === 0 && !overlay);
  return [...Map.groupBy(rangeless, ({ unseen }) => unseen)].map(([unseen, alike]) =>
    unknown(
      unseen
        ? `The pod network of ${namesOf(alike)} was not checked, because ${unseen}`
        : `The pod ranges of ${namesOf(alike)} were not checked, because no Node names one`,
    ),
  );
}
