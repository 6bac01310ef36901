// Where a cluster is: its network, and what a service's tiers and policies make of its labels. The hub says both.
import * as z from 'zod';
import type { Member } from '../../api/member.ts';
import type { KubeObject } from '../../api/object.ts';
import { type Rule, selectedBy } from '../sharing/rules.ts';
import type { Preference } from './annotations.ts';

export const place = z.object({
  network: z.string().optional(),
  labels: z.record(z.string(), z.string()).optional(),
  selectedBy: z.array(z.string()).optional(),
});
export type Place = z.output<typeof place>;

/** A Member, or for a cluster that has none its hub namespace. */
export type Placed = KubeObject & {
  spec?: Pick<Member['spec'], 'network' | 'addressRanges' | 'heartbeatOnly'>;
};

/** One that runs its own agents keeps the labels of its hub namespace when it gets a Member. */
export function placedBy(member: Placed | undefined, home: KubeObject | undefined): Placed | undefined {
  if (!member?.spec?.heartbeatOnly) return member ?? home;
  const labels = { ...home?.metadata.labels, ...member.metadata.labels };
  return { ...member, metadata: { ...member.metadata, labels } };
}

export const isLabelTier = (tier: string): boolean => tier !== 'cluster' && tier !== 'network';

/** All that tells one service's clusters apart by their labels. */
export interface Criteria {
  preferences: readonly Preference[];
  rules: readonly Rule[];
}

export const goesByLabels = ({ preferences, rules }: Criteria): boolean =>
  rules.length > 0 || preferences.some(({ tiers }) => tiers.some(isLabelTier));

export function placeOf(cluster: Placed | undefined, { preferences, rules }: Criteria): Place {
  const all = cluster?.metadata.labels ?? {};
  const labels = Object.entries(all)
    .filter(([key]) => isLabelTier(key) && preferences.some(({ tiers }) => tiers.includes(key)))
    .sort();
  return {
    network: cluster?.spec?.network,
    labels: labels.length > 0 ? Object.fromEntries(labels) : undefined,
    ...selectedBy(rules, all),
  };
}

/** For an annotation, which a cluster with nothing to note does not have. */
export function formatPlace({ network, labels, selectedBy }: Place): string | undefined {
  return (network ?? labels ?? selectedBy) ? JSON.stringify({ network, labels, selectedBy }) : undefined;
}

export const labelOf = ({ labels = {} }: Place, key: string): string | undefined =>
  Object.hasOwn(labels, key) ? labels[key] : undefined;

export interface Located extends Place {
  cluster: string;
}

/** The first tier that has the exporter, or the one after the last. */
export function tierOf({ tiers }: Preference, importer: Located, exporter: Located): number {
  const index = tiers.findIndex((tier) => {
    if (!isLabelTier(tier))
      return tier === 'cluster' ? importer.cluster === exporter.cluster : !isAcross(importer, exporter);
    const value = labelOf(importer, tier);
    return (
      value !== undefined && (importer.cluster === exporter.cluster || value === labelOf(exporter, tier))
    );
  });
  return index < 0 ? tiers.length : index;
}

export const isAcross = (importer: Located, exporter: Located): boolean =>
  importer.cluster !== exporter.cluster && importer.network !== exporter.network;
