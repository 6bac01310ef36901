import { describe, expect, test } from 'vitest';
import { checkOrphans } from '../../shared/cli/doctor/orphans.ts';
import { TrafficManagerBackend, TrafficManagerProfile } from '../../shared/api/traffic-manager.ts';
import { N, namespace, serviceManifests, stateOf, withMeta } from '../support/manifests.ts';
import { passing } from '../support/model-azure.ts';
import { Model, reasonsOf } from '../support/model.ts';
import { backend, change, each, key, lb, only, profile, says } from '../support/traffic.ts';

const HUB_TAG = 'fleetwire.dev.hub';
const RETAIN = { deletionPolicy: 'Retain' };

const serving = (profileSpec = {}, backendSpec = {}) =>
  new Model(profile(profileSpec), backend(backendSpec), lb('a'), lb('b')).settled();

/** The objects go with no finalizer run. Gives them as a backup has them. */
async function lose(model, ...manifests) {
  const saved = manifests.map((manifest) => model.hub.read(manifest));
  for (const manifest of manifests) model.hub.destroy(manifest);
  await model.settled();
  return saved;
}

const fromGit = ({ apiVersion, kind, metadata: { namespace, name }, spec }) => ({
  apiVersion,
  kind,
  metadata: { namespace, name },
  spec,
});
const fromBackup = (saved) => {
  const { annotations, finalizers } = saved.metadata;
  return withMeta({ ...fromGit(saved), status: saved.status }, { annotations, finalizers });
};

const lists = (model) => model.hub.requests.filter((request) => request.startsWith('list TrafficManager'));
const moved = (cluster) =>
  lb(cluster, 1, { publicIPResourceID: '/ip/new', loadBalancer: { ip: '192.0.2.1' } });
const programmed = (model) => says(model, profile(), 'Programmed');

describe('an object that comes back with a new uid', () => {
  const settings = {
    Weighted: { weight: 10 },
    Priority: each({ a: { priority: 2 }, b: { priority: 1 } }),
    Performance: {},
    Geographic: each({ a: { regions: ['DE'] }, b: { regions: ['WORLD'] } }),
    Subnet: each({ a: { subnets: ['10.0.0.0/8'] } }),
    MultiValue: { target: 'IP' },
  };
  const orders = [[profile], [backend], [profile, backend], [backend, profile]];

  test.for(Object.keys(settings))('takes over with no write to Azure under %s', async (routingMethod) => {
    const start = await serving({ routingMethod }, settings[routingMethod]);
    for (const [order, restore] of orders.flatMap((one) => [fromGit, fromBackup].map((how) => [one, how]))) {
      const model = start.fork();
      for (const saved of await lose(model, ...order.map((manifest) => manifest())))
        expect(await change(model, restore(saved))).toEqual([]);
      expect(model.azure.profiles).toEqual(start.azure.profiles);
      expect(says(model, backend(), 'Accepted')).toBe('True/Accepted: 2 endpoints accepted.');
      expect(await model.resync()).toEqual([]);

      expect(await change(model, moved('a'))).toEqual(['putEndpoint a']);
      expect([lists(model), model.azure.reads, model.azure.broken]).toEqual([[], 2, []]);
      model.hub.remove(backend());
      await model.settle();
      expect(model.azure.weights).toEqual({});
      model.hub.remove(profile());
      await model.settle();
      expect(model.azure.profiles.size).toBe(0);
    }
  });

  test('says so, and catches up with what changed meanwhile', async () => {
    const model = await serving();
    await lose(model, profile(), backend());
    await change(model, moved('a'), lb('b', 0), lb('c'));
    expect(await change(model, profile(), backend())).toEqual([
      'putEndpoint a',
      'putEndpoint c',
      'deleteEndpoint b',
    ]);
    expect(reasonsOf(model.hub).filter((reason) => reason === 'TookOver')).toHaveLength(2);
  });

  test('and so does the first object, when an old backup brings it back after its successors', async () => {
    const model = await serving();
    const first = await lose(model, profile(), backend());
    model.azure.profiles.clear();
    await change(model, profile(), backend());
    await lose(model, profile(), backend());
    expect(await change(model, ...first)).toEqual([]);
    expect(model.hub.read(profile())).toMatchObject({
      metadata: { uid: first[0].metadata.uid },
      status: { resourceID: model.azure.profile.id },
    });
    expect(await change(model, moved('b'))).toEqual(['putEndpoint b']);
  });

  test('makes nothing while the resource group cannot be listed', async () => {
    const model = await serving();
    await lose(model, profile());
    model.azure.fault = (call) => (call === 'list' ? passing(500) : undefined);
    expect([await change(model, profile()), programmed(model)]).toEqual([
      [],
      expect.stringMatching(/^Unknown/),
    ]);
  });

  test('backends of one service each get their own, and one with no weight takes none', async () => {
    const backends = [backend({ weight: 0 }, 'idle'), backend(only('b'), 'second'), backend(only('a'))];
    const model = await new Model(profile(), ...backends, lb('a'), lb('b')).settled();
    await lose(model, ...backends);
    for (const one of backends) expect(await change(model, one)).toEqual([]);
    model.hub.remove(backends[1]);
    expect(await change(model)).toEqual(['deleteEndpoint b']);
  });
});

