// When an endpoint may be disabled or deleted: make before break.
import type { AzureEndpoint } from '../../../azure/traffic-manager.ts';
import { isSelected } from '../desired/candidates.ts';
import { whyNeeded } from '../drain.ts';
import type { Difference } from './difference.ts';
import type { Layout, WantedEndpoint } from '../desired/layout.ts';
import { clusterOfEndpoint, nameOf, owns } from '../names.ts';
import { isEnabled, missingHeir } from '../rules.ts';

/** Enabled now, and to stay so. */
const servingOf = ({ owned, sync }: Difference): AzureEndpoint[] =>
  owned.filter(
    (actual) =>
      isEnabled(actual) && sync.wanted.some(({ name, body }) => name === nameOf(actual) && isEnabled(body)),
  );

const isServing = (difference: Difference): boolean => servingOf(difference).length > 0;

const mayStillArrive = ({ puts }: Difference): boolean =>
  puts.some(({ attempt }) => (attempt?.failure?.cause ?? 'passing') === 'passing');

/** False for a put that disables an endpoint before those that take its clients are there. */
export function leavesClientsServed(
  { body, actual, replacements }: WantedEndpoint,
  layout: Layout,
  all: readonly Difference[],
): boolean {
  if (isEnabled(body) || !actual || !isEnabled(actual)) return true;
  const others = layout.endpoints.filter(
    (one) => isEnabled(one) && !all.some(({ sync }) => owns(sync.backend, one)),
  );
  const fit = [...others, ...all.flatMap(servingOf)].filter((one) => replacements?.includes(nameOf(one)));
  return whyNeeded(body, fit, layout.method) === undefined;
}

/** A cluster that was struck from the spec still works, so it serves until the one that was named in its place can. */
function awaitsSuccessor(
  { sync, deletes }: Difference,
  { unmet, method }: Layout,
  all: readonly Difference[],
): boolean {
  if (sync.reason !== 'exported' || unmet.length === 0) return false;
  const serving = all.flatMap((one) => one.sync.wanted.map(({ body }) => body));
  return deletes.some(
    ({ actual }) =>
      !isSelected(sync.backend, clusterOfEndpoint(actual) ?? '') &&
      (!serving.some(isEnabled) || missingHeir(actual, unmet, serving, method)),
  );
}

/** Old endpoints stay while their replacements may yet arrive, or if nothing else would serve. */
function mustKeepOld(own: Difference, layout: Layout, all: readonly Difference[]): boolean {
  const { waits } = layout;
  if (awaitsSuccessor(own, layout, all)) return true;
  if (own.puts.length > 0 && (mayStillArrive(own) || !isServing(own))) return true;
  if (all.some(isServing)) return false;
  // Another backend's lasting trouble must not make a deletion hang.
  if (own.sync.reason === 'deleting')
    return all.some((one) => mayStillArrive(one) || one.sync.awaited.length > 0);
  return (
    waits.some(({ backend, finding }) => finding.status === 'Unknown' && backend.spec.weight > 0) ||
    all.some(({ puts, sync }) => puts.length + sync.blocked.length + sync.awaited.length > 0)
  );
}

export const isRefused = ({ sync }: Difference, actual: AzureEndpoint): boolean =>
  sync.refused.includes(clusterOfEndpoint(actual) ?? '');

/** Those that may be made now. A policy may leave the profile empty, so it waits only for a put that is being retried. */
export function dueDeletes(
  own: Difference,
  layout: Layout,
  all: readonly Difference[],
): Difference['deletes'] {
  if (!mustKeepOld(own, layout, all)) return own.deletes;
  if (!all.some(isServing) && all.some(mayStillArrive)) return [];
  return own.deletes.filter(({ actual }) => isRefused(own, actual));
}
