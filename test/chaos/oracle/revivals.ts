// Which endpoints may not come back. Fleetwire may be any distance behind the users, so each time that an endpoint
// comes to be wanted it may arrive once, even if it has died by then.
import type { State } from './state.ts';
import { asksIn, backendsIn, dnsLabelOf, exportsIn, offersFor, offersIn, readyAddresses } from './wanted.ts';

/** An endpoint in one importer, or under one DNS name. */
export interface Placed {
  endpoint: string;
  place: string;
}

const idOf = ({ endpoint, place }: Placed) => `${endpoint} in ${place}`;
const podOf = ({ api, service }, address) => `${address} of ${api} ${service}`;
const podsOf = (offer) => offer.slices.flatMap(readyAddresses).map((address) => podOf(offer, address));

export const importedBy = ({ metadata: { namespace, annotations } }) => ({
  api: namespace === 'fleet-system' ? 'fleet' : 'standard',
  service: annotations?.['fleetwire.dev/imported-service'],
});

/** Whether or not a derived Service routes to them, so that one which is made again revives nothing. */
export function placedIn(state: State, place): Placed[] {
  return state.list(place, 'EndpointSlice', 'fleetwire').flatMap((slice) => {
    return readyAddresses(slice).map((address) => ({ endpoint: podOf(importedBy(slice), address), place }));
  });
}

export function placedBy(profile): Placed[] {
  return (profile?.properties.endpoints ?? [])
    .filter(({ properties }) => properties.endpointStatus === 'Enabled' && properties.targetResourceId)
    .map(({ properties }) => ({
      endpoint: properties.targetResourceId.toLowerCase(),
      place: profile.properties.dnsConfig.relativeName,
    }));
}

export class Revivals {
  readonly #state: State;
  /** The exporter and service of every endpoint that was ever offered. */
  readonly #origins = new Map();
  readonly #arrivalsDue = new Map<string, number>();
  readonly #lost = new Set<string>();
  #offered = new Set<string>();
  /** Each with whether a network keeps it out for now. */
  #wanted = new Map<string, boolean>();

  constructor(state: State) {
    this.#state = state;
  }

  /** After each change of a user's. */
  update() {
    const offers = offersIn(this.#state);
    this.#offered = new Set();
    // What is refused or in conflict still lives.
    for (const offer of exportsIn(this.#state)) {
      const { cluster, service, publicIp, weight } = offer;
      for (const endpoint of [...podsOf(offer), ...(publicIp && weight > 0 ? [publicIp] : [])]) {
        this.#offered.add(endpoint);
        this.#origins.set(endpoint, { cluster, service });
      }
    }
    const networkOf = ({ cluster }) => this.#state.roster.of(cluster).network;
    const imported = asksIn(this.#state, offers).flatMap((ask) =>
      offersFor(offers, ask).flatMap((offer) =>
        podsOf(offer).map((endpoint) => ({
          endpoint,
          place: ask.cluster,
          isApart: networkOf(offer) !== networkOf(ask),
        })),
      ),
    );
    const routed = backendsIn(this.#state, offers).flatMap(({ profile, endpoints }) =>
      endpoints.map(({ offer }) => ({
        endpoint: offer.publicIp,
        place: dnsLabelOf(profile),
        isApart: false,
      })),
    );
    const wanted = new Map([...imported, ...routed].map((one) => [idOf(one), one.isApart]));
    for (const [id, isApart] of wanted)
      if (!this.#wanted.has(id) || (this.#wanted.get(id) && !isApart)) this.#expect(id);
    this.#wanted = wanted;
  }

  /** Only once the fleet has caught up with every change. */
  forgetArrivalsDue() {
    this.#arrivalsDue.clear();
  }

  /** Notes one write's effect, and gives the dead endpoints that it brought back. */
  judge(before: Placed[], after: Placed[]) {
    const [had, has] = [before, after].map((all) => new Map(all.map((one) => [idOf(one), one])));
    for (const id of had.keys()) {
      if (has.has(id)) continue;
      this.#lost.add(id);
      // It left late, so it is on its way back.
      if (this.#wanted.has(id) && !this.#arrivalsDue.get(id)) this.#expect(id);
    }
    return [...has].flatMap(([id, { endpoint }]) => {
      if (had.has(id)) return [];
      const due = this.#arrivalsDue.get(id) ?? 0;
      if (due > 0) this.#arrivalsDue.set(id, due - 1);
      // A load balancer in an importer has no origin. It stands for any pod, and so cannot be said to have died.
      const origin = this.#origins.get(endpoint);
      return origin && due === 0 && this.#lost.has(id) && !this.#offered.has(endpoint)
        ? [{ id, origin }]
        : [];
    });
  }

  #expect(id) {
    this.#arrivalsDue.set(id, (this.#arrivalsDue.get(id) ?? 0) + 1);
  }
}
