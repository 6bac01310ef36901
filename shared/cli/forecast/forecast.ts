// What a change to the fleet would lead to, by a rehearsal of the steps that decide it.
import { Namespace } from '../../api/foreign.ts';
import { ANNOTATION, clusterOf, hubNamespaceOf } from '../../api/names.ts';
import type { Kind } from '../../api/object.ts';
import { InternalServiceExport } from '../../api/records.ts';
import { serviceOfBackend, TrafficManagerBackend } from '../../api/traffic-manager.ts';
import { exportedService } from '../../model/records.ts';
import { ReadCache } from '../../runtime/engine/read-cache.ts';
import type { Cluster } from '../../runtime/engine/systems.ts';
import { Snapshot } from '../../runtime/resync/snapshot.ts';
import { readCommandSettings } from '../../runtime/settings/settings.ts';
import { messageOf } from '../../runtime/step/errors.ts';
import { type Key, parseKey } from '../../runtime/step/key.ts';
import { type ClusterReader, watchedKinds } from '../../runtime/step/step.ts';
import { serviceSteps } from '../../steps/service/index.ts';
import { trafficStep } from '../../steps/traffic/index.ts';
import { complete, listSignal } from '../inspect/session.ts';
import { runSteps, type StepRun } from '../plan/run-steps.ts';
import { azureAsReported } from './reported-azure.ts';

export type Readable = Pick<Cluster, 'get' | 'pages'>;

export interface Forecast<T> {
  /** Undefined if nothing could be worked out. */
  found: T | undefined;
  problems: string[];
}

export interface Scenario extends Pick<StepRun, 'steps' | 'suppose'> {
  members?: Record<string, Snapshot>;
  startsWith: (key: Key) => boolean;
}

/** Gives the hub as it would then be. */
export type Rehearse = (hub: Snapshot, scenario: Scenario) => Promise<ClusterReader>;

/** A forecast that fails must not stop the command, which may be needed because something is broken. */
export async function forecast<T>(work: (rehearse: Rehearse) => Promise<T>): Promise<Forecast<T>> {
  const problems = new Set<string>();
  const rehearse: Rehearse = async (hub, { steps, suppose, members = {}, startsWith }) => {
    const results = await runSteps({
      steps,
      suppose,
      snapshots: new Map([['', hub], ...Object.entries(members)]),
      azure: azureAsReported(hub),
      policy: { ...readCommandSettings({}).policy, trafficManager: steps.includes(trafficStep) },
      leadingRelay: () => Promise.resolve(undefined),
      startsWith: (text) => [parseKey(text)].some((key) => key && startsWith(key)),
    });
    for (const problem of results.problems) problems.add(problem);
    return new ReadCache(results.hub, listSignal());
  };
  const found = await work(rehearse).catch((error: unknown) => void problems.add(messageOf(error)));
  return { found, problems: [...problems] };
}

export const snapshotOf = (cluster: Readable, kinds: readonly Kind[]): Promise<Snapshot> =>
  Snapshot.take(cluster, kinds, listSignal()).then(complete);

const DRAIN_STEPS = [...serviceSteps, trafficStep];

/** All that `draining` reads. */
export const DRAIN_KINDS = watchedKinds(DRAIN_STEPS);

/** `alone` also ends the drains of the other clusters. */
export function draining(hub: Snapshot, cluster: string, how?: 'alone'): Scenario {
  const exported = new Set(
    hub.objects(InternalServiceExport, hubNamespaceOf(cluster)).map((one) => exportedService(one)?.namespace),
  );
  const backends = hub
    .objects(TrafficManagerBackend)
    .filter((one) => exported.has(serviceOfBackend(one).namespace));
  const namespaces = new Set([...exported, ...backends.map(({ metadata }) => metadata.namespace)]);
  return {
    steps: DRAIN_STEPS,
    startsWith: ({ namespace }) => namespaces.has(namespace),
    suppose: async (overlay) => {
      for (const { metadata } of hub.objects(Namespace)) {
        const owner = clusterOf(metadata.name);
        if (owner === cluster || (owner && how === 'alone'))
          await overlay.annotate(Namespace, metadata, {
            [ANNOTATION.drained]: owner === cluster ? 'true' : undefined,
          });
      }
    },
  };
}
