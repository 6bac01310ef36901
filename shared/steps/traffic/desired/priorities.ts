// Azure's priorities must be unique in the profile. Those in the specs need not be: they give the order.
import { MAX_PRIORITY } from '../../../api/traffic-manager.ts';
import type { AzureEndpoint } from '../../../azure/traffic-manager.ts';
import { type Candidate, ownSettings } from './candidates.ts';

/** Where the numbers of clusters with no priority begin, so that the others can come and go in front of them. */
const UNRANKED_FROM = 500;
const LAST = MAX_PRIORITY + 1;

interface Entry {
  name: string;
  rank: number;
  /** Set for this one cluster, and so the very number that it should have. */
  isExact: boolean;
  held: number | undefined;
}

interface Scene {
  /** The endpoints that this pass does not change. */
  fixed: readonly AzureEndpoint[];
  /** Under another method Azure made the numbers up, and they say nothing. */
  areInForce: boolean;
  /** A waiting backend's endpoints cannot make room, so nobody moves and newcomers go last. */
  isOrderFrozen: boolean;
}

/** By endpoint name. Of equals the one that was there first stays in front, and then the order given holds. */
export function prioritiesOf(candidates: readonly Candidate[], scene: Scene): Map<string, number> {
  const reserved = new Set(scene.fixed.map(({ priority }) => priority ?? 0));
  const entries = candidates
    .map(({ backend, cluster, name, actual }): Entry => {
      const own = ownSettings(backend, cluster)?.priority;
      const held = scene.areInForce ? actual?.priority : undefined;
      const rank = scene.isOrderFrozen ? 0 : (own ?? backend.spec.priority ?? LAST);
      return { name, rank, isExact: rank === own, held };
    })
    .sort((a, b) => a.rank - b.rank || (a.held ?? LAST) - (b.held ?? LAST));
  const desired = scene.isOrderFrozen
    ? entries.map(({ held }) => held ?? Math.max(...reserved))
    : desiredNumbers(entries);

  const freeFrom = (number: number, step: number): number =>
    reserved.has(number) ? freeFrom(number + step, step) : number;
  const numbers: number[] = [];
  for (const wish of desired) numbers.push(freeFrom(Math.max(wish, (numbers.at(-1) ?? 0) + 1), 1));
  // Those that were pushed past the end push back.
  const priorities = new Map<string, number>();
  let next = LAST;
  for (const { name } of entries.toReversed()) {
    next = freeFrom(Math.min(numbers.pop() ?? LAST, next - 1), -1);
    priorities.set(name, next);
  }
  return priorities;
}

/** An endpoint keeps its number while that lies between its own rank and the numbers of the next. */
function desiredNumbers(entries: readonly Entry[]): number[] {
  const desired: number[] = [];
  let ceiling = LAST;
  for (const [at, { rank, isExact, held = 0 }] of [...entries.entries()].reverse()) {
    if (entries[at + 1]?.rank !== rank) ceiling = Math.min(ceiling, ...desired.slice(0, 1));
    const floor = rank === LAST ? UNRANKED_FROM : rank;
    desired.unshift(!isExact && held >= floor && held < ceiling ? held : floor);
  }
  return desired;
}
