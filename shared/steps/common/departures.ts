// Reading and writing the hub's notes of what has gone.
import { ConfigMap } from '../../api/foreign.ts';
import type { KubeObject, ObjectName } from '../../api/object.ts';
import { definedOnly, without } from '../../api/values.ts';
import { departureNotes, departuresIn, isGone } from '../../model/departures.ts';
import { unlessForbidden } from '../../runtime/step/errors.ts';
import { type Action, annotate, create, ensure } from '../../runtime/step/plan.ts';
import type { World } from '../../runtime/step/step.ts';

export interface Departures {
  name: ObjectName;
  object: KubeObject | undefined;
}

/** Undefined without the right to them. Then a missing record is all the proof there is. */
export function readDepartures({ hub, policy }: World): Promise<Departures | undefined> {
  const name = departuresIn(policy.systemNamespace);
  return hub.get(ConfigMap, name).then((object) => ({ name, object }), unlessForbidden);
}

/** Passes that note this together do not conflict. */
export function noteGone({ name, object }: Departures, keys: readonly string[], now: Date): Action[] {
  const news = keys.filter((key) => !isGone(object, key, now));
  if (news.length === 0) return [];
  const values = departureNotes(object, Object.fromEntries(news.map((key) => [key, now])), now);
  return object
    ? annotate(ConfigMap, object, values)
    : create(ConfigMap, name, { annotations: definedOnly(values) });
}

export function forget({ object }: Departures, keys: readonly string[]): Action[] {
  return object ? annotate(ConfigMap, object, without(keys)) : [];
}

/** It loses to any other write, so that it never puts off what has just been noted as gone. */
export function noteDeadlines(
  { name, object }: Departures,
  times: Record<string, Date>,
  now: Date,
): Action[] {
  const annotations = departureNotes(object, times, now);
  return object
    ? ensure(ConfigMap, object, { annotations })
    : create(ConfigMap, name, { annotations: definedOnly(annotations) });
}
