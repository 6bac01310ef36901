// What each policy allows, and what all of them together refuse.
import { fullName, type ObjectName } from '../../api/object.ts';
import type { Refusal, SharingPolicy } from '../../api/sharing-policy.ts';
import { same } from '../../api/values.ts';
import { matchesAny } from '../../model/sharing/match.ts';
import {
  mayBack,
  mayExport,
  mayReach,
  namesService,
  type Rule,
  ruleOf,
  type Selected,
  selectedBy,
} from '../../model/sharing/rules.ts';
import type { Demand, Fleet } from './observe.ts';

/** Of each type, so that a flood of one does not hide the others. */
const MOST_EXAMPLES = 10;
const TALLIES = { Export: 'exports', Import: 'imports', Backend: 'backends' } as const;

export type Counts = Record<(typeof TALLIES)[Refusal['type']], { allowed: number; refused: number }> & {
  services: number;
  refusals?: Refusal[];
};

interface Request {
  what: Refusal;
  isAllowedBy(rules: readonly Rule[]): boolean;
}

/** For each of the policies, as if just these were enforced. */
export function count(
  policies: readonly SharingPolicy[],
  { clusters, demands }: Fleet,
): Map<SharingPolicy, Counts> {
  const none = (): Counts['exports'] => ({ allowed: 0, refused: 0 });
  const entries = policies.map((policy): { policy: SharingPolicy; rule: Rule; counts: Counts } => ({
    policy,
    rule: ruleOf(policy),
    counts: { services: 0, exports: none(), imports: none(), backends: none() },
  }));
  const allRules = entries.map(({ rule }) => rule);
  const selected = new Map([...clusters].map(([name, labels]) => [name, selectedBy(allRules, labels)]));

  for (const [namespace, inNamespace] of Map.groupBy(demands, ({ service }) => service.namespace)) {
    const near = entries.filter(({ policy }) => matchesAny(policy.spec.namespaces, namespace));
    for (const demand of inNamespace) {
      const naming = near.filter(({ policy }) => namesService(policy.spec, demand.service));
      if (naming.length === 0) continue;
      for (const { counts } of naming) counts.services++;
      for (const request of requestsIn(demand, (cluster) => selected.get(cluster) ?? {})) {
        // Policies add up, so what none allows alone is refused.
        const allowing = naming.filter(({ rule }) => request.isAllowedBy([rule]));
        for (const { counts } of allowing) counts[TALLIES[request.what.type]].allowed++;
        if (allowing.length === 0) for (const { counts } of naming) refuse(counts, request.what);
      }
    }
  }
  return new Map(entries.map(({ policy, counts }) => [policy, counts]));
}

function refuse(counts: Counts, what: Refusal): void {
  if (++counts[TALLIES[what.type]].refused > MOST_EXAMPLES) return;
  // Both APIs may have the same.
  if (!counts.refusals?.some((one) => same(one, what))) (counts.refusals ??= []).push(what);
}

function requestsIn({ service, apis, backends }: Demand, selected: (cluster: string) => Selected): Request[] {
  const name = fullName(service);
  const ofClusters = apis.flatMap(({ exporters, importers }) => [
    ...exporters.map((cluster): Request => ({
      what: { type: 'Export', service: name, cluster },
      isAllowedBy: (rules) => mayExport(rules, selected(cluster)),
    })),
    ...importers.map((cluster): Request => ({
      what: { type: 'Import', service: name, cluster },
      isAllowedBy: (rules) => exporters.some((one) => mayReach(rules, selected(one), selected(cluster))),
    })),
  ]);
  const ofBackend = (backend: ObjectName): Request => ({
    what: { type: 'Backend', service: name, backend: fullName(backend) },
    isAllowedBy: (rules) =>
      apis.some(({ exporters }) =>
        exporters.some((one) => mayBack(rules, selected(one), service, backend.namespace)),
      ),
  });
  return [...ofClusters, ...backends.map(ofBackend)];
}
