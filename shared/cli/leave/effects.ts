// What the fleet would be without if a cluster left.
import { Namespace } from '../../api/foreign.ts';
import { isDrained, Member } from '../../api/member.ts';
import { clusterOf, hubNamespaceOf } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import { InternalServiceExport } from '../../api/records.ts';
import type { TrafficManagerBackend } from '../../api/traffic-manager.ts';
import { drainStateOf } from '../../model/dns-drain.ts';
import { clustersThatAre, listedClusters } from '../../model/summary.ts';
import { isHeadless, isRouted, readyRoutes, type Route, viewsOf } from '../../model/view.ts';
import type { Snapshot } from '../../runtime/resync/snapshot.ts';
import { serviceSteps } from '../../steps/service/index.ts';
import {
  backendsIn,
  clustersBehind,
  describeBackend,
  describeRoutes,
  isUnheardOf,
  profileOf,
  servicesFrom,
  whyNeededIn,
} from '../forecast/dependents.ts';
import {
  DRAIN_KINDS,
  draining,
  type Forecast,
  forecast,
  type Readable,
  type Scenario,
  snapshotOf,
} from '../forecast/forecast.ts';
import { serviceChanges } from '../forecast/service-changes.ts';
import { madeFor } from '../common/manifest.ts';
import { someOf } from '../inspect/output.ts';
import type { Audience } from '../inspect/sharing.ts';
import { keptUntil, type Leaver } from './departure.ts';

export interface LeaveEffects {
  /** Clients would get no answer. */
  losses: string[];
  /** Clients would still be served. */
  notes: string[];
}

interface Leaving extends LeaveEffects {
  cluster: string;
  /** The clusters that are drained now. */
  drained: ReadonlySet<string | undefined>;
}

/** What has no replacement is what a drain would keep, if every other drained cluster could serve again. */
export function forecastLeave(
  hub: Readable,
  leaver: Leaver,
  time = new Date(),
): Promise<Forecast<LeaveEffects>> {
  const cluster = leaver.name;
  return forecast(async (rehearse) => {
    const now = await snapshotOf(hub, DRAIN_KINDS);
    const drained = new Set(
      now
        .objects(Namespace)
        .filter(isDrained)
        .map(({ metadata }) => clusterOf(metadata.name)),
    );
    const leaving: Leaving = { cluster, drained, losses: [], notes: [] };
    const until = await keptUntil(hub, leaver, time);
    if (until)
      leaving.losses.push(
        `importers and Azure would now lose the endpoints of ${cluster} that they keep until ${until}, and the hub cannot tell which services have no others`,
      );
    if (await isUnheardOf(now, cluster))
      leaving.losses.push(
        `importers and Azure would lose whatever they kept of ${cluster}, which the hub has no record of and cannot ask`,
      );
    if (runsOwnAgents(now, cluster)) {
      const note = `${cluster} has no Member, and its exports stay until its agents withdraw them or ${hubNamespaceOf(cluster)} is deleted`;
      return { losses: leaving.losses, notes: [note] };
    }
    const rehearsed = await rehearse(now, draining(now, cluster, 'alone'));
    for (const service of await servicesFrom(rehearsed, cluster))
      // What it serves only to itself is no loss to the fleet.
      if (!service.suffix || service.importers.some((one) => one !== cluster)) judgeService(leaving, service);
    for (const { title, effects } of await serviceChanges(
      now,
      await rehearse(now, withdrawing(now, cluster)),
      cluster,
    ))
      leaving.losses.push(`${title} would follow its next oldest export, and ${effects.join('; ')}`);
    judgeBackends(leaving, await backendsIn(rehearsed, now));
    return { losses: leaving.losses, notes: leaving.notes };
  });
}

/** Its records are in a namespace that `leave` does not delete. */
function runsOwnAgents(hub: Snapshot, cluster: string): boolean {
  const home = hub.objects(Namespace).find(({ metadata }) => metadata.name === hubNamespaceOf(cluster));
  return (
    madeFor(home) !== cluster &&
    !hub.objects(Member).some(({ metadata }) => metadata.name === cluster) &&
    hub.objects(InternalServiceExport, hubNamespaceOf(cluster)).some((record) => !isDeleting(record))
  );
}

