// What all the backends ask for, made into one set of endpoints that Azure accepts.
import type { RoutingMethod } from '../../../api/traffic-manager.ts';
import type { AzureEndpoint, AzureProfile } from '../../../azure/traffic-manager.ts';
import { familyFor } from './addresses.ts';
import { admit, limitFor } from './admission.ts';
import { methodOf } from './azure-profile.ts';
import {
  type Candidate,
  candidateFor,
  claimsOf,
  isPlainBackend,
  targetSettingFor,
  type Unusable,
} from './candidates.ts';
import { judgeDrain } from '../drain.ts';
import type { Intent, Wait } from './intent.ts';
import { describeEndpoint, owns } from '../names.ts';
import { prioritiesOf } from './priorities.ts';
import { weightOf } from './weights.ts';

export interface WantedEndpoint extends Candidate {
  body: AzureEndpoint;
  /** Why it serves although its cluster is drained. */
  need: string | undefined;
  /** For a drained one, the names of the endpoints that are fit to take its clients. */
  replacements: string[] | undefined;
}

/** The backend's endpoints in Azure become exactly the wanted ones. */
export interface Sync extends Pick<Intent, 'backend' | 'reason' | 'refused' | 'policyDoubt'> {
  wanted: WantedEndpoint[];
  unusable: Unusable[];
  /** Named in its spec, but with no usable export. They may be yet to come, or misspelt. */
  absent: string[];
  /** The clusters that get an endpoint once the hub has their latest. */
  awaited: string[];
  /** Why each of the candidates that Azure would refuse is not written. */
  blocked: string[];
}

export interface Layout {
  method: RoutingMethod;
  /** All that the profile has in Azure. */
  endpoints: readonly AzureEndpoint[];
  syncs: Sync[];
  waits: Wait[];
  /** The routes that are asked for and cannot be had. */
  unmet: AzureEndpoint[];
  /** Why an endpoint that exists cannot change as its backend wants, if one cannot. */
  stuck: string | undefined;
  describe: (endpoint: AzureEndpoint) => string;
}

export function layOut(
  verdicts: readonly (Wait | Intent)[],
  actual: AzureProfile | undefined,
  method: RoutingMethod,
): Layout {
  const endpoints = actual?.endpoints ?? [];
  const waits = verdicts.filter((verdict) => 'finding' in verdict);
  const backends = verdicts.map(({ backend }) => backend);
  const describe = (endpoint: AzureEndpoint): string => describeEndpoint(endpoint, backends);
  const stated = verdicts.filter((verdict) => 'exporters' in verdict);
  const byAddress = stated.flatMap(({ backend, exporters }) =>
    exporters.flatMap(({ cluster, spec }) =>
      spec && targetSettingFor(backend, cluster) === 'IP' ? [spec] : [],
    ),
  );
  const family = method === 'MultiValue' ? undefined : familyFor(endpoints, byAddress);
  const intents = stated.map((intent) => {
    const found = intent.exporters.map((exporter) =>
      candidateFor(intent.backend, exporter, { endpoints, method, family }),
    );
    const candidates = found.flatMap(({ candidate }) => candidate ?? []);
    const named =
      intent.reason === 'exported' ? (intent.backend.spec.clusters ?? []).map(({ name }) => name) : [];
    const absent = named.filter((name) => !candidates.some(({ cluster }) => cluster === name));
    const awaited = intent.exporters.flatMap(({ cluster, spec }, at) =>
      spec || found[at]?.candidate ? [] : cluster,
    );
    return {
      ...intent,
      candidates,
      absent,
      awaited,
      unusable: found.flatMap(({ unusable }) => unusable ?? []),
    };
  });
  const fixed = endpoints.filter((endpoint) => !intents.some(({ backend }) => owns(backend, endpoint)));
  const all = intents.flatMap(({ candidates }) => candidates);
  const isInForce = methodOf(actual) === method;
  const { admitted, blocked, unmet } = admit(all, {
    method,
    isInForce,
    fixed,
    absent: intents.flatMap(({ backend, absent }) => absent.map((name) => claimsOf(backend, name, method))),
    limit: limitFor(endpoints),
    describe,
  });

  const drains = new Map(
    admitted
      .filter(({ isDrained }) => isDrained)
      .map((drained) => [drained.name, judgeDrain(drained, { admitted, fixed, method, describe })]),
  );
  const serves = ({ name, isDrained }: Candidate): boolean =>
    !isDrained || drains.get(name)?.need !== undefined;
  const priorities =
    method === 'Priority'
      ? prioritiesOf(admitted, {
          fixed,
          areInForce: isInForce,
          isOrderFrozen: waits.some(({ backend }) => fixed.some((endpoint) => owns(backend, endpoint))),
        })
      : undefined;

  const syncs = intents.map((intent): Sync => {
    const { backend, reason, refused, policyDoubt, weight, candidates, unusable, absent, awaited } = intent;
    const own = admitted.filter((candidate) => candidate.backend === backend);
    // The reference also counts the clusters whose endpoints Azure refuses.
    const sharers = isPlainBackend(backend) ? candidates : own;
    const wanted = own.map((candidate): WantedEndpoint => {
      // Those that serve share the whole weight, and a disabled one keeps the share that it will return to.
      const sharing = serves(candidate) ? sharers.filter(serves) : sharers;
      const body = {
        ...candidate.route,
        weight: weightOf(weight, candidate, sharing),
        ...(priorities && { priority: priorities.get(candidate.name) }),
        endpointStatus: serves(candidate) ? 'Enabled' : 'Disabled',
      };
      const { need, replacements } = drains.get(candidate.name) ?? {};
      return { ...candidate, body, need, replacements };
    });
    return {
      backend,
      reason,
      refused,
      policyDoubt,
      wanted,
      unusable,
      absent,
      awaited,
      blocked: candidates.flatMap((one) => blocked.get(one) ?? []),
    };
  });
  const stuck = [...blocked].find(([candidate]) => candidate.actual)?.[1];
  return { method, endpoints, syncs, waits, unmet, stuck, describe };
}
