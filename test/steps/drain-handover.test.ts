// Make before break between clusters: a drained one's endpoints and ports go only once the importer has others.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { trafficTo } from '../../shared/cli/drain/drain.ts';
import { view } from '../../shared/model/view.ts';
import { ReadCache } from '../../shared/runtime/engine/read-cache.ts';
import { HTTP, member, namespace, serviceManifests } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { chooser, choices, SEEDED } from '../support/seeded.ts';
import {
  APIS,
  drain,
  FLEET,
  fleetOf,
  history,
  multiClusterService,
  reached,
  refusing,
  service,
  serviceExport,
  slice,
  standardExport,
} from './importers.ts';

/** What `fleetwire drain a` still waits for. */
const pending = async ({ hub, setting }) =>
  (await trafficTo(new ReadCache(hub.client, setting.signal), 'a', true)).pending;

const routes = (cluster) =>
  cluster
    .all('EndpointSlice')
    .flatMap(({ endpoints, ports }) => ports.map(({ name }) => `${endpoints[0].addresses[0]}:${name}`))
    .sort();

describe.for(APIS)('the $name API', (api) => {
  test('a drained cluster that is kept loses its dead endpoints though its new slice is refused', async () => {
    const { model, a, b } = await fleetOf(api, 1, slice(['10.0.0.1', '10.0.0.2']));
    drain(model, 'a', 'true');
    await model.settled();
    b.before = refusing('create EndpointSlice', 403);
    a.apply(slice(['10.0.2.1'], {}, 'z'), slice(['10.0.0.1']));
    model.inbox = model.inbox.slice(-1);
    await model.settle();
    expect(reached(b)).toEqual(['10.0.0.1']);
  });

  test('a drained cluster that is down leaves an importer that missed its last slice being made again', async () => {
    const { model, a, b } = await fleetOf(api, 1, slice(['10.0.0.1']));
    model.join('other').apply(service(), api.exported(), slice(['10.0.9.1']));
    await model.settled();
    b.before = refusing('', 503);
    a.remove(slice());
    a.apply(slice(['10.0.0.2']));
    await model.settle();
    a.before = refusing('', 503);
    b.before = () => undefined;
    drain(model, 'a', 'true');
    await model.settle();
    expect(reached(b)).toEqual(['10.0.9.1']);
  });

  test('a drained cluster goes only once its replacement is in the importer, and returns if that has nothing ready', async () => {
    await fc.assert(
      fc.property(choices, async (numbers) => {
        const { model, b } = await fleetOf(api, 1, slice(['10.0.0.1']));
        const [other, states, choose] = [model.join('other'), history(b), chooser(numbers)];
        drain(model, 'a', 'true');
        other.apply(service(), api.exported());
        await model.settle(choose);
        expect(reached(b)).toEqual(['10.0.0.1']);
        other.apply(slice(['10.0.9.1']));
        await model.settle(choose);
        expect([reached(b), states.filter((state) => state.length === 0)]).toEqual([['10.0.9.1'], []]);
        other.apply(slice([]));
        await model.settle(choose);
        expect([reached(b), await model.resync()]).toEqual([['10.0.0.1'], []]);
      }),
      { ...SEEDED, numRuns: SEEDED.numRuns / 5 },
    );
  });

  test('a drained cluster keeps a port that the other exporter declares and none of its pods has', async () => {
    const ports = [HTTP, { name: 'admin', protocol: 'TCP', port: 90 }];
    const { model, a, b } = await fleetOf(api, 1, slice(['10.0.0.1'], { ports }));
    a.apply(service({ ports }));
    const other = model.join('other');
    other.apply(service({ ports }), api.exported(), slice(['10.0.9.1']));
    drain(model, 'a', 'true');
    await model.settle();
    expect([routes(b), await pending(model), await model.resync()]).toEqual([
      ['10.0.0.1:admin', '10.0.9.1:http'],
      [],
      [],
    ]);
    a.apply(slice(['10.0.0.2'], { ports }));
    await model.settle();
    expect(routes(b)).toEqual(['10.0.0.2:admin', '10.0.9.1:http']);
    other.apply(slice(['10.0.9.1'], { ports }));
    await model.settle();
    expect(routes(b)).toEqual(['10.0.9.1:admin', '10.0.9.1:http']);
  });

  test('a port that only its slice has, and not the Service, does not keep a drained cluster', async () => {
    const { model, b } = await fleetOf(
      api,
      1,
      slice(['10.0.0.1'], { ports: [HTTP, { name: 'x', port: 9 }] }),
    );
    model.join('other').apply(service(), api.exported(), slice(['10.0.9.1']));
    drain(model, 'a', 'true');
    await model.settle();
    expect([reached(b), await pending(model)]).toEqual([['10.0.9.1'], []]);
  });

  test.for([
    ['are of another family', slice(['fd00::1'], { addressType: 'IPv6' })],
    ['have no port', slice(['10.0.9.1'], { ports: [] })],
    [
      'are terminating',
      slice([], {
        endpoints: [
          { addresses: ['10.0.9.1'], conditions: { ready: false, serving: true, terminating: true } },
        ],
      }),
    ],
  ])('endpoints that %s replace nobody', async ([, theirs]) => {
    const { model, b } = await fleetOf(api, 1, slice(['10.0.0.1']));
    model.join('other').apply(service(), api.exported(), theirs);
    drain(model, 'a', 'true');
    await model.settle();
    expect([reached(b), await pending(model)]).toEqual([expect.arrayContaining(['10.0.0.1']), []]);
  });

  test('an importer that refuses the replacement keeps the drained cluster, and does not say that it has the view', async () => {
    const { model, b } = await fleetOf(api, 1, slice(['10.0.0.1']));
    const hasView = () => {
      const stored = model.hub.read(api.summary);
      return (
        stored.metadata.annotations['importer.fleetwire.dev/importer-0'] ===
        view(stored, 'importer-0').revision
      );
    };
    b.before = refusing('create EndpointSlice', 403);
    drain(model, 'a', 'true');
    model.join('other').apply(service(), api.exported(), slice(['10.0.9.1']));
    await model.settle();
    expect([reached(b), hasView()]).toEqual([['10.0.0.1'], false]);
    b.before = () => undefined;
    await model.pass(`${api.prefix}import`, 'importer-0:shop/web');
    expect([reached(b), hasView()]).toEqual([['10.0.9.1'], true]);
  });

  test('`drain` waits for an importer that got half of an undrain', async () => {
    const { model, b } = await fleetOf(api, 1, slice(['10.0.0.1']), slice(['10.0.1.1'], {}, 'y'));
    model.join('other').apply(service(), api.exported(), slice(['10.0.9.1']));
    drain(model, 'a', 'true');
    await model.settled();
    expect(await pending(model)).toEqual([]);

    let creates = 0;
    b.before = (request) => refusing(request.startsWith('create') && creates++ > 0 ? '' : 'nothing')(request);
    drain(model, 'a', undefined);
    await model.settle();
    b.before = refusing('', 503);
    drain(model, 'a', 'true');
    await model.settle();
    expect([reached(b).length, await pending(model)]).toEqual([
      2,
      ['the endpoints of shop/web in importer-0'],
    ]);
  });
});

