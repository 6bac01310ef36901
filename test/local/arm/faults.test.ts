import type { TrafficManagerManagementClient } from '@azure/arm-trafficmanager';
import { beforeEach, expect, test } from 'vitest';
import {
  admin,
  arm,
  call,
  endpointNames,
  EXTERNAL,
  external,
  identityToken,
  product,
  profile,
  profilePath,
  putExternal,
  refusal,
  requests,
  startWithProfile,
  VERSION,
} from './stand-in.ts';

beforeEach(startWithProfile);

test('hit only the identity, on the method and path given, until removed', async () => {
  const remove = arm.addFault({ method: 'put', path: 'X#DENIED', status: 403 });
  const put = (client: TrafficManagerManagementClient) =>
    putExternal('x#denied', external('a.example'), client);
  await expect(put(product)).rejects.toMatchObject({ statusCode: 403, code: 'AuthorizationFailed' });
  expect(endpointNames()).toEqual([]);
  await putExternal('allowed', external('b.example'), product);
  await put(admin);
  await product.endpoints.get('rg', 'web', 'ExternalEndpoints', 'x#denied');
  remove();
  await put(product);
});

test('run out in order, and latency hides none', async () => {
  arm.addFault({ delayMs: 1 });
  arm.addFault({ times: 2, status: 429, code: 'Slow', message: 'Later', retryAfterSeconds: 7 });
  arm.addFault({ times: 1, status: 503 });
  const token = await identityToken(arm.url);
  const get = () => call('GET', profilePath() + VERSION, undefined, token);
  expect(await get()).toMatchObject({
    headers: { 'retry-after': '7' },
    body: { error: { code: 'Slow', message: 'Later' } },
  });
  for (const status of [429, 503, 200]) expect((await get()).status).toBe(status);
});

test.each([
  ['request', []],
  ['reply', ['a']],
] as const)('drop the %s', async (drop, names) => {
  arm.addFault({ drop });
  await expect(putExternal('a', external('a.example'), product)).rejects.toMatchObject({
    code: 'ECONNRESET',
  });
  expect(endpointNames()).toEqual(names);
  expect(requests).toMatchObject([{ method: 'PUT', status: undefined }]);
});

test('a slow write makes others to its profile conflict, and stop() does not wait for it', async () => {
  arm.addFault({ delayMs: 3_600_000 });
  const slow = putExternal('slow', external('slow.example'), product).catch((error: unknown) => error);
  await expect
    .poll(async () => (await call('PATCH', profilePath('WEB') + VERSION, {})).body.error?.message)
    .toMatch(/^Conflicting changes were detected/);
  await admin.profiles.get('rg', 'web');
  await admin.profiles.createOrUpdate('rg', 'other', profile('other'));
  await arm.stop();
  expect(await slow).toBeInstanceOf(Error);
});

test('are set and cleared over HTTP by the administrator alone', async () => {
  expect((await call('POST', '/faults', { status: 500 }, await identityToken(arm.url))).status).toBe(403);
  expect((await call('POST', '/faults', { status: 500 }, '')).status).toBe(401);
  for (const bad of [{}, { staus: 500 }, { status: 500, drop: 'reply' }]) {
    expect((await call('POST', '/faults', bad)).status).toBe(400);
  }
  expect((await call('POST', '/faults', { status: 500 })).status).toBe(204);
  await expect(product.profiles.get('rg', 'web')).rejects.toMatchObject(refusal(500));
  await call('DELETE', '/faults');
  await product.profiles.get('rg', 'web');
});

test('a listener sees the state that each request left, until it unsubscribes', async () => {
  const counts: unknown[] = [];
  const unsubscribe = arm.onRequest(() => counts.push(endpointNames()?.length));
  await Promise.all(['a', 'b', 'c'].map((name) => putExternal(name, external(`${name}.example`))));
  unsubscribe();
  await admin.profiles.get('rg', 'web');
  expect(counts).toEqual([1, 2, 3]);
  expect(requests[0]).toMatchObject({ caller: 'admin', body: { type: EXTERNAL } });
});
