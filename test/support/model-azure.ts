// Traffic Manager in memory, behind the adapter's interface. It shouts ids and types back, as Azure may.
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

export class ModelAzure {
  readonly profiles = new Map();
  /** Such as `putEndpoint a`, by the last part of the endpoint's name. */
  writes: string[] = [];
  reads = 0;
  /** Gives the failure, if any, of `read`, `list` or a write. */
  fault: (call: string) => object | undefined = () => undefined;
  afterWrite: () => void = () => undefined;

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

  /** The only profile's weights, by the last part of each endpoint's name. */
  get weights() {
    return Object.fromEntries(
      this.profile.endpoints.map(({ name, weight }) => [name.split('#').at(-1), weight]),
    );
  }

  readonly client = {
    read: ({ name }) => {
      this.reads++;
      const [failure, profile] = [this.fault('read'), structuredClone(this.profiles.get(name))];
      return Promise.resolve(
        failure ? { state: 'failed', failure } : profile ? { state: 'found', profile } : { state: 'missing' },
      );
    },
    list: () => {
      this.reads++;
      return Promise.resolve(this.fault('list') ?? structuredClone([...this.profiles.values()]));
    },
    write: (write) => {
      const call = [write.verb, write.name?.split('#').at(-1)].join(' ').trim();
      this.writes.push(call);
      const failure = this.fault(call) ?? this.#apply(structuredClone(write));
      this.afterWrite();
      return Promise.resolve(failure);
    },
  };

  #apply({ verb, profile: { name: profileName }, name, body }) {
    const profile = this.profiles.get(profileName);
    const others =
      profile?.endpoints?.filter((endpoint) => endpoint.name.toLowerCase() !== name?.toLowerCase()) ?? [];
    if (verb === 'deleteProfile') this.profiles.delete(profileName);
    else if (verb === 'deleteEndpoint') profile.endpoints = others;
    else if (verb === 'putEndpoint') {
      const targetResourceId = body.targetResourceId.toUpperCase();
      if (others.some((other) => other.targetResourceId === targetResourceId))
        return refused(400, 'Endpoint target must be unique');
      if (!(body.weight >= 1 && body.weight <= 1000)) return refused(400, 'Weight out of range');
      const answer = {
        id: `/ENDPOINTS/${name}`,
        type: body.type.toUpperCase(),
        targetResourceId,
        target: `dns${body.targetResourceId}`,
      };
      profile.endpoints = [...others, { ...body, ...answer }];
    } else {
      const dnsConfig = { ...body.dnsConfig, fqdn: `${body.dnsConfig.relativeName}.trafficmanager.net` };
      const kept = verb === 'updateProfile' ? profile : { endpoints: [] };
      this.profiles.set(profileName, {
        ...kept,
        ...body,
        dnsConfig,
        name: profileName,
        id: `/PROFILES/${profileName}`,
      });
    }
    return undefined;
  }
}
