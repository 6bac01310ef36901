// What an Azure profile's tags say about whose it is.
import type { AzureProfile } from '../../../azure/traffic-manager.ts';
import { sameText } from '../names.ts';

/** `namespace/name`. The reference and version 1 set no other. */
export const OWNER_TAG = 'networking.fleet.azure.com.trafficManagerProfile';
export const HUB_TAG = 'fleetwire.dev.hub';

export const tagOf = (profile: AzureProfile | undefined, tag: string): string | undefined =>
  Object.entries(profile?.tags ?? {}).find(([name]) => sameText(name, tag))?.[1];
