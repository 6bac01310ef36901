// The standard API's rules: exports are merged, the oldest wins each dispute, and all of them are told.
import type { Finding } from '../../api/conditions.ts';
import type { ClusterSetService } from '../../api/multicluster.ts';
import { fullName } from '../../api/object.ts';
import { same } from '../../api/values.ts';
import { STANDARD } from '../../model/apis.ts';
import { merge, type Offer, offerProblem, offersOf, type Settings } from '../../model/merge.ts';
import { describeDifference, samePorts } from '../../model/ports.ts';
import { describePreference, PREFERENCE_CONFLICT } from '../../model/routing/annotations.ts';
import type { Observed } from './observe.ts';
import type { Rules, Ruling } from './rules.ts';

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
      PREFERENCE_CONFLICT,
      ({ preference }) => !same(preference, oldest.preference),
      ({ cluster, preference }, who) =>
        `The locality annotations differ in ${who}: ${cluster} has ${describePreference(preference)}, and the oldest ${describePreference(oldest.preference)}.`,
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
    status: merge(offers),
    preference: offers[0]?.settings.type === 'Headless' ? undefined : offers[0]?.preference,
    // Importers read the summary itself, so that a change is one write however many they are.
    answer: {},
    isFresh: false,
    refused: [],
    verdictOn: (record) => {
      const message = offerProblem(record);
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
