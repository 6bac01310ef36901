// The exclusive imports that a lost hub granted before it learnt of their holder, or that a backup had.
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

  /** For each version of a ServiceImport on the hub. Gives a cluster that had been waiting, and must give the import back. */
  summaryStored(state: State, summary, isRestored): string | undefined {
    const service = nameOf(summary);
    const claims = JSON.parse(summary.metadata.annotations?.[`${FLEET}/service-in-use-by`] ?? '{}');
    const [claimant, ...others] = Object.values<string>(claims.MemberClusters ?? {});
    const request = claimant && state.get(claimant, 'MultiClusterService', service);
    if (!request || others.length > 0 || !this.#answered) return undefined;
    if (!state.members.some((cluster) => cluster !== claimant && hasDerived(state, { cluster, service })))
      return undefined;
    const wasAnswered = this.#answered.has(request.metadata.uid);
    if (wasAnswered && hasDerived(state, { cluster: claimant, service })) return undefined;
    if (!wasAnswered || isRestored) this.granted.add(`${service} in ${claimant}`);
    return wasAnswered ? claimant : undefined;
  }
}
