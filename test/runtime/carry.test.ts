// An endpoint change is carried through its three steps by one invocation, and the relay only checks that it arrived.
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import { CARRY_MS } from '../../shared/runtime/engine/carry.ts';
import { memberManifests, namespace, serviceManifests } from '../support/manifests.ts';
import { Pipeline } from '../support/pipeline.ts';

const { service, serviceExport, standardExport, standardImport, summary, slice, multiClusterService } =
  memberManifests('shop');

const SERVICE_NAME = 'kubernetes.io/service-name';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] }));
afterEach(() => void vi.useRealTimers());

async function fleetOf(exported = serviceExport, asks = [multiClusterService()]) {
  const model = new Pipeline();
  model.policy.importPolicy = 'shared';
  const [a, b, c] = ['a', 'b', 'c'].map((name) => model.join(name));
  a.apply(service(), exported(), slice(['10.0.0.1']));
  for (const importer of [b, c]) importer.apply(namespace('shop'), ...asks);
  await model.settled();
  return { model, a, b, c };
}

const reached = (cluster) =>
  cluster.all('EndpointSlice').flatMap(({ endpoints }) => endpoints.flatMap(({ addresses }) => addresses));

describe.for([
  ['', () => fleetOf()],
  ['standard-', () => fleetOf(standardExport, [])],
])('%sexport-slice', ([prefix, start]) => {
  test('one message takes a change to every importer, and no other follows', async () => {
    const { model, a, b, c } = await start();
    a.apply(slice(['10.0.0.2']));
    await model.handle(1);
    expect([reached(b), reached(c)]).toEqual([['10.0.0.2'], ['10.0.0.2']]);
    await model.settle();
    expect(model.handled).toEqual([`${prefix}export-slice`]);
  });

  test.for([
    ['the hub', 'distribute', ({ model }) => model.hub, 'update EndpointSliceImport fleet-member-b'],
    ['an importer', `${prefix}import-slice`, ({ b }) => b, 'update EndpointSlice '],
  ])('when %s fails the carried write, the relay wakes %s', async ([, step, failing, write]) => {
    const fleet = await start();
    const { model, a, b } = fleet;
    failing(fleet).before = (request) => {
      if (request.startsWith(write)) throw new KubeError('down', { status: 500 });
    };
    a.apply(slice(['10.0.0.2']));
    await model.handle(1);
    failing(fleet).before = () => undefined;
    expect([reached(b), reached(fleet.c), model.inbox]).toEqual([['10.0.0.1'], ['10.0.0.2'], []]);
    vi.advanceTimersByTime(CARRY_MS);
    expect(model.inbox).toMatchObject([{ step }]);
    await model.settle();
    expect(reached(b)).toEqual(['10.0.0.2']);
  });

  test('a slow importer gets a message of its own at once, and nobody waits for it', async () => {
    const { model, a, b, c } = await start();
    vi.spyOn(model.limiter, 'isQuick').mockImplementation((name) => name !== 'b');
    a.apply(slice(['10.0.0.2']));
    await model.handle(1);
    expect([b.requests, reached(c)]).toEqual([[], ['10.0.0.2']]);
    await model.handle(1);
    expect(reached(b)).toEqual(['10.0.0.2']);
  });
});

test.for([
  [10, 1000],
  [300, 2400],
  [4000, 5000],
])('a pass that took %i ms to read carries for %i ms', async ([readingMs, carryingMs]) => {
  const { model, a } = await fleetOf();
  let now = performance.now();
  const spies = [
    vi.spyOn(performance, 'now').mockImplementation(() => now),
    vi.spyOn(AbortSignal, 'timeout'),
  ];
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  a.apply(slice(['10.0.0.2']));
  a.before = () => {
    a.before = () => undefined;
    now += readingMs;
  };
  await model.handle(1);
  expect(spies[1]).toHaveBeenCalledWith(carryingMs);
});

test('nothing is carried past a write that fails', async () => {
  const { model, a, b } = await fleetOf();
  model.hub.before = (request) => {
    if (request.startsWith('update EndpointSliceExport')) throw new KubeError('down', { status: 500 });
  };
  a.apply(slice(['10.0.0.2']));
  await model.handle(1);
  expect([model.hub.writes, b.writes]).toEqual([[], []]);
});

test('a carried pass creates nothing', async () => {
  const { model, a, b } = await fleetOf(standardExport, []);
  a.apply(slice(['10.0.0.2']));
  b.remove(...b.all('EndpointSlice'));
  await model.handle(1);
  expect(b.writes).toEqual([]);
  await model.settle();
  expect(reached(b)).toEqual(['10.0.0.2']);
});

