// A Member that is new, or whose spec changes, is not served until the functions have tried it again.
import { conditionOf } from '../../../api/conditions.ts';
import { Namespace } from '../../../api/foreign.ts';
import { Member } from '../../../api/member.ts';
import { hubNamespaceOf } from '../../../api/names.ts';
import { same } from '../../../api/values.ts';
import type { Step } from '../../../runtime/step/step.ts';
import { connectionStep } from '../../../steps/connection/index.ts';
import type { FleetAccess } from '../../inspect/session.ts';
import type { Listed, Overlay } from '../overlay.ts';
import { readMembers } from '../rehearsal.ts';
import type { StepRun } from '../run-steps.ts';

export interface Connections {
  /** The new Members' clusters. */
  joined: Map<string, Listed>;
  /** The `connection` step, for only those Members whose answer can be foreseen. */
  step: Step;
  notes: string[];
  problems: string[];
}

const accessOf = ({ spec: { server, certificateAuthority, tlsServerName, auth } }: Member): object => ({
  server,
  certificateAuthority,
  tlsServerName,
  auth,
});

/** `applied` is the hub with the files applied, and no step run since. */
export async function foreseeConnections(
  session: FleetAccess,
  { steps, snapshots }: Pick<StepRun, 'steps' | 'snapshots'>,
  applied: Overlay,
): Promise<Connections> {
  const [tried, joined] = [new Set<string>(), new Map<string, Listed>()];
  const [notes, problems]: [string[], string[]] = [[], []];
  const before = new Map(
    snapshots
      .get('')
      ?.objects(Member)
      .map((one) => [one.metadata.name, one]),
  );
  const namespaces = [...applied.edits.values()]
    .filter(({ kind }) => kind === Namespace)
    .map(({ name }) => name.name);
  const members = applied.objects(Member).filter(({ spec }) => !spec.heartbeatOnly);

  // Never by the Member's own way to sign in, which would send credentials to a server that a file names.
  const newcomers = members
    .filter(({ metadata }) => !before.has(metadata.name))
    .map(({ metadata, spec }) => ({ name: metadata.name, member: undefined, server: spec.server }));
  for (const visit of await readMembers(session, newcomers, steps)) {
    const { name } = visit;
    if ('problem' in visit) {
      problems.push(`what the new Member ${name} would export and import is not known: ${visit.problem}`);
      continue;
    }
    joined.set(name, visit.found);
    tried.add(name);
    notes.push(
      `${name} is new, and was read with your credentials. Whether Fleetwire can sign in to it, and has its rights there, cannot be predicted. This plan assumes so.`,
    );
  }

  for (const member of members) {
    const { name, generation } = member.metadata;
    const old = before.get(name);
    if (!old) continue;
    const isEdited = old.metadata.generation !== generation;
    if (!isEdited && !namespaces.includes(hubNamespaceOf(name))) continue;
    const trouble = conditionOf(old, 'Reachable');
    if (!snapshots.has(name))
      problems.push(`what ${name} would then export and import is not known, as it cannot be read`);
    else if (!same(accessOf(old), accessOf(member))) {
      tried.add(name);
      notes.push(
        `The address or the credentials of ${name} change. Whether they work cannot be predicted. This plan assumes that they do, and lead to the same cluster.`,
      );
    } else if (trouble?.status !== 'False') tried.add(name);
    else if (isEdited)
      notes.push(
        `Fleetwire cannot use ${name} now (${trouble.reason}). This plan assumes that it stays so, and that nothing changes in ${name}.`,
      );
  }
  const step: typeof connectionStep = {
    ...connectionStep,
    observe: (world, key) =>
      tried.has(key.name) ? connectionStep.observe(world, key) : Promise.resolve(undefined),
  };
  return { joined, step, notes, problems };
}
