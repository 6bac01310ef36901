// The address that clients know each import by.
import { importOf } from './served.ts';
import type { State } from './state.ts';

export class Addresses {
  readonly #known = new Map<string, string>();

  /** Notes a derived Service, and gives the address that its import had before, if that was another. */
  replacedBy(cluster, service) {
    const [key, address] = [`${importOf(service)} in ${cluster}`, service.spec.clusterIP];
    const before = this.#known.get(key);
    this.#known.set(key, address);
    return before === address ? undefined : before;
  }

  /** Only once the fleet has caught up, when an import that has no derived Service has none to keep. */
  forgetGone(state: State) {
    this.#known.clear();
    for (const cluster of state.members)
      for (const service of state.list(cluster, 'Service', 'fleetwire')) this.replacedBy(cluster, service);
  }
}
