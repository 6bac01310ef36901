// A service's exporters as its summary describes them, and which of them one importer may use at all.
import type { Summary } from '../apis.ts';
import {
  exporterPlacesIn,
  type OutOfService,
  outOfServiceIn,
  readyCountsIn,
  readyPortsIn,
} from '../summary.ts';
import type { Preference } from './annotations.ts';
import type { Frontend } from './frontend.ts';
import { FAMILIES, type Family, familyOf, type Ranges } from './ip.ts';
import { isAcross, type Located, tierOf } from './place.ts';

/** Stands for all of a service's ports in the fleet API, whose exporters must agree on them. */
export const EVERY_PORT = '*';

export const portId = (family: string, port: string): string => `${family}/${port}`;

export const isHeadless = (summary: Summary | undefined): boolean => summary?.status?.type === 'Headless';

export const portNamesOf = (summary: Summary | undefined): string[] | undefined =>
  summary?.status?.ports?.map(({ name = '' }) => name);

export interface Exporter extends Located {
  frontend?: Frontend | undefined;
  addressRanges?: Ranges;
  ports: string[];
  /** How a `Choice` names all of them. */
  allPorts: string[];
  outOfService: OutOfService[string];
  /** With no port, whether it has any ready endpoint of the family. */
  isReady(family: Family, port?: string): boolean;
  /** Up to the preference's `minReady`. */
  countReady(family: Family, port: string): number;
}

/** `stillReady`, by cluster, is what was read since the summary was written. */
export function exportersOf(
  summary: Summary | undefined,
  stillReady?: ReadonlyMap<string, string[]>,
): Exporter[] {
  const [reasons, ready, counts, places] = [
    new Map(Object.entries(outOfServiceIn(summary))),
    new Map(Object.entries(readyPortsIn(summary) ?? {})),
    new Map(Object.entries(readyCountsIn(summary))),
    new Map(Object.entries(exporterPlacesIn(summary))),
  ];
  // Exporters that agree on their ports can still differ in which are ready, since pods may lack a named target port.
  const agreed = portNamesOf(summary) ?? [EVERY_PORT];
  return (summary?.status?.clusters ?? []).map(({ cluster: name, ports }) => {
    const cluster = name.toLowerCase();
    const isReady: Exporter['isReady'] = (family, port) =>
      [ready.get(cluster), stillReady?.get(cluster)].every(
        (ids) =>
          ids?.some((id) =>
            port === undefined
              ? id.startsWith(family)
              : id === portId(family, port) || id === portId(family, EVERY_PORT),
          ) ?? true,
      );
    return {
      ...places.get(cluster),
      cluster,
      ports: ports ?? agreed,
      allPorts: ports ?? [EVERY_PORT],
      outOfService: reasons.get(cluster) ?? [],
      isReady,
      countReady: (family, port) =>
        isReady(family, port) ? (counts.get(cluster)?.ports[portId(family, port)] ?? 1) : 0,
    };
  });
}

/** Why an exporter of another network cannot be reached. */
export type Unreachable = NonNullable<Frontend['lacks']> | 'NoLoadBalancer' | 'Headless';

export interface Candidate extends Exporter {
  /** Undefined without a preference. */
  tier?: number | undefined;
  /** Its load balancer's addresses, if it is in another network. */
  via?: string[] | undefined;
  families: readonly Family[];
  /** Why it is never used, whatever is ready. */
  barred?: Unreachable | 'OutsideTiers';
}

export function candidateFor(
  importer: Located | undefined,
  exporter: Exporter,
  { preference, headless }: { preference: Preference | undefined; headless: boolean },
): Candidate {
  const tier = importer && preference && tierOf(preference, importer, exporter);
  if (preference?.isStrict && tier === preference.tiers.length)
    return { ...exporter, families: [], barred: 'OutsideTiers' };
  if (!importer || !isAcross(importer, exporter)) return { ...exporter, tier, families: FAMILIES };
  const { ips, lacks = 'NoLoadBalancer' } = exporter.frontend ?? {};
  if (headless || !ips) return { ...exporter, families: [], barred: headless ? 'Headless' : lacks };
  const families = FAMILIES.filter((family) => ips.some((ip) => familyOf(ip) === family));
  return { ...exporter, tier, via: ips, families };
}

/** Never empty while there is a candidate: a drained cluster serves sooner than one that has expired. */
export function inService(candidates: readonly Candidate[]): readonly Candidate[] {
  const filters = [
    ({ outOfService }: Candidate): boolean => !outOfService.includes('Expired'),
    ({ outOfService }: Candidate): boolean => outOfService.every((reason) => reason === 'Expired'),
  ];
  return filters.reduce((among, isKept) => (among.some(isKept) ? among.filter(isKept) : among), candidates);
}

/** Those that may take one port's traffic in one family. */
export interface Pool {
  family: Family;
  port: string;
  members: Candidate[];
}

export function poolsOf(candidates: readonly Candidate[]): Pool[] {
  const names = [...new Set(candidates.flatMap(({ ports }) => ports))];
  return FAMILIES.flatMap((family) =>
    names.map((port) => {
      const having = candidates.filter((one) => one.families.includes(family) && one.ports.includes(port));
      const ready = having.filter((one) => one.isReady(family, port));
      return { family, port, members: [...new Set([...inService(having), ...inService(ready)])] };
    }),
  );
}
