// What `join` works out and says before it writes. `--dry-run=server` stops after this.
import { CustomResourceDefinition } from '../../api/foreign.ts';
import { Member } from '../../api/member.ts';
import { resourceOf } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { lookUp } from '../common/manifest.ts';
import { printable } from '../inspect/output.ts';
import { hubNamespace, writerRole } from '../membership/manifests.ts';
import type { SettingChanges, Settings } from '../membership/settings.ts';
import { readNodes } from '../pod-network/nodes.ts';
import { rangeWarnings } from './address-ranges.ts';
import { type Choice, chooseSettings } from './choose-settings.ts';
import { conflictWarnings } from './conflicts.ts';
import { type ContextOf, networkWarnings } from './network-warnings.ts';
import { readPolicies } from './policy-labels.ts';

export interface SurveyOptions extends SettingChanges {
  name: string;
  /** False clears them. */
  addressRanges?: string[] | false;
  /** Without it, of the other clusters only what they export is known. */
  contextOf?: ContextOf;
}

export async function survey(
  { hub, member }: { hub: KubeClient; member: KubeClient },
  { name, contextOf, addressRanges, ...asked }: SurveyOptions,
): Promise<Choice> {
  const [existing, role, nodes, policies, namespace] = await Promise.all([
    hub.get(Member, { namespace: '', name }),
    lookUp(member, writerRole),
    readNodes(member),
    readPolicies(hub),
    lookUp(hub, hubNamespace(name)),
  ]);
  const choice = chooseSettings(name, asked, {
    member: existing,
    role,
    regions: nodes.regions,
    policies,
    namespace,
  });
  await checkStorable(hub, { ...choice.settings, addressRanges });
  const joiner = { ...nodes, name, network: choice.settings.network };
  const [conflicts, ofNetwork] = await Promise.all([
    conflictWarnings({ hub, member }, name),
    existing?.spec.heartbeatOnly ? [] : networkWarnings(hub, joiner, contextOf),
  ]);
  const ofRanges = rangeWarnings(name, addressRanges ?? existing?.spec.addressRanges, nodes.ranges);
  const lines = [...choice.notes, ...ofNetwork, ...ofRanges, ...conflicts.map((line) => `warning: ${line}`)];
  return { ...choice, notes: lines.map(printable) };
}

/** The CRD of an earlier release would drop the fields in silence. */
export async function checkStorable(
  hub: Pick<KubeClient, 'get' | 'title'>,
  settings: Settings & Pick<SurveyOptions, 'addressRanges'>,
): Promise<void> {
  const needed = (['network', 'loadBalancers', 'addressRanges'] as const).filter((field) => settings[field]);
  if (needed.length === 0) return;
  // Joining takes no right to read the hub's CRDs.
  const crd = await hub
    .get(CustomResourceDefinition, { namespace: '', name: resourceOf(Member) })
    .catch(() => undefined);
  const version = crd?.spec.versions.find(({ name }) => name === Member.version);
  const fields = version?.schema.openAPIV3Schema.properties?.spec?.properties;
  const missing = needed.find((field) => version && !fields?.[field]);
  if (missing)
    throw new Error(`the Member CRD of ${hub.title} has no spec.${missing}: upgrade Fleetwire there first`);
}
