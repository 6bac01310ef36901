// Stored profiles and endpoints as Azure shows them. Nothing is probed: what could be online is online.
import type { Endpoint } from './endpoints.ts';
import type { PublicIps } from './public-ips.ts';
import type { ResourceName } from './resources.ts';
import { DNS_ZONE, PROFILE_TYPE, type ProfileSettings } from './schemas.ts';

export interface Profile extends ResourceName {
  id: string;
  tags: Record<string, string>;
  settings: ProfileSettings;
  endpoints: Endpoint[];
}

type ProfileMonitorStatus = 'Online' | 'Inactive' | 'Disabled';
type EndpointMonitorStatus = ProfileMonitorStatus | 'Stopped' | 'Unmonitored';

export interface EndpointResource {
  id: string;
  name: string;
  type: string;
  properties: Endpoint['properties'] & { endpointMonitorStatus: EndpointMonitorStatus };
}

export interface ProfileResource {
  id: string;
  name: string;
  type: string;
  location: 'global';
  tags: Record<string, string>;
  properties: ProfileSettings & {
    dnsConfig: { fqdn: string };
    monitorConfig: { profileMonitorStatus: ProfileMonitorStatus };
    endpoints: EndpointResource[];
  };
}

export function profileResource(profile: Profile, ips: PublicIps): ProfileResource {
  const { id, name, tags, settings } = profile;
  const endpoints = profile.endpoints.map((endpoint) => endpointResource(endpoint, profile, ips));
  const fqdn = `${settings.dnsConfig.relativeName.toLowerCase()}.${DNS_ZONE}`;
  return {
    id,
    name,
    type: PROFILE_TYPE,
    location: 'global',
    tags,
    properties: {
      ...settings,
      dnsConfig: { ...settings.dnsConfig, fqdn },
      monitorConfig: { ...settings.monitorConfig, profileMonitorStatus: profileStatus(settings, endpoints) },
      endpoints,
    },
  };
}

export function endpointResource(endpoint: Endpoint, profile: Profile, ips: PublicIps): EndpointResource {
  const { name, kind, properties } = endpoint;
  const liveTarget = properties.targetResourceId
    ? ips.find(properties.targetResourceId)?.properties.dnsSettings?.fqdn
    : properties.target;
  return {
    id: `${profile.id}/${kind}/${name}`,
    name,
    type: `${PROFILE_TYPE}/${kind}`,
    properties: {
      ...properties,
      target: liveTarget ?? properties.target,
      endpointMonitorStatus: endpointStatus(endpoint, profile.settings, liveTarget !== undefined),
    },
  };
}

function profileStatus(settings: ProfileSettings, endpoints: EndpointResource[]): ProfileMonitorStatus {
  if (settings.profileStatus === 'Disabled') return 'Disabled';
  const statuses = endpoints.map((endpoint) => endpoint.properties.endpointMonitorStatus);
  return statuses.includes('Online') || statuses.includes('Unmonitored') ? 'Online' : 'Inactive';
}

function endpointStatus(
  { properties }: Endpoint,
  settings: ProfileSettings,
  targetExists: boolean,
): EndpointMonitorStatus {
  if (settings.profileStatus === 'Disabled') return 'Inactive';
  if (properties.endpointStatus === 'Disabled') return 'Disabled';
  if (!targetExists) return 'Stopped';
  return properties.alwaysServe === 'Enabled' ? 'Unmonitored' : 'Online';
}
