// The exclusive imports that a lost hub granted before it learnt of their holder. Neither of the two is then evicted.
import { hasDerived } from './served.ts';
import { FLEET, nameOf, type State } from './state.ts';

export class Latecomers {
  /** Each as `service in cluster`. */
  readonly granted = new Set<string>();
  /** The requests that had their answer when the hub last failed. Undefined once the fleet has caught up. */
  #answered: Set<string> | undefined;

  hubFails(state: State) {
    const requests = state.members.flatMap((cluster) => state.list(cluster, 'MultiClusterService'));
    this.#answered = new Set(requests.filter(({ status }) => status).map(({ metadata }) => metadata.uid));
  }

  caughtUp() {
    this.#answered = undefined;
  }

  /** For each version of a ServiceImport on the hub. */
  summaryStored(state: State, summary) {
    const service = nameOf(summary);
    const claims = JSON.parse(summary.metadata.annotations?.[`${FLEET}/service-in-use-by`] ?? '{}');
    const [claimant, ...others] = Object.values<string>(claims.MemberClusters ?? {});
    const request = claimant && state.get(claimant, 'MultiClusterService', service);
    if (!request || others.length > 0 || !this.#answered || this.#answered.has(request.metadata.uid)) return;
    if (state.members.some((cluster) => cluster !== claimant && hasDerived(state, { cluster, service })))
      this.granted.add(`${service} in ${claimant}`);
  }
}
