import { describe, expect, test } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import {
  conditionIn,
  internalMemberCluster,
  member,
  memberManifests,
  N,
  serviceManifests,
  stateOf,
  withMeta,
} from '../support/manifests.ts';
import { Model } from '../support/model.ts';

const { service, serviceExport, slice, multiClusterService } = memberManifests('shop');
const KEY = 'fleet-member-a/a';
const ROLE = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name: 'fleetwire-writer' },
};
const agents = (state) => internalMemberCluster('a', state);

/** Cluster a both exports and imports. */
async function busyMember(spec?) {
  const model = new Model();
  const a = model.join('a', spec);
  a.apply(service(), slice(), serviceExport(), multiClusterService());
  await model.settled();
  const said = () =>
    model.hub
      .read(agents())
      .status?.agentStatus.map((entry) => `${entry.type} ${stateOf({ status: entry }, 'Joined')}`);
  return {
    model,
    a,
    said,
    records: () => model.hub.all().filter(({ apiVersion }) => apiVersion.startsWith(N)),
  };
}
const both = (state) => [`ServiceExportImportAgent ${state}`, `MultiClusterServiceAgent ${state}`];
const down = () => {
  throw new KubeError('connect ECONNREFUSED');
};

/** Follows "again after" as the queue would. */
async function runOut(model) {
  for (let turn = 0; turn < 50; turn++) {
    await model.settle();
    const outcome = await model.pass('member', KEY);
    if (outcome.type !== 'requeue_after') return model.settle();
    model.time += outcome.delayMs;
  }
  throw new Error('The member never finished leaving');
}

describe("KubeFleet's heartbeat", () => {
  test('IMC-1: both agents join and beat, the rest of the status survives, and there is one chain of timers', async () => {
    const { model, said } = await busyMember();
    const theirs = { resourceUsage: { cpu: '1' }, agentStatus: [{ type: 'MemberAgent', other: true }] };
    model.hub.apply({ ...agents('Join'), status: theirs });
    const { delayMs } = await model.pass('member', KEY);
    expect(Math.abs(delayMs - 60_000)).toBeLessThanOrEqual(3000);
    expect(said()).toEqual(['MemberAgent undefined', ...both('True/AgentJoined')]);
    expect(model.hub.read(agents()).status).toMatchObject({
      ...theirs,
      agentStatus: [theirs.agentStatus[0], {}, {}],
    });
    expect(await model.pass('member', KEY)).toEqual({ type: 'success' });

    model.time += delayMs;
    expect(await model.pass('member', KEY)).toMatchObject({ type: 'requeue_after' });
    expect(
      model.time - Date.parse(model.hub.read(agents()).status.agentStatus[1].lastReceivedHeartbeat),
    ).toBeLessThan(1000);
  });

  test('IMC-1: a timer that was lost is set again by a repeated pass, and by the resync', async () => {
    const { model } = await busyMember();
    model.hub.apply(agents('Join'));
    await model.settled();
    model.time += 10_000;
    expect(await model.pass('member', KEY, {}, { isRepeat: true })).toEqual({
      type: 'requeue_after',
      delayMs: 50_000,
    });
    expect([await model.resync(), model.hub.writes]).toMatchObject([[{ step: 'member', key: KEY }], []]);
  });

  test('IMC-1: none is sent for a cluster that cannot be reached, or that runs its own agents', async () => {
    const { model, a, said } = await busyMember();
    a.before = down;
    await model.pass('connection', `a:${KEY}`);
    model.hub.apply(agents('Join'), internalMemberCluster('z', 'Join'));
    await model.settle();
    expect([said(), model.hub.read(internalMemberCluster('z')).status]).toEqual([undefined, undefined]);
  });

  test('IMC-2, IMC-3, IMC-4, F-18: Leave deletes imports and exports, awaits them, and stops all until the next Join', async () => {
    const { model, a, said, records } = await busyMember();
    model.hub.apply(agents('Join'));
    await model.settle();
    const { lastReceivedHeartbeat } = model.hub.read(agents()).status.agentStatus[0];
    a.edit(multiClusterService(), ({ metadata }) => metadata.finalizers.push('example.com/hold'));
    model.time += 5000;
    model.hub.apply(agents('Leave'));
    await model.settle();
    expect(said()).toEqual(both('True/AgentJoined'));
    a.destroy(multiClusterService());
    await runOut(model);
    expect([said(), records(), a.all().map(({ kind }) => kind)]).toEqual([
      both('False/AgentLeft'),
      [],
      ['Service', 'EndpointSlice'],
    ]);
    expect(model.hub.read(agents()).status.agentStatus[0].lastReceivedHeartbeat).toBe(lastReceivedHeartbeat);

    a.apply(serviceExport());
    await model.settle();
    expect([records(), await model.resync()]).toEqual([[], []]);
    model.hub.apply(agents('Join'));
    await model.settle();
    await model.resync();
    await model.settle();
    expect(stateOf(a.read(serviceExport()), 'Conflict')).toBe('False/NoConflictFound');
  });

  test('IMC-5: with only the heartbeat on, nothing is exported, and Leave cleans nothing', async () => {
    const { model, a, said, records } = await busyMember({ heartbeatOnly: true });
    model.hub.apply(agents('Leave'));
    await runOut(model);
    expect([said(), records(), a.writes, a.all().length]).toEqual([both('False/AgentLeft'), [], [], 4]);
  });

  test('IMC-6: any other state does nothing', async () => {
    const { model } = await busyMember();
    model.hub.apply(agents('Other'));
    await model.settle();
    expect(model.hub.writes).toEqual([]);
  });
});

