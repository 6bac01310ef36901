import type { KubeConfig } from '@kubernetes/client-node';
import { Command, InvalidArgumentError, Option } from 'commander';
import { isResourceGroupName, quote } from '../../api/names.ts';
import { KubeClient } from '../../kube/client.ts';
import { addressOf } from '../membership/address.ts';
import { addCommonFlags, type CommonFlags, parseDuration, progress, warn } from '../common/flags.ts';
import { checkNames, isMemberName, membersOf } from '../membership/identity.ts';
import { JOIN_TIMEOUT_MS, joinCluster } from './join.ts';
import { contextForMember, hubConfig, memberConfig } from '../common/kubeconfigs.ts';
import type { Auth, Membership } from '../membership/manifests.ts';
import { hubPart, memberPart } from '../membership/print.ts';
import { type Settings, withChanges } from '../membership/settings.ts';
import { EKS_WARNING } from './load-balancers.ts';
import { addressRange } from './address-ranges.ts';
import { addSettingFlags, changesOf, type SettingFlags } from './setting-flags.ts';
import { survey, type SurveyOptions } from './survey.ts';

interface JoinFlags extends CommonFlags, SettingFlags {
  server?: string;
  auth: Auth['type'];
  relayPrincipal?: string;
  functionsPrincipal?: string;
  resourceGroup?: string;
  subscription?: string;
  /** In seconds. */
  expireAfter?: number;
  addressRange?: string[] | false;
  only?: 'member' | 'hub';
  /** `--dry-run=server`. */
  readsClusters?: boolean;
}

const EXAMPLES = `
Examples:
  fleetwire join --context west
  fleetwire join west --context aks-west-admin --hub-context prod --resource-group MC_shop_west
  fleetwire join west --network west --load-balancer aks --label env=prod
  fleetwire join west --auth entra --relay-principal OBJECT_ID --functions-principal OBJECT_ID
  fleetwire join west --dry-run --only member > west.yaml`;

export function joinCommand(): Command {
  const command = new Command('join')
    .description("make a cluster a member of a hub's fleet")
    .argument('[name]', "the member's name (default: the context's)");
  addCommonFlags(command, {
    timeoutMs: JOIN_TIMEOUT_MS,
    waitsFor: 'the member to be reachable; 0 does not wait',
    prints: 'the objects',
  })
    .addOption(
      new Option(
        '--dry-run=server',
        'the same, but read both clusters and give the warnings of a real join',
      ).implies({
        dryRun: true,
        readsClusters: true,
      }),
    )
    .addOption(new Option('--only <part>', "with --dry-run, one cluster's part").choices(['member', 'hub']))
    .option('--server <url>', "the URL at which Fleetwire reaches the member (default: the context's)")
    .addOption(
      new Option('--auth <method>', 'how Fleetwire signs in').choices(['token', 'entra']).default('token'),
    )
    .option('--relay-principal <id>', "with --auth entra, the object id of the relay's identity", guid)
    .option('--functions-principal <id>', "with --auth entra, the object id of the functions' identity", guid)
    .option('--resource-group <name>', "the resource group of the member's public IPs", resourceGroupName)
    .option('--subscription <id>', "the subscription of the member's public IPs", guid)
    .option(
      '--expire-after <duration>',
      'how long it may be unreachable before importers lose its endpoints (default: for ever)',
      expirySeconds,
    )
    .option(
      '--address-range <cidr>',
      'export only the addresses in this range; may be repeated',
      addressRange,
    )
    .option('--no-address-range', 'export any address again');
  return addSettingFlags(command).addHelpText('after', EXAMPLES).action(run);
}

async function run(given: string | undefined, flags: JoinFlags): Promise<void> {
  const { server, systemNamespace, resourceGroup, subscription, only } = flags;
  if (only && !flags.dryRun) throw new Error('--only needs --dry-run');
  const membership: Omit<Membership, 'settings'> = {
    name: given ?? nameOfContext(memberConfig(flags)),
    systemNamespace,
    auth: authOf(flags),
    publicIPs: (resourceGroup ?? subscription) ? { subscriptionID: subscription, resourceGroup } : undefined,
    expireAfterSeconds: flags.expireAfter,
    addressRanges: flags.addressRange,
  };
  checkNames(membership.name, systemNamespace);
  const asked: SurveyOptions = {
    name: membership.name,
    addressRanges: flags.addressRange,
    ...changesOf(flags),
    contextOf: ({ name, member }) =>
      contextForMember(flags, { name, server: member?.spec.server, chosen: undefined }),
  };
  if (flags.loadBalancer === 'eks') warn(EKS_WARNING);

  if (flags.dryRun) {
    const address = only === 'member' ? undefined : addressOf(memberConfig(flags), server);
    const settings = flags.readsClusters ? await surveyOnly(asked, flags) : withChanges({}, asked);
    if (only !== 'hub') process.stdout.write(memberPart({ ...membership, settings }));
    if (address) process.stdout.write(hubPart({ ...membership, settings }, address));
    return;
  }
  const [member, hub] = [memberConfig(flags), hubConfig(flags)];
  await joinCluster({ ...membership, ...asked, member, hub, server, timeoutMs: flags.timeout, progress });
  progress(`${membership.name} ${flags.timeout > 0 ? 'has joined and is reachable' : 'is registered'}`);
}

async function surveyOnly(asked: SurveyOptions, flags: JoinFlags): Promise<Settings> {
  const hub = new KubeClient(hubConfig(flags), { role: 'hub' });
  const member = new KubeClient(memberConfig(flags), { role: 'cluster' });
  try {
    await membersOf(hub);
    const { settings, notes } = await survey({ hub, member }, asked);
    for (const line of notes) progress(line);
    return settings;
  } finally {
    hub.close();
    member.close();
  }
}

function nameOfContext(config: KubeConfig): string {
  const name = config.getCurrentContext();
  if (isMemberName(name)) return name;
  throw new Error(`context ${quote(name)} cannot be a member's name, so give one: fleetwire join NAME`);
}

function authOf({ auth, relayPrincipal, functionsPrincipal }: JoinFlags): Auth {
  if (auth === 'entra') {
    if (relayPrincipal && functionsPrincipal) return { type: 'entra', relayPrincipal, functionsPrincipal };
    throw new Error('--auth entra needs --relay-principal and --functions-principal');
  }
  if (relayPrincipal ?? functionsPrincipal) {
    throw new Error('--relay-principal and --functions-principal need --auth entra');
  }
  return { type: 'token' };
}

function guid(text: string): string {
  // Entra ID presents ids in lower case, and RBAC compares them exactly.
  if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text)) return text.toLowerCase();
  throw new InvalidArgumentError('It must be a GUID.');
}

function resourceGroupName(text: string): string {
  if (isResourceGroupName(text)) return text;
  throw new InvalidArgumentError("It must be an Azure resource group's name.");
}

function expirySeconds(text: string): number {
  const seconds = Math.ceil(parseDuration(text) / 1000);
  if (seconds < 1 || seconds >= 2 ** 31)
    throw new InvalidArgumentError('Use a form like 90s or 10m, above 0.');
  return seconds;
}
