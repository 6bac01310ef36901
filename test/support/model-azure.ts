// Traffic Manager in memory, behind the adapter's interface and under the stand-in's rules. It shouts ids and types back, as Azure may.
import { checkEndpoints, completeEndpoint, completeEndpoints } from '../../infra/local/arm/endpoints.ts';
import { ArmError, parseBody } from '../../infra/local/arm/replies.ts';
import { endpointSchema, PROFILE_TYPE, profileSchema } from '../../infra/local/arm/schemas.ts';

export const refused = (status, message = 'No.') => ({
  cause: 'refused',
  status,
  message: `${status}: ${message}`,
});
export const passing = (status?, retryAfterMs?) => ({
  cause: 'passing',
  status,
  retryAfterMs,
  message: `${status ?? 'no answer'}: Later.`,
});

/** Every public IP exists, and has a DNS name. */
const EVERY_IP = {
  find: (id) => ({ location: 'westus', properties: { dnsSettings: { fqdn: `dns${id.toLowerCase()}` } } }),
};

const lastPart = (name) => name?.split('#').at(-1);

const parsed = ({ name, type, ...properties }) => parseBody(endpointSchema, { name, type, properties });

/** As the stand-in keeps it. One that a test put in by hand may have little but a name. */
const asStored = ({ name, type, ...properties }, index) => ({
  name,
  kind: /azureEndpoints$/i.test(type) ? 'azureEndpoints' : 'externalEndpoints',
  properties: { target: `${index}.example`, priority: -index, ...properties },
});

const asAnswered = ({ name, kind, properties }) => ({
  ...properties,
  name,
  id: `/ENDPOINTS/${name}`,
  type: `${PROFILE_TYPE}/${kind}`.toUpperCase(),
  targetResourceId: properties.targetResourceId?.toUpperCase(),
});

export class ModelAzure {
  readonly profiles = new Map();
  /** Such as `putEndpoint a`, by the last part of the endpoint's name. */
  writes: string[] = [];
  reads = 0;
  /** Gives the failure, if any, of `read`, `list` or a write. */
  fault: (call: string) => object | undefined = () => undefined;
  afterWrite: () => void = () => undefined;
  /** The writes that broke one of Azure's rules. */
  broken: string[] = [];
  /** Probe results other than Online, by the last part of the endpoint's name. */
  probes: Record<string, string | undefined> = {};

  ips: { id: string; address: string; hasDnsLabel: boolean }[] = [];
  ipCalls: string[] = [];

  readonly publicIps = {
    get: (id) => this.#readIps(`get ${id}`, (ips) => ips.find((ip) => ip.id === id)),
    list: ({ resourceGroup }) => this.#readIps(`list ${resourceGroup ?? '*'}`, (ips) => ips),
  };

  #readIps(call, pick) {
    this.ipCalls.push(call);
    return Promise.resolve(this.fault('ips') ?? pick(structuredClone(this.ips)));
  }

  /** The only profile. */
  get profile() {
    return [...this.profiles.values()][0];
  }

  /** One field of the only profile's endpoints, by the last part of each one's name. */
  each(field) {
    return Object.fromEntries(
      this.profile.endpoints.map((endpoint) => [lastPart(endpoint.name), endpoint[field]]),
    );
  }

  get weights() {
    return this.each('weight');
  }

  #probed(stored) {
    const profile = structuredClone(stored);
    for (const endpoint of profile?.endpoints ?? []) {
      const isOff = endpoint.endpointStatus === 'Disabled';
      endpoint.endpointMonitorStatus = isOff
        ? 'Disabled'
        : (this.probes[lastPart(endpoint.name)] ?? 'Online');
    }
    return profile;
  }

  readonly client = {
    read: ({ name }) => {
      this.reads++;
      const [failure, profile] = [this.fault('read'), this.#probed(this.profiles.get(name))];
      return Promise.resolve(
        failure ? { state: 'failed', failure } : profile ? { state: 'found', profile } : { state: 'missing' },
      );
    },
    list: () => {
      this.reads++;
      return Promise.resolve(
        this.fault('list') ?? [...this.profiles.values()].map((one) => this.#probed(one)),
      );
    },
    write: (write) => {
      const call = [write.verb, lastPart(write.name)].join(' ').trim();
      this.writes.push(call);
      const failure = this.fault(call) ?? this.#nameTaken(write) ?? this.#try(structuredClone(write));
      this.afterWrite();
      return Promise.resolve(failure);
    },
  };

  #nameTaken({ verb, profile, body }) {
    const isRival = ({ name, dnsConfig }) =>
      name !== profile.name && dnsConfig?.relativeName === body.dnsConfig.relativeName;
    return verb === 'createProfile' && [...this.profiles.values()].some(isRival)
      ? { cause: 'nameTaken', status: 409, message: '409: Taken.' }
      : undefined;
  }

  #try(write) {
    try {
      this.#apply(write);
      return undefined;
    } catch (error) {
      if (!(error instanceof ArmError)) throw error;
      this.broken.push(`${write.verb}: ${error.message}`);
      return refused(error.status, error.message);
    }
  }

  #apply({ verb, profile: { name: profileName }, name, body }) {
    const profile = this.profiles.get(profileName);
    const isNamed = (endpoint) => endpoint.name.toLowerCase() === name?.toLowerCase();
    const others = profile?.endpoints?.filter((endpoint) => !isNamed(endpoint)) ?? [];
    if (verb === 'deleteProfile') this.profiles.delete(profileName);
    else if (verb === 'deleteEndpoint') profile.endpoints = others;
    else if (verb === 'putEndpoint') {
      // The type is part of an endpoint's path, so one of another type is not replaced.
      const old = profile.endpoints.find(
        (one) => isNamed(one) && one.type.toUpperCase() === body.type.toUpperCase(),
      );
      const rest = profile.endpoints.filter((one) => one !== old).map(asStored);
      const endpoint = completeEndpoint(parsed({ priority: old?.priority, ...body }), rest, EVERY_IP);
      checkEndpoints([...rest, endpoint], profile, EVERY_IP);
      profile.endpoints = [...others, asAnswered(endpoint)];
    } else {
      const isPatch = verb === 'updateProfile';
      const dnsConfig = { ...body.dnsConfig, fqdn: `${body.dnsConfig.relativeName}.trafficmanager.net` };
      const next = {
        ...(isPatch && profile),
        ...body,
        dnsConfig,
        name: profileName,
        id: `/PROFILES/${profileName}`,
      };
      parseBody(profileSchema, {
        location: 'global',
        tags: next.tags,
        properties: { ...next, endpoints: [] },
      });
      const endpoints = isPatch
        ? others.map(asStored)
        : completeEndpoints(body.endpoints?.map(parsed) ?? [], EVERY_IP);
      checkEndpoints(endpoints, next, EVERY_IP);
      this.profiles.set(profileName, { ...next, endpoints: isPatch ? others : endpoints.map(asAnswered) });
    }
  }
}
