// Mistakes in SharingPolicies, and what the policies would refuse. No manifest says which cluster it is for.
import * as z from 'zod';
import type { MultiClusterService } from '../../api/in-member.ts';
import { Member } from '../../api/member.ts';
import { isShortName } from '../../api/names.ts';
import { SHORT_NAME } from '../../api/crd.ts';
import { fullName, type KubeObject, type ObjectName } from '../../api/object.ts';
import { SharingPolicy } from '../../api/sharing-policy.ts';
import { serviceOfBackend, type TrafficManagerBackend } from '../../api/traffic-manager.ts';
import type { Placed } from '../../model/routing/place.ts';
import { listPolicies, NOT_ALLOWED } from '../../model/sharing/allowed.ts';
import {
  isEnforced,
  mayBack,
  mayExport,
  mayReach,
  type Rule,
  rulesFor,
  type Selected,
  selectedBy,
} from '../../model/sharing/rules.ts';
import {
  type Clusters,
  clustersOf,
  describeUnmatched,
  NO_MATCHING_MEMBER,
  unmatchedSelectors,
} from '../../steps/policy/clusters.ts';
import { type Manifest, type Problem, problemIn } from './manifest.ts';
import { ofKind, type Typed } from './typed.ts';

export interface LiveSharing {
  policies: SharingPolicy[];
  members: Member[];
  namespaces: KubeObject[];
}

interface Subjects {
  exports: readonly Typed<KubeObject>[];
  requests: readonly Typed<MultiClusterService>[];
  backends: readonly Typed<TrafficManagerBackend>[];
}

export function sharingMistakes(
  manifests: readonly Manifest[],
  subjects: Subjects,
  live: LiveSharing | undefined,
): Problem[] {
  const problems: Problem[] = [];
  const policies = ofKind(SharingPolicy, manifests, problems);
  const members = ofKind(Member, manifests, problems).flatMap(({ object }) => object ?? []);
  problems.push(...policies.flatMap(policyMistakes));
  if (!live) return problems;

  const clusters = clustersOf(
    [...live.members, ...members.map((one) => applied(one, live.members))],
    live.namespaces,
  );
  for (const policy of policies)
    for (const field of policy.object ? unmatchedSelectors(policy.object, clusters) : [])
      problems.push(
        problemIn(policy, ['spec', field], NO_MATCHING_MEMBER, describeUnmatched([field]), 'warning'),
      );

  const written = policies.flatMap(({ object }) => object ?? []);
  // What an invalid policy was to allow is not known.
  if (written.length < policies.length) return problems;
  // A manifest replaces the hub's policy of its name.
  const byName = new Map([...live.policies, ...written].map((one) => [one.metadata.name, one]));
  return [...problems, ...refusals(subjects, [...byName.values()].filter(isEnforced), clusters)];
}

/** Applying a Member leaves the labels that others gave it, such as its region. */
function applied({ metadata, spec }: Member, members: readonly Member[]): Placed {
  const before = members.find((one) => one.metadata.name === metadata.name);
  return { metadata: { ...metadata, labels: { ...before?.metadata.labels, ...metadata.labels } }, spec };
}

const withLabels = z.object({ matchLabels: z.record(z.string(), z.unknown()) });
const withSpec = z.object({ spec: z.record(z.string(), z.unknown()) });

/** Those that the API server refuses, and that the schema does not see. */
function policyMistakes(policy: Typed<SharingPolicy>): Problem[] {
  if (!policy.object) return [];
  if (!isShortName(policy.name))
    return [problemIn(policy, ['metadata', 'name'], 'Invalid', `${SHORT_NAME.message}.`)];
  const spec = withSpec.safeParse(policy.content).data?.spec;
  return ['exporters', 'importers'].flatMap((selector) =>
    Object.entries(withLabels.safeParse(spec?.[selector]).data?.matchLabels ?? {})
      .filter(([, value]) => value === null)
      .map(([key]) => ['spec', selector, 'matchLabels', key])
      .map((field) => problemIn(policy, field, 'Invalid', `${field.join('.')} has no value.`)),
  );
}

/** Only what would be refused in every cluster. */
function refusals(
  { exports, requests, backends }: Subjects,
  policies: readonly SharingPolicy[],
  clusters: Clusters,
): Problem[] {
  const unless = (
    manifest: Manifest,
    service: ObjectName,
    what: string,
    isAllowed: (rules: Rule[], all: Selected[]) => boolean,
  ): Problem[] => {
    const rules = rulesFor(policies, service);
    // An open service does not wait for a first cluster.
    const all = rules.length > 0 ? [...clusters.values()].map((labels) => selectedBy(rules, labels)) : [{}];
    if (isAllowed(rules, all)) return [];
    const names = rules.length > 0 ? ` ${listPolicies(rules.map(({ name }) => name))}` : '';
    return [
      problemIn(
        manifest,
        [],
        NOT_ALLOWED,
        `No SharingPolicy lets ${what} service ${fullName(service)}.${names}`,
        'warning',
      ),
    ];
  };
  return [
    ...exports.flatMap((one) =>
      unless(one, one, 'any cluster export', (rules, all) => all.some((from) => mayExport(rules, from))),
    ),
    ...requests.flatMap((one) => {
      const name = one.object?.spec.serviceImport?.name;
      if (!name) return [];
      return unless(one, { namespace: one.namespace, name }, 'any cluster import', (rules, all) =>
        all.some((from) => all.some((to) => mayReach(rules, from, to))),
      );
    }),
    ...backends.flatMap((one) => {
      if (!one.object) return [];
      const service = serviceOfBackend(one.object);
      return unless(one, service, `a backend in namespace ${one.namespace} use`, (rules, all) =>
        all.some((from) => mayBack(rules, from, service, one.namespace)),
      );
    }),
  ];
}
