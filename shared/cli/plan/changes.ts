// A rehearsal's writes, as one change for each object.
import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import { ANNOTATION } from '../../api/names.ts';
import type { Condition } from '../../api/conditions.ts';
import { counted } from '../../api/counted.ts';
import { fullName, isDeleting, type KubeObject, resourceOf } from '../../api/object.ts';
import { SharingPolicy } from '../../api/sharing-policy.ts';
import { definedOnly, same } from '../../api/values.ts';
import { ruleOf } from '../../model/sharing/rules.ts';
import { paint } from '../inspect/output.ts';
import { type AzureEdit, UNKNOWN } from './azure-overlay.ts';
import { type Edit, UNKNOWN_IP, UNKNOWN_UID } from './overlay.ts';
import type { Rehearsal } from './rehearsal.ts';

export interface Change {
  /** `hub`, `azure`, or `member` with `cluster`. */
  place: 'hub' | 'member' | 'azure';
  cluster?: string;
  action: 'create' | 'update' | 'delete';
  resource: string;
  name: string;
  before?: unknown;
  after?: unknown;
}

export interface PlanReport {
  changes: Change[];
  problems: string[];
}

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** What the server keeps for itself, and times that mean only "now". */
const NOISE = [
  ANNOTATION.writes,
  ANNOTATION.sourceWrites,
  ANNOTATION.countedFrom,
  ANNOTATION.sent,
  'resourceVersion',
  'creationTimestamp',
  'lastTransitionTime',
  'lastReceivedHeartbeat',
  'exportedSince',
];

const isAwaitingProbes = (value: unknown): boolean => {
  const { type, reason } = (value ?? {}) as Partial<Condition>;
  return type === 'Healthy' && reason === 'Checking';
};

function shown(object: object | undefined): unknown {
  if (!object) return undefined;
  const text = JSON.stringify(object, (key, value: unknown) => {
    if (typeof value === 'string' && Object.values(UNKNOWN_IP).includes(value)) return UNKNOWN;
    if (isAwaitingProbes(value)) return { type: 'Healthy', status: UNKNOWN };
    return NOISE.includes(key) ? undefined : value;
  });
  return JSON.parse(text);
}

function shownObject(object: KubeObject | undefined): unknown {
  if (!object) return undefined;
  const { metadata, ...fields } = object;
  const { labels, finalizers, ownerReferences } = metadata;
  const annotations = definedOnly({ ...metadata.annotations, [LAST_APPLIED]: undefined });
  const parts = Object.entries({ labels, annotations, finalizers, ownerReferences }).filter(
    ([, part]) => Object.keys(part).length > 0,
  );
  return shown({ ...(parts.length > 0 && { metadata: Object.fromEntries(parts) }), ...fields });
}

function clusterChange(cluster: string, { kind, name, before, after }: Edit): Change[] {
  const isDeleted = !after || (isDeleting(after) && !!before && !isDeleting(before));
  const [old, next] = [shownObject(before), isDeleted ? undefined : shownObject(after)];
  if (same(old, next) && before?.metadata.uid === after?.metadata.uid) return [];
  const action = isDeleted ? 'delete' : before ? 'update' : 'create';
  const place = cluster ? { place: 'member' as const, cluster } : { place: 'hub' as const };
  return [{ ...place, action, resource: resourceOf(kind), name: fullName(name), before: old, after: next }];
}

function azureChange({ write, before }: AzureEdit): Change {
  const { resourceGroup, name: profile } = write.profile;
  const after = 'body' in write ? (shown(write.body) as Record<string, unknown>) : undefined;
  // Azure adds fields of its own to what it is sent.
  const old =
    before && after ? Object.fromEntries(Object.entries(before).filter(([field]) => field in after)) : before;
  return {
    place: 'azure',
    action: !after ? 'delete' : before ? 'update' : 'create',
    resource: 'name' in write ? 'endpoint' : 'profile',
    name: [resourceGroup, profile, ...('name' in write ? [write.name] : [])].join('/'),
    before: shown(old),
    after,
  };
}

/** A new object's uid shows in Azure's names, and a new policy's in its revision. */
function withoutUids(changes: Change[], onHub: readonly Edit[]): Change[] {
  const revisions = onHub.flatMap(({ kind, before, after }) =>
    kind === SharingPolicy && after && !before ? [ruleOf(SharingPolicy.schema.parse(after)).revision] : [],
  );
  const unknown = new RegExp([UNKNOWN_UID.source, ...revisions].join('|'), 'g');
  return JSON.parse(JSON.stringify(changes).replace(unknown, UNKNOWN)) as Change[];
}

export function reportOf({ clusters, azure, problems }: Rehearsal): PlanReport {
  const inClusters = [...clusters].flatMap(([cluster, edits]) =>
    edits.flatMap((edit) => clusterChange(cluster, edit)),
  );
  return {
    changes: withoutUids([...inClusters, ...azure.map(azureChange)], clusters.get('') ?? []),
    problems,
  };
}

const SIGNS = { create: '+', update: '~', delete: '-' };

function diffOf({ before, after, action }: Change): string[] {
  if (action === 'delete') return [];
  const [old = '', next = ''] = [before, after].map((one) =>
    one ? stringify(one, { sortMapEntries: true, lineWidth: 0 }) : '',
  );
  const hunks = structuredPatch('', '', old, next, undefined, undefined, { context: 2 }).hunks;
  return hunks
    .flatMap(({ lines }, index) => (index > 0 ? ['  ...', ...lines] : lines))
    .map(
      (line) =>
        `    ${line.startsWith('+') ? paint('green', line) : line.startsWith('-') ? paint('red', line) : line}`,
    );
}

export function planText({ changes, problems }: PlanReport): string {
  const blocks = changes.map((change) => {
    const { place, cluster, action, resource, name } = change;
    return [
      paint('bold', `${SIGNS[action]} ${cluster ?? place}: ${action} ${resource} ${name}`),
      ...diffOf(change),
    ].join('\n');
  });
  const tally = Object.keys(SIGNS).map(
    (action) => `${changes.filter((one) => one.action === action).length} to ${action}`,
  );
  const summary =
    changes.length > 0 ? `${counted(changes.length, 'change')}: ${tally.join(', ')}` : 'No changes';
  return [...blocks, `${summary}${problems.length > 0 ? ', in what could be read' : ''}.`].join('\n\n');
}
