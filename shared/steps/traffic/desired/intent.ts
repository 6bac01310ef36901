// Which exports each backend wants in Azure, or why it must wait.
import type { Finding } from '../../../api/conditions.ts';
import { hubNamespaceOf, quote } from '../../../api/names.ts';
import { byAge, isDeleting } from '../../../api/object.ts';
import type { TrafficManagerBackend } from '../../../api/traffic-manager.ts';
import type { AzureFailure } from '../../../azure/arm.ts';
import { DONE, type Outcome } from '../../../runtime/step/outcome.ts';
import type { Exporters } from '../exporters.ts';
import { clusterOfRecord, isAccepted } from '../../../model/records.ts';
import { type Exporter, isSelected } from './candidates.ts';
import type { ObservedBackend } from '../observed.ts';
import { pending } from '../report.ts';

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
  reason: 'deleting' | 'noServiceImport' | 'zeroWeight' | 'exported';
  weight: number;
  exporters: Exporter[];
}

/** `weight` is the one in force, which during a shift is not the spec's. */
export function intentOf({ backend, source }: ObservedBackend, weight = backend.spec.weight): Wait | Intent {
  const wait = (message: string, outcome: Outcome = DONE): Wait => ({
    backend,
    finding: pending(`ServiceImport ${quote(backend.spec.backend.name)} ${message}`),
    outcome,
  });
  const withdraw = (reason: Intent['reason']): Intent => ({ backend, reason, weight, exporters: [] });

  if (isDeleting(backend)) return withdraw('deleting');
  if ('failure' in source)
    return wait(`or its exports could not be read: ${source.failure.message}`, source.failure);
  // With an accepted export, a missing ServiceImport is about to be made again.
  if (!source.isKnown && !source.exports.some(isAccepted)) return withdraw('noServiceImport');
  if (weight === 0) return withdraw('zeroWeight');
  if (source.listed.length === 0) return wait('lists no cluster yet.');
  // A cluster loses its endpoint only once its export's verdict agrees, so an edit of the list takes no traffic away.
  const accepted = source.exports.filter(isAccepted).map(clusterOfRecord).filter(Boolean);
  const exporters: Exporter[] = [];
  for (const cluster of [...new Set([...source.listed, ...accepted])].sort()) {
    if (!isSelected(backend, cluster)) continue;
    const spec = exportOf(cluster, source);
    if (!spec) return wait(`lists cluster ${quote(cluster)}, whose export is not on the hub.`);
    if (spec.weight !== 0) exporters.push({ cluster, spec, isDrained: source.drained.includes(cluster) });
  }
  return { backend, reason: 'exported', weight, exporters };
}

function exportOf(cluster: string, { exports }: Exporters): Exporter['spec'] | undefined {
  const own = exports.filter(({ metadata }) => metadata.namespace === hubNamespaceOf(cluster)).sort(byAge);
  return (own.find(isAccepted) ?? own[0])?.spec;
}
