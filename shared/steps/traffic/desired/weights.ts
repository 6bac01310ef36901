import { MAX_WEIGHT } from '../../../api/traffic-manager.ts';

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