describe('the fleet API alone', () => {
  test('keeps the copies for an agent when the only ready cluster is drained', async () => {
    const { model } = await fleetOf(FLEET, 1, slice(['10.0.0.1']));
    model.join('other').apply(service(), serviceExport(), slice([]));
    model.hub.apply(namespace('fleet-member-agent'), serviceManifests('shop').imported('agent'));
    await model.settled();
    drain(model, 'a', 'true');
    await model.settle(() =>
      Math.max(
        0,
        model.inbox.findIndex(({ step }) => step === 'distribute'),
      ),
    );
    expect([model.handled, model.hub.writes.filter((one) => one.includes('EndpointSliceImport'))]).toEqual([
      expect.arrayContaining(['service']),
      [],
    ]);
  });

  test('is drained without a wait for the drained cluster itself, once that is known to be down', async () => {
    const { model, a, b } = await fleetOf(FLEET, 1, slice(['10.0.0.1']));
    a.apply(namespace('shop'), multiClusterService());
    b.apply(service(), serviceExport(), slice(['10.0.9.1']));
    await model.settled();
    a.before = refusing('', 503);
    drain(model, 'a', 'true');
    await model.settle();
    expect(await pending(model)).toEqual([]);
    model.hub.edit(member('a'), ({ status }) => (status.conditions = []));
    expect(await pending(model)).toEqual(['the endpoints of shop/web in a']);
  });
});

