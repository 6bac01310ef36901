// Which exports each backend wants in Azure, or why it must wait.
import type { Finding } from '../../../api/conditions.ts';
import { isDeleting } from '../../../api/object.ts';
import { isCrossNamespace, type TrafficManagerBackend } from '../../../api/traffic-manager.ts';
import type { AzureFailure } from '../../../azure/arm.ts';
import { DONE, type Outcome } from '../../../runtime/step/outcome.ts';
import { exportingClusters, exportOf, readyPortNames } from '../exporters.ts';
import { isAccepted } from '../../../model/records.ts';
import { type Exporter, isSelected } from './candidates.ts';
import type { ObservedBackend } from '../observed.ts';
import { describeService, pending } from '../report.ts';

/** Azure is left as it is. */
export interface Wait {
  backend: TrafficManagerBackend;
  finding: Finding;
  failure?: AzureFailure | undefined;
  outcome: Outcome;
}

/** The backend's endpoints in Azure become those of these exporters. */
export interface Intent {
  backend: TrafficManagerBackend;
  reason: 'deleting' | 'noServiceImport' | 'notAllowed' | 'zeroWeight' | 'exported';
  weight: number;
  exporters: Exporter[];
  /** The clusters that a policy takes away, even if nothing else would serve. */
  refused: string[];
  policyDoubt?: string | undefined;
}

/** `weight` is the one in force, which during a shift is not the spec's. */
export function intentOf(
  { backend, source, kept, policyDoubt, awaitsPolicy }: ObservedBackend,
  weight = backend.spec.weight,
): Wait | Intent {
  const wait = (message: string, outcome: Outcome = DONE): Wait => ({
    backend,
    finding: pending(`${describeService(backend)} ${message}`),
    outcome,
  });
  const inDoubt = kept.map(({ cluster }) => cluster);
  const refused = 'refused' in source ? source.refused.filter((cluster) => !inDoubt.includes(cluster)) : [];
  const withdraw = (reason: Intent['reason']): Intent => ({
    backend,
    reason,
    weight,
    exporters: [],
    refused,
  });

  if (isDeleting(backend)) return withdraw('deleting');
  if ('failure' in source)
    return wait(`or its exports could not be read: ${source.failure.message}`, source.failure);
  if (awaitsPolicy && backend.spec.weight > 0)
    return { backend, finding: pending(awaitsPolicy), outcome: DONE };
  // With an accepted export, a missing ServiceImport is about to be made again.
  const isAwaited = source.exports.some(isAccepted);
  const hasNothing = source.listed.length === 0 && !isAwaited && kept.length === 0;
  if (hasNothing && (isCrossNamespace(backend) || refused.length > 0)) return withdraw('notAllowed');
  if (hasNothing && source.summaries.length === 0) return withdraw('noServiceImport');
  if (weight === 0) return withdraw('zeroWeight');
  if (source.listed.length === 0 && (isAwaited || kept.length === 0)) return wait('lists no cluster yet.');
  const exporters = [...new Set([...exportingClusters(source), ...inDoubt])]
    .filter((cluster) => isSelected(backend, cluster))
    .sort()
    .map((cluster): Exporter => ({
      cluster,
      spec: inDoubt.includes(cluster) ? undefined : exportOf(cluster, source)?.spec,
      isDrained: source.listed.includes(cluster) ? source.drained.includes(cluster) : undefined,
      isExpired: source.expired.includes(cluster),
      readyPorts: readyPortNames(cluster, source),
    }))
    .filter(({ cluster, spec }) => (spec ? spec.weight !== 0 : inDoubt.includes(cluster)));
  return { backend, reason: 'exported', weight, exporters, refused, policyDoubt };
}
