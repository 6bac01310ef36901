// The objects in a user's files that can be planned for.
import { Namespace } from '../../../api/foreign.ts';
import { Member } from '../../../api/member.ts';
import { fullName, type Kind } from '../../../api/object.ts';
import { SharingPolicy } from '../../../api/sharing-policy.ts';
import { TrafficManagerBackend, TrafficManagerProfile } from '../../../api/traffic-manager.ts';
import type { Input } from '../../check/documents.ts';
import { readManifests } from '../../check/files.ts';
import { kindMistakes } from '../../check/kinds.ts';
import { type Manifest, type Problem, problemIn } from '../../check/manifest.ts';
import { someOf } from '../../inspect/output.ts';

const KINDS: readonly Kind[] = [
  SharingPolicy,
  Member,
  TrafficManagerProfile,
  TrafficManagerBackend,
  Namespace,
];
const KNOWN = `plan knows only the hub's ${KINDS.map(({ kind }) => kind).join(', ')}`;

export interface Proposal {
  /** In the order in which kubectl would apply them. */
  objects: { kind: Kind; manifest: Manifest }[];
  notes: string[];
}

/** What `kubectl apply` would refuse. A plan for the rest would pass for the whole. */
export class InvalidFiles extends Error {
  readonly lines: string[];

  constructor(problems: readonly Problem[]) {
    const lines = problems.map(({ source, line, object, message }) =>
      [line === undefined ? source : `${source}:${line}`, object, message].filter(Boolean).join(': '),
    );
    super(lines.join('\n'));
    this.lines = lines;
  }
}

const kindOf = (manifest: Manifest): Kind | undefined =>
  KINDS.find(({ group, kind }) => group === manifest.group && kind === manifest.kind);

export function titleOf(manifest: Manifest): string {
  return `${manifest.kind} ${kindOf(manifest)?.namespaced ? fullName(manifest) : manifest.name}`;
}

/** `given` is the namespace of `-n`, and `usual` the one for objects that name none. */
export async function readProposal(
  paths: readonly string[],
  { given, usual = 'default' }: { given: string | undefined; usual: string | undefined },
): Promise<Proposal> {
  return proposalOf(await readManifests(paths, usual), given);
}

export function proposalOf({ manifests, problems: unread }: Input, given?: string): Proposal {
  const objects = manifests.flatMap((manifest) => {
    const kind = kindOf(manifest);
    return kind ? [{ kind, manifest }] : [];
  });
  const problems = [
    ...unread,
    ...manifests.flatMap((one) => kindMistakes(one).map((problem) => ({ ...problem, object: titleOf(one) }))),
    ...objects
      .filter(({ kind, manifest }) => kind.namespaced && manifest.namespace !== (given ?? manifest.namespace))
      .map(({ manifest }) =>
        problemIn(
          manifest,
          ['metadata', 'namespace'],
          'Invalid',
          `Its namespace is not ${given ?? ''}, which -n gives.`,
        ),
      ),
  ];
  if (problems.length > 0) throw new InvalidFiles(problems);
  if (manifests.length === 0) throw new Error('the input holds no Kubernetes object');
  const skipped = someOf(manifests.filter((one) => !kindOf(one)).map(titleOf), 10);
  if (objects.length === 0) throw new Error(`${KNOWN}, and the input has only ${skipped}`);
  return { objects, notes: skipped ? [`Skipped ${skipped}: ${KNOWN}.`] : [] };
}
