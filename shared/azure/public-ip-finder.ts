import type { AzureFailure } from './arm.ts';
import type { IpScope, PublicIp, PublicIps } from './public-ips.ts';

export interface IpQuery extends IpScope {
  /** Those of one load balancer, the preferred first. One whose public IP has a DNS label goes before the others. */
  addresses: readonly string[];
  /** The id that was found last time. */
  knownId?: string | undefined;
}

export type IpRead =
  { state: 'found'; ip: PublicIp } | { state: 'missing' } | { state: 'failed'; failure: AzureFailure };

interface Listing {
  at: number;
  ips: Promise<PublicIp[] | AzureFailure>;
}

const LIST_TIMEOUT_MS = 60_000;

/**
 * Azure cannot look a public IP up by its address. A known one costs a GET; the unknown ones of a resource
 * group share one list. An old list only says which id to GET, so losing it costs nothing but a list.
 */
export class PublicIpFinder {
  readonly #api: Pick<PublicIps, 'get' | 'list'>;
  readonly #freshMs: number;
  readonly #listings = new Map<string, Listing>();

  constructor(api: Pick<PublicIps, 'get' | 'list'>, freshMs = 2000) {
    this.#api = api;
    this.#freshMs = freshMs;
  }

  async find({ addresses, knownId, ...scope }: IpQuery, signal: AbortSignal): Promise<IpRead> {
    const id = JSON.stringify([scope.subscriptionId, scope.resourceGroup]).toLowerCase();
    const isFresh = (listing: Listing | undefined): listing is Listing =>
      !!listing && performance.now() - listing.at < this.#freshMs;
    const lookIn = (ips: PublicIp[] | AzureFailure): IpRead => {
      if (!Array.isArray(ips)) return { state: 'failed', failure: ips };
      const found = addresses.flatMap((address) => ips.filter((one) => one.address === address));
      const ip = found.find(({ hasDnsLabel }) => hasDnsLabel) ?? found[0];
      return ip ? { state: 'found', ip } : { state: 'missing' };
    };

    const last = this.#listings.get(id);
    const earlier = last && performance.now() - last.at >= this.#freshMs ? lookIn(await last.ips) : undefined;
    const likelyId = knownId ?? (earlier?.state === 'found' ? earlier.ip.id : undefined);
    const likely = likelyId === undefined ? undefined : await this.#api.get(likelyId, signal);
    const read = likely && lookIn('id' in likely ? [likely] : likely);
    const mayBeBettered = read?.state === 'found' && !read.ip.hasDnsLabel && addresses.length > 1;
    if (read && read.state !== 'missing' && !mayBeBettered) return read;

    let listing = this.#listings.get(id);
    if (!isFresh(listing)) {
      // Others may wait for this list, so it does not end with our pass. It is fresh until it has been answered for a while.
      const started: Listing = {
        at: Infinity,
        ips: this.#api.list(scope, AbortSignal.timeout(LIST_TIMEOUT_MS)),
      };
      started.ips = started.ips.finally(() => (started.at = performance.now()));
      this.#listings.set(id, (listing = started));
    }
    return lookIn(await listing.ips);
  }
}
