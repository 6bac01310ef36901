// The flags win. Then comes the Member, or the cluster's own note if there is none, and last what the Nodes say.
// A label that a SharingPolicy goes by is never taken from those two, which the cluster's administrators can write.
import type { Member } from '../../api/member.ts';
import type { KubeObject } from '../../api/object.ts';
import { labelOf } from '../../model/routing/place.ts';
import { describe } from '../common/manifest.ts';
import { someOf } from '../inspect/output.ts';
import { writerRole } from '../membership/manifests.ts';
import {
  networkText,
  notedOn,
  type SettingChanges,
  type Settings,
  SETTINGS_NOTE,
  settingsOf,
  withChanges,
} from '../membership/settings.ts';
import { REGION } from '../pod-network/nodes.ts';
import { extendsPreset } from './load-balancers.ts';
import { absenceWarnings, checkClaims, type Policies, selectedLabels } from './policy-labels.ts';

export interface Present {
  member: Member | undefined;
  role: KubeObject | undefined;
  /** Those that the cluster's Nodes name. */
  regions: readonly string[];
  policies: Policies;
  /** Its namespace on the hub. */
  namespace: KubeObject | undefined;
}

export interface Choice {
  settings: Settings;
  /** All that is to change in a Member that exists. */
  changes: SettingChanges;
  /** What the user did not ask for and should know. */
  notes: string[];
}

export function chooseSettings(name: string, asked: SettingChanges, present: Present): Choice {
  const { member, role, regions, policies, namespace } = present;
  const noted = notedOn(role);
  if (!noted && !member && asked.network === undefined) {
    throw new Error(
      `the hub has no Member ${name}, and the annotation ${SETTINGS_NOTE} of the cluster's ${describe(writerRole)} cannot be read: ` +
        'give --network or --no-network, with any --load-balancer and --label that it had',
    );
  }
  const before = member ? settingsOf(member) : (noted ?? {});
  const notes = member ? disagreement(name, before, noted, asked) : restoration(name, before, asked);

  // Until it has a Member, the policies judge a cluster by these.
  const inherited = Object.entries(member ? {} : selectedLabels(policies, namespace)).filter(
    ([key, value]) => !Object.hasOwn(asked.labels ?? {}, key) && (labelOf(before, key) ?? value) === value,
  );
  if (inherited.length > 0) {
    const pairs = inherited.map((pair) => pair.join('=')).join(', ');
    notes.push(`Labelling ${name} ${pairs}, as its namespace on the hub is`);
  }
  const labels = { ...Object.fromEntries(inherited), ...asked.labels };
  const vouched = new Set([...Object.keys(member?.metadata.labels ?? {}), ...Object.keys(labels)]);
  const hasRegion = withChanges(before, { labels }).labels?.[REGION] !== undefined;
  const withoutRegion = !hasRegion && (REGION in labels || noted?.withoutRegion);
  const wantsRegion = !hasRegion && !withoutRegion && regions.length > 0;
  if (wantsRegion && !policies.selectors) {
    notes.push(
      `The hub's SharingPolicies cannot be read (${policies.failure}), so ${name} does not get its Nodes' region: give --label ${REGION}=REGION`,
    );
  } else if (wantsRegion) {
    if (regions.length === 1) labels[REGION] = regions[0];
    notes.push(
      regions.length === 1
        ? `Labelling ${name} ${REGION}=${someOf(regions)}, as its Nodes are`
        : `The Nodes of ${name} are in several regions (${someOf(regions)}), so it gets none: give --label ${REGION}=REGION`,
    );
  }

  const hasPreset = asked.loadBalancers && extendsPreset(before.loadBalancers, asked.loadBalancers);
  const changes = {
    network: asked.network,
    loadBalancers: hasPreset ? undefined : asked.loadBalancers,
    labels,
  };
  const settings = { ...withChanges(before, changes), withoutRegion: withoutRegion || undefined };
  const claims = Object.entries(settings.labels ?? {}).filter(([key]) => !vouched.has(key));
  checkClaims(name, claims, policies);
  if (!member) notes.push(...absenceWarnings(name, vouched, policies));
  if (asked.network && !settings.loadBalancers) {
    notes.push(
      `Without --load-balancer, other networks can reach only those Services of ${name} that have a load balancer of their own`,
    );
  }
  return { settings, changes, notes };
}

function restoration(name: string, noted: Settings, asked: SettingChanges): string[] {
  const labels = Object.entries(noted.labels ?? {})
    .filter(([key]) => !Object.hasOwn(asked.labels ?? {}, key))
    .map((pair) => pair.join('='));
  const restored = [
    asked.network === undefined && noted.network && networkText(noted),
    asked.loadBalancers === undefined && noted.loadBalancers && 'the load balancer settings',
    labels.length > 0 && `the labels ${labels.join(', ')}`,
  ].filter(Boolean);
  if (restored.length === 0) return [];
  return [`The hub has no Member ${name}, so restoring from its last join: ${restored.join('; ')}`];
}

/** The Member may have been edited since, or may come from an old backup. Only the user can tell which. */
function disagreement(
  name: string,
  kept: Settings,
  noted: Settings | undefined,
  asked: SettingChanges,
): string[] {
  if (asked.network !== undefined || !noted?.network || noted.network === kept.network) return [];
  return [
    `warning: ${name} last joined with ${networkText(noted)}, but its Member has ${networkText(kept)}, and stays so. ` +
      `If that is wrong, give --network ${noted.network}`,
  ];
}
