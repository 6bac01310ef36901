// Which Azure profile is an object's: the one that it made, or that of an earlier object of its name on this hub.
import { conditionOf } from '../../../api/conditions.ts';
import { isNamespaceName, isResourceGroupName, isShortName, quote } from '../../../api/names.ts';
import { fullName, isDeleting } from '../../../api/object.ts';
import type { TrafficManagerProfile } from '../../../api/traffic-manager.ts';
import type { AzureProfile, ProfileRead } from '../../../azure/traffic-manager.ts';
import type { World } from '../../../runtime/step/step.ts';
import { leadsTo } from '../desired/addresses.ts';
import { relativeDnsName } from '../desired/azure-profile.ts';
import { exportOf, readInEachApi } from '../exporters.ts';
import { isProfileName, lastProfileName, originOf, profileName, sameText, serviceInPart } from '../names.ts';
import type { ObservedProfile } from '../observed.ts';
import { HUB_TAG, OWNER_TAG, tagOf } from './tags.ts';

type Located = Pick<ObservedProfile, 'address' | 'azure' | 'refusal'>;

/** The status says where to look, so the resource group is listed only before a profile would be made. */
export async function locateProfile(world: World, object: TrafficManagerProfile): Promise<Located> {
  const { resourceGroup } = object.spec;
  const own = profileName(object);
  const at = (name: string, azure: ProfileRead): Located => ({ address: { resourceGroup, name }, azure });
  const missing = at(own, { state: 'missing' });
  if (!isResourceGroupName(resourceGroup)) return missing;

  const look = async (name: string): Promise<Located | undefined> => {
    const azure = await world.readAzureProfile({ resourceGroup, name });
    if (azure.state === 'failed') return at(name, azure);
    if (azure.state === 'missing' || (name !== own && !isOfNamesake(azure.profile, object))) return undefined;
    const refusal = await whyNotOurs(world, object, name, azure.profile);
    return refusal ? { ...at(name, { state: 'missing' }), refusal } : at(name, azure);
  };
  for (const name of new Set([lastProfileName(object) ?? own, own])) {
    const found = await look(name);
    if (found) return found;
  }
  // A backup may bring back an object that was being deleted. What its successor made is not its to delete.
  if (isDeleting(object)) return missing;
  const all = await world.listAzureProfiles(resourceGroup);
  if (!Array.isArray(all)) return at(own, { state: 'failed', failure: all });
  const name = all.find((one) => isOfNamesake(one, object))?.name?.toLowerCase();
  return (name && isShortName(name) ? await look(name) : undefined) ?? missing;
}

/** Only one object can have a name at a time, so an earlier one of that name on this hub has gone. */
function isOfNamesake(actual: AzureProfile, object: TrafficManagerProfile): boolean {
  const owner = tagOf(actual, OWNER_TAG);
  return (
    isProfileName(actual.name ?? '') &&
    sameText(actual.dnsConfig?.relativeName, relativeDnsName(object)) &&
    (owner ? owner === fullName(object.metadata) : sameText(actual.name, lastProfileName(object)))
  );
}

/** To follow the Azure profile's name in a sentence. */
async function whyNotOurs(
  world: World,
  object: TrafficManagerProfile,
  name: string,
  actual: AzureProfile,
): Promise<string | undefined> {
  const [hub, { hubId }] = [tagOf(actual, HUB_TAG), world.policy];
  const handOver = `set its tag ${HUB_TAG} to ${hubId ? quote(hubId) : "this hub's id"}`;
  if (hub) {
    // A command may not know the id, and then goes by what the functions last found.
    const isOurs = hubId
      ? sameText(hub, hubId)
      : conditionOf(object, 'Programmed')?.reason !== 'DNSNameNotAvailable';
    return isOurs
      ? undefined
      : `belongs to the hub ${quote(hub)}. If that is this hub, deployed again, set FLEETWIRE_HUB_ID to that id. To move the name here, ${handOver}`;
  }
  return name === profileName(object) || (await servesOurFleet(world, object, name, actual))
    ? undefined
    : `may be another hub's: no tag names its hub, and no endpoint leads to a service that is exported here. If it is this hub's, ${handOver}`;
}

/** A cluster is in one fleet, so its load balancer tells the hub. Beside a restored status, its name is enough. */
async function servesOurFleet(
  world: World,
  object: TrafficManagerProfile,
  name: string,
  { endpoints = [] }: AzureProfile,
): Promise<boolean> {
  const isInStatus = name === lastProfileName(object);
  for (const endpoint of endpoints) {
    const origin = originOf(endpoint);
    const service = origin && serviceInPart(origin.service, object.metadata.namespace);
    if (!service || !isNamespaceName(service.namespace) || !isShortName(service.name)) continue;
    const exports = (await readInEachApi(world, service, [origin.cluster])).flatMap((one) => one.exports);
    const spec = exportOf(origin.cluster, { exports })?.spec;
    if (spec && (isInStatus || leadsTo(endpoint, spec))) return true;
  }
  return isInStatus && !endpoints.some(originOf);
}
