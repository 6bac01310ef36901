// A new ARM stand-in for each test, and the calls that the tests make to it.
import { TrafficManagerManagementClient, type Endpoint, type Profile } from '@azure/arm-trafficmanager';
import { Agent, request } from 'undici';
import { expect } from 'vitest';
import { startArm, type Arm, type ArmRequest } from '../../../infra/local/arm/index.ts';
import { loopbackCertificate } from '../../../infra/local/certificate.ts';

export const PROFILE_TYPE = 'Microsoft.Network/trafficManagerProfiles';
export const AZURE = `${PROFILE_TYPE}/AzureEndpoints`;
export const EXTERNAL = `${PROFILE_TYPE}/ExternalEndpoints`;
export const VERSION = '?api-version=2022-04-01';

export const certificate = await loopbackCertificate();
export let dispatcher: Agent;
export let arm: Arm;
export let admin: TrafficManagerManagementClient;
export let product: TrafficManagerManagementClient;
export let requests: ArmRequest[];

/** For `beforeEach`, which calls what it returns when the test is over. */
export async function startWithProfile() {
  dispatcher = new Agent({ connect: { ca: certificate.cert } });
  arm = await startArm(certificate);
  admin = clientWith(arm.token);
  product = clientWith(await identityToken(arm.url));
  await admin.profiles.createOrUpdate('rg', 'web', profile('web'));
  requests = [];
  arm.onRequest((seen) => requests.push(seen));
  return async () => {
    await arm.stop();
    await dispatcher.destroy();
  };
}

export function clientWith(token: string) {
  const credential = {
    getToken: () => Promise.resolve({ token, expiresOnTimestamp: Date.now() + 3_600_000 }),
  };
  const client = new TrafficManagerManagementClient(credential, arm.subscriptionId, {
    endpoint: arm.url,
    tlsOptions: { ca: certificate.cert },
    retryOptions: { maxRetries: 0 },
  });
  client.pipeline.removePolicy({ name: 'proxyPolicy' });
  return client;
}

export async function identityToken(resource: string) {
  const { body } = await request(`${arm.identity.endpoint}?api-version=2019-08-01&resource=${resource}`, {
    dispatcher,
    headers: { 'x-identity-header': arm.identity.header },
  });
  return ((await body.json()) as { access_token: string }).access_token;
}

export async function call(method: string, path: string, body?: unknown, token = arm.token) {
  const reply = await request(arm.url + path, {
    dispatcher,
    method,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
  const text = await reply.body.text();
  return { status: reply.statusCode, headers: reply.headers, body: text ? JSON.parse(text) : undefined };
}

export const network = (group = 'rg') =>
  `/subscriptions/${arm.subscriptionId}/resourceGroups/${group}/providers/Microsoft.Network`;
export const profilePath = (name = 'web') => `${network()}/trafficmanagerprofiles/${name}`;
export const stored = () => arm.profile('rg', 'web')?.properties;
export const endpointNames = () => stored()?.endpoints.map(({ name }) => name);
export const refusal = (statusCode: number, text = '') => ({
  statusCode,
  message: expect.stringContaining(text),
});
export const external = (target: string, more: Endpoint = {}) => ({ type: EXTERNAL, target, ...more });
export const putExternal = (name: string, endpoint: Endpoint, client = admin) =>
  client.endpoints.createOrUpdate('rg', 'web', 'ExternalEndpoints', name, endpoint);
export const putAzure = (name: string, targetResourceId: string) =>
  admin.endpoints.createOrUpdate('rg', 'web', 'AzureEndpoints', name, { type: AZURE, targetResourceId });

export function profile(relativeName: string, more: Profile = {}): Profile {
  return {
    location: 'global',
    trafficRoutingMethod: 'Weighted',
    dnsConfig: { relativeName, ttl: 60 },
    monitorConfig: { protocol: 'HTTP', port: 80, path: '/' },
    ...more,
  };
}

export async function publicIp(name: string, ipAddress: string, domainNameLabel?: string) {
  const id = `${network()}/publicIPAddresses/${name}`;
  const properties = { ipAddress, dnsSettings: { domainNameLabel } };
  expect((await call('PUT', `${id}?api-version=2024-05-01`, { properties })).status).toBe(201);
  return id;
}
