// From a service's backends to their endpoints in Azure, as their status has them.
import { conditionOf } from '../../api/conditions.ts';
import { fullName } from '../../api/object.ts';
import {
  type EndpointStatus,
  isCrossNamespace,
  type TrafficManagerBackend,
} from '../../api/traffic-manager.ts';
import { drainStateOf, DRAINED_PREFIX } from '../../model/dns-drain.ts';
import { KEPT_CONDITION } from '../../steps/common/kept.ts';
import { broken, heading, type Node, ok, warning } from '../inspect/tree.ts';
import { behind, brokenAs } from './common.ts';
import type { Evidence } from './evidence.ts';

export function dnsLinks(evidence: Evidence): Node[] {
  return evidence.backends.flatMap((backend) =>
    heading(
      `TrafficManagerBackend ${isCrossNamespace(backend) ? fullName(backend.metadata) : backend.metadata.name}`,
      backendLinks(backend, evidence),
    ),
  );
}

function backendLinks(backend: TrafficManagerBackend, evidence: Evidence): Node[] {
  const { profile: named, weight } = backend.spec;
  const what = `TrafficManagerProfile ${named.name}`;
  const profile = evidence.profiles.find(
    ({ metadata }) => metadata.namespace === backend.metadata.namespace && metadata.name === named.name,
  );
  if (!profile)
    return [
      broken(
        'NoProfile',
        `There is no ${what}`,
        `Create it in the namespace ${backend.metadata.namespace} on the hub.`,
      ),
    ];
  const [programmed, accepted] = [conditionOf(profile, 'Programmed'), conditionOf(backend, 'Accepted')];
  if (!programmed) return [behind(`${what} has not been programmed`, evidence)];
  if (programmed.status !== 'True')
    return [
      brokenAs(
        'ProfileNotProgrammed',
        what,
        programmed,
        'Fix what Azure names. `fleetwire doctor` checks the rights there.',
      ),
    ];

  const links = [ok(`${what}: ${profile.status?.dnsName ?? ''}`)];
  if (accepted?.observedGeneration !== backend.metadata.generation)
    links.push(behind('The backend has not been judged', evidence));
  else if (accepted.status !== 'True') links.push(brokenAs('BackendNotAccepted', 'Not accepted', accepted));
  else if (weight === 0)
    links.push(warning('ZeroWeight', 'Its weight is 0, so it gets no traffic', 'Raise spec.weight.'));
  else if (!backend.status?.endpoints?.length)
    links.push(
      warning('NoEndpoints', 'It has no endpoint in Azure', "Check the exports' weights, and spec.clusters."),
    );
  return [...links, ...heldLinks(backend), ...(backend.status?.endpoints ?? []).map(endpointLink)];
}

/** Why endpoints serve that one would expect to have gone. */
function heldLinks(backend: TrafficManagerBackend): Node[] {
  return (backend.status?.conditions ?? []).flatMap(({ type, message }) => {
    if (type === KEPT_CONDITION) return warning(KEPT_CONDITION, message);
    const isNeeded =
      type.startsWith(DRAINED_PREFIX) &&
      drainStateOf(backend, type.slice(DRAINED_PREFIX.length)) === 'needed';
    return isNeeded ? warning('StillNeeded', message) : [];
  });
}

function endpointLink({ from, target, weight, priority, health, drained }: EndpointStatus): Node {
  const facts = [target, weight && `weight ${weight}`, priority && `priority ${priority}`, health].filter(
    Boolean,
  );
  const text = `Endpoint of ${from?.cluster ?? ''}: ${facts.join(', ')}`;
  if (drained)
    return warning(
      'Drained',
      `${text}, because the cluster is drained`,
      `Run \`fleetwire undrain ${from?.cluster ?? ''}\`.`,
    );
  if (health !== 'Degraded' && health !== 'Stopped') return ok(text);
  return broken(
    'EndpointDegraded',
    text,
    "Azure's probe fails. Check that the load balancer answers from outside on the port and path of the profile's monitorConfig.",
  );
}
