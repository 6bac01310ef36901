import { Command, Option } from 'commander';
import { counted } from '../../api/counted.ts';
import { Namespace } from '../../api/foreign.ts';
import { Member } from '../../api/member.ts';
import { InternalServiceExport } from '../../api/records.ts';
import { SharingPolicy } from '../../api/sharing-policy.ts';
import { TrafficManagerBackend } from '../../api/traffic-manager.ts';
import { KubeClient } from '../../kube/client.ts';
import { subjectOf } from '../../model/apis.ts';
import { clusterOfRecord, isAccepted } from '../../model/records.ts';
import { messageOf } from '../../runtime/step/errors.ts';
import { inspectCommand, type InspectFlags, OPTIONS, valueOf } from '../inspect/flags.ts';
import { servicesOf } from '../inspect/hub-view.ts';
import { formatted, FOUND, paint, say, withProgress } from '../inspect/output.ts';
import { Session } from '../inspect/session.ts';
import { readManifests } from './files.ts';
import type { Manifest, Problem } from './manifest.ts';
import { readPlacement } from './placement.ts';
import { findMistakes, type Live } from './rules.ts';
import type { LiveSharing } from './sharing.ts';

interface CheckFlags extends InspectFlags {
  filename?: string[];
  placement?: string;
  live?: boolean;
}

interface CheckReport {
  objects: number;
  problems: Problem[];
}

export function checkCommand(): Command {
  return inspectCommand(
    new Command('check').description('find mistakes in manifests before they ship; exits 2 if there are any'),
    [
      new Option(
        '-f, --filename <path>',
        'a file, a folder or - for standard input; may be repeated',
      ).argParser((path, earlier?: string[]) => [...(earlier ?? []), valueOf(path)]),
      new Option('--placement <name>', "a KubeFleet ClusterResourcePlacement's latest snapshots, on the hub"),
      new Option('--live', "compare with the hub's exports, backends and policies too, as --placement does"),
      OPTIONS.namespace('for objects that name none (default: default)'),
    ],
    [
      'check -f deploy/',
      'check -f clusters/west -f clusters/east -f hub.yaml',
      'check -f - --live < rendered.yaml',
      'check --placement shop',
    ],
  ).action(run);
}

/** A team may be allowed to read exports and not these. */
async function readSharing(session: Session): Promise<LiveSharing | undefined> {
  try {
    const hub = await session.readHub([SharingPolicy, Member, Namespace]);
    return {
      policies: hub.objects(SharingPolicy),
      members: hub.objects(Member),
      namespaces: hub.objects(Namespace),
    };
  } catch (error) {
    say(`warning: what SharingPolicies allow was not checked, because ${messageOf(error)}`);
    return undefined;
  }
}

async function readHub(
  session: Session,
  placement: string | undefined,
): Promise<{ live: Live; placed: Manifest[] }> {
  const hub = await session.readHub([InternalServiceExport, TrafficManagerBackend]);
  const exports = new Map(
    servicesOf(hub).map((view) => [
      subjectOf(view.api, view),
      view.exports
        .filter(isAccepted)
        .map((one) => ({ cluster: clusterOfRecord(one), ports: one.spec?.ports ?? [] })),
    ]),
  );
  const api = new KubeClient(session.hubConfig, { role: 'hub' });
  const placed =
    placement === undefined ? [] : await readPlacement(api, placement).finally(() => api.close());
  const sharing = await readSharing(session);
  return { live: { exports, backends: hub.objects(TrafficManagerBackend), sharing }, placed };
}

async function run(flags: CheckFlags): Promise<void> {
  const { filename = [], placement, namespace = 'default', output } = flags;
  if (filename.length === 0 && placement === undefined)
    throw new Error('give -f with a file, a folder or -, or give --placement');
  const { files, hub } = await withProgress(async (doing) => {
    doing('Reading the manifests');
    const read = await readManifests(filename, namespace);
    doing('Reading the hub');
    return {
      files: read,
      hub:
        placement !== undefined || flags.live
          ? await Session.run(flags, (session) => readHub(session, placement))
          : undefined,
    };
  });
  const manifests = [...files.manifests, ...(hub?.placed ?? [])];
  // With a file unread, whatever it holds would be reported missing.
  const isPartial = files.problems.length > 0;
  const mistakes = findMistakes(manifests, hub?.live).filter(
    ({ cause }) =>
      !isPartial ||
      !['NoService', 'NotExported', 'NoProfile', 'NoMatchingMember', 'NotAllowed'].includes(cause),
  );
  const problems = mistakes.sort(
    (a, b) => a.source.localeCompare(b.source, 'en') || (a.line ?? 0) - (b.line ?? 0),
  );
  if (manifests.length === 0 && !isPartial) throw new Error('the input holds no Kubernetes object');

  process.stdout.write(
    formatted({ objects: manifests.length, problems: [...files.problems, ...problems] }, output, checkText),
  );
  for (const problem of files.problems) say(`error: ${placeOf(problem)}: ${problem.message}`);
  process.exitCode = isPartial ? 1 : problems.some(({ severity }) => severity === 'error') ? FOUND : 0;
}

const placeOf = ({ source, line }: Problem): string => (line === undefined ? source : `${source}:${line}`);

function checkText({ objects, problems: all }: CheckReport): string {
  // Those go to stderr.
  const problems = all.filter(({ cause }) => cause !== 'Unreadable');
  const rest = problems.length < all.length ? ' Some of the input could not be read.' : '';
  const lines = problems.map(
    (one) =>
      `${placeOf(one)}: ${paint(one.severity === 'error' ? 'red' : 'yellow', one.severity)}: ${one.object ?? ''}: ${one.message}`,
  );
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  return [
    ...lines,
    `${counted(objects, 'object')} checked: ${counted(errors, 'error')}, ${counted(problems.length - errors, 'warning')}.${rest}`,
  ].join('\n');
}