describe('a service of the standard API with two ports', () => {
  const BOTH = [HTTP, { name: 'grpc', protocol: 'TCP', port: 90 }];
  const exporting = (ports, ...addresses) => [
    service({ ports }),
    slice(addresses, { ports }),
    standardExport(),
  ];

  async function withPorts(ports, others?) {
    const model = new Model();
    const [a, b] = [model.join('a'), model.join('b')];
    a.apply(...exporting(ports, '10.0.0.1'));
    b.apply(namespace('shop'));
    if (others) model.join('other').apply(...exporting(others, '10.0.9.1'));
    await model.settled();
    return { model, a, b };
  }

  /** Everything else happens between the pass's reading of the summary and its reading of the importer. */
  async function overtake(model, importer, meanwhile) {
    const [{ get }, [reached, resumed]] = [
      importer.client,
      [Promise.withResolvers(), Promise.withResolvers()],
    ];
    importer.client.get = (...given) => (reached.resolve(), resumed.promise.then(() => get(...given)));
    const late = model.pass('standard-endpoints', 'a:shop/web');
    await reached.promise;
    importer.client.get = get;
    await meanwhile();
    resumed.resolve();
    await late;
    await model.settle();
  }

  test('keeps a new port that a late pass did not know of', async () => {
    const { model, a, b } = await withPorts([HTTP]);
    a.apply(...exporting(BOTH, '10.0.0.1'));
    await overtake(model, b, () => model.settle());
    expect(routes(b)).toEqual(['10.0.0.1:grpc', '10.0.0.1:http']);
  });

  test('keeps a port drained though a late pass did not know of the drain', async () => {
    const { model, a, b } = await withPorts(BOTH, [HTTP]);
    a.apply(...exporting(BOTH, '10.0.0.2'));
    await overtake(model, b, () => (drain(model, 'a', 'true'), model.settle()));
    expect(routes(b)).toEqual(['10.0.0.2:grpc', '10.0.9.1:http']);
  });

  test('carries the endpoints of a cluster that is kept for one port in one message', async () => {
    const { model, a, b } = await withPorts(BOTH, [HTTP]);
    drain(model, 'a', 'true');
    await model.settled();
    a.apply(...exporting(BOTH, '10.0.0.2'));
    await model.handle(1);
    expect(routes(b)).toEqual(['10.0.0.2:grpc', '10.0.9.1:http']);
  });

  test("keeps a drained cluster's port until the slice that takes it over has it", async () => {
    const { model, a, b } = await withPorts(BOTH, [HTTP]);
    a.apply(...exporting(BOTH, '10.0.0.1', '10.0.0.2'));
    drain(model, 'a', 'true');
    await model.settled();
    b.before = refusing('update EndpointSlice', 403);
    a.apply(...exporting(BOTH, '10.0.0.1'));
    drain(model, 'a', undefined);
    drain(model, 'other', 'true');
    await model.settle();
    expect(routes(b)).toEqual(['10.0.0.1:grpc', '10.0.9.1:http']);
  });
});
