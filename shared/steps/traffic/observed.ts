// What a pass has read about a profile and its backends.
import { isDeleting } from '../../api/object.ts';
import type { TrafficManagerBackend, TrafficManagerProfile } from '../../api/traffic-manager.ts';
import type { AzureEndpoint, ProfileAddress, ProfileRead } from '../../azure/traffic-manager.ts';
import type { Failure } from '../../runtime/step/outcome.ts';
import type { Kept } from '../common/kept.ts';
import type { Exporters } from './exporters.ts';

export interface ObservedBackend {
  backend: TrafficManagerBackend;
  source: Exporters | { failure: Failure };
  /** The clusters of which the hub's word is in doubt. */
  kept: Kept[];
  /** Why some of them are, if it is the policies that cannot be relied on. */
  policyDoubt?: string | undefined;
  /** Why none of its endpoints may change yet. */
  awaitsPolicy?: string | undefined;
}

export interface ObservedProfile {
  object: TrafficManagerProfile;
  address: ProfileAddress;
  azure: ProfileRead;
  /** Why the Azure profile at that address, which has its DNS name, is not its own. `azure` is then missing. */
  refusal?: string;
  /** Deleting it, or its backends, leaves Azure as it is. */
  isRetained: boolean;
}

/** Undefined unless the profile is in Azure, and is to stay. */
export function liveEndpointsOf(
  profile: ObservedProfile | { failure: Failure } | undefined,
): AzureEndpoint[] | undefined {
  if (!profile || 'failure' in profile || isDeleting(profile.object)) return undefined;
  return profile.azure.state === 'found' ? (profile.azure.profile.endpoints ?? []) : undefined;
}
