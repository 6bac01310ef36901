// Which endpoints may not leave. Fleetwire may be any distance behind the users, so an endpoint that was withdrawn and
// came back may still leave late: it is guarded only while none of its grounds has lapsed since the fleet last settled.
import { inAzure, inImporter } from './served.ts';
import { nameOf, type State } from './state.ts';
import {
  asksIn,
  azureNamesOf,
  backendsIn,
  offersFor,
  offersIn,
  profilesIn,
  readyAddresses,
} from './wanted.ts';

const exportGround = ({ api, cluster, service }) => `${cluster} exports ${api} ${service}`;
const serviceGround = ({ api, service }) => `${api} ${service} lasts`;
const askGround = (cluster, imported) => `${cluster} imports ${imported}`;
const profileGround = (profile) => `profile ${nameOf(profile)} lasts`;
const publicGround = (offer) => `${exportGround(offer)} with a weight and a public IP`;
/** It names no slice, so it lasts while an address moves between slices through an overlap. */
const readyGround = ({ cluster, service }, address) => `${cluster} has ${address} ready for ${service}`;

const addressesOf = ({ slices }) => slices.flatMap(readyAddresses);

/** Once the hub lists an exporter, no other's going can end the service. */
function isListed(state: State, { api, cluster, service }) {
  const summary =
    api === 'fleet'
      ? state.get('hub', 'ServiceImport', service)
      : state.get('hub', 'ClusterSetService', service.split('/').reverse().join('.'));
  return !!summary?.status?.clusters?.some((listed) => listed.cluster === cluster);
}

export class Claims {
  readonly #state: State;
  readonly #lapsed = new Set<string>();
  /** The exports that the hub listed when it failed. Its forgetting them excuses nothing. */
  readonly #onceListed = new Set<string>();
  #grounds = new Set<string>();
  /** The grounds of each endpoint that is wanted now. */
  #wanted = new Map<string, string[]>();
  #offers = [];

  constructor(state: State) {
    this.#state = state;
  }

  isGuarded(endpoint) {
    return !!this.#wanted.get(endpoint)?.every((ground) => !this.#lapsed.has(ground));
  }

  /** Whether the import has been asked for, and its service exported, without a break. */
  isLasting(cluster, imported) {
    const [api, service] = imported.split(' ');
    const asks = askGround(cluster, imported);
    return (
      this.#grounds.has(asks) && ![asks, serviceGround({ api, service })].some((one) => this.#lapsed.has(one))
    );
  }

  importLapses(cluster, imported) {
    this.#lapsed.add(askGround(cluster, imported));
  }

  hubFails() {
    for (const offer of this.#offers)
      if (isListed(this.#state, offer)) this.#onceListed.add(exportGround(offer));
  }

  /** Only once the fleet has caught up with every change. */
  forgetLapses() {
    this.#lapsed.clear();
    this.#onceListed.clear();
  }

  /** After each change of a user's. */
  update() {
    const offers = offersIn(this.#state);
    const grounds = new Set<string>();
    const wanted = new Map<string, string[]>();
    const want = (endpoint, offer, ...own) => {
      wanted.set(endpoint, [exportGround(offer), serviceGround(offer), ...own]);
      for (const ground of own) grounds.add(ground);
    };

    // These can lapse while nobody imports, and still reach an importer that comes later.
    for (const offer of offers) {
      grounds.add(exportGround(offer));
      if (offer.publicIp && offer.weight > 0) grounds.add(publicGround(offer));
      for (const address of addressesOf(offer)) grounds.add(readyGround(offer, address));
    }
    for (const ask of asksIn(this.#state, offers)) {
      const imported = `${ask.api} ${ask.service}`;
      const asks = askGround(ask.cluster, imported);
      grounds.add(asks);
      for (const offer of offersFor(offers, ask))
        for (const address of addressesOf(offer))
          want(inImporter(ask.cluster, imported, address), offer, asks, readyGround(offer, address));
    }
    for (const { object } of profilesIn(this.#state)) grounds.add(profileGround(object));
    for (const { object, profile, endpoints } of backendsIn(this.#state, offers)) {
      // A new object is guarded from its start. What it takes over is guarded if none of its name lapsed before.
      const [own, inherited] = [object.metadata.uid, nameOf(object)].map(
        (id) => `backend ${id} has a weight`,
      );
      if (object.spec.weight > 0) grounds.add(own).add(inherited);
      for (const { names, offer } of endpoints)
        for (const [nth, home] of azureNamesOf(this.#state, profile).entries())
          for (const name of names) {
            const weighs = name === names[0] ? own : inherited;
            const lasts = nth === 0 ? [] : [profileGround(profile)];
            want(inAzure(home, name), offer, weighs, publicGround(offer), ...lasts);
          }
    }

    for (const ground of this.#grounds) if (!grounds.has(ground)) this.#lapsed.add(ground);
    for (const gone of this.#offers.filter((offer) => !grounds.has(exportGround(offer)))) {
      const isCarriedOn = offersFor(offers, gone).some(
        (other) =>
          !this.#lapsed.has(exportGround(other)) &&
          (this.#onceListed.has(exportGround(other)) || isListed(this.#state, other)),
      );
      if (!isCarriedOn) this.#lapsed.add(serviceGround(gone));
    }
    [this.#grounds, this.#wanted, this.#offers] = [grounds, wanted, offers];
  }
}
