import type { Endpoint } from '@azure/arm-trafficmanager';
import { beforeEach, describe, expect, test } from 'vitest';
import {
  admin,
  arm,
  AZURE,
  call,
  endpointNames,
  EXTERNAL,
  external,
  network,
  profile,
  PROFILE_TYPE,
  profilePath,
  publicIp,
  putAzure,
  putExternal,
  refusal,
  requests,
  startWithProfile,
  stored,
  VERSION,
} from './stand-in.ts';

beforeEach(startWithProfile);

test('an Azure endpoint is filled in and answered in another case, its name aside', async () => {
  const id = await publicIp('East', '192.0.2.1', 'east');
  expect(await putAzure('fleet-1#Web#east', id)).toMatchObject({
    id: `${network()}/trafficManagerProfiles/web/azureEndpoints/fleet-1#Web#east`,
    name: 'fleet-1#Web#east',
    type: `${PROFILE_TYPE}/azureEndpoints`,
    targetResourceId: id.toLowerCase(),
    target: 'east.westus.cloudapp.azure.com',
    weight: 1,
    priority: 1,
    endpointMonitorStatus: 'Online',
  });
  expect(requests.at(-1)?.path).toBe(`${profilePath()}/AzureEndpoints/fleet-1#Web#east`);
  await putAzure('FLEET-1#WEB#EAST', id);
  expect(endpointNames()).toEqual(['fleet-1#Web#east']);
  await call('DELETE', id + VERSION);
  expect(stored()?.endpoints[0]?.properties.endpointMonitorStatus).toBe('Stopped');
});

test('an Azure endpoint needs a public IP with a DNS label', async () => {
  const id = await publicIp('bare', '192.0.2.1');
  await expect(putAzure('a', id)).rejects.toMatchObject(refusal(400, 'has no DNS name'));
  await expect(putAzure('a', `${id}-gone`)).rejects.toMatchObject(refusal(400, 'was not found'));
});

test('a target is refused twice, by id and by address, and beside another kind of target', async () => {
  const id = await publicIp('first', '192.0.2.1', 'first');
  await putAzure('a', id);
  const duplicate = refusal(400, 'Endpoint target must be unique');
  await expect(putAzure('b', id.toUpperCase())).rejects.toMatchObject(duplicate);
  await expect(putAzure('b', await publicIp('second', '192.0.2.1', 'second'))).rejects.toMatchObject(
    duplicate,
  );
  await expect(putExternal('b', external('192.0.2.9'))).rejects.toMatchObject(refusal(400, 'cannot mix'));
  await putExternal('b', external('b.example'));
  expect(stored()?.endpoints.map(({ properties }) => properties.priority)).toEqual([1, 2]);
});

test.each<[string, string, Endpoint]>([
  ['type', 'a', { type: undefined }],
  ['type', 'a', { type: 'ExternalEndpoints' }],
  ['type', 'a', { type: AZURE }],
  ['weight', 'a', { weight: 0 }],
  ['weight', 'a', { weight: 1001 }],
  ['target', 'a', { target: 'not a host' }],
  ['name', 'a/b', {}],
  ['name', 'a:b', {}],
  ['name', 'a'.repeat(261), {}],
])('a bad %s is refused (%#)', async (text, name, change) => {
  await expect(putExternal(name, external('a.example', change))).rejects.toMatchObject(refusal(400, text));
  expect(endpointNames()).toEqual([]);
});

test('PATCH keeps what PUT resets', async () => {
  await putExternal('a', external('a.example', { weight: 7 }));
  const patch = { type: EXTERNAL, endpointStatus: 'Disabled' };
  expect(await admin.endpoints.update('rg', 'web', 'ExternalEndpoints', 'a', patch)).toMatchObject({
    weight: 7,
    endpointMonitorStatus: 'Disabled',
  });
  await putExternal('a', external('a.example'));
  expect(await admin.endpoints.get('rg', 'web', 'ExternalEndpoints', 'A')).toMatchObject({
    weight: 1,
    endpointStatus: 'Enabled',
  });
});

test('DELETE gives 200, then 204, and 404 under a missing profile', async () => {
  await putExternal('a', external('a.example'));
  const remove = (name: string) => admin.endpoints.delete('rg', name, 'ExternalEndpoints', 'a');
  await remove('web');
  await remove('web');
  await expect(remove('gone')).rejects.toMatchObject(refusal(404));
  expect(requests.map(({ status }) => status)).toEqual([201, 200, 204, 404]);
});

test('a profile holds 200', async () => {
  const endpoints = Array.from({ length: 200 }, (_, i) => external(`e${i}.example`, { name: `e${i}` }));
  await admin.profiles.createOrUpdate('rg', 'web', profile('web', { endpoints }));
  await expect(putExternal('extra', external('extra.example'))).rejects.toMatchObject(refusal(400, '200'));
  await putExternal('e0', external('moved.example'));
});

