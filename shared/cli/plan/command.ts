import { Command, Option } from 'commander';
import { inspectCommand, type InspectFlags, OPTIONS } from '../inspect/flags.ts';
import { formatted, FOUND, say, withProgress } from '../inspect/output.ts';
import { Session } from '../inspect/session.ts';
import { type PlanReport, planText, reportOf } from './changes.ts';
import { readProposal } from './files/proposal.ts';
import { whatIfText } from './files/text.ts';
import { whatIf } from './files/what-if.ts';
import { rehearse } from './rehearsal.ts';

interface PlanFlags extends InspectFlags {
  filename?: string[];
  importPolicy?: string;
  trafficManager: boolean;
}

export function planCommand(): Command {
  return inspectCommand(
    new Command('plan').description(
      'show what the functions would change now, or what applying files would do; exits 0 for nothing, 2 for changes, 1 for an error',
    ),
    [
      OPTIONS.filename(),
      OPTIONS.namespace(
        "only this namespace's services; with -f, the namespace of objects that name none (default: the context's)",
      ),
      OPTIONS.allNamespaces(),
      new Option('--import-policy <policy>', "the functions' setting (default: exclusive)").choices([
        'exclusive',
        'shared',
      ]),
      new Option(
        '--no-traffic-manager',
        'as if the functions had Traffic Manager off; reads nothing in Azure',
      ),
      OPTIONS.subscription(),
      OPTIONS.memberContext(),
    ],
    ['plan', 'plan --context prod --no-traffic-manager', 'plan -n shop -o json', 'plan -f policies/'],
  ).action(run);
}

async function run(flags: PlanFlags): Promise<void> {
  const settings = {
    FLEETWIRE_IMPORT_POLICY: flags.importPolicy,
    FLEETWIRE_TRAFFIC_MANAGER: flags.trafficManager ? undefined : 'false',
  };
  const { filename, namespace, output } = flags;
  if (!filename) {
    const report = reportOf(
      await Session.run(flags, (session) => withProgress((doing) => rehearse(session, doing)), settings),
    );
    conclude(report, formatted(report, output, planText));
    return;
  }
  const report = await Session.run(
    // The whole fleet is planned anyway, and the context's namespace is needed for the files.
    { ...flags, allNamespaces: false },
    async (session) => {
      const proposal = await readProposal(filename, { given: namespace, usual: session.namespace });
      return withProgress((doing) => whatIf(session, proposal, doing));
    },
    settings,
  );
  conclude(report, formatted(report, output, whatIfText));
}

function conclude({ changes, problems }: PlanReport, text: string): void {
  process.stdout.write(text);
  for (const problem of problems) say(`error: ${problem}`);
  process.exitCode = problems.length > 0 ? 1 : changes.length > 0 ? FOUND : 0;
}
