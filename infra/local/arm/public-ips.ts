import { z } from 'zod';
import { ArmError, badRequest, deletedReply, notFound, parseBody, type Reply } from './replies.ts';
import { resourceId, sameText, tagsSchema, type ResourceName } from './resources.ts';

const TYPE = 'Microsoft.Network/publicIPAddresses';

const publicIpSchema = z.looseObject({
  location: z.string().min(1).default('westus'),
  tags: tagsSchema.optional(),
  properties: z
    .looseObject({
      ipAddress: z.union([z.ipv4(), z.ipv6()], { error: 'must be an IP address' }).optional(),
      dnsSettings: z
        .object({
          domainNameLabel: z
            .string()
            .regex(/^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/, 'must be a lower-case DNS label')
            .optional(),
        })
        .optional(),
    })
    .default({}),
});

export interface PublicIpResource {
  id: string;
  name: string;
  type: string;
  location: string;
  properties: {
    provisioningState: 'Succeeded';
    ipAddress?: string;
    dnsSettings?: { domainNameLabel: string; fqdn: string };
  };
}

export class PublicIps {
  readonly #subscriptionId: string;
  readonly #byId = new Map<string, { group: string; resource: PublicIpResource }>();

  constructor(subscriptionId: string) {
    this.#subscriptionId = subscriptionId;
  }

  find(id: string): PublicIpResource | undefined {
    return this.#byId.get(id.toLowerCase())?.resource;
  }

  list(group: string | undefined): Reply {
    const inGroup = [...this.#byId.values()].filter((entry) => !group || sameText(entry.group, group));
    return { status: 200, body: { value: inGroup.map((entry) => entry.resource) } };
  }

  get(at: ResourceName): Reply {
    const resource = this.find(this.#idOf(at));
    if (!resource) throw notFound(`${TYPE}/${at.name}`);
    return { status: 200, body: resource };
  }

  put(at: ResourceName, body: unknown): Reply {
    if (!/^[a-z0-9]([\w.-]{0,78}\w)?$/i.test(at.name)) {
      throw badRequest(`The public IP address name '${at.name}' is invalid.`);
    }
    const given = parseBody(publicIpSchema, body);
    const existing = this.find(this.#idOf(at));
    const id = existing?.id ?? this.#idOf(at);
    const location = given.location.toLowerCase().replaceAll(' ', '');
    const label = given.properties.dnsSettings?.domainNameLabel;
    const dnsSettings = label
      ? { domainNameLabel: label, fqdn: `${label}.${location}.cloudapp.azure.com` }
      : undefined;
    if (dnsSettings) this.#refuseTakenName(dnsSettings.fqdn, id);
    const resource: PublicIpResource = {
      ...given,
      id,
      name: existing?.name ?? at.name,
      type: TYPE,
      location,
      properties: { ...given.properties, provisioningState: 'Succeeded', dnsSettings },
    };
    this.#byId.set(id.toLowerCase(), { group: at.group, resource });
    return { status: existing ? 200 : 201, body: resource };
  }

  delete(at: ResourceName): Reply {
    return deletedReply(this.#byId.delete(this.#idOf(at).toLowerCase()));
  }

  #idOf(at: ResourceName): string {
    return resourceId(this.#subscriptionId, TYPE, at);
  }

  #refuseTakenName(fqdn: string, id: string): void {
    for (const { resource } of this.#byId.values()) {
      if (resource.id !== id && resource.properties.dnsSettings?.fqdn === fqdn) {
        throw new ArmError(400, 'DnsRecordInUse', `DNS record ${fqdn} is already used by another public IP.`);
      }
    }
  }
}
