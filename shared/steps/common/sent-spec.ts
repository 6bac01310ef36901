// A webhook may add defaults to a record's spec. We note what we sent, so that this is not taken for drift.
import { hash } from 'node:crypto';
import { ANNOTATION } from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import { same, sortedJson } from '../../api/values.ts';
import type { Desired } from '../../runtime/step/plan.ts';

type HubRecord = KubeObject & { spec?: unknown };

const digestOf = (spec: unknown): string => hash('sha256', sortedJson(spec)).slice(0, 12);

/** Whether the record has this spec, or what the server made of it with no edit since. */
export function hasSpec(record: HubRecord, spec: unknown): boolean {
  if (same(record.spec, spec)) return true;
  const [digest, generation] = record.metadata.annotations[ANNOTATION.sent]?.split('/') ?? [];
  return record.metadata.generation <= Number(generation) && digest === digestOf(spec);
}

export function withSpec(
  record: HubRecord | undefined,
  spec: unknown,
  { labels, annotations }: Desired,
): Desired {
  if (record && hasSpec(record, spec)) return { labels, annotations };
  const sent = `${digestOf(spec)}/${(record?.metadata.generation ?? 0) + 1}`;
  return { labels, annotations: { ...annotations, [ANNOTATION.sent]: sent }, fields: { spec } };
}
