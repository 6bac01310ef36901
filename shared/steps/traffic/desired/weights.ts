import { MAX_WEIGHT } from '../../../api/traffic-manager.ts';
import type { Candidate } from './candidates.ts';

/** An export's part of the backend's weight, rounded up, within what Azure accepts. */
export function shareOf(
  backendWeight: number,
  exportWeight: number,
  allExportWeights: readonly number[],
): number {
  // Export weights have no upper limit, and floating point could round a share past a whole number.
  const total = allExportWeights.reduce((sum, weight) => sum + BigInt(weight), 0n);
  const share = (BigInt(backendWeight) * BigInt(exportWeight) + total - 1n) / total;
  return Math.min(Math.max(Number(share), 1), MAX_WEIGHT);
}

/** An endpoint whose export's weight is not known keeps its weight in Azure, and the others share the rest. */
export function weightOf(backendWeight: number, candidate: Candidate, sharers: readonly Candidate[]): number {
  const inAzure = ({ actual }: Candidate): number => actual?.weight ?? 1;
  if (candidate.exportWeight === undefined) return inAzure(candidate);
  const held = sharers.reduce((sum, one) => sum + (one.exportWeight === undefined ? inAzure(one) : 0), 0);
  const known = sharers.flatMap(({ exportWeight }) => exportWeight ?? []);
  return shareOf(Math.max(backendWeight - held, 1), candidate.exportWeight, known);
}
