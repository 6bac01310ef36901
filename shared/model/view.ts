// What one cluster sees of one service. The steps act on this, and the commands show it.
import { hash } from 'node:crypto';
import type { Summary } from './apis.ts';
import { type OutOfService, outOfServiceIn, readyPortsIn } from './summary.ts';

export const FAMILIES = ['IPv4', 'IPv6'] as const;
export type Family = (typeof FAMILIES)[number];

export type Reason = OutOfService[string][number];

/** Stands for all of a service's ports in the fleet API, whose exporters must agree on them. */
export const EVERY_PORT = '*';

export interface Choice {
  cluster: string;
  /** The names of the ports on which its pods are addressed. A family that is absent is not imported. */
  ports: Partial<Record<Family, string[]>>;
  /** Set when it is out of service, and chosen only because no other cluster can take this traffic or these names. */
  despite?: Reason;
}

export interface View {
  chosen: Choice[];
  leftOut: { cluster: string; reason: Reason }[];
  /** Changes with what is withheld from the importer, and is empty when nothing is. */
  revision: string;
  /** The names of the service's ports. A hand-written slice may have others, which take no traffic. */
  servicePorts?: string[];
}

interface Exporter {
  cluster: string;
  ports: string[];
  /** How a `Choice` names all of them. */
  allPorts: string[];
  reasons: Reason[];
  /** With no port, whether it has any ready endpoint of the family. */
  isReady(family: Family, port?: string): boolean;
}

export const portId = (family: string, port: string): string => `${family}/${port}`;

export const isHeadless = (summary: Summary | undefined): boolean => summary?.status?.type === 'Headless';

const portNamesOf = (summary: Summary | undefined): string[] | undefined =>
  summary?.status?.ports?.map(({ name = '' }) => name);

function exportersOf(summary: Summary | undefined): Exporter[] {
  const reasons = new Map(Object.entries(outOfServiceIn(summary)));
  const ready = new Map(Object.entries(readyPortsIn(summary) ?? {}));
  // Exporters that agree on their ports can still differ in which are ready, since pods may lack a named target port.
  const agreed = portNamesOf(summary) ?? [EVERY_PORT];
  return (summary?.status?.clusters ?? []).map(({ cluster: name, ports }) => {
    const cluster = name.toLowerCase();
    return {
      cluster,
      ports: ports ?? agreed,
      allPorts: ports ?? [EVERY_PORT],
      reasons: reasons.get(cluster) ?? [],
      isReady: (family, port) =>
        ready
          .get(cluster)
          ?.some((id) =>
            port === undefined
              ? id.startsWith(family)
              : id === portId(family, port) || id === portId(family, EVERY_PORT),
          ) ?? true,
    };
  });
}

/** Never empty while there is a candidate: a drained cluster serves sooner than one that has expired. */
function inService(candidates: readonly Exporter[]): readonly Exporter[] {
  return (['Expired', 'Drained'] as const).reduce((among, reason) => {
    const rest = among.filter(({ reasons }) => !reasons.includes(reason));
    return rest.length > 0 ? rest : among;
  }, candidates);
}

/** Without an importer, what a cluster that exports nothing would see. */
export function view(summary: Summary | undefined, importer?: string): View {
  return viewsOf(summary)(importer);
}

/** For many importers of one service, most of which see the same. */
export function viewsOf(summary: Summary | undefined): (importer?: string) => View {
  const exporters = exportersOf(summary);
  const common = choose(summary, exporters);
  // Under this policy a cluster can use no endpoints but its own.
  const keepsOwn = summary?.status?.internalTrafficPolicy === 'Local';
  return (importer) =>
    keepsOwn && exporters.some(({ cluster, reasons }) => cluster === importer && reasons.length > 0)
      ? choose(summary, exporters, importer)
      : common;
}

function choose(summary: Summary | undefined, exporters: readonly Exporter[], keptWhole?: string): View {
  const headless = isHeadless(summary);
  const preferred = inService(exporters);
  const serves = (exporter: Exporter, family: Family, port: string): boolean => {
    const having = exporters.filter(({ ports }) => ports.includes(port));
    const ready = having.filter((one) => one.isReady(family, port));
    return [having, ready].some((candidates) => inService(candidates).includes(exporter));
  };
  // A headless service's DNS name gives addresses whatever the ports, of which it may have none.
  const answersDns = (exporter: Exporter, family: Family): boolean =>
    headless && inService(exporters.filter((one) => one.isReady(family))).includes(exporter);

  const result: Omit<View, 'revision'> = { chosen: [], leftOut: [] };
  const withheld: string[] = [];
  for (const exporter of exporters) {
    const { cluster, reasons } = exporter;
    const reason = reasons.includes('Expired') ? 'Expired' : reasons[0];
    // No other cluster can answer for a pod's own name. An expiry says that the pod is dead, and a drain does not.
    const isWhole = !reason || cluster === keptWhole || (headless && reason === 'Drained');
    const ports: Choice['ports'] = {};
    for (const family of FAMILIES) {
      const served = exporter.ports.filter((port) => isWhole || serves(exporter, family, port));
      const hasAll = served.length === exporter.ports.length;
      if (isWhole || served.length > 0 || preferred.includes(exporter) || answersDns(exporter, family))
        ports[family] = hasAll ? exporter.allPorts : served;
      if (!ports[family] || !hasAll) withheld.push(`${cluster} ${family} ${JSON.stringify(served)}`);
    }
    if (reason && Object.keys(ports).length === 0) result.leftOut.push({ cluster, reason });
    else result.chosen.push({ cluster, ports, ...(reason && { despite: reason }) });
  }
  const revision = withheld.length > 0 ? hash('sha256', withheld.sort().join('\n')).slice(0, 10) : '';
  return { ...result, revision, servicePorts: portNamesOf(summary) };
}

/** One port in one family. A service with no ports has only the family. */
export interface Route {
  family: Family;
  port?: string;
}

/** Where a cluster has ready endpoints. Only meaningful while the summary notes readiness. */
export function readyRoutes(summary: Summary | undefined, cluster: string): Route[] {
  const exporter = exportersOf(summary).find((one) => one.cluster === cluster);
  if (!exporter) return [];
  const ports = exporter.ports.length === 0 && isHeadless(summary) ? [undefined] : exporter.ports;
  return FAMILIES.flatMap((family) =>
    ports.filter((port) => exporter.isReady(family, port)).map((port) => ({ family, port })),
  );
}

export function isRouted(seen: View, cluster: string, { family, port }: Route): boolean {
  const names = portsFrom(seen, cluster, family);
  return !!names && (port === undefined || names.includes(port) || names.includes(EVERY_PORT));
}

export function chosenClusters({ chosen }: View): string[] {
  return chosen.map(({ cluster }) => cluster);
}

/** Undefined if the importer gets none of that cluster's slices of that family. */
export function portsFrom({ chosen }: View, cluster: string, family: Family): string[] | undefined {
  return chosen.find((choice) => choice.cluster === cluster)?.ports[family];
}
