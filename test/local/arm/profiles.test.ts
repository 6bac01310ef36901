import type { Profile } from '@azure/arm-trafficmanager';
import { beforeEach, expect, test } from 'vitest';
import {
  admin,
  arm,
  call,
  endpointNames,
  external,
  network,
  profile,
  PROFILE_TYPE,
  profilePath,
  putExternal,
  refusal,
  requests,
  startWithProfile,
  stored,
  VERSION,
} from './stand-in.ts';

beforeEach(startWithProfile);

test('are filled in, found in any case, and carry no ETag', async () => {
  const created = await admin.profiles.createOrUpdate('My-Group', 'Shop', profile('eu.Shop'));
  expect(created).toMatchObject({
    id: `${network('my-group')}/trafficManagerProfiles/Shop`,
    name: 'Shop',
    profileStatus: 'Enabled',
    dnsConfig: { fqdn: 'eu.shop.trafficmanager.net' },
    monitorConfig: {
      intervalInSeconds: 30,
      timeoutInSeconds: 10,
      toleratedNumberOfFailures: 3,
      profileMonitorStatus: 'Inactive',
    },
  });
  expect(await admin.profiles.createOrUpdate('MY-GROUP', 'SHOP', created)).toEqual(created);
  expect(requests.map(({ status }) => status)).toEqual([201, 200]);
  const { status, headers, body } = await call('GET', profilePath().toUpperCase() + VERSION);
  expect([status, headers.etag, body.etag]).toEqual([200, undefined, undefined]);
});

test('are listed by group and by subscription', async () => {
  await admin.profiles.createOrUpdate('other', 'shop', profile('shop'));
  expect((await admin.profiles.listByResourceGroup('OTHER').byPage().next()).value).toHaveLength(1);
  expect((await admin.profiles.listBySubscription().byPage().next()).value).toHaveLength(2);
});

test('PUT deletes the endpoints that it leaves out', async () => {
  await putExternal('old', external('old.example'));
  const endpoints = [external('new.example', { name: 'new' })];
  await admin.profiles.createOrUpdate('rg', 'web', profile('web', { endpoints }));
  expect(endpointNames()).toEqual(['new']);
  await admin.profiles.createOrUpdate('rg', 'web', profile('web'));
  expect(endpointNames()).toEqual([]);
});

test('PATCH keeps what it does not name, and replaces tags and nested objects whole', async () => {
  await putExternal('kept', external('kept.example'));
  await admin.profiles.update('rg', 'web', { tags: { a: '1' } });
  const patched = await admin.profiles.update('rg', 'web', {
    monitorConfig: { protocol: 'TCP', port: 443, intervalInSeconds: 10 },
  });
  expect(patched).toMatchObject({
    tags: { a: '1' },
    endpoints: [{ name: 'kept' }],
    dnsConfig: { ttl: 60 },
  });
  expect(patched.monitorConfig).toMatchObject({ timeoutInSeconds: 9 });
  expect(patched.monitorConfig?.path).toBeUndefined();
  expect((await admin.profiles.update('rg', 'web', { tags: { b: '2' } })).tags).toEqual({ b: '2' });
  await expect(admin.profiles.update('rg', 'web', { endpoints: [] })).rejects.toMatchObject(refusal(400));
  await expect(admin.profiles.update('rg', 'gone', {})).rejects.toMatchObject(refusal(404));
});

const http = { protocol: 'HTTP', port: 80, path: '/' };
const nineHeaders = Array.from({ length: 9 }, (_, i) => ({ name: `h${i}`, value: 'v' }));
test.each<[string, Profile]>([
  ['location', { location: 'westus' }],
  ['ttl', { dnsConfig: { relativeName: 'web' } }],
  ['cannot be changed', { dnsConfig: { relativeName: 'renamed', ttl: 60 } }],
  ['RFC 1123', { dnsConfig: { relativeName: 'a'.repeat(64), ttl: 60 } }],
  ['RFC 1123', { dnsConfig: { relativeName: 'a..b', ttl: 60 } }],
  ['tag name', { tags: { 'example.com/owner': 'me' } }],
  ['trafficRoutingMethod', { trafficRoutingMethod: 'Random' }],
  ['cannot have a path', { monitorConfig: { ...http, protocol: 'TCP' } }],
  ['need a path', { monitorConfig: { ...http, path: undefined } }],
  ['port', { monitorConfig: { ...http, port: 65536 } }],
  ['intervalInSeconds', { monitorConfig: { ...http, intervalInSeconds: 20 } }],
  ['timeoutInSeconds', { monitorConfig: { ...http, intervalInSeconds: 10, timeoutInSeconds: 10 } }],
  ['toleratedNumberOfFailures', { monitorConfig: { ...http, toleratedNumberOfFailures: 10 } }],
  ['customHeaders', { monitorConfig: { ...http, customHeaders: nineHeaders } }],
])('PUT and PATCH refuse: %s', async (text, change) => {
  const before = stored();
  const put = admin.profiles.createOrUpdate('rg', 'web', profile('web', change));
  await expect(put).rejects.toMatchObject(refusal(400, text));
  await expect(admin.profiles.update('rg', 'web', change)).rejects.toMatchObject(refusal(400, text));
  expect(stored()).toEqual(before);
});

test.each(['-web', 'we_b', 'a'.repeat(64)])('the name %s is refused', async (name) => {
  await expect(admin.profiles.createOrUpdate('rg', name, profile('free'))).rejects.toMatchObject(
    refusal(400),
  );
});

test('a DNS name is taken until its profile is deleted', async () => {
  const check = (name: string) =>
    admin.profiles.checkTrafficManagerNameAvailabilityV2({ name, type: PROFILE_TYPE.toLowerCase() });
  const rival = admin.profiles.createOrUpdate('other', 'rival', profile('WEB'));
  await expect(rival).rejects.toMatchObject(refusal(409, 'already exists'));
  expect(await check('Web')).toMatchObject({ nameAvailable: false, reason: 'AlreadyExists' });
  expect(await check('-')).toMatchObject({ nameAvailable: false, reason: 'Invalid' });
  await admin.profiles.delete('rg', 'web');
  await admin.profiles.delete('rg', 'web');
  expect(requests.slice(-2).map(({ status }) => status)).toEqual([200, 204]);
  expect(await check('web')).toMatchObject({ nameAvailable: true });
});

test('a subscription holds 200', async () => {
  for (let i = 1; i < 200; i++) await admin.profiles.createOrUpdate('rg', `p${i}`, profile(`p${i}`));
  const extra = admin.profiles.createOrUpdate('rg', 'extra', profile('extra'));
  await expect(extra).rejects.toMatchObject(refusal(400, 'at most 200'));
  await admin.profiles.createOrUpdate('rg', 'web', profile('web'));
});

test('profile() hands out a copy', () => {
  Object.assign(arm.profile('RG', 'WEB')?.tags ?? {}, { changed: 'yes' });
  expect(arm.profile('rg', 'web')?.tags).toEqual({});
});
