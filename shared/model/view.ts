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
  /** Set when it is out of service, and chosen only because no other cluster can take this traffic. */
  despite?: Reason;
}

export interface View {
  chosen: Choice[];
  leftOut: { cluster: string; reason: Reason }[];
  /** Changes with what is withheld from the importer, and is empty when nothing is. */
  revision: string;
}

interface Exporter {
  cluster: string;
  ports: string[];
  reasons: Reason[];
  isReady(family: Family, port: string): boolean;
}

export const portId = (family: string, port: string): string => `${family}/${port}`;

function exportersOf(summary: Summary | undefined): Exporter[] {
  const reasons = new Map(Object.entries(outOfServiceIn(summary)));
  const ready = new Map(Object.entries(readyPortsIn(summary) ?? {}));
  return (summary?.status?.clusters ?? []).map(({ cluster: name, ports = [EVERY_PORT] }) => {
    const cluster = name.toLowerCase();
    return {
      cluster,
      ports,
      reasons: reasons.get(cluster) ?? [],
      isReady: (family, port) => ready.get(cluster)?.includes(portId(family, port)) ?? true,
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
  const common = choose(exporters);
  // Under this policy a cluster can use no endpoints but its own.
  const keepsOwn = summary?.status?.internalTrafficPolicy === 'Local';
  return (importer) =>
    keepsOwn && exporters.some(({ cluster, reasons }) => cluster === importer && reasons.length > 0)
      ? choose(exporters, importer)
      : common;
}

function choose(exporters: readonly Exporter[], keptWhole?: string): View {
  const preferred = inService(exporters);
  const serves = (exporter: Exporter, family: Family, port: string): boolean => {
    const having = exporters.filter(({ ports }) => ports.includes(port));
    const ready = having.filter((one) => one.isReady(family, port));
    return [having, ready].some((candidates) => inService(candidates).includes(exporter));
  };

  const result: Omit<View, 'revision'> = { chosen: [], leftOut: [] };
  const withheld: string[] = [];
  for (const exporter of exporters) {
    const { cluster, reasons } = exporter;
    const reason = reasons.includes('Expired') ? 'Expired' : reasons[0];
    const isWhole = !reason || cluster === keptWhole;
    const ports: Choice['ports'] = {};
    for (const family of FAMILIES) {
      const served = exporter.ports.filter((port) => isWhole || serves(exporter, family, port));
      if (isWhole || served.length > 0 || preferred.includes(exporter)) ports[family] = served;
      if (ports[family]?.length !== exporter.ports.length)
        withheld.push(`${cluster} ${family} ${JSON.stringify(served)}`);
    }
    if (reason && Object.keys(ports).length === 0) result.leftOut.push({ cluster, reason });
    else result.chosen.push({ cluster, ports, ...(reason && { despite: reason }) });
  }
  const revision = withheld.length > 0 ? hash('sha256', withheld.sort().join('\n')).slice(0, 10) : '';
  return { ...result, revision };
}

export function chosenClusters({ chosen }: View): string[] {
  return chosen.map(({ cluster }) => cluster);
}

/** Undefined if the importer gets none of that cluster's slices of that family. */
export function portsFrom({ chosen }: View, cluster: string, family: Family): string[] | undefined {
  return chosen.find((choice) => choice.cluster === cluster)?.ports[family];
}
