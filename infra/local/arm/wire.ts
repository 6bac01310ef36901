// Stored profiles and endpoints as Azure shows them.
import type { IpLookup } from './endpoints.ts';
import type { Probe, Probes } from './probes.ts';
import type { ResourceName } from './resources.ts';
import { DNS_ZONE, type Endpoint, PROFILE_TYPE, type ProfileSettings } from './schemas.ts';

export interface Profile extends ResourceName {
  id: string;
  tags: Record<string, string>;
  settings: ProfileSettings;
  endpoints: Endpoint[];
}

/** What endpoints point at. */
export interface Targets {
  ips: IpLookup;
  probes: Probes;
}

type ProfileMonitorStatus = 'Online' | 'Degraded' | 'CheckingEndpoints' | 'Inactive' | 'Disabled';
type EndpointMonitorStatus = Probe['result'] | 'Inactive' | 'Disabled' | 'Stopped' | 'Unmonitored';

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

export function profileResource(profile: Profile, targets: Targets): ProfileResource {
  const { id, name, tags, settings } = profile;
  const endpoints = profile.endpoints.map((endpoint) => endpointResource(endpoint, profile, targets));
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

export function endpointResource(
  endpoint: Endpoint,
  profile: Profile,
  { ips, probes }: Targets,
): EndpointResource {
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
      endpointMonitorStatus: endpointStatus(
        endpoint,
        profile.settings,
        liveTarget === undefined ? undefined : probes.resultFor(liveTarget),
      ),
    },
  };
}

function profileStatus(settings: ProfileSettings, endpoints: EndpointResource[]): ProfileMonitorStatus {
  if (settings.profileStatus === 'Disabled') return 'Disabled';
  const statuses = endpoints.map((endpoint) => endpoint.properties.endpointMonitorStatus);
  if (statuses.includes('Degraded')) return 'Degraded';
  if (statuses.includes('Online') || statuses.includes('Unmonitored')) return 'Online';
  return statuses.includes('CheckingEndpoint') ? 'CheckingEndpoints' : 'Inactive';
}

function endpointStatus(
  { properties }: Endpoint,
  settings: ProfileSettings,
  /** Undefined when the target is gone. */
  probed: Probe['result'] | undefined,
): EndpointMonitorStatus {
  if (settings.profileStatus === 'Disabled') return 'Inactive';
  if (properties.endpointStatus === 'Disabled') return 'Disabled';
  if (!probed) return 'Stopped';
  return properties.alwaysServe === 'Enabled' ? 'Unmonitored' : probed;
}