describe('deleting a Member', () => {
  test("RT-11: removes all that we made on both sides, and leaves the user's objects as they wrote them", async () => {
    const { model, a, records } = await busyMember();
    a.apply(withMeta(ROLE, { annotations: { 'fleetwire.dev/made-for': 'a' } }));
    model.hub.remove(member('a'));
    await runOut(model);
    expect([model.hub.read(member('a')), records(), a.writes.at(-1)]).toEqual([
      undefined,
      [],
      'delete ClusterRole fleetwire-writer',
    ]);
    expect(
      a.all().map(({ kind, metadata, status }) => [kind, metadata.finalizers ?? [], status ?? {}]),
    ).toEqual(
      ['Service', 'EndpointSlice', 'ServiceExport', 'MultiClusterService'].map((kind) => [kind, [], {}]),
    );
    expect(a.read(multiClusterService()).metadata.labels).toEqual({});
  });

  test('RBAC that join did not make is kept', async () => {
    const { model, a } = await busyMember();
    a.apply(ROLE);
    model.hub.remove(member('a'));
    await runOut(model);
    expect([model.hub.read(member('a')), a.all('ClusterRole').length]).toEqual([undefined, 1]);
  });

  test.for([
    ['is gone', down],
    [
      'fails our writes',
      (request) => {
        if (!/^(get|list)/.test(request)) throw new KubeError('the webhook is down', { status: 500 });
      },
    ],
  ])('a cluster that %s loses its records at once, and is given up on after the wait', async ([, before]) => {
    const { model, a, records } = await busyMember();
    a.before = before;
    model.hub.remove(member('a'));
    await model.settle();
    expect([records(), model.hub.read(member('a'))]).toEqual([[], expect.anything()]);
    model.time += 30_000;
    await model.pass('member', KEY);
    expect(model.hub.read(member('a'))).toBeUndefined();
  });
});

test("a Member that points at another member's cluster says so, does nothing there, and cleans nothing when deleted", async () => {
  const { model, a } = await busyMember();
  a.apply(withMeta(ROLE, { annotations: { 'fleetwire.dev/member': 'a' } }));
  model.members.set('twin', a);
  model.hub.apply(member('twin'));
  await model.pass('import', 'twin:shop/web');
  await model.settle();
  await model.resync();
  await model.settle();
  expect(stateOf(model.hub.read(member('twin')), 'Reachable')).toBe('False/WrongCluster');
  model.hub.remove(member('twin'));
  model.time += 30_000;
  await model.settle();
  expect([model.hub.read(member('twin')), a.writes]).toEqual([undefined, []]);
});

test('a right to write that is missing is named on the Member', async () => {
  const { model, a } = await busyMember();
  a.denied = ['create endpointslices'];
  expect(await model.pass('connection', `a:${KEY}`)).toMatchObject({ type: 'error', class: 'user' });
  expect(conditionIn(model.hub.read(member('a')), 'Reachable')).toMatchObject({
    reason: 'Forbidden',
    message: expect.stringContaining('create endpointslices'),
  });
});

test('a hub namespace with no Member belongs to its own agents, whatever a message says', async () => {
  const theirs = serviceManifests('shop');
  const model = await new Model(theirs.exported('z'), theirs.slice('z'), theirs.imported('z')).settled();
  for (const step of ['export', 'export-slice', 'import']) await model.pass(step, 'z:shop/web');
  await model.pass('import-slice', 'z:slice/z-shop-web');
  expect([model.hub.writes, await model.resync()]).toEqual([[], []]);
});

test('a member that cannot be read loses nothing in a resync, and does not keep another from being repaired', async () => {
  const { model, a } = await busyMember();
  const b = model.join('b');
  await model.settle();
  b.apply(service(), serviceExport());
  a.before = down;
  expect((await model.resync()).map(({ step, key }) => `${step} ${key}`).sort()).toEqual([
    `connection a:${KEY}`,
    'export b:shop/web',
  ]);
});
