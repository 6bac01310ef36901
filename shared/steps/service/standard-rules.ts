// The standard API's rules: exports are merged, the oldest wins each dispute, and all of them are told.
import type { Finding } from '../../api/conditions.ts';
import type { ClusterSetService, ImportPort, MergedService } from '../../api/multicluster.ts';
import { fullName, isDeleting } from '../../api/object.ts';
import type { InternalServiceExport } from '../../api/records.ts';
import type { ServicePort } from '../../api/services.ts';
import { same } from '../../api/values.ts';
import { STANDARD } from '../../model/apis.ts';
import { describeDifference, samePorts } from '../../model/ports.ts';
import { clusterOfRecord } from '../../model/records.ts';
import type { Observed } from './observe.ts';
import { referenceProblem, type Rules, type Ruling } from './rules.ts';

type Settings = Omit<MergedService, 'ports' | 'clusters' | 'ipFamilies'>;

interface Offer {
  cluster: string;
  createdAt: number;
  ports: ServicePort[];
  families: string[];
  settings: Settings;
}

/** Each comes whole from the oldest export. */
const CONFLICTS: [field: keyof Settings, reason: string][] = [
  ['type', 'TypeConflict'],
  ['sessionAffinity', 'SessionAffinityConflict'],
  ['sessionAffinityConfig', 'SessionAffinityConfigConflict'],
  ['exportedLabels', 'LabelsConflict'],
  ['exportedAnnotations', 'AnnotationsConflict'],
  ['internalTrafficPolicy', 'InternalTrafficPolicyConflict'],
  ['trafficDistribution', 'TrafficDistributionConflict'],
];

function problemOf(record: InternalServiceExport): string | undefined {
  const incomplete = 'The record has no spec.clusterSet, which an export of the standard API needs.';
  return referenceProblem(record) ?? (record.spec?.clusterSet ? undefined : incomplete);
}

function offerOf(record: InternalServiceExport): Offer[] {
  if (!record.spec?.clusterSet || isDeleting(record) || problemOf(record)) return [];
  const { ports, ipFamilies = ['IPv4'], sessionAffinity = 'None', sessionAffinityConfig } = record.spec;
  const { createdAt, headless, ...rest } = record.spec.clusterSet;
  const type = headless ? 'Headless' : 'ClusterSetIP';
  const settings = { type, sessionAffinity, sessionAffinityConfig, ...rest } as const;
  const cluster = clusterOfRecord(record);
  return [{ cluster, createdAt: Date.parse(createdAt), ports, families: ipFamilies, settings }];
}

/** One a cluster, oldest first. Timestamps have whole seconds, and a tie goes to the lower cluster id. */
function offersOf(records: readonly InternalServiceExport[]): Offer[] {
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

function unionOfPorts(offers: readonly Offer[]): ImportPort[] {
  const union: ImportPort[] = [];
  for (const { name, protocol, appProtocol, port } of offers.flatMap(({ ports }) => ports)) {
    const candidate = { name: name || undefined, protocol, appProtocol, port };
    if (!union.some((kept) => hasSameName(kept, candidate) || hasSameNumber(kept, candidate)))
      union.push(candidate);
  }
  return union;
}

function merge(oldest: Offer, offers: readonly Offer[]): MergedService {
  const union = unionOfPorts(offers);
  // A port that differs in appProtocol alone is still the same port, and keeps its traffic.
  const isServed = (port: ServicePort): boolean =>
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

function disputesOf(oldest: Offer, offers: readonly Offer[]): { reason: string; what: string }[] {
  const dispute = (
    reason: string,
    differs: (offer: Offer) => boolean,
    describe: (first: Offer, who: string) => string,
  ): ReturnType<typeof disputesOf> => {
    const others = offers.filter(differs);
    const who = others.map(({ cluster }) => cluster).join(', ');
    return others[0] ? [{ reason, what: describe(others[0], who) }] : [];
  };
  return [
    ...dispute(
      'PortConflict',
      ({ ports }) => !samePorts(ports, oldest.ports),
      ({ cluster, ports }, who) =>
        `The ports differ in ${who}: ${cluster} ${describeDifference(ports, oldest.ports)}.`,
    ),
    ...CONFLICTS.flatMap(([field, reason]) =>
      dispute(
        reason,
        ({ settings }) => !same(settings[field], oldest.settings[field]),
        (_first, who) => `${field} differs in ${who}.`,
      ),
    ),
    ...dispute(
      'IPFamilyConflict',
      ({ families }) => !same(families.toSorted(), oldest.families.toSorted()),
      (_first, who) => `ipFamilies differs in ${who}, so one family reaches only some of the clusters.`,
    ),
  ];
}

function verdictOf(service: string, offers: readonly Offer[]): Finding {
  const [oldest] = offers;
  const disputes = oldest ? disputesOf(oldest, offers) : [];
  if (!oldest || disputes.length === 0)
    return { status: 'False', reason: 'NoConflicts', message: `All exports of service ${service} agree.` };
  return {
    status: 'True',
    reason: disputes.map(({ reason }) => reason).join(),
    message: [
      `The exports of service ${service} disagree, and the oldest, in cluster ${oldest.cluster}, wins each clash.`,
      ...disputes.map(({ what }) => what),
      'Make them the same.',
    ].join(' '),
  };
}

function judge({ service, exports }: Observed<ClusterSetService>): Ruling {
  const offers = offersOf(exports);
  const verdict = verdictOf(fullName(service), offers);
  return {
    status: offers[0] && merge(offers[0], offers),
    // Importers read the summary itself, so that a change is one write however many they are.
    answer: {},
    isFresh: false,
    refused: [],
    verdictOn: (record) => {
      const message = problemOf(record);
      return message ? { status: 'Unknown', reason: 'Invalid', message } : verdict;
    },
  };
}

export const standardRules: Rules<ClusterSetService> = {
  api: STANDARD,
  judge,
  namesImporters: false,
  sharesImports: () => true,
};
