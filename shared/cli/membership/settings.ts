// A Member's network, load balancers and labels. The member keeps a note of them, because a Member that was made
// again without its network would have pod addresses sent where they mean other pods.
import * as z from 'zod';
import type { Member } from '../../api/member.ts';
import { isLabelValue, isMetadataKey, isNamespaceName } from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import { definedOnly, parseJson, sortedJson } from '../../api/values.ts';

/** On the writer role. */
export const SETTINGS_NOTE = 'fleetwire.dev/member-settings';

export type LoadBalancers = NonNullable<Member['spec']['loadBalancers']>;

export interface Settings {
  network?: string;
  loadBalancers?: LoadBalancers;
  labels?: Record<string, string>;
  /** The user removed the region's label, so it is not taken from the Nodes again. */
  withoutRegion?: boolean;
}

/** What is absent stays as it is. False clears, and so does an undefined label. */
export interface SettingChanges {
  network?: string | false;
  loadBalancers?: LoadBalancers | false;
  labels?: Record<string, string | undefined>;
}

const note = z.object({
  network: z.string().refine(isNamespaceName).optional(),
  loadBalancers: z
    .object({ annotations: z.record(z.string(), z.string()).optional(), class: z.string().optional() })
    .optional(),
  labels: z.record(z.string().refine(isMetadataKey), z.string().refine(isLabelValue)).optional(),
  withoutRegion: z.boolean().optional(),
});

export function settingsOf({ spec: { network, loadBalancers }, metadata: { labels } }: Member): Settings {
  return { network, loadBalancers, labels };
}

export function withChanges(before: Settings, changes: SettingChanges): Settings {
  const { network = before.network, loadBalancers = before.loadBalancers } = changes;
  const labels = definedOnly({ ...before.labels, ...changes.labels });
  return {
    network: network || undefined,
    loadBalancers: loadBalancers || undefined,
    labels: Object.keys(labels).length > 0 ? labels : undefined,
  };
}

/** Undefined when nothing is set. Keys are sorted, as a server gives them, so that the next join writes the same. */
export function noteOf(settings: Settings): string | undefined {
  const text = sortedJson(settings);
  return text === '{}' ? undefined : text;
}

/** Undefined if the note has been spoilt. */
export function notedOn(writerRole: KubeObject | undefined): Settings | undefined {
  return parseJson(note, writerRole?.metadata.annotations[SETTINGS_NOTE] ?? '{}');
}

export const networkText = ({ network }: Settings): string =>
  network === undefined ? 'no network' : `the network ${network}`;
