// How far each cluster's drain has got in Traffic Manager. Conditions hold it, because the reference's CRDs
// prune `endpoints[].drained`.
import { conditionOf } from '../api/conditions.ts';
import type { TrafficManagerBackend } from '../api/traffic-manager.ts';

/** With a cluster's name, the type of a condition that says for that cluster what `Drained` says for all. */
export const DRAINED_PREFIX = 'drained.fleetwire.dev/';

export function drainStateOf(
  backend: TrafficManagerBackend,
  cluster: string,
): 'disabled' | 'needed' | 'serving' {
  const reason = conditionOf(backend, DRAINED_PREFIX + cluster)?.reason;
  if (reason === 'StillNeeded') return 'needed';
  return reason === 'Drained' ? 'disabled' : 'serving';
}
