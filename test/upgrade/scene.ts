// The services that live through an upgrade, the changes that their users make, and what importers should then have.
import { putPublicIp } from '../../infra/local/arm-admin.ts';
import { memberManifests, newPublicIp } from '../support/manifests.ts';

export const MEMBERS = ['member-1', 'member-2', 'member-3'];
export const DRAINED = 'member-3';
/** It has no Member, so the test writes its hub records as its agents would. */
export const WITH_AGENTS = 'a';

/** `web` goes through the fleet API. `api` is dual-stack and `db` is headless, both through the standard one. */
export const IMPORTERS = { web: ['member-2', 'member-3', WITH_AGENTS], api: MEMBERS, db: MEMBERS };

const ANNOTATE = ['annotate', 'namespace', `fleet-member-${DRAINED}`];

export class Scene {
  /** Every address that was ever exported. None is used twice. */
  readonly origins = new Map();
  readonly #slices = new Map();
  readonly #fixtures;

  constructor(fixtures) {
    this.#fixtures = fixtures;
  }

  /** Gives the stored TrafficManagerProfile. */
  async build() {
    const { fleet, hub, shop, site } = this.#fixtures;
    const [web, api, db] = ['web', 'api', 'db'].map((name) => memberManifests(site.namespace, name));
    for (const cluster of MEMBERS) {
      const ip = newPublicIp();
      // The two releases differ on what a drain does to a headless service.
      const exportsDb = cluster !== DRAINED;
      await putPublicIp(fleet, ip);
      await this.#adminOf(cluster).create(
        {
          ...web.service({ type: 'LoadBalancer' }),
          status: { loadBalancer: { ingress: [{ ip: ip.address }] } },
        },
        api.service({ ipFamilyPolicy: 'PreferDualStack' }),
        db.service({ clusterIP: 'None', selector: { app: 'db' } }),
        ...[web.serviceExport(), api.standardExport(), ...(exportsDb ? [db.standardExport()] : [])],
        ...(IMPORTERS.web.includes(cluster) ? [web.multiClusterService()] : []),
      );
      for (const service of Object.keys(IMPORTERS)) await this.#add(service, cluster, 'main');
    }
    for (const service of Object.keys(IMPORTERS)) await this.#add(service, 'member-1', 'second');
    await this.#add('api', 'member-1', 'v6', 'IPv6');
    await hub.create(await shop.loadBalanced(WITH_AGENTS), shop.imported(WITH_AGENTS));
    await this.#add('web', WITH_AGENTS, 'main');
    await this.#fixtures.fleet.kubectl('hub', [...ANNOTATE, 'fleetwire.dev/drained=true']);
    await this.#addPassingSlices();
    return hub.create(shop.backend({ weight: 100 }), shop.profile());
  }

  undrain() {
    return this.#fixtures.fleet.kubectl('hub', [...ANNOTATE, 'fleetwire.dev/drained-']);
  }

  /** Each exporter replaces an endpoint and keeps another, and each service gains a slice and loses one. */
  async change() {
    const slices = [...this.#slices.values()];
    for (const slice of slices.filter(({ suffix }) => ['main', 'v6'].includes(suffix)))
      await this.#set(slice, [slice.addresses[0], this.#newAddress(slice)]);
    await this.#addPassingSlices();
    for (const slice of slices.filter(({ suffix }) => suffix.startsWith('passing'))) {
      slice.isDeleted = true;
      this.#slices.delete(slice.id);
      await this.#adminOf(slice.cluster).remove(this.#manifestOf(slice));
    }
  }

  /** In each service, an endpoint goes into another slice and then out of its own. */
  async moveEndpoints() {
    for (const service of Object.keys(IMPORTERS)) {
      const [to, from] = ['main', 'second'].map((suffix) =>
        this.#slices.get(`${service} member-1 ${suffix}`),
      );
      const [moved, ...rest] = from.addresses;
      await this.#set(to, [moved, ...to.addresses]);
      await this.#set(from, rest);
    }
  }

  /** The addresses of a service that its importers should have, sorted. */
  wanted(service) {
    return [...this.#slices.values()]
      .filter((slice) => slice.service === service && slice.cluster !== DRAINED)
      .flatMap(({ addresses }) => addresses)
      .sort();
  }

  async #addPassingSlices() {
    const suffix = `passing-${this.origins.size}`;
    for (const service of Object.keys(IMPORTERS)) await this.#add(service, 'member-2', suffix);
  }

  async #add(service, cluster, suffix, addressType = 'IPv4') {
    const slice = {
      id: `${service} ${cluster} ${suffix}`,
      service,
      cluster,
      suffix,
      addressType,
      addresses: [],
    };
    slice.addresses = [this.#newAddress(slice), this.#newAddress(slice)];
    this.#slices.set(slice.id, slice);
    await this.#adminOf(cluster).create(this.#manifestOf(slice));
  }

  async #set(slice, addresses) {
    slice.addresses = addresses;
    const manifest = this.#manifestOf(slice);
    await this.#adminOf(slice.cluster).set(
      manifest,
      manifest.spec ? { '/spec/endpoints': manifest.spec.endpoints } : { '/endpoints': manifest.endpoints },
    );
  }

  #newAddress(slice) {
    const number = this.origins.size + 1;
    const address = slice.addressType === 'IPv6' ? `fd00::${number}` : `10.50.${number >> 8}.${number & 255}`;
    this.origins.set(address, slice);
    return address;
  }

  #manifestOf({ service, cluster, suffix, addressType, addresses }) {
    const { shop } = this.#fixtures;
    if (cluster === WITH_AGENTS) return shop.slice(cluster, addresses);
    const endpoints = addresses.map((address) => ({
      addresses: [address],
      ...(service === 'db' && { hostname: `db-${address.replaceAll('.', '-')}` }),
    }));
    return memberManifests(shop.namespace, service).slice([], { addressType, endpoints }, suffix);
  }

  #adminOf(cluster) {
    const { hub, site } = this.#fixtures;
    return cluster === WITH_AGENTS ? hub : site.members[MEMBERS.indexOf(cluster)];
  }
}
