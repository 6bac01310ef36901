import { type Endpoint, type Profile, TrafficManagerManagementClient } from '@azure/arm-trafficmanager';
import type { TokenCredential } from '@azure/identity';
import * as z from 'zod';
import { isResourceGroupName, isShortName, quote } from '../api/names.ts';
import { redact } from '../api/redact.ts';

export type { Endpoint as AzureEndpoint, Profile as AzureProfile };

export interface ArmOptions {
  endpoint: string;
  subscriptionId: string;
  /** PEM, when the endpoint's certificate is not publicly trusted. */
  ca: string | undefined;
}

export interface ProfileAddress {
  resourceGroup: string;
  name: string;
}

export type EndpointType = 'AzureEndpoints' | 'ExternalEndpoints' | 'NestedEndpoints';

export type AzureWrite = { profile: ProfileAddress } & (
  | { verb: 'createProfile' | 'updateProfile'; body: Profile }
  | { verb: 'deleteProfile' }
  | { verb: 'putEndpoint'; type: EndpointType; name: string; body: Endpoint }
  | { verb: 'deleteEndpoint'; type: EndpointType; name: string }
);

/** Failures are values here, because planners turn them into conditions. */
export interface AzureFailure {
  /** `refused` needs someone to act; `passing` may succeed as it is. */
  cause: 'refused' | 'nameTaken' | 'passing';
  message: string;
  /** Absent when there was no HTTP answer. */
  status?: number;
  retryAfterMs?: number;
}

export type ProfileRead =
  { state: 'found'; profile: Profile } | { state: 'missing' } | { state: 'failed'; failure: AzureFailure };

interface CallOptions {
  abortSignal: AbortSignal;
  requestOptions: { timeout: number };
}

const TIMEOUT_MS = 30_000;

const restError = z.object({
  statusCode: z.number(),
  code: z.string().optional(),
  response: z.object({ headers: z.custom<{ get(name: string): string | undefined }>() }).optional(),
});

export class TrafficManager {
  readonly #client: TrafficManagerManagementClient;
  #token: string | undefined;

  constructor({ endpoint, subscriptionId, ca }: ArmOptions, credential: TokenCredential) {
    const remembering: TokenCredential = {
      getToken: async (scopes, options) => {
        const token = await credential.getToken(scopes, options);
        this.#token = token?.token;
        return token;
      },
    };
    this.#client = new TrafficManagerManagementClient(remembering, subscriptionId, {
      endpoint,
      tlsOptions: ca === undefined ? undefined : { ca },
      // The SDK would sleep between tries; we retry by scheduled message.
      retryOptions: { maxRetries: 0 },
      userAgentOptions: { userAgentPrefix: 'fleetwire' },
    });
  }

  async read(address: ProfileAddress, signal: AbortSignal): Promise<ProfileRead> {
    const path = profilePath(address);
    try {
      return { state: 'found', profile: await this.#client.profiles.get(...path, callOptions(signal)) };
    } catch (error) {
      const failure = this.#describe(error);
      return isGone(failure) ? { state: 'missing' } : { state: 'failed', failure };
    }
  }

  /** The first page only, so a profile that is not in it may still exist. */
  async list(resourceGroup: string, signal: AbortSignal): Promise<Profile[] | AzureFailure> {
    const group = checked(resourceGroup, isResourceGroupName);
    const profiles: Profile[] = [];
    try {
      for await (const profile of this.#client.profiles.listByResourceGroup(group, callOptions(signal))) {
        profiles.push(profile);
      }
      return profiles;
    } catch (error) {
      return this.#describe(error);
    }
  }

  /** Undefined on success. Deleting what is already gone is success. */
  async write(write: AzureWrite, signal: AbortSignal): Promise<AzureFailure | undefined> {
    const call = this.#call(write, callOptions(signal));
    try {
      await call;
      return undefined;
    } catch (error) {
      const failure = this.#describe(error);
      if (write.verb.startsWith('delete') && isGone(failure)) return undefined;
      const nameTaken =
        write.verb === 'createProfile' &&
        failure.status === 409 &&
        (await this.#isTaken(write.body, failure, signal));
      return nameTaken ? { ...failure, cause: 'nameTaken' } : failure;
    }
  }

  #call(write: AzureWrite, options: CallOptions): Promise<unknown> {
    const { profiles, endpoints } = this.#client;
    const path = profilePath(write.profile);
    switch (write.verb) {
      case 'createProfile':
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
    return this.#client.profiles.checkTrafficManagerNameAvailabilityV2(name, callOptions(signal)).then(
      ({ nameAvailable }) => nameAvailable === false,
      // A role held on one resource group may not ask. Any other failure leaves the cause open.
      (error: unknown) => this.#describe(error).status === 403,
    );
  }

  #describe(error: unknown): AzureFailure {
    const message = redact(error instanceof Error ? error.message : String(error), this.#token);
    const answer = restError.safeParse(error).data;
    if (!answer) return { cause: 'passing', message: `no answer from Azure: ${message}` };
    const status = answer.statusCode;
    return {
      cause: status >= 400 && status < 500 && ![408, 409, 429].includes(status) ? 'refused' : 'passing',
      message: `${[status, answer.code].join(' ').trim()}: ${message}`,
      status,
      retryAfterMs: Number(answer.response?.headers.get('retry-after')) * 1000 || undefined,
    };
  }
}

function callOptions(abortSignal: AbortSignal): CallOptions {
  return { abortSignal, requestOptions: { timeout: TIMEOUT_MS } };
}

// A wrong subscription id is a 404 too, and must not pass for proof that a resource is gone.
function isGone({ status, message }: AzureFailure): boolean {
  return status === 404 && !message.startsWith('404 SubscriptionNotFound');
}

// The SDK checks no name: deleting the endpoint ".." would delete its profile.
function checked(name: string, isValid: (name: string) => boolean): string {
  if (!isValid(name)) throw new RangeError(`${quote(name)} cannot be part of an Azure resource id`);
  return name;
}

function profilePath({ resourceGroup, name }: ProfileAddress): [string, string] {
  return [checked(resourceGroup, isResourceGroupName), checked(name, isShortName)];
}

function isEndpointName(name: string): boolean {
  return /^[^<>*%$:\\?+/]{1,260}$/.test(name) && !/^\.+$/.test(name);
}
