// What `kubectl apply` would store on the hub, or why it would be refused.
import * as z from 'zod';
import type { CustomKind } from '../../../api/crd.ts';
import { Namespace } from '../../../api/foreign.ts';
import { isLabelValue, isMetadataKey, isNamespaceName, quote } from '../../../api/names.ts';
import { isDeleting, type Kind, type KubeObject, type ObjectName, resourceOf } from '../../../api/object.ts';
import { parseJson } from '../../../api/values.ts';
import { isKindNotServed } from '../../../kube/errors.ts';
import { type Field, type Manifest, type Problem, problemIn } from '../../check/manifest.ts';
import { ofKind } from '../../check/typed.ts';
import { someOf } from '../../inspect/output.ts';
import { LAST_APPLIED } from '../changes.ts';
import type { Overlay } from '../overlay.ts';
import { type Violation, violationsOf } from './crd-rules.ts';
import { isMap, merged, surplusOf } from './merge.ts';
import { InvalidFiles, type Proposal, titleOf } from './proposal.ts';

const NAMESPACE_LABEL = 'kubernetes.io/metadata.name';

type Stored = KubeObject & { spec?: object };

/** Gives notes for the user. It throws unless every object would be accepted. */
export async function applyAll(hub: Overlay, { objects }: Proposal): Promise<string[]> {
  const [notes, problems]: [string[], Problem[]] = [[], []];
  for (const { kind, manifest } of objects) {
    const found: Problem[] = [];
    const note = await apply(hub, kind, manifest, found).catch((error: unknown) => {
      if (!isKindNotServed(error)) throw error;
      found.push(problemIn(manifest, ['kind'], 'Invalid', `The hub has no CRD ${resourceOf(kind)}.`));
    });
    if (note) notes.push(note);
    problems.push(...found.map((problem) => ({ ...problem, object: titleOf(manifest) })));
  }
  if (problems.length > 0) throw new InvalidFiles(problems);
  return notes;
}

/** The parts of an object that an apply sets and Fleetwire reads. kubectl always gives annotations, for its own. */
function partsOf(object: unknown): object {
  const { metadata, spec } = isMap(object) ? object : {};
  const { labels, annotations } = isMap(metadata) ? metadata : {};
  return { labels, annotations: annotations ?? {}, spec };
}

async function apply(
  hub: Overlay,
  kind: Kind<Stored>,
  manifest: Manifest,
  problems: Problem[],
): Promise<string | undefined> {
  const { content } = manifest;
  const name = { namespace: kind.namespaced ? manifest.namespace : '', name: manifest.name };
  const live = await hub.get(kind, name);
  const given = isMap(content.metadata) ? content.metadata : {};
  const over = (old: Stored | undefined, found: Problem[]): Stored | undefined => {
    const last = parseJson(z.unknown(), old?.metadata.annotations[LAST_APPLIED]);
    const parts = merged(partsOf(old), partsOf(last), partsOf(content));
    const { spec, ...metadata } = isMap(parts) ? parts : {};
    const whole = { ...content, metadata: { ...given, labels: undefined, ...metadata }, spec };
    const object = ofKind(kind, [{ ...manifest, content: whole }], found)[0]?.object;
    if (object && kind === Namespace) object.metadata.labels[NAMESPACE_LABEL] = name.name;
    return object;
  };
  const next = over(live, problems);
  if (!next) return undefined;

  const { labels, annotations } = next.metadata;
  const version = String(content.apiVersion).replace(/.*\//, '');
  const violations = [
    ...metadataViolations(kind, next),
    ...(await conflictsOf(hub, name, given, live)),
    ...('definition' in kind ? violationsOf(kind as CustomKind, version, next, live) : []),
  ];
  for (const { field, message } of violations)
    problems.push(
      problemIn(manifest, field, 'Invalid', `${[field.join('.'), message].filter(Boolean).join(': ')}.`),
    );
  if (problems.length > 0) return undefined;

  const changes = { labels, annotations: { ...annotations, [LAST_APPLIED]: lastAppliedOf(content) } };
  if (!live) {
    await hub.create(kind, { metadata: { ...name, ...changes }, spec: next.spec });
    return undefined;
  }
  await hub.update(kind, live.metadata, { ...changes, spec: next.spec });
  const alone = over(undefined, []);
  const kept = alone
    ? surplusOf({ labels, spec: next.spec ?? {} }, { labels: alone.metadata.labels, spec: alone.spec ?? {} })
    : [];
  return kept.length > 0
    ? `${titleOf(manifest)} keeps ${someOf(kept)}: kubectl apply removes only what it set before, or what the file sets to null.`
    : undefined;
}

function lastAppliedOf(content: Manifest['content']): string {
  return JSON.stringify(content, (key, value: unknown) => (key === LAST_APPLIED ? undefined : value));
}

function metadataViolations(
  kind: Kind,
  { metadata: { name, labels, annotations } }: KubeObject,
): Violation[] {
  const unless = (isValid: boolean, field: Field, text: string, what: string): Violation[] =>
    isValid ? [] : [{ field: ['metadata', ...field], message: `${quote(text)} is not a valid ${what}` }];
  return [
    ...unless(kind !== Namespace || isNamespaceName(name), ['name'], name, 'name'),
    ...Object.entries(labels).flatMap(([key, value]) => [
      ...unless(isMetadataKey(key), ['labels'], key, 'key'),
      ...unless(isLabelValue(value), ['labels', key], value, 'value'),
    ]),
    ...Object.keys(annotations).flatMap((key) =>
      unless(isMetadataKey(key.toLowerCase()), ['annotations'], key, 'key'),
    ),
  ];
}

/** With what the hub has, or lacks. */
async function conflictsOf(
  hub: Overlay,
  { namespace }: ObjectName,
  given: Record<string, unknown>,
  live: KubeObject | undefined,
): Promise<Violation[]> {
  if (live)
    return (['uid', 'resourceVersion'] as const)
      .filter((key) => given[key] && given[key] !== live.metadata[key])
      .map((key) => ({
        field: ['metadata', key],
        message: "the hub's object has another. Remove this field",
      }));
  const home = namespace ? await hub.get(Namespace, { namespace: '', name: namespace }) : undefined;
  if (!namespace || (home && !isDeleting(home))) return [];
  const message = home
    ? `the hub is deleting the namespace ${namespace}`
    : `the hub has no namespace ${namespace}. Put its Namespace before this object`;
  return [{ field: ['metadata', 'namespace'], message }];
}