function withdrawing(hub: Snapshot, cluster: string): Scenario {
  const records = hub.objects(InternalServiceExport, hubNamespaceOf(cluster));
  return {
    steps: serviceSteps,
    startsWith: () => false,
    suppose: (overlay) =>
      Promise.all(records.map(({ metadata }) => overlay.delete(InternalServiceExport, metadata))),
  };
}

const onlyDrained = (clusters: readonly string[]): string =>
  `would send its traffic to ${[...new Set(clusters)].sort().join(', ')}, in spite of the drain there`;

function judgeService(
  { cluster, drained, losses, notes }: Leaving,
  { title, summary, importers }: Audience & { title: string },
): void {
  const others = listedClusters(summary).filter((one) => one !== cluster);
  if (others.length === 0) return void losses.push(`${title} would lose its last exporter, ${cluster}`);
  const expired = new Set(clustersThatAre(summary, 'Expired'));
  const offers = others
    .filter((one) => !expired.has(one))
    .map((one) => ({ one, routes: readyRoutes(summary, one) }));
  const serversOf = ({ family, port }: Route): string[] =>
    offers
      .filter(({ routes }) =>
        routes.some((route) => route.family === family && route.port === (port ?? route.port)),
      )
      .map(({ one }) => one);

  const ready = readyRoutes(summary, cluster);
  const lost = ready.filter((route) => serversOf(route).length === 0);
  const viewOf = viewsOf(summary);
  const isStranded = (importer: string): boolean =>
    ready.some(
      (route) =>
        isRouted(viewOf(importer), cluster, route) &&
        !serversOf(route).some((one) => isRouted(viewOf(importer), one, route)),
    );
  // The rehearsed drain keeps the cluster for an importer that has no other.
  const stranded = importers.filter((one) => one !== cluster && isStranded(one));
  if (lost.length > 0)
    losses.push(
      `${title} would lose its last exporter with ready endpoints${describeRoutes(lost, ready)}, ${cluster}`,
    );
  else if (stranded.length > 0)
    losses.push(`${title} would have no ready exporter that ${someOf(stranded)} can reach and may use`);
  else if (offers.every(({ routes }) => routes.length === 0))
    notes.push(`${title} would have no ready endpoint in any cluster`);

  const fallingBack = ready.filter(
    (route) => !lost.includes(route) && serversOf(route).every((one) => drained.has(one)),
  );
  if (isHeadless(summary) && ready.length > 0)
    notes.push(`${title} is headless, and would lose the DNS names of its pods in ${cluster}`);
  else if (fallingBack.length > 0)
    notes.push(
      `${title}${describeRoutes(fallingBack, ready)} ${onlyDrained(fallingBack.flatMap(serversOf))}`,
    );
}

function judgeBackends(
  { cluster, drained, losses, notes }: Leaving,
  backends: TrafficManagerBackend[],
): void {
  const othersIn = (backend: TrafficManagerBackend): string[] =>
    clustersBehind(backend).filter((one) => one !== cluster);
  for (const [profile, siblings] of Map.groupBy(backends, profileOf)) {
    const own = siblings.filter((backend) => clustersBehind(backend).includes(cluster));
    const others = siblings.flatMap(othersIn);
    const needing = own.filter((backend) => drainStateOf(backend, cluster) === 'needed');
    for (const backend of own) {
      const title = describeBackend(backend);
      if (needing.includes(backend))
        losses.push(`${title} has no replacement for ${cluster}: ${whyNeededIn(backend, cluster)}`);
      else if (others.length === 0) losses.push(`${title} would lose the profile's last endpoint`);
      else if (othersIn(backend).length === 0)
        notes.push(`${title} would have no endpoint, so its clients would go to the profile's others`);
    }
    if (own.length > needing.length && others.length > 0 && others.every((one) => drained.has(one)))
      notes.push(`${profile} ${onlyDrained(others)}`);
  }
}