test.for([
  ['carried', true],
  ['sent to a slow importer', false],
])(
  'a change that is %s leaves the slice with a Service whose new name cannot be had',
  async ([, isQuick]) => {
    const { model, a, b } = await fleetOf(standardExport, []);
    b.edit(standardImport(), ({ metadata }) => {
      metadata.annotations['multicluster.kubernetes.io/derived-service'] = 'Not a name';
    });
    await model.settled();
    vi.spyOn(model.limiter, 'isQuick').mockReturnValue(isQuick);
    const tiedTo = () => b.all('EndpointSlice').map(({ metadata }) => metadata.labels[SERVICE_NAME]);
    a.apply(slice(['10.0.0.2']));
    while (await model.handle(1)) expect(tiedTo()).toEqual(['derived-web']);
    expect(reached(b)).toEqual(['10.0.0.2']);
  },
);

describe('a carried pass changes only endpoints, since a newer pass may have outdated what else it read', () => {
  const zoned = (address) => slice([], { endpoints: [{ addresses: [address], zone: 'west-1' }] });

  test.for([
    [
      'ports',
      'distribute',
      ({ model }) => model.hub,
      ({ model }) => model.hub.edit(summary, ({ status }) => (status.clusters[0].ports = ['other'])),
    ],
    [
      'hints',
      'standard-import-slice',
      ({ b }) => b,
      ({ b }) => b.edit(standardImport(), ({ spec }) => (spec.trafficDistribution = 'PreferClose')),
    ],
  ])('%s are left to a message for %s', async ([, step, written, change]) => {
    const fleet = await fleetOf(standardExport, []);
    const { model, a } = fleet;
    a.apply(zoned('10.0.0.1'));
    await model.settled();
    change(fleet);
    model.inbox.length = 0;
    a.apply(zoned('10.0.0.2'));
    await model.handle(1);
    expect(written(fleet).writes.filter((write) => !write.includes('EndpointSliceExport'))).toEqual([]);
    expect(model.inbox).toMatchObject([{ step }]);
  });

  test("so a slice's new port goes by messages, without waiting for the relay's check", async () => {
    const { model, a, b } = await fleetOf();
    a.apply(slice(['10.0.0.1'], { ports: [{ name: 'http', protocol: 'TCP', port: 9090 }] }));
    await model.handle(Infinity);
    expect(b.all('EndpointSlice')[0].ports[0].port).toBe(9090);
  });
});

test('a copy that was level when it was listed does not call off the check of a later change', async () => {
  const { model, a, b } = await fleetOf();
  // As during a list, whose wakes are held until its last page.
  const held = [];
  model.onChange = (change) => {
    const wake = model.waker.note(change);
    if (change.cluster === 'b') held.push(wake);
    else wake();
  };
  a.apply(slice(['10.0.0.2']));
  await model.handle(1);
  b.before = () => {
    throw new KubeError('down', { status: 500 });
  };
  a.apply(slice(['10.0.0.3']));
  await model.handle(1);
  for (const wake of held) wake();
  vi.advanceTimersByTime(CARRY_MS);
  expect(model.inbox).toMatchObject([{ step: 'import-slice' }]);
});

test("a change from a member's own agents is sent at once, and carried from there", async () => {
  const { model, b } = await fleetOf();
  const agent = serviceManifests('shop');
  model.hub.apply(agent.exported('agent'), agent.slice('agent', ['10.9.0.1']));
  await model.settled();
  model.hub.apply(agent.slice('agent', ['10.9.0.2']));
  await model.handle(1);
  expect([model.handled, reached(b)]).toEqual([['distribute'], ['10.0.0.1', '10.9.0.2']]);
});

test('changes that keep coming do not put off the check for ever', async () => {
  const { model, a, b } = await fleetOf();
  b.before = () => {
    throw new KubeError('down', { status: 500 });
  };
  for (const address of ['10.0.0.2', '10.0.0.3']) {
    a.apply(slice([address]));
    await model.handle(1);
    vi.advanceTimersByTime(CARRY_MS / 2);
  }
  expect(model.inbox).toMatchObject([{ step: 'import-slice' }]);
});

test('the echoes of a new service share messages, and drift in what we wrote is still mended', async () => {
  const { model, a, b } = await fleetOf();
  const other = memberManifests('shop', 'other');
  a.apply(other.service(), other.slice(['10.0.1.1']), other.serviceExport());
  b.apply(other.multiClusterService());
  await model.handle(Infinity);
  // No step waited for an echo.
  expect(reached(b)).toContain('10.0.1.1');
  await model.settle();
  expect(model.handled.length).toBeLessThanOrEqual(18);

  b.edit(other.derived(), ({ spec }) => (spec.ports[0].port = 1));
  await model.settle();
  expect(b.read(other.derived()).spec.ports[0].port).toBe(80);
});

test('a relay that stops sends what it has postponed', async () => {
  const { model, b } = await fleetOf();
  b.edit(multiClusterService(), ({ metadata }) => (metadata.finalizers = []));
  expect(model.inbox).toEqual([]);
  model.waker.flush();
  expect([model.inbox.map(({ step }) => step), model.waker.postponed]).toEqual([['import'], 0]);
});
