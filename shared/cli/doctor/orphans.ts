// What Fleetwire made in Azure and no object on the hub owns.
import { counted } from '../../api/counted.ts';
import { quote } from '../../api/names.ts';
import { fullName } from '../../api/object.ts';
import type { TrafficManagerBackend, TrafficManagerProfile } from '../../api/traffic-manager.ts';
import type { AzureProfile } from '../../azure/traffic-manager.ts';
import {
  isProfileName,
  lastProfileName,
  nameOf,
  originOf,
  owns,
  profileName,
  sameText,
} from '../../steps/traffic/names.ts';
import { HUB_TAG, OWNER_TAG, tagOf } from '../../steps/traffic/ownership/tags.ts';
import { isEnabled, typeOf } from '../../steps/traffic/rules.ts';
import { type Node, ok, unknown, warning } from '../inspect/tree.ts';

interface Hub {
  profiles: readonly TrafficManagerProfile[];
  backends: readonly TrafficManagerBackend[];
  hubId: string | undefined;
}

const groupOf = ({ id }: AzureProfile): string => id?.split('/')[4] ?? '';

/** `inAzure` are the subscription's, since the hub may have lost every object that names a resource group. */
export function checkOrphans(inAzure: readonly AzureProfile[], { profiles, backends, hubId }: Hub): Node[] {
  const made = inAzure
    .filter((actual) => isProfileName(actual.name ?? '') && tagOf(actual, OWNER_TAG))
    .map((actual) => ({ actual, object: profiles.find((object) => isOwnerOf(actual, object)) }));
  // Unless a setting gives it, this hub's id is the one on the profiles that its functions have accepted.
  const ourId =
    hubId ??
    made.map(({ actual, object }) => object?.status?.resourceID && tagOf(actual, HUB_TAG)).find(Boolean);
  const ours = made.filter(({ actual }) => {
    const hub = tagOf(actual, HUB_TAG);
    return !hub || !ourId || sameText(hub, ourId);
  });
  // Azure leaves out of a list what the caller may not read.
  if (ours.length === 0)
    return [unknown("Orphans were not checked, because the subscription shows you no profile of this hub's")];
  const findings = ours.flatMap(({ actual, object }) =>
    object
      ? orphanedEndpoints(actual, object, backends)
      : [orphanedProfile(actual, !!tagOf(actual, HUB_TAG) && !!ourId)],
  );
  return findings.length > 0
    ? findings
    : [ok(`Nothing is orphaned in ${counted(ours.length, 'Traffic Manager profile')}`)];
}

function isOwnerOf(actual: AzureProfile, object: TrafficManagerProfile): boolean {
  return (
    sameText(actual.name, profileName(object)) ||
    (sameText(actual.name, lastProfileName(object)) && tagOf(actual, OWNER_TAG) === fullName(object.metadata))
  );
}

function orphanedProfile(actual: AzureProfile, isSurelyOurs: boolean): Node {
  const { name = '', dnsConfig, endpoints = [] } = actual;
  const [group, owner, hub] = [groupOf(actual), tagOf(actual, OWNER_TAG) ?? '', tagOf(actual, HUB_TAG)];
  const doubt = isSurelyOurs ? '' : `. It may be another hub's${hub ? `: its tag says ${quote(hub)}` : ''}`;
  return warning(
    'OrphanedProfile',
    `Azure profile ${name} in resource group ${group} has no TrafficManagerProfile. It serves ${dnsConfig?.fqdn ?? ''} ` +
      `with ${counted(endpoints.filter(isEnabled).length, 'enabled endpoint')}, which nothing updates${doubt}`,
    `To take it over, apply the TrafficManagerProfile ${quote(owner)} with that resource group and DNS name. ` +
      `To give the name up, run \`az network traffic-manager profile delete -g ${shellWord(group)} -n ${shellWord(name)}\`.`,
  );
}

function orphanedEndpoints(
  actual: AzureProfile,
  object: TrafficManagerProfile,
  backends: readonly TrafficManagerBackend[],
): Node[] {
  return (actual.endpoints ?? []).flatMap((endpoint) => {
    const origin = originOf(endpoint);
    if (!origin || backends.some((backend) => owns(backend, endpoint))) return [];
    const type = typeOf(endpoint).replace(/^./, (first) => first.toLowerCase());
    const where = `-g ${shellWord(groupOf(actual))} --profile-name ${shellWord(actual.name ?? '')}`;
    return warning(
      'OrphanedEndpoint',
      `The endpoint of cluster ${origin.cluster} in TrafficManagerProfile ${fullName(object.metadata)} has no backend. ` +
        `It is ${isEnabled(endpoint) ? 'enabled' : 'disabled'}, and nothing updates its target ${endpoint.target ?? ''}`,
      `To take it over, apply a TrafficManagerBackend for the service ${quote(origin.service)}. To remove it, run ` +
        `\`az network traffic-manager endpoint delete ${where} --type ${type} -n ${shellWord(nameOf(endpoint))}\`.`,
    );
  });
}

const shellWord = (text: string): string =>
  /^[\w.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
