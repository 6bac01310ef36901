import { conditionOf, type Finding, withConditions } from '../../api/conditions.ts';
import { counted } from '../../api/counted.ts';
import { fullName, type ObjectName } from '../../api/object.ts';
import { SharingPolicy } from '../../api/sharing-policy.ts';
import { clusterOfRecord, exportedService } from '../../model/records.ts';
import { isNotAllowed, lastPoliciesOf } from '../../model/sharing/allowed.ts';
import { isEnforced, mayExport, namesService, ruleOf, selectedBy } from '../../model/sharing/rules.ts';
import { type Action, ensureStatus, type Note, type Plan, planOf } from '../../runtime/step/plan.ts';
import type { Pass } from '../../runtime/step/step.ts';
import { type Clusters, describeUnmatched, NO_MATCHING_MEMBER, unmatchedSelectors } from './clusters.ts';
import { count } from './count.ts';
import type { Fleet, Observed } from './observe.ts';

export function plan(observed: Observed | undefined, { now }: Pass): Plan {
  if (!observed) return planOf([]);
  const { policies } = observed;
  if ('failure' in observed) {
    const { failure } = observed;
    const message = `The hub could not be read, so the counts may be old: ${failure.message}. Run \`fleetwire doctor\`.`;
    const Ready: Finding = { status: 'Unknown', reason: 'CountFailed', message };
    const report = (policy: SharingPolicy): Action[] =>
      ensureStatus(SharingPolicy, policy, {
        ...policy.status,
        conditions: withConditions(policy, { Ready }, now),
      });
    return planOf([policies.flatMap(report)], failure);
  }

  const { fleet } = observed;
  const enforced = count(policies.filter(isEnforced), fleet);
  // Those in Audit mode are judged together, as they will be enforced: alone, one for dev would refuse all of prod.
  const audited = policies.every(isEnforced) ? enforced : count(policies, fleet);
  const report = (policy: SharingPolicy): Action[] => {
    const SelectorsMatch = matchOf(policy, fleet.clusters);
    const conditions = withConditions(policy, { Ready: readinessOf(policy, fleet), SelectorsMatch }, now);
    const counts = enforced.get(policy) ?? audited.get(policy);
    return ensureStatus(SharingPolicy, policy, { conditions, ...counts }, warningsOf(policy, SelectorsMatch));
  };
  return planOf([policies.flatMap(report)]);
}

function readinessOf(policy: SharingPolicy, { summaries, heldExports, clusters }: Fleet): Finding {
  const rule = ruleOf(policy);
  const { name, revision } = rule;
  const holdsFor = (service: ObjectName): boolean => isEnforced(policy) && namesService(policy.spec, service);
  // A service that it has stopped naming, or only audits, must have let go of it too.
  const behind = summaries.filter(({ service, rules }) => {
    const wanted = holdsFor(service) ? revision : undefined;
    return rules.find((one) => one.name === name)?.revision !== wanted;
  });
  const unjudged = heldExports.flatMap((record) => {
    const service = exportedService(record);
    if (!service) return [];
    const knowsIt = lastPoliciesOf(record)?.names.includes(name);
    const isAllowed = mayExport([rule], selectedBy([rule], clusters.get(clusterOfRecord(record)) ?? {}));
    return (isNotAllowed(record) && holdsFor(service) ? isAllowed : knowsIt) ? [service] : [];
  });
  const names = [...new Set([...behind.map(({ service }) => service), ...unjudged].map(fullName))].sort();
  if (names[0]) {
    const message = `It has yet to take effect on ${counted(names.length, 'service')}, such as ${names[0]}. If this lasts, run \`fleetwire explain ${names[0]}\`.`;
    return { status: 'False', reason: 'Pending', message };
  }
  return isEnforced(policy)
    ? { status: 'True', reason: 'Enforced', message: 'It holds for every service that it names.' }
    : {
        status: 'True',
        reason: 'Audited',
        message:
          'It changes nothing. The counts are those that it would have if all policies in Audit mode were enforced.',
      };
}

function matchOf(policy: SharingPolicy, clusters: Clusters): Finding {
  const unmatched = unmatchedSelectors(policy, clusters);
  return unmatched.length > 0
    ? { status: 'False', reason: NO_MATCHING_MEMBER, message: describeUnmatched(unmatched) }
    : { status: 'True', reason: 'Matched', message: 'Each selector that it has matches a cluster.' };
}

function warningsOf(policy: SharingPolicy, { status, reason, message }: Finding): Note[] {
  const isNews = status === 'False' && conditionOf(policy, 'SelectorsMatch')?.message !== message;
  return isNews ? [{ from: 'sharingpolicy-controller', type: 'Warning', reason, message }] : [];
}
