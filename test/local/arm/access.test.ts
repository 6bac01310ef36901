import { execFile } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { promisify } from 'node:util';
import { request } from 'undici';
import { beforeEach, expect, test } from 'vitest';
import {
  arm,
  call,
  certificate,
  clientWith,
  dispatcher,
  identityToken,
  network,
  profilePath,
  requests,
  startWithProfile,
  VERSION,
} from './stand-in.ts';

beforeEach(startWithProfile);

test('the certificate names both loopback hosts and is its own issuer', () => {
  const parsed = new X509Certificate(certificate.cert);
  expect(parsed.subjectAltName).toBe('IP Address:127.0.0.1, DNS:localhost');
  expect(parsed.checkIssued(parsed)).toBe(true);
});

test('the real ManagedIdentityCredential gets a token that ARM accepts', async () => {
  const script = `
      import { ManagedIdentityCredential } from '@azure/identity';
      console.log((await new ManagedIdentityCredential().getToken(process.argv[1])).token);`;
  // Nothing is inherited: workload identity or proxy variables would send the credential elsewhere.
  const env = { IDENTITY_ENDPOINT: arm.identity.endpoint, IDENTITY_HEADER: arm.identity.header };
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['--input-type=module', '--eval', script, `${arm.url}/.default`],
    { env, cwd: import.meta.dirname },
  );
  expect(arm.issuedTokens()).toContain(stdout.trim());
  await clientWith(stdout.trim()).profiles.get('rg', 'web');
  expect(requests).toMatchObject([{ caller: 'identity', status: 200 }]);
});

test('the identity endpoint wants its header and a resource', async () => {
  const status = async (query: string, header: string) => {
    const headers = { 'x-identity-header': header };
    const reply = await request(`${arm.identity.endpoint}?api-version=2019-08-01${query}`, {
      dispatcher,
      headers,
    });
    await reply.body.dump();
    return reply.statusCode;
  };
  expect(await status('&resource=any', 'wrong')).toBe(401);
  expect(await status('', arm.identity.header)).toBe(400);
});

test("a missing token, a wrong one and another resource's get 401", async () => {
  for (const token of ['', 'wrong', await identityToken('another-resource')]) {
    expect((await call('GET', profilePath() + VERSION, undefined, token)).status).toBe(401);
  }
  expect(requests.map(({ caller }) => caller)).toEqual(['unknown', 'unknown', 'unknown']);
});

test.each([
  ['MissingApiVersionParameter', 400, 'GET', () => profilePath()],
  ['InvalidApiVersionParameter', 400, 'GET', () => `${profilePath()}?api-version=2001-01-01`],
  ['SubscriptionNotFound', 404, 'GET', () => profilePath().replace(arm.subscriptionId, 'other') + VERSION],
  ['ResourceGroupNotFound', 404, 'GET', () => `${network('bad!')}/trafficmanagerprofiles${VERSION}`],
  ['ResourceNotFound', 404, 'GET', () => profilePath('other') + VERSION],
  ['InvalidResourceType', 400, 'GET', () => `${network()}/loadBalancers${VERSION}`],
  ['BadRequest', 400, 'GET', () => profilePath('%zz') + VERSION],
  ['MethodNotAllowed', 405, 'POST', () => profilePath() + VERSION],
])('%s is a %i', async (code, status, method, path) => {
  expect(await call(method, path())).toMatchObject({ status, body: { error: { code } } });
});

test('a body that is not JSON is refused', async () => {
  expect((await call('PUT', profilePath() + VERSION, '{')).status).toBe(400);
});
