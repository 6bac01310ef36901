import { Command } from 'commander';
import { KubeClient } from '../../kube/client.ts';
import { ReadCache } from '../../runtime/engine/read-cache.ts';
import { markDrained, type Traffic, trafficTo } from './drain.ts';
import { addHubFlags, progress, timeoutOption } from '../common/flags.ts';
import { checkMemberName } from '../membership/identity.ts';
import { type ClusterFlags, onlyHubConfig } from '../common/kubeconfigs.ts';
import { poll } from '../common/poll.ts';

interface DrainFlags extends ClusterFlags {
  timeout: number;
  dryRun?: boolean;
}

const TIMEOUT_MS = 300_000;
const READ_MS = 120_000;
const MOST_NAMED = 5;

export function drainCommand(verb: 'drain' | 'undrain'): Command {
  const drained = verb === 'drain';
  const command = new Command(verb)
    .description(
      drained
        ? 'take a cluster out of DNS and east-west traffic, for maintenance'
        : 'send traffic to a drained cluster again',
    )
    .argument('<name>', "the member's name");
  return addHubFlags(command)
    .addOption(timeoutOption(TIMEOUT_MS, 'the traffic to move; 0 does not wait'))
    .option('--dry-run', 'change nothing, and say whether anything would change')
    .addHelpText(
      'after',
      `\nExamples:\n  fleetwire ${verb} west\n  fleetwire ${verb} west --context prod --timeout 0`,
    )
    .action((name: string, flags: DrainFlags) => run(name, drained, flags));
}

async function run(name: string, drained: boolean, flags: DrainFlags): Promise<void> {
  checkMemberName(name);
  const { timeout, dryRun = false } = flags;
  const config = onlyHubConfig(flags);
  const [hub, client] = [new KubeClient(config, { role: 'hub' }), new KubeClient(config)];
  const state = drained ? 'drained' : 'in service';
  try {
    const { changed } = await markDrained(hub, name, { drained, dryRun });
    progress(`${name} ${!changed ? 'is already' : dryRun ? 'would be' : 'is now'} marked as ${state}`);
    if (dryRun || timeout === 0) return;
    let traffic: Traffic = { pending: [], kept: [] };
    const isDone = await poll(timeout, async () => {
      traffic = await trafficTo(new ReadCache(client, AbortSignal.timeout(READ_MS)), name, drained);
      return traffic.pending.length === 0 || undefined;
    });
    for (const what of traffic.kept)
      progress(`warning: ${name} goes on serving ${what}, because no other cluster can`);
    if (!isDone) throw new Error(timedOut(traffic, timeout));
    progress(`${name} is ${state}${drained ? '. Clients may use a DNS answer until its TTL ends' : ''}`);
  } finally {
    hub.close();
    client.close();
  }
}

function timedOut({ pending }: Traffic, timeoutMs: number): string {
  const more = pending.length > MOST_NAMED ? ` and ${pending.length - MOST_NAMED} more` : '';
  return (
    `after ${timeoutMs / 1000} s this has not reached ${pending.slice(0, MOST_NAMED).join(', ')}${more}. ` +
    'The mark stays: check the relay, the functions and those clusters, and run this again to wait on'
  );
}