describe('routing methods', () => {
  const range = (first: string, more: number | string) => ({
    subnets: [typeof more === 'number' ? { first, scope: more } : { first, last: more }],
  });
  const whole = (trafficRoutingMethod: string, endpoints: Endpoint[]) =>
    admin.profiles.createOrUpdate(
      'rg',
      'web',
      profile('web', { trafficRoutingMethod, maxReturn: 2, endpoints }),
    );

  test.each<[string, string, Endpoint, Endpoint, Endpoint]>([
    ['Priority', 'must be unique', { priority: 1 }, { priority: 1 }, { priority: 2 }],
    ['Performance', 'endpointLocation', { endpointLocation: 'westus' }, {}, { endpointLocation: 'westus' }],
    ['Geographic', 'geoMapping', { geoMapping: ['DE'] }, {}, { geoMapping: ['GEO-EU'] }],
    ['Geographic', 'mapped twice', { geoMapping: ['DE'] }, { geoMapping: ['de'] }, { geoMapping: ['WORLD'] }],
    ['Subnet', 'fallback', {}, {}, range('10.0.0.0', 8)],
    [
      'Subnet',
      'overlap',
      range('10.0.0.0', 8),
      range('9.0.0.0', '10.0.0.0'),
      range('9.0.0.0', '9.255.255.255'),
    ],
    ['Subnet', 'overlap', range('2001:db8::', 32), range('2001:DB8:ffff::', 48), range('2001:db9::', 48)],
    ['Subnet', 'first address', range('::', 0), range('10.0.0.1', 8), range('10.0.0.1', 32)],
    ['MultiValue', 'cannot mix', { target: '192.0.2.1' }, {}, { target: '2001:db8::1' }],
  ])('%s refuses by endpoint and by profile: %s', async (method, text, first, bad, good) => {
    const a = external('a.example', { name: 'a', ...first });
    await expect(whole(method, [a, external('b.example', { name: 'b', ...bad })])).rejects.toMatchObject(
      refusal(400, text),
    );
    await whole(method, [a]);
    await expect(putExternal('b', external('b.example', bad))).rejects.toMatchObject(refusal(400, text));
    await putExternal('b', external('b.example', good));
  });

  test.each(['Performance', 'Geographic', 'MultiValue'])(
    'PATCH does not change to %s over an endpoint that lacks its setting',
    async (method) => {
      await putExternal('a', external('a.example'));
      const patch = admin.profiles.update('rg', 'web', { trafficRoutingMethod: method, maxReturn: 2 });
      await expect(patch).rejects.toMatchObject(
        refusal(400, `With ${method} routing the endpoint 'a' needs`),
      );
    },
  );

  test('a PUT gives priorities to all or none, and MultiValue needs a maxReturn of at most 10', async () => {
    const endpoints = [
      external('a.example', { name: 'a', priority: 1 }),
      external('b.example', { name: 'b' }),
    ];
    await expect(whole('Weighted', endpoints)).rejects.toMatchObject(refusal(400, 'all endpoints or none'));
    for (const maxReturn of [undefined, 11]) {
      const patch = admin.profiles.update('rg', 'web', { trafficRoutingMethod: 'MultiValue', maxReturn });
      await expect(patch).rejects.toMatchObject(refusal(400, 'maxReturn'));
    }
  });
});

test('probe results are set by target, in process or over HTTP', async () => {
  await putAzure('a', await publicIp('east', '192.0.2.1', 'east'));
  const results = () => [
    stored()?.monitorConfig.profileMonitorStatus,
    stored()?.endpoints[0]?.properties.endpointMonitorStatus,
  ];
  const target = 'EAST.westus.cloudapp.azure.com';
  const heal = arm.setProbe({ target, result: 'Degraded' });
  expect(results()).toEqual(['Degraded', 'Degraded']);
  heal();
  expect(results()).toEqual(['Online', 'Online']);
  expect((await call('POST', '/probes', { target, result: 'Sick' })).status).toBe(400);
  await call('POST', '/probes', { target, result: 'CheckingEndpoint' });
  expect(results()).toEqual(['CheckingEndpoints', 'CheckingEndpoint']);
  await call('DELETE', '/probes');
  expect(results()).toEqual(['Online', 'Online']);
});

test('public IPs are read, listed by group and deleted', async () => {
  const id = await publicIp('east', '192.0.2.1', 'east');
  const list = async (group: string) =>
    (await call('GET', `${network(group)}/publicIPAddresses${VERSION}`)).body;
  const { body } = await call('GET', id.toUpperCase() + VERSION);
  expect(body).toMatchObject({ id, name: 'east', properties: { ipAddress: '192.0.2.1' } });
  expect([await list('RG'), await list('other')]).toEqual([{ value: [body] }, { value: [] }]);
  expect((await call('PUT', `${id}2${VERSION}`, body)).body.error.code).toBe('DnsRecordInUse');
  expect((await call('PUT', id + VERSION, { properties: { ipAddress: 'nope' } })).status).toBe(400);
  for (const status of [200, 204]) expect((await call('DELETE', id + VERSION)).status).toBe(status);
  expect((await call('GET', id + VERSION)).status).toBe(404);
});
