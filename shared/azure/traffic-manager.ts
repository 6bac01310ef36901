import type { Endpoint, Profile } from '@azure/arm-trafficmanager';
import { isResourceGroupName, isShortName } from '../api/names.ts';
import { type Arm, type AzureFailure, checked, isGone, TIMEOUT_MS } from './arm.ts';

export type { Endpoint as AzureEndpoint, Profile as AzureProfile };

export interface ProfileAddress {
  resourceGroup: string;
  name: string;
}

export type EndpointType = 'AzureEndpoints' | 'ExternalEndpoints' | 'NestedEndpoints';

export type EndpointWrite = { profile: ProfileAddress; type: EndpointType; name: string } & (
  { verb: 'putEndpoint'; body: Endpoint } | { verb: 'deleteEndpoint' }
);

export type AzureWrite =
  | EndpointWrite
  | ({ profile: ProfileAddress } & (
      | { verb: 'createProfile' | 'updateProfile'; body: Profile }
      /** The profile with all its endpoints, in one call. `parts` are the changes to endpoints that it makes. */
      | { verb: 'replaceProfile'; body: Profile; parts: EndpointWrite[] }
      | { verb: 'deleteProfile' }
    ));

export type ProfileRead =
  { state: 'found'; profile: Profile } | { state: 'missing' } | { state: 'failed'; failure: AzureFailure };

interface CallOptions {
  abortSignal: AbortSignal;
  requestOptions: { timeout: number };
}

export class TrafficManager {
  readonly #arm: Arm;

  constructor(arm: Arm) {
    this.#arm = arm;
  }

  async read(address: ProfileAddress, signal: AbortSignal): Promise<ProfileRead> {
    const path = profilePath(address);
    try {
      return { state: 'found', profile: await this.#arm.client.profiles.get(...path, callOptions(signal)) };
    } catch (error) {
      const failure = this.#arm.describe(error);
      return isGone(failure) ? { state: 'missing' } : { state: 'failed', failure };
    }
  }

  /** The first page only, so a profile that is not in it may still exist. */
  async list(resourceGroup: string, signal: AbortSignal): Promise<Profile[] | AzureFailure> {
    const group = checked(resourceGroup, isResourceGroupName);
    return this.#collect(this.#arm.client.profiles.listByResourceGroup(group, callOptions(signal)));
  }

  /** Those of the subscription that the caller may read. */
  listAll(signal: AbortSignal): Promise<Profile[] | AzureFailure> {
    return this.#collect(this.#arm.client.profiles.listBySubscription(callOptions(signal)));
  }

  async #collect(listing: AsyncIterable<Profile>): Promise<Profile[] | AzureFailure> {
    const profiles: Profile[] = [];
    try {
      for await (const profile of listing) profiles.push(profile);
      return profiles;
    } catch (error) {
      const failure = this.#arm.describe(error);
      return isGone(failure) ? [] : failure;
    }
  }

  /** Undefined on success. Deleting what is already gone is success. */
  async write(write: AzureWrite, signal: AbortSignal): Promise<AzureFailure | undefined> {
    const call = this.#call(write, callOptions(signal));
    try {
      await call;
      return undefined;
    } catch (error) {
      const failure = this.#arm.describe(error);
      if (write.verb.startsWith('delete') && isGone(failure)) return undefined;
      const nameTaken =
        write.verb === 'createProfile' &&
        failure.status === 409 &&
        (await this.#isTaken(write.body, failure, signal));
      return nameTaken ? { ...failure, cause: 'nameTaken' } : failure;
    }
  }

  #call(write: AzureWrite, options: CallOptions): Promise<unknown> {
    const { profiles, endpoints } = this.#arm.client;
    const path = profilePath(write.profile);
    switch (write.verb) {
      case 'createProfile':
      case 'replaceProfile':
        return profiles.createOrUpdate(...path, write.body, options);
      case 'updateProfile':
        // A PUT would delete every endpoint that it leaves out.
        return profiles.update(...path, write.body, options);
      case 'deleteProfile':
        return profiles.delete(...path, options);
      case 'putEndpoint':
        return endpoints.createOrUpdate(
          ...path,
          write.type,
          checked(write.name, isEndpointName),
          write.body,
          options,
        );
      case 'deleteEndpoint':
        return endpoints.delete(...path, write.type, checked(write.name, isEndpointName), options);
    }
  }

  // Azure answers 409 both for a taken DNS name and for overlapping writes.
  async #isTaken(profile: Profile, conflict: AzureFailure, signal: AbortSignal): Promise<boolean> {
    if (conflict.message.includes('Conflicting changes')) return false;
    const name = { name: profile.dnsConfig?.relativeName, type: 'microsoft.network/trafficmanagerprofiles' };
    return this.#arm.client.profiles.checkTrafficManagerNameAvailabilityV2(name, callOptions(signal)).then(
      ({ nameAvailable }) => nameAvailable === false,
      // A role held on one resource group may not ask. Any other failure leaves the cause open.
      (error: unknown) => this.#arm.describe(error).status === 403,
    );
  }
}

function callOptions(abortSignal: AbortSignal): CallOptions {
  return { abortSignal, requestOptions: { timeout: TIMEOUT_MS } };
}

function profilePath({ resourceGroup, name }: ProfileAddress): [string, string] {
  return [checked(resourceGroup, isResourceGroupName), checked(name, isShortName)];
}

function isEndpointName(name: string): boolean {
  return /^[^<>*%$:\\?+/]{1,260}$/.test(name) && !/^\.+$/.test(name);
}
