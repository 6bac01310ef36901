import { checkEndpoints, completeEndpoint, completeEndpoints } from './endpoints.ts';
import { ArmError, badRequest, deletedReply, notFound, parseBody, type Reply } from './replies.ts';
import { keyOf, resourceId, sameText, type ResourceName } from './resources.ts';
import {
  DNS_ZONE,
  endpointSchema,
  isRelativeName,
  nameCheckSchema,
  partialSchema,
  PROFILE_TYPE,
  profileSchema,
  type EndpointKind,
  type ProfileSettings,
  type Endpoint,
} from './schemas.ts';
import {
  endpointResource,
  profileResource,
  type Profile,
  type ProfileResource,
  type Targets,
} from './wire.ts';

const MAX_PROFILES = 200;

export interface EndpointName {
  profile: ResourceName;
  kind: EndpointKind;
  name: string;
}

/** The subscription's profiles. A refused write changes nothing. */
export class TrafficManager {
  readonly #subscriptionId: string;
  readonly #targets: Targets;
  readonly #profiles = new Map<string, Profile>();

  constructor(subscriptionId: string, targets: Targets) {
    this.#subscriptionId = subscriptionId;
    this.#targets = targets;
  }

  findProfile(at: ResourceName): ProfileResource | undefined {
    const profile = this.#profiles.get(keyOf(at));
    return profile && profileResource(profile, this.#targets);
  }

  listProfiles(group?: string): Reply {
    const value = [...this.#profiles.values()]
      .filter((profile) => group === undefined || sameText(profile.group, group))
      .map((profile) => profileResource(profile, this.#targets));
    return { status: 200, body: { value } };
  }

  getProfile(at: ResourceName): Reply {
    return { status: 200, body: profileResource(this.#profile(at), this.#targets) };
  }

  putProfile(at: ResourceName, body: unknown): Reply {
    if (!/^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$/i.test(at.name)) {
      throw badRequest(`The profile name '${at.name}' must be 1 to 63 letters, digits, hyphens and dots.`);
    }
    const { tags, properties } = parseBody(profileSchema, body);
    const { endpoints: inputs, ...settings } = properties;
    const existing = this.#profiles.get(keyOf(at));
    if (existing) refuseRename(existing, settings);
    else this.#checkRoomFor(settings.dnsConfig.relativeName);

    const endpoints = completeEndpoints(inputs, this.#targets.ips);
    checkEndpoints(endpoints, settings, this.#targets.ips);

    const identity = existing ?? { ...at, id: resourceId(this.#subscriptionId, PROFILE_TYPE, at) };
    this.#profiles.set(keyOf(at), { ...identity, tags, settings, endpoints });
    return { ...this.getProfile(at), status: existing ? 200 : 201 };
  }

  patchProfile(at: ResourceName, body: unknown): Reply {
    const profile = this.#profile(at);
    const patch = parseBody(partialSchema, body);
    if ('endpoints' in patch.properties) {
      throw badRequest('The endpoints of a profile cannot be changed with PATCH.');
    }
    const { tags, properties } = parseBody(profileSchema, {
      location: 'global',
      tags: profile.tags,
      ...patch,
      properties: { ...profile.settings, ...patch.properties },
    });
    refuseRename(profile, properties);
    checkEndpoints(profile.endpoints, properties, this.#targets.ips);
    this.#profiles.set(keyOf(at), { ...profile, tags, settings: properties });
    return this.getProfile(at);
  }

  deleteProfile(at: ResourceName): Reply {
    return deletedReply(this.#profiles.delete(keyOf(at)));
  }

  checkName(body: unknown): Reply {
    const { name } = parseBody(nameCheckSchema, body);
    const refusal = !isRelativeName(name)
      ? { reason: 'Invalid', message: `The name '${name}' is not a valid DNS name.` }
      : this.#isTaken(name)
        ? { reason: 'AlreadyExists', message: takenMessage(name) }
        : undefined;
    return { status: 200, body: { name, type: PROFILE_TYPE, nameAvailable: !refusal, ...refusal } };
  }

  getEndpoint(at: EndpointName): Reply {
    const profile = this.#profile(at.profile);
    return { status: 200, body: endpointResource(requireEndpoint(profile, at), profile, this.#targets) };
  }

  putEndpoint(at: EndpointName, body: unknown): Reply {
    const profile = this.#profile(at.profile);
    const existing = findEndpoint(profile, at);
    const name = existing?.name ?? at.name;
    const input = parseBody(endpointSchema, { ...parseBody(partialSchema, body), name });
    if (input.kind !== at.kind) throw badRequest("The endpoint's type does not match the type in its path.");
    input.properties.priority ??= existing?.properties.priority;

    const endpoint = completeEndpoint(input, profile.endpoints, this.#targets.ips);
    const endpoints = existing
      ? profile.endpoints.map((other) => (other === existing ? endpoint : other))
      : [...profile.endpoints, endpoint];
    checkEndpoints(endpoints, profile.settings, this.#targets.ips);
    profile.endpoints = endpoints;
    return { ...this.getEndpoint(at), status: existing ? 200 : 201 };
  }

  patchEndpoint(at: EndpointName, body: unknown): Reply {
    const { properties } = requireEndpoint(this.#profile(at.profile), at);
    const patch = parseBody(partialSchema, body);
    return this.putEndpoint(at, { ...patch, properties: { ...properties, ...patch.properties } });
  }

  deleteEndpoint(at: EndpointName): Reply {
    const profile = this.#profile(at.profile);
    const existing = findEndpoint(profile, at);
    profile.endpoints = profile.endpoints.filter((endpoint) => endpoint !== existing);
    return deletedReply(existing !== undefined);
  }

  #profile(at: ResourceName): Profile {
    const profile = this.#profiles.get(keyOf(at));
    if (!profile) throw notFound(`${PROFILE_TYPE}/${at.name}`);
    return profile;
  }

  #isTaken(relativeName: string): boolean {
    return this.#profiles
      .values()
      .some(({ settings }) => sameText(settings.dnsConfig.relativeName, relativeName));
  }

  #checkRoomFor(relativeName: string): void {
    if (this.#isTaken(relativeName)) throw new ArmError(409, 'Conflict', takenMessage(relativeName));
    if (this.#profiles.size >= MAX_PROFILES) {
      throw badRequest(`A subscription can have at most ${MAX_PROFILES} Traffic Manager profiles.`);
    }
  }
}

function takenMessage(relativeName: string): string {
  return `Domain name ${relativeName}.${DNS_ZONE} already exists. Please choose a different DNS prefix.`;
}

function refuseRename({ settings }: Profile, { dnsConfig }: ProfileSettings): void {
  if (!sameText(settings.dnsConfig.relativeName, dnsConfig.relativeName)) {
    throw badRequest('The relative DNS name of a profile cannot be changed.');
  }
}

function findEndpoint({ endpoints }: Profile, { kind, name }: EndpointName): Endpoint | undefined {
  return endpoints.find((endpoint) => endpoint.kind === kind && sameText(endpoint.name, name));
}

function requireEndpoint(profile: Profile, at: EndpointName): Endpoint {
  const endpoint = findEndpoint(profile, at);
  if (!endpoint) throw notFound(`${PROFILE_TYPE}/${profile.name}/${at.kind}/${at.name}`);
  return endpoint;
}
