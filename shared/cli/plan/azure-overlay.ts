// Azure as the user can read it, with writes that stay in memory.
import type { Arm, AzureFailure } from '../../azure/arm.ts';
import { PublicIps } from '../../azure/public-ips.ts';
import {
  type AzureProfile,
  type AzureWrite,
  type ProfileAddress,
  type ProfileRead,
  TrafficManager,
} from '../../azure/traffic-manager.ts';
import { azureSnapshot } from '../../runtime/resync/snapshot.ts';
import type { Systems } from '../../runtime/engine/systems.ts';
import { nameOf, sameText } from '../../steps/traffic/names.ts';
import { isEnabled } from '../../steps/traffic/rules.ts';
import { listSignal } from '../inspect/session.ts';

/** For what only Azure's answer will tell. */
export const UNKNOWN = '(known afterwards)';

export interface AzureEdit {
  write: AzureWrite;
  before: object | undefined;
}

/** A planner would put the user's own failure to read in a condition, which the functions will not. */
const unreadable = ({ message }: AzureFailure): never => {
  throw new Error(`Azure cannot be read: ${message}`);
};

export class AzureOverlay {
  readonly edits: AzureEdit[] = [];
  readonly #profiles = new Map<string, AzureProfile | undefined>();
  readonly #connect: (() => Arm) | undefined;
  #clients: { profiles: ReturnType<typeof azureSnapshot>; ips: PublicIps } | undefined;

  /** `connect` is called only if a planner needs Azure. Without it, Azure starts with no profile. */
  constructor(connect?: () => Arm) {
    this.#connect = connect;
  }

  /** By name, those that were read or written, as they would be now. */
  profiles(): Map<string, AzureProfile | undefined> {
    return new Map(this.#profiles);
  }

  readonly trafficManager: Systems['trafficManager'] = {
    read: async (address): Promise<ProfileRead> => {
      const profile = await this.#profile(address);
      return profile ? { state: 'found', profile } : { state: 'missing' };
    },
    // Only says which profile to read, so the writes need not show in it.
    list: async (resourceGroup) => {
      if (!this.#connect) return [];
      const profiles = await this.#azure().profiles.listAzureProfiles(resourceGroup);
      return Array.isArray(profiles) ? profiles : unreadable(profiles);
    },
    write: async (write) => {
      const profile = await this.#profile(write.profile);
      const before =
        'name' in write ? profile?.endpoints?.find(({ name }) => sameText(name, write.name)) : profile;
      this.edits.push({ write, before });
      this.#profiles.set(write.profile.name, applied(write, profile));
      return undefined;
    },
  };

  readonly publicIps: Systems['publicIps'] = {
    // So that all Services of a resource group share one list.
    get: () => Promise.resolve(undefined),
    list: async (scope, signal) => {
      const ips = await this.#azure().ips.list(scope, signal);
      return Array.isArray(ips) ? ips : unreadable(ips);
    },
  };

  #azure(): { profiles: ReturnType<typeof azureSnapshot>; ips: PublicIps } {
    if (this.#clients) return this.#clients;
    if (!this.#connect) throw new Error('Azure is not read');
    const arm = this.#connect();
    return (this.#clients = {
      profiles: azureSnapshot(new TrafficManager(arm), listSignal()),
      ips: new PublicIps(arm),
    });
  }

  async #profile(address: ProfileAddress): Promise<AzureProfile | undefined> {
    if (this.#connect && !this.#profiles.has(address.name)) {
      const read = await this.#azure().profiles.readAzureProfile(address);
      if (read.state === 'failed') unreadable(read.failure);
      this.#profiles.set(address.name, read.state === 'found' ? read.profile : undefined);
    }
    return this.#profiles.get(address.name);
  }
}

function applied(write: AzureWrite, profile: AzureProfile | undefined): AzureProfile | undefined {
  const endpoints = profile?.endpoints ?? [];
  switch (write.verb) {
    case 'deleteProfile':
      return undefined;
    case 'replaceProfile': {
      const changed = write.parts.reduce<AzureProfile | undefined>(
        (result, part) => applied(part, result),
        profile,
      );
      return applied(
        { ...write, verb: 'updateProfile', body: { ...write.body, endpoints: changed?.endpoints } },
        profile,
      );
    }
    case 'createProfile':
    case 'updateProfile': {
      const dnsConfig = { ...write.body.dnsConfig, fqdn: profile?.dnsConfig?.fqdn ?? UNKNOWN };
      return { id: UNKNOWN, name: write.profile.name, endpoints, ...profile, ...write.body, dnsConfig };
    }
    case 'deleteEndpoint':
      return { ...profile, endpoints: endpoints.filter((one) => !sameText(nameOf(one), write.name)) };
    case 'putEndpoint': {
      const old = endpoints.find((one) => sameText(nameOf(one), write.name));
      const { id = UNKNOWN, target = UNKNOWN } = old ?? {};
      const probed = old && isEnabled(old) ? old.endpointMonitorStatus : undefined;
      const endpointMonitorStatus = isEnabled(write.body) ? (probed ?? UNKNOWN) : 'Disabled';
      const next = {
        id,
        name: write.name,
        target,
        endpointMonitorStatus,
        ...(JSON.parse(JSON.stringify(write.body)) as object),
      };
      return { ...profile, endpoints: [...endpoints.filter((one) => one !== old), next] };
    }
  }
}
