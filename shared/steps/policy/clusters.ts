// The clusters that selectors choose among.
import { clusterOf } from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import type { SharingPolicy } from '../../api/sharing-policy.ts';
import { selects } from '../../model/sharing/match.ts';

/** Each one's labels, by its name. */
export type Clusters = ReadonlyMap<string, Record<string, string>>;

export const NO_MATCHING_MEMBER = 'NoMatchingMember';

/** One that has no Member goes by its hub namespace. */
export function clustersOf(members: readonly KubeObject[], namespaces: readonly KubeObject[]): Clusters {
  const clusters = new Map<string, Record<string, string>>();
  for (const { metadata } of namespaces) {
    const name = clusterOf(metadata.name);
    if (name) clusters.set(name, metadata.labels);
  }
  for (const { metadata } of members) clusters.set(metadata.name, metadata.labels);
  return clusters;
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
