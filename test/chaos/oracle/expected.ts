// The settled state, one line an object.
import { listOf, portsOf } from './lines.ts';
import { hasDerived } from './served.ts';
import { idOf, isLive, nameOf, ownerOf, type State } from './state.ts';
import {
  asksIn,
  azureNameOf,
  backendsIn,
  dnsLabelOf,
  EXPORT_KINDS,
  offersFor,
  offersIn,
  profilesIn,
  readyAddresses,
} from './wanted.ts';

const contentOf = (slice) => `${listOf(readyAddresses(slice))} ${portsOf(slice.ports)}`;
const clustersOf = (offers) => listOf(offers.map(({ cluster }) => cluster));

export function expectedLines(state: State, importPolicy, latecomers): string[] {
  const offers = offersIn(state);
  const asks = asksIn(state, offers);
  return [
    ...state.members.map((name) => `Member ${name} in hub: Reachable=True`),
    ...exportLines(state, offers),
    ...asks.flatMap((ask) =>
      importLines(
        state,
        ask,
        isGranted(state, ask, asks, importPolicy, latecomers) ? offersFor(offers, ask) : [],
      ),
    ),
    ...trafficLines(state, offers),
  ];
}

function exportLines(state: State, offers) {
  const statuses = state.members.flatMap((cluster) =>
    Object.entries(EXPORT_KINDS).flatMap(([api, kind]) =>
      state
        .list(cluster, kind, 'user')
        .filter(isLive)
        .map((object) => {
          const service = nameOf(object);
          const isValid = isLive(state.get(cluster, 'Service', service)) ? 'True' : 'False';
          const isOffered = offersFor(offers, { api, service }).some((offer) => offer.cluster === cluster);
          const conditions = [
            ...(isOffered ? ['Conflict=False'] : []),
            ...(api === 'standard' ? [`Ready=${isValid}`] : []),
            `Valid=${isValid}`,
          ];
          return `${idOf(cluster, object)}: ${conditions.join(' ')}`;
        }),
    ),
  );
  const summaries = offers.map(
    (offer) => `hub summary of ${offer.api} ${offer.service}: ${clustersOf(offersFor(offers, offer))}`,
  );
  const records = offers.flatMap(({ api, cluster, service, slices }) => [
    `hub export of ${api} ${service} from ${cluster}`,
    ...slices.map((slice) => `hub slice ${api} ${nameOf(slice)} from ${cluster}: ${contentOf(slice)}`),
  ]);
  return [...statuses, ...new Set<string>(summaries), ...records];
}

/** Under the exclusive policy exactly one of those that ask is served. Which one depends on who reached the hub first. */
function isGranted(state: State, ask, asks, importPolicy, latecomers) {
  if (ask.api === 'standard' || importPolicy === 'shared') return true;
  const rivals = offersFor(asks, ask);
  const served = rivals.filter((one) => hasDerived(state, one));
  const isLate = ({ service, cluster }) => latecomers.has(`${service} in ${cluster}`);
  if (served.length === 0) return ask === rivals[0];
  return served.includes(ask) && (isLate(ask) || ask === served.find((one) => !isLate(one)));
}

/** Every importer here has a Member, so the hub holds no copy of a slice for it. */
function importLines(state: State, { api, cluster, service }, offers) {
  const imported = `${api} ${service}`;
  const isServed = offers.length > 0;
  const occupant = state.get(cluster, 'Service', service.replace('/', '/derived-'));
  const isRouted = isServed && (api === 'fleet' || ownerOf(occupant) === 'fleetwire');
  const own =
    api === 'fleet'
      ? [
          `MultiClusterService ${service} in ${cluster}: Valid=${isServed ? 'True' : 'Unknown'}`,
          `ServiceImport ${service} in ${cluster}: ${clustersOf(offers)}`,
        ]
      : [
          `StandardServiceImport ${service} in ${cluster}: ${clustersOf(offers)} Ready=${isRouted ? 'True' : 'False'}`,
        ];
  return [
    ...own,
    ...(api === 'fleet' ? [`hub import of ${imported} by ${cluster}`] : []),
    ...(api === 'fleet' && isServed ? [`hub claim on ${imported} by ${cluster}`] : []),
    ...(isServed ? [`hub note of ${imported} as written directly to ${cluster}`] : []),
    ...(isRouted ? [`derived Service of ${imported} in ${cluster}: ${portsOf(offers[0].ports)}`] : []),
    ...offers.flatMap((offer) =>
      offer.slices.map(
        (slice) =>
          `${isRouted ? 'routed' : 'unrouted'} slice of ${imported} in ${cluster}: ${contentOf(slice)}`,
      ),
    ),
  ];
}

function trafficLines(state: State, offers) {
  const profiles = profilesIn(state).flatMap(({ object, isTaken }) => [
    `${idOf('hub', object)}: Programmed=${isTaken ? 'False' : 'True'}`,
    ...(isTaken
      ? []
      : [
          `Azure profile ${azureNameOf(state, object)}: Enabled ${dnsLabelOf(object)} ${object.spec.monitorConfig.path}`,
        ]),
  ]);
  const backends = backendsIn(state, offers).flatMap(({ object, profile, isAccepted, endpoints }) => {
    const weights = listOf(endpoints.map(({ offer, weight }) => `${offer.cluster}:${weight}`));
    return [
      `${idOf('hub', object)}: ${weights} Accepted=${isAccepted ? 'True' : 'False'}`,
      ...endpoints.map(
        ({ name, offer, weight }) =>
          `Azure endpoint ${name} of ${azureNameOf(state, profile)}: Enabled ${weight} ${offer.publicIp}`,
      ),
    ];
  });
  return [...profiles, ...backends];
}
