// How an importer should reach each exporter of a service, by the manual's rules.
import { isMarkedDrained } from './roster.ts';
import type { State } from './state.ts';
import { addressesOf, offersFor, readyAddresses } from './wanted.ts';

const PRIVATE = /^(10\.|fd)/;

/** A drain leaves a headless service alone. */
export function isInService(state: State, { cluster, object, isHeadless }) {
  const { isDrained, isExpired } = state.roster.of(cluster);
  return !isExpired && (isHeadless || !(isDrained || isMarkedDrained(object)));
}

/** All of a service's exports in the load have the same preference. */
function tierOf(state: State, { cluster, object }, importer) {
  const tiers = object.metadata.annotations?.['fleetwire.dev/prefer']?.split(',') ?? [];
  const [theirs, ours] = [cluster, importer].map((one) => state.roster.of(one).labels);
  const tier = tiers.findIndex((key) =>
    key === 'cluster' ? cluster === importer : theirs[key] === ours[key],
  );
  return tier < 0 ? tiers.length : tier;
}

/** The standard API's union, in which the oldest export has each name. The fleet API's exports agree. */
export const mergedPorts = (offers) => [
  ...Map.groupBy<string, { name; port }>(
    offers.flatMap(({ ports }) => ports),
    ({ name }) => name,
  )
    .values()
    .map(([oldest]) => oldest),
];

/** One for each export that the policies let reach the importer. */
export function routesFor(state: State, offers, ask) {
  const allowed = offersFor(offers, ask).filter((offer) => state.roster.allows(offer, ask.cluster));
  const merged = mergedPorts(allowed);
  const routes = allowed.map((offer) => {
    const isAcross = state.roster.of(offer.cluster).network !== state.roster.of(ask.cluster).network;
    const via = isAcross && PRIVATE.test(offer.ingress) ? offer.ingress : undefined;
    const isServed = ({ name }) => {
      const [own, merging] = [offer.ports, merged].map((ports) => ports.find((one) => one.name === name));
      return !!own && own.port === merging.port;
    };
    /** As the importer should have them. */
    const slices = offer.slices.map((slice) => ({
      addresses: via ? readyAddresses(slice).slice(0, 1).fill(via) : readyAddresses(slice),
      ports: via ? offer.ports : slice.ports.filter((port) => ask.api === 'fleet' || isServed(port)),
    }));
    return { offer, via, slices, isReachable: !isAcross || !!via, tier: tierOf(state, offer, ask.cluster) };
  });

  const reachable = routes.filter(({ isReachable }) => isReachable);
  const isReady = ({ offer }) => addressesOf(offer).length > 0;
  // A drained cluster serves sooner than one that has expired.
  const preferred = (among) =>
    [
      among.filter(({ offer }) => isInService(state, offer)),
      among.filter(({ offer }) => !state.roster.of(offer.cluster).isExpired),
      among,
    ].find((some) => some.length > 0) ?? [];
  const ready = preferred(reachable.filter(isReady));
  const nearest = Math.min(...ready.map(({ tier }) => tier));
  const chosen = [...preferred(reachable), ...ready].filter(({ tier }) => tier <= nearest);
  return routes.map((route) => ({ ...route, isChosen: chosen.includes(route) }));
}
