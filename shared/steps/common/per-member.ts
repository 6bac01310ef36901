// What the steps that act in a member have in common.
import { isActive } from '../../api/member.ts';
import { hubNamespaceOf } from '../../api/names.ts';
import { apiVersionOf, fullName, type Kind, type KubeObject } from '../../api/object.ts';
import type { InternalServiceImport, Origin } from '../../api/records.ts';
import type { Api } from '../../model/apis.ts';
import type { Key } from '../../runtime/step/key.ts';
import { type Action, type Desired, planOf } from '../../runtime/step/plan.ts';
import type { MemberAccess, Phase, World } from '../../runtime/step/step.ts';
import { liveOne, type Placement, put } from './placement.ts';
import { hasSpec, withSpec } from './sent-spec.ts';

export interface Site extends MemberAccess {
  cluster: string;
  hubNamespace: string;
}

/** A phase that does nothing for a cluster that has no Member, or has left. Nor does it if it observes nothing. */
export function inMember<Observed>(phase: {
  observe: (world: World, site: Site, key: Key) => Promise<Observed | undefined>;
  plan: Phase<Observed>['plan'];
}): Phase<Observed | undefined> {
  return {
    async observe(world, { cluster = '', ...key }) {
      const member = await world.member(cluster);
      if (!member || !isActive(member.object)) return undefined;
      return phase.observe(world, { ...member, cluster, hubNamespace: hubNamespaceOf(cluster) }, key);
    },
    plan: (observed, pass) => (observed === undefined ? planOf([]) : phase.plan(observed, pass)),
  };
}

export function originOf(
  cluster: string,
  kind: Kind,
  { metadata }: KubeObject,
  exportedSince: string,
): Origin {
  const { namespace, name, uid, resourceVersion, generation } = metadata;
  const source = { clusterId: cluster, apiVersion: apiVersionOf(kind), kind: kind.kind, namespace, name };
  return { ...source, namespacedName: fullName(metadata), uid, resourceVersion, generation, exportedSince };
}

/** A record's spec. Its origin is refreshed only along with a change that matters, since each write ripples through the fleet. */
export function recordSpec<Spec>(
  specWith: (origin: Origin) => Spec,
  fresh: Origin,
  present: { record: KubeObject | undefined; origin: Origin | undefined },
): Spec {
  const { origin, record } = present;
  const isSameSource = origin?.uid === fresh.uid && origin.clusterId === fresh.clusterId;
  return specWith(record && isSameSource && hasSpec(record, specWith(origin)) ? origin : fresh);
}

/** Keeps the record by which the hub sends a member the endpoints for its ServiceImport. */
export function askHub(
  api: Api,
  record: Placement<InternalServiceImport>,
  cluster: string,
  { kind, object }: { kind: Kind; object: KubeObject },
  { finalizers, annotations }: { finalizers?: string[] } & Pick<Desired, 'annotations'> = {},
): Action[] {
  const live = liveOne(record);
  const spec = recordSpec(
    (serviceImportReference) => ({ serviceImportReference }),
    originOf(cluster, kind, object, object.metadata.creationTimestamp),
    { record: live, origin: live?.spec.serviceImportReference },
  );
  return put(record, withSpec(live, spec, { labels: api.labels, annotations }), finalizers);
}

/** For the two duration histograms. Clocks differ, so a time that is not positive counts as a second. */
export function durationSince({ exportedSince }: Origin, now: Date): number | undefined {
  if (exportedSince === undefined) return undefined;
  const ms = now.getTime() - Date.parse(exportedSince);
  return ms > 0 ? Math.min(ms, 100_000) : 1000;
}
