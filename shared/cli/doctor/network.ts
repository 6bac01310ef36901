// An imported endpoint is a pod's own address, so no two clusters may use the same.
import { BlockList, isIP } from 'node:net';
import { counted } from '../../api/counted.ts';
import type { EndpointSliceExport } from '../../api/records.ts';
import { clusterOfRecord } from '../../model/records.ts';
import { exportedAddresses } from '../inspect/hub-view.ts';
import { broken, type Node, ok, unknown } from '../inspect/tree.ts';

export interface PodRanges {
  cluster: string;
  ranges: readonly string[];
}

const FIX =
  'Give the clusters pod ranges that do not overlap. Until then, a request for one may reach a pod of the other.';

const typeOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');
const startOf = (range: string): string => range.split('/')[0] ?? '';

function blockOf(ranges: readonly string[]): BlockList {
  const block = new BlockList();
  for (const range of ranges)
    block.addSubnet(startOf(range), Number(range.split('/')[1]), typeOf(range.split('/')[0] ?? ''));
  return block;
}

/** Nodes do not say their ranges with every network plugin, so the exported addresses are compared too. */
export function checkPodRanges(known: readonly PodRanges[], slices: readonly EndpointSliceExport[]): Node[] {
  const clashes = new Map<string, Node>();
  const clash = (a: string, b: string, text: string): void => {
    const pair = [a, b].sort().join();
    if (a !== b && !clashes.has(pair)) clashes.set(pair, broken('PodRangesOverlap', text, FIX));
  };
  const ranged = known.filter(({ ranges }) => ranges.length > 0);
  for (const { cluster, ranges } of ranged) {
    const block = blockOf(ranges);
    for (const other of ranged.filter((one) => one.cluster !== cluster)) {
      // Of two ranges that overlap, one begins inside the other.
      const inside = other.ranges.find((range) => block.check(startOf(range), typeOf(startOf(range))));
      if (inside)
        clash(
          cluster,
          other.cluster,
          `The pod range ${inside} of ${other.cluster} overlaps one of ${cluster}`,
        );
    }
  }
  const owners = new Map<string, string>();
  for (const [cluster, own] of Map.groupBy(slices, clusterOfRecord)) {
    for (const address of exportedAddresses(own)) {
      const other = owners.get(address) ?? cluster;
      clash(cluster, other, `${other} and ${cluster} both export an endpoint at ${address}`);
      owners.set(address, cluster);
    }
  }
  if (clashes.size > 0) return [...clashes.values()];
  const compared = `the pod ranges of ${counted(ranged.length, 'cluster')}, and ${counted(owners.size, 'exported endpoint')}`;
  return [
    ranged.length > 1 || owners.size > 0
      ? ok(`No overlap among ${compared}`)
      : unknown('No Node names its pod range and nothing is exported, so there is nothing to compare'),
  ];
}
