// The clusters that selectors choose among.
import { clusterOf } from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import type { SharingPolicy } from '../../api/sharing-policy.ts';
import { type Placed, placedBy } from '../../model/routing/place.ts';
import { selects } from '../../model/sharing/match.ts';

/** Each one's labels, by its name. */
export type Clusters = ReadonlyMap<string, Record<string, string>>;

export const NO_MATCHING_MEMBER = 'NoMatchingMember';

export function clustersOf(members: readonly Placed[], namespaces: readonly KubeObject[]): Clusters {
  const homes = new Map(namespaces.map((one) => [clusterOf(one.metadata.name), one]));
  const byName = new Map(members.map((one) => [one.metadata.name, one]));
  const names = [...homes.keys(), ...byName.keys()].filter((name) => name !== undefined);
  return new Map(
    names.map((name) => [name, placedBy(byName.get(name), homes.get(name))?.metadata.labels ?? {}]),
  );
}

/** An absent selector is meant to match none. */
export function unmatchedSelectors({ spec }: SharingPolicy, clusters: Clusters): string[] {
  return (['exporters', 'importers'] as const).filter((field) => {
    const selector = spec[field];
    return selector && !clusters.values().some((labels) => selects(selector, labels));
  });
}

export const describeUnmatched = (fields: readonly string[]): string =>
  `No Member matches ${fields.map((field) => `spec.${field}`).join(' or ')}. ` +
  'Compare it with `kubectl get members.fleetwire.dev --show-labels` on the hub.';
