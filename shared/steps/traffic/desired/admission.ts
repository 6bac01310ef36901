// Which candidates can share the profile. What works stays as it is, and the newcomer is the one that is told.
import { MAX_ENDPOINTS, type RoutingMethod } from '../../../api/traffic-manager.ts';
import type { AzureEndpoint } from '../../../azure/traffic-manager.ts';
import { type Candidate, routeOf } from './candidates.ts';
import { clashOf, lackOf, missingHeir, sameTarget } from '../rules.ts';
import { flawInSubnets } from '../subnets.ts';

interface Scene {
  method: RoutingMethod;
  /** Azure has that method now. */
  isInForce: boolean;
  /** The endpoints that this pass does not change. */
  fixed: readonly AzureEndpoint[];
  /** The claims of the clusters that a spec names and that have no usable export. */
  absent: readonly AzureEndpoint[];
  /** The most endpoints that the profile may have. */
  limit: number;
  describe: (endpoint: AzureEndpoint) => string;
}

export interface Admission {
  /** A blocked candidate that has an endpoint is among these, with the settings that it has in Azure. */
  admitted: Candidate[];
  blocked: Map<Candidate, string>;
  /** The routes that are asked for and cannot be had. */
  unmet: AzureEndpoint[];
}

/** A profile that is already past the limit has had it raised, by how much only Azure knows. */
export const limitFor = (endpoints: readonly AzureEndpoint[]): number =>
  endpoints.length > MAX_ENDPOINTS ? Infinity : MAX_ENDPOINTS;

export function admit(candidates: readonly Candidate[], scene: Scene): Admission {
  const blocked = new Map<Candidate, string>();
  for (const candidate of candidates) {
    const lack = lackOf(candidate.route, scene.method) ?? flawInSubnets(candidate.route);
    if (lack) blocked.set(candidate, `${scene.describe(candidate.route)} ${lack}`);
  }
  const incumbentsFirst = candidates.toSorted((a, b) => Number(!a.actual) - Number(!b.actual));
  // An endpoint that stays as it is keeps claims that it would have given up, so the others are judged again.
  for (;;) {
    const { refused, stuck } = seat(incumbentsFirst, blocked, scene);
    const all = new Map([...blocked, ...refused]);
    const admitted = candidates.flatMap((candidate) => {
      if (!all.has(candidate)) return [candidate];
      const route = keptRoute(candidate, candidates, scene);
      return route ? [{ ...candidate, route }] : [];
    });
    const unmet = [...scene.absent, ...all.keys().map(({ route }) => route)];
    const next =
      stuck ??
      brokenHandover(
        candidates.filter((one) => !all.has(one)),
        admitted,
        unmet,
        scene,
      );
    if (!next) return { admitted, blocked: all, unmet };
    blocked.set(...next);
  }
}

/** A blocked endpoint still follows its load balancer, since the old address may be dead or someone else's. */
function keptRoute(
  candidate: Candidate,
  candidates: readonly Candidate[],
  { fixed }: Scene,
): AzureEndpoint | undefined {
  const { actual, standing } = candidate;
  if (!actual || !standing) return undefined;
  if (sameTarget(actual, standing)) return standing;
  const others = candidates
    .filter((other) => other !== candidate)
    .flatMap((other) => [other.route, other.actual, other.standing]);
  const isTaken = [...fixed, ...others].some((other) => other && sameTarget(other, standing));
  return isTaken ? routeOf(actual) : standing;
}

/** Make before break: an endpoint does not give up clients that are meant for one that cannot take them. */
function brokenHandover(
  free: readonly Candidate[],
  admitted: readonly Candidate[],
  unmet: readonly AzureEndpoint[],
  { method, isInForce, describe }: Scene,
): [Candidate, string] | undefined {
  if (!isInForce) return undefined;
  const serving = admitted.map(({ route }) => route);
  for (const candidate of free) {
    const heir = candidate.actual && missingHeir(candidate.actual, unmet, serving, method);
    if (heir)
      return [
        candidate,
        `${describe(candidate.route)} keeps its clients until ${describe(heir)} can take them`,
      ];
  }
  return undefined;
}

/** Seats the candidates in turn, and stops at the first existing endpoint that cannot change as it wants. */
function seat(
  candidates: readonly Candidate[],
  blocked: ReadonlyMap<Candidate, string>,
  { method, isInForce, fixed, limit, describe }: Scene,
): { refused: [Candidate, string][]; stuck?: [Candidate, string] } {
  const kept = [...blocked.keys()].flatMap(({ actual }) => actual ?? []);
  const seated: { route: AzureEndpoint; candidate?: Candidate }[] = [...fixed, ...kept].map((route) => ({
    route,
  }));
  const refused: [Candidate, string][] = [];
  const hadItFirst = ({ actual }: Candidate, rival: Candidate): boolean =>
    !!actual && !!clashOf(actual, rival.route, method);

  for (const candidate of candidates.filter((one) => !blocked.has(one))) {
    const { route, actual } = candidate;
    const rival = seated.find((other) => {
      const clash = clashOf(route, other.route, method);
      const theirs = other.candidate ? other.candidate.actual : other.route;
      // What stands in Azure already is no clash, whatever its documentation says.
      return clash && !(isInForce && actual && theirs && clash === clashOf(actual, theirs, method));
    });
    if (rival) {
      const cause = `${describe(route)} and ${describe(rival.route)} ${clashOf(route, rival.route, method) ?? ''}`;
      const other = rival.candidate;
      if (!actual) refused.push([candidate, cause]);
      else if (other && hadItFirst(candidate, other) && !hadItFirst(other, candidate))
        return { refused, stuck: [other, cause] };
      else return { refused, stuck: [candidate, cause] };
    } else if (!actual && seated.length >= limit) {
      refused.push([
        candidate,
        `${describe(route)} finds no room, as Azure allows a profile ${limit} endpoints`,
      ]);
    } else {
      seated.push({ route, candidate });
    }
  }
  return { refused };
}
