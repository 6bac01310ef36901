// Two GETs through the Traffic Manager client's pipeline: the network SDK is 66 MB.
import { createPipelineRequest, RestError } from '@azure/core-rest-pipeline';
import * as z from 'zod';
import { isResourceGroupName, isSubscriptionId } from '../api/names.ts';
import { type Arm, type AzureFailure, checked, isGone, TIMEOUT_MS } from './arm.ts';

export interface PublicIp {
  id: string;
  address: string | undefined;
  hasDnsLabel: boolean;
}

export interface IpScope {
  /** Our own, when absent. */
  subscriptionId: string | undefined;
  /** The whole subscription, when absent. */
  resourceGroup: string | undefined;
}

const API_VERSION = '2024-05-01';
const RESOURCES = 'providers/Microsoft.Network/publicIPAddresses';
const MAX_PAGES = 100;

const publicIp = z
  .object({
    id: z.string(),
    properties: z
      .object({
        ipAddress: z.string().nullish(),
        dnsSettings: z.object({ domainNameLabel: z.string().nullish() }).nullish(),
      })
      .nullish(),
  })
  .transform(({ id, properties }): PublicIp => ({
    id,
    address: properties?.ipAddress ?? undefined,
    hasDnsLabel: Boolean(properties?.dnsSettings?.domainNameLabel),
  }));
const page = z.object({ value: z.array(publicIp), nextLink: z.string().nullish() });
const errorBody = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

export class PublicIps {
  readonly #arm: Arm;

  constructor(arm: Arm) {
    this.#arm = arm;
  }

  /** Undefined if it does not exist, or if this is not the id of a public IP. */
  async get(id: string, signal: AbortSignal): Promise<PublicIp | AzureFailure | undefined> {
    const pattern = new RegExp(
      `^/subscriptions/([^/]+)/resourceGroups/([^/]+)/${RESOURCES}/(\\w[\\w.-]*)$`,
      'i',
    );
    const [, subscriptionId = '', resourceGroup = '', name = ''] = pattern.exec(id) ?? [];
    if (!isSubscriptionId(subscriptionId) || !isResourceGroupName(resourceGroup)) return undefined;
    try {
      return publicIp.parse(
        await this.#read(this.#url({ subscriptionId, resourceGroup }, `/${name}`), signal),
      );
    } catch (error) {
      const failure = this.#arm.describe(error);
      return isGone(failure) ? undefined : failure;
    }
  }

  async list(scope: IpScope, signal: AbortSignal): Promise<PublicIp[] | AzureFailure> {
    let url: URL | undefined = this.#url(scope);
    const all: PublicIp[] = [];
    try {
      for (let pages = 0; url; pages++) {
        // The token goes with the request, so a link is followed only within Resource Manager.
        if (pages === MAX_PAGES || url.origin !== new URL(this.#arm.options.endpoint).origin) {
          throw new Error('the list of public IPs does not end, or goes on at another host');
        }
        const { value, nextLink }: z.output<typeof page> = page.parse(await this.#read(url, signal));
        all.push(...value);
        url = nextLink ? new URL(nextLink) : undefined;
      }
      return all;
    } catch (error) {
      return this.#arm.describe(error);
    }
  }

  #url({ subscriptionId = this.#arm.options.subscriptionId, resourceGroup }: IpScope, rest = ''): URL {
    const group =
      resourceGroup === undefined ? '' : `/resourceGroups/${checked(resourceGroup, isResourceGroupName)}`;
    const path = `/subscriptions/${checked(subscriptionId, isSubscriptionId)}${group}/${RESOURCES}${rest}`;
    return new URL(`${this.#arm.options.endpoint}${path}?api-version=${API_VERSION}`);
  }

  async #read(url: URL, abortSignal: AbortSignal): Promise<unknown> {
    const request = createPipelineRequest({ url: url.href, abortSignal, timeout: TIMEOUT_MS });
    const response = await this.#arm.client.sendRequest(request);
    const body: unknown =
      response.headers.get('content-type')?.includes('json') && JSON.parse(response.bodyAsText ?? '');
    if (response.status === 200) return body;
    const { code, message = 'no details' } = errorBody.safeParse(body).data?.error ?? {};
    throw new RestError(message, { code, statusCode: response.status, response });
  }
}
