// The flags for a Member's network, load balancers and labels.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { isLabelValue, isMetadataKey, isNamespaceName, MAX_LABEL } from '../../api/names.ts';
import type { SettingChanges } from '../membership/settings.ts';
import { type Cloud, PRESETS } from './load-balancers.ts';

type Labels = SettingChanges['labels'];

export interface SettingFlags {
  network?: string | false;
  loadBalancer?: Cloud | false;
  label?: Labels;
}

const LABEL_TEXT = `up to ${MAX_LABEL} letters, digits and inner "-", "_" or "."`;

export function addSettingFlags(command: Command): Command {
  return command
    .option('--network <name>', 'the network of clusters whose pods can reach each other', networkName)
    .option('--no-network', 'put it back among the clusters that name no network')
    .addOption(
      new Option('--load-balancer <cloud>', 'make internal load balancers for other networks').choices(
        Object.keys(PRESETS),
      ),
    )
    .option('--no-load-balancer', 'stop making them')
    .option(
      '--label <key=value>',
      'set a label of the Member, or remove it with KEY-; may be repeated',
      label,
    );
}

export function changesOf({ network, loadBalancer, label: labels }: SettingFlags): SettingChanges {
  return { network, loadBalancers: loadBalancer && PRESETS[loadBalancer], labels };
}

function networkName(text: string): string {
  if (isNamespaceName(text)) return text;
  throw new InvalidArgumentError(`Use up to ${MAX_LABEL} lower-case letters, digits and inner hyphens.`);
}

function label(text: string, earlier: Labels): Labels {
  const { key, value } =
    (/^(?<key>[^=]*)=(?<value>.*)$/s.exec(text) ?? /^(?<key>.*)-$/s.exec(text))?.groups ?? {};
  if (key === undefined) throw new InvalidArgumentError('Use KEY=VALUE, or KEY- to remove a label.');
  if (!isMetadataKey(key))
    throw new InvalidArgumentError(`A key has ${LABEL_TEXT}, after an optional prefix such as example.com/.`);
  if (!isLabelValue(value ?? '')) throw new InvalidArgumentError(`A value has ${LABEL_TEXT}.`);
  return { ...earlier, [key]: value };
}
