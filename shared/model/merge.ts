// The standard API's exports of one service, merged. The oldest wins each clash.
import type { ImportPort, MergedService, OfferGroup, ServiceSettings } from '../api/multicluster.ts';
import { isDeleting } from '../api/object.ts';
import type { InternalServiceExport } from '../api/records.ts';
import type { ServicePort } from '../api/services.ts';
import { same } from '../api/values.ts';
import type { Summary } from './apis.ts';
import { clusterOfRecord, referenceProblem } from './records.ts';
import { type Preference, preferenceOf } from './routing/annotations.ts';

/** What merging needs of an export. */
type Terms = Omit<OfferGroup, 'clusters'> & { cluster: string };

export interface Offer {
  cluster: string;
  createdAt: number;
  ports: ServicePort[];
  families: string[];
  settings: ServiceSettings;
  preference: Preference | undefined;
}

export function offerProblem(record: InternalServiceExport): string | undefined {
  const incomplete = 'The record has no spec.clusterSet, which an export of the standard API needs.';
  return referenceProblem(record) ?? (record.spec?.clusterSet ? undefined : incomplete);
}

function offerOf(record: InternalServiceExport): Offer[] {
  if (!record.spec?.clusterSet || isDeleting(record) || offerProblem(record)) return [];
  const { ports, ipFamilies = ['IPv4'], sessionAffinity = 'None', sessionAffinityConfig } = record.spec;
  const { createdAt, headless, ...rest } = record.spec.clusterSet;
  const type = headless ? 'Headless' : 'ClusterSetIP';
  const settings = { type, sessionAffinity, sessionAffinityConfig, ...rest } as const;
  const cluster = clusterOfRecord(record);
  return [
    {
      cluster,
      createdAt: Date.parse(createdAt),
      ports,
      families: ipFamilies,
      settings,
      preference: preferenceOf(record),
    },
  ];
}

/** One a cluster, oldest first. Timestamps have whole seconds, and a tie goes to the lower cluster id. */
export function offersOf(records: readonly InternalServiceExport[]): Offer[] {
  return records
    .flatMap(offerOf)
    .sort(
      (a, b) => a.createdAt - b.createdAt || Number(a.cluster > b.cluster) - Number(a.cluster < b.cluster),
    )
    .filter(({ cluster }, index, all) => all.findIndex((other) => other.cluster === cluster) === index);
}

const hasSameName = (a: ImportPort, b: ImportPort): boolean => (a.name ?? '') === (b.name ?? '');
const hasSameNumber = (a: ImportPort, b: ImportPort): boolean =>
  a.port === b.port && a.protocol === b.protocol;

const importPortOf = ({ name, protocol, appProtocol, port }: ImportPort): ImportPort => ({
  name: name || undefined,
  protocol,
  appProtocol,
  port,
});

function unionOfPorts(offers: readonly Terms[]): ImportPort[] {
  const union: ImportPort[] = [];
  for (const candidate of offers.flatMap(({ ports }) => ports.map(importPortOf))) {
    if (!union.some((kept) => hasSameName(kept, candidate) || hasSameNumber(kept, candidate)))
      union.push(candidate);
  }
  return union;
}

export function merge(offers: readonly Terms[]): MergedService | undefined {
  const [oldest] = offers;
  if (!oldest) return undefined;
  const union = unionOfPorts(offers);
  // A port that differs in appProtocol alone is still the same port, and keeps its traffic.
  const isServed = (port: ImportPort): boolean =>
    union.some((kept) => hasSameName(kept, port) && hasSameNumber(kept, port));
  return {
    ...oldest.settings,
    ports: union,
    ipFamilies: [...new Set(offers.flatMap(({ families }) => families))].slice(0, 2),
    clusters: offers.map(({ cluster, ports }) => ({
      cluster,
      ports: ports.filter(isServed).map(({ name = '' }) => name),
    })),
  };
}

/** For a summary whose importers may each get only some of the exports. Undefined if they are all alike. */
export function groupOffers(offers: readonly Offer[]): OfferGroup[] | undefined {
  const groups: OfferGroup[] = [];
  for (const { cluster, ports, families, settings } of offers) {
    const terms = { ports: ports.map(importPortOf), families, settings };
    const alike = groups.find((one) => same({ ...one, clusters: undefined }, terms));
    if (alike) alike.clusters.push(cluster);
    else groups.push({ clusters: [cluster], ...terms });
  }
  return groups.length > 1 ? groups : undefined;
}

/** The status that a summary would have with only these of its exporters. */
export function mergeOf(status: Summary['status'], exporters: readonly string[]): Summary['status'] {
  const clusters = status?.clusters?.filter(({ cluster }) => exporters.includes(cluster.toLowerCase())) ?? [];
  if (clusters.length === 0) return undefined;
  const groups = status?.offers;
  if (!groups) return { ...status, clusters };
  return merge(
    clusters.flatMap(({ cluster }) =>
      groups.filter((one) => one.clusters.includes(cluster)).map((one) => ({ ...one, cluster })),
    ),
  );
}