describe('what is not its own', () => {
  test("a live backend's endpoints stay with it, though a copy of it is all that the message names", async () => {
    const model = await serving();
    await change(model, ...(await lose(model, backend())).map(fromGit));
    const copy = withMeta(fromBackup(model.hub.read(backend())), { name: 'copy' });
    model.hub.apply(copy);
    await model.pass('traffic', key, { [`trafficmanagerbackends.${N}`]: ['shop/copy'] });
    expect(says(model, copy, 'Accepted')).toContain('have the same target');
    model.hub.remove(copy);
    expect([await change(model), model.azure.weights]).toEqual([[], { a: 1, b: 1 }]);
  });

  test.for([true, false])('a copy in another namespace gets nothing (original lost: %s)', async (isLost) => {
    const model = await serving({ dnsConfig: { relativeName: 'shop' } });
    const copy = withMeta(fromBackup(model.hub.read(profile())), { namespace: 'copy' });
    if (isLost) await lose(model, profile());
    const before = structuredClone(model.azure.profiles);
    await change(model, namespace('copy'), copy);
    expect(stateOf(model.hub.read(copy), 'Programmed')).toBe('False/DNSNameNotAvailable');
    model.hub.remove(copy);
    await model.settle();
    expect(model.azure.profiles).toEqual(before);
  });

  test.for([
    ['Git', fromGit],
    ['a backup', fromBackup],
    ['a copy of its storage', (saved) => saved],
  ])("another hub's profile is neither changed nor deleted by an object from %s", async ([, restore]) => {
    const model = await serving();
    const saved = await lose(model, profile(), backend());
    model.policy.hubId = 'second-hub';
    expect(await change(model, moved('a'), ...saved.map(restore))).toEqual([]);
    expect(programmed(model)).toMatch(/^False\/DNSNameNotAvailable: .*hub "this-hub".* to "second-hub"/);

    const handedOver = model.fork();
    handedOver.azure.profile.tags[HUB_TAG] = 'second-hub';
    await handedOver.resync();
    expect(await change(handedOver)).toEqual(['putEndpoint a']);

    model.hub.remove(backend(), profile());
    expect([await change(model), model.hub.read(profile())]).toEqual([[], undefined]);
  });

  test.for([
    ['leads to our load balancer', fromGit, [], true],
    ['leads elsewhere', fromGit, [moved('a'), lb('b', 1, { publicIPResourceID: '/ip/other' })], false],
    ['is in the status, with our clusters', fromBackup, [moved('a'), moved('b')], true],
  ])('one with no tag for its hub, which %s', async ([, restore, exports, isTaken]) => {
    const model = await serving();
    model.azure.profile.tags = { [`${N}.trafficManagerProfile`]: key };
    expect(await model.resync()).toEqual([]);
    const [saved] = await lose(model, profile(), backend());
    expect(await change(model, ...exports, restore(saved))).toEqual(isTaken ? ['updateProfile'] : []);
    expect(model.azure.profile.tags[HUB_TAG]).toBe(isTaken ? 'this-hub' : undefined);
    expect(programmed(model)).toMatch(isTaken ? /^True/ : /may be another hub's/);
  });

  test('nor does a status that was copied from an older hub with other clusters prove anything', async () => {
    const older = await serving();
    older.azure.profile.tags = { [`${N}.trafficManagerProfile`]: key };
    const model = await new Model(namespace('other'), lb('c')).settled();
    model.azure.profiles.set(older.azure.profile.name, older.azure.profile);
    expect(await change(model, fromBackup(older.hub.read(profile())), backend())).toEqual([]);
    expect(programmed(model)).toContain("may be another hub's");
  });
});

describe('deletions that leave Azure alone', () => {
  test.for([[[backend, profile]], [[profile, backend]]])(
    'Retain, in either order, and applying them again takes over (%#)',
    async ([order]) => {
      const model = await serving(RETAIN);
      model.azure.fault = () => passing(500);
      for (const manifest of order) {
        model.hub.remove(manifest());
        expect([await change(model), model.hub.read(manifest())]).toEqual([[], undefined]);
      }
      model.azure.fault = () => undefined;
      expect(await change(model, backend(), profile(RETAIN))).toEqual([]);
      expect(await change(model, backend({ weight: 0 }))).toEqual(['deleteEndpoint a', 'deleteEndpoint b']);
    },
  );

  test.for([
    [profile, TrafficManagerProfile],
    [backend, TrafficManagerBackend],
  ])('the deletion of a CRD (%#)', async ([manifest, { plural }]) => {
    const model = await serving();
    model.hub.deletingCrds = [`${plural}.${N}`];
    model.hub.remove(manifest());
    expect([await change(model), model.hub.read(manifest())]).toEqual([[], undefined]);
    expect(reasonsOf(model.hub)).toEqual(['Retained']);
  });
});

test('doctor lists the orphaned profiles and endpoints of this hub, and only those', async () => {
  const other = serviceManifests('shop', 'other');
  const model = await serving(RETAIN, only('a'));
  await change(model, other.profile(), backend(only('b'), 'second'));
  const orphans = () =>
    checkOrphans([...model.azure.profiles.values()], {
      profiles: model.hub.all('TrafficManagerProfile').map((one) => TrafficManagerProfile.schema.parse(one)),
      backends: model.hub.all('TrafficManagerBackend').map((one) => TrafficManagerBackend.schema.parse(one)),
      hubId: undefined,
    }).flatMap(({ cause, text, mend }) => (cause ? `${cause}: ${text}. ${mend}` : []));
  await change(model, ...(await lose(model, profile(), backend())).map(fromGit));
  expect(orphans()).toEqual([]);

  await lose(model, other.profile(), backend({}, 'second'));
  expect(orphans().sort()).toEqual([
    expect.stringMatching(
      /^OrphanedEndpoint: .*cluster b in TrafficManagerProfile shop\/web.*endpoint delete/,
    ),
    expect.stringMatching(/^OrphanedProfile: .*shop-other\.trafficmanager\.net.*updates\. .*"shop\/other"/),
  ]);
  [...model.azure.profiles.values()].find(({ endpoints }) => endpoints.length === 0).tags[HUB_TAG] =
    'second-hub';
  expect(orphans()).toHaveLength(1);
});
