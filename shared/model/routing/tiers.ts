// How far an importer must look for enough ready endpoints, and how long it waits before it comes back.
import { hash } from 'node:crypto';
import type { Summary } from '../apis.ts';
import { importerGroupsOf } from '../sharing/scope.ts';
import { criteriaIn, preferenceIn, type Recovering, recoveringIn } from '../summary.ts';
import type { Preference } from './annotations.ts';
import { candidateFor, exportersOf, type Pool, poolsOf, portId } from './candidates.ts';

/** The nearest clusters of a pool, up to one tier. */
interface Circle {
  tier: number;
  /** The same for every importer that has these clusters as its nearest. */
  id: string;
  ready: number;
}

/** Nearest first. */
function circlesOf({ family, port, members }: Pool): Circle[] {
  const tiers = [...new Set(members.map(({ tier = 0 }) => tier))].sort((a, b) => a - b);
  return tiers.map((tier) => {
    const within = members.filter((one) => (one.tier ?? 0) <= tier);
    const names = within.map(({ cluster }) => cluster).sort();
    return {
      tier,
      id: hash('sha256', `${portId(family, port)} ${names.join()}`).slice(0, 10),
      ready: within.reduce((sum, one) => sum + one.countReady(family, port), 0),
    };
  });
}

/** Each pool, cut to the tiers that it needs. */
export function nearest(pools: readonly Pool[], { minReady }: Preference, recovering: Recovering): Pool[] {
  const depths = pools.map((pool) => {
    const circles = circlesOf(pool);
    const enough = circles.find(({ id, ready }) => ready >= minReady && !(id in recovering));
    return circles.at(-1)?.ready ? (enough?.tier ?? Infinity) : undefined;
  });
  // A family or a port that has no pod anywhere is no reason to use a farther cluster.
  const live = depths.filter((depth) => depth !== undefined);
  const idle = live.length > 0 ? Math.max(...live) : Infinity;
  return pools.map((pool, index) => ({
    ...pool,
    members: pool.members.filter(({ tier = 0 }) => tier <= (depths[index] ?? idle)),
  }));
}

/** The circles that have enough ready endpoints and a wider one that they could spare, each with its wait for failing back. */
function sufficientIn(summary: Summary): Map<string, number> {
  const waits = new Map<string, number>();
  for (const { allowed, importers } of importerGroupsOf(summary)) {
    const [preference, exporters] = [preferenceIn(allowed), exportersOf(allowed)];
    if (!preference) continue;
    const circles = importers.flatMap((importer) => {
      const candidates = exporters.map((one) => candidateFor(importer, one, { preference, headless: false }));
      return poolsOf(candidates).flatMap((pool) => circlesOf(pool).slice(0, -1));
    });
    for (const { id, ready } of circles)
      if (ready >= preference.minReady) waits.set(id, Math.max(waits.get(id) ?? 0, preference.failbackMs));
  }
  return waits;
}

/** `before` differs from `summary` only in which endpoints were ready, so that nothing else counts as a recovery. */
export function stillRecovering(summary: Summary, before: Summary, now: Date): Recovering {
  if (criteriaIn(summary).preferences.length === 0) return {};
  const [was, noted] = [sufficientIn(before), recoveringIn(before)];
  const since = [...sufficientIn(summary)].sort().flatMap(([id, waitMs]): [string, number][] => {
    const time = was.has(id) ? (noted[id] ?? -Infinity) : now.getTime();
    return time + waitMs > now.getTime() ? [[id, time]] : [];
  });
  return Object.fromEntries(since);
}

/** Until the first tier that is recovering has stayed so for long enough. */
export function failbackInMs(summary: Summary, now: Date): number | undefined {
  const recovering = Object.entries(recoveringIn(summary));
  if (recovering.length === 0) return undefined;
  const waits = sufficientIn(summary);
  return Math.min(...recovering.map(([id, since]) => since + (waits.get(id) ?? 0))) - now.getTime();
}
