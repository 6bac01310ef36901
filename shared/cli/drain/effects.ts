// What a drained cluster goes on serving, and what is left with nothing.
import { same } from '../../api/values.ts';
import type { Summary } from '../../model/apis.ts';
import { drainStateOf } from '../../model/dns-drain.ts';
import { drainedClusters, listedClusters } from '../../model/summary.ts';
import {
  choiceOf,
  chosenClusters,
  isHeadless,
  isRouted,
  readyRoutes,
  view,
  viewsOf,
} from '../../model/view.ts';
import type { ClusterReader } from '../../runtime/step/step.ts';
import {
  backendsIn,
  clustersBehind,
  describeBackend,
  describeRoutes,
  isUnheardOf,
  servicesFrom,
  whyNeededIn,
} from '../forecast/dependents.ts';
import {
  DRAIN_KINDS,
  draining,
  type Forecast,
  forecast,
  type Readable,
  snapshotOf,
} from '../forecast/forecast.ts';
import { someOf } from '../inspect/output.ts';

export interface DrainEffects {
  /** Each with its reason. */
  kept: string[];
  emptied: { title: string; lacks: string }[];
}

export const NO_EFFECTS: DrainEffects = { kept: [], emptied: [] };

/** From a hub, real or rehearsed, on which the steps have acted on the drain. */
export async function drainEffects(
  hub: ClusterReader,
  cluster: string,
  real: ClusterReader = hub,
): Promise<DrainEffects> {
  const effects: DrainEffects = { kept: [], emptied: [] };
  if (await isUnheardOf(real, cluster))
    effects.kept.push(
      'whatever importers and Azure kept of it, because the hub has no record of its exports and cannot ask it',
    );
  for (const { title, summary, importers } of await servicesFrom(hub, cluster)) {
    if (!drainedClusters(summary).includes(cluster)) continue;
    const kept = keptOf(summary, importers, cluster);
    if (kept) effects.kept.push(title + kept);
    if (listedClusters(summary).every((one) => readyRoutes(summary, one).length === 0))
      effects.emptied.push({ title, lacks: 'ready endpoint in any cluster' });
  }
  for (const backend of await backendsIn(hub, real)) {
    const [title, clusters] = [describeBackend(backend), clustersBehind(backend)];
    if (!clusters.includes(cluster)) continue;
    if (drainStateOf(backend, cluster) === 'needed')
      effects.kept.push(`${title}, because ${whyNeededIn(backend, cluster)}`);
    else if (clusters.every((one) => drainStateOf(backend, one) === 'disabled'))
      effects.emptied.push({ title, lacks: "enabled endpoint, so its clients go to the profile's others" });
  }
  return effects;
}

/** Which part of the service it keeps, and why. */
function keptOf(summary: Summary, importers: readonly string[], cluster: string): string | undefined {
  const common = view(summary);
  const choice = choiceOf(common, cluster);
  if (choice?.despite === 'Drained' && isHeadless(summary))
    return ', because it is headless and its pods would lose their DNS names';
  const own = view(summary, cluster);
  const local = 'to its own clients, because the internalTrafficPolicy is Local';
  const isLocal =
    summary.status?.internalTrafficPolicy === 'Local' &&
    importers.includes(cluster) &&
    chosenClusters(own).includes(cluster);
  if (!choice) {
    const viewOf = viewsOf(summary);
    const bound = importers.filter(
      (one) => !(isLocal && one === cluster) && chosenClusters(viewOf(one)).includes(cluster),
    );
    const others =
      bound.length > 0 &&
      `to ${someOf(bound)}, where no other cluster that can be reached and may be used is ready`;
    const whom = [isLocal && local, others].filter(Boolean).join(', and ');
    return whom ? ` ${whom}` : undefined;
  }
  const ready = readyRoutes(summary, cluster);
  const routes = ready.filter((route) => isRouted(common, cluster, route));
  const where = describeRoutes(routes, ready);
  if (routes.length === 0) return ', once it has ready endpoints on a port that no other cluster serves';
  return `${where}, because no other cluster can${isLocal && !same(choiceOf(own, cluster)?.ports, choice.ports) ? `, and ${local}` : ''}`;
}

export function forecastDrain(hub: Readable, cluster: string): Promise<Forecast<DrainEffects>> {
  return forecast(async (rehearse) => {
    const now = await snapshotOf(hub, DRAIN_KINDS);
    return drainEffects(await rehearse(now, draining(now, cluster)), cluster, now);
  });
}

export function drainWarnings(
  cluster: string,
  { kept, emptied }: DrainEffects,
  tense?: 'would' | 'will',
): string[] {
  return [
    ...kept.map((what) => `${cluster} ${tense ? `${tense} go` : 'goes'} on serving ${what}`),
    ...emptied.map(({ title, lacks }) => `${title} ${tense ? `${tense} have` : 'has'} no ${lacks}`),
  ];
}
