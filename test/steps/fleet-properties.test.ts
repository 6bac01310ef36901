import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { memberManifests } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { chooser, choices, SEEDED } from '../support/seeded.ts';

const { service, serviceExport, slice, multiClusterService } = memberManifests('shop');

const manifest = fc.oneof(
  fc.constant(service()),
  fc.constantFrom(undefined, 0, 5).map(serviceExport),
  fc.tuple(fc.ipV4(), fc.constantFrom('x', 'y')).map(([address, suffix]) => slice([address], {}, suffix)),
  fc.constantFrom('web', 'second').map((name) => multiClusterService(name)),
);
const edit = fc.record({
  cluster: fc.constantFrom('a', 'b'),
  manifest,
  removes: fc.constantFrom(false, false, false, true),
  passes: fc.nat(12),
});

const addressesIn = (cluster, space) =>
  cluster
    .all('EndpointSlice')
    .filter(({ metadata }) => metadata.namespace === space)
    .map(({ endpoints }) => endpoints[0].addresses[0]);

test.for(['when the queue is empty', 'after each edit'])(
  'after any edits in members, with rechecks %s and messages late and out of order, each importer has exactly what is exported',
  async (when) => {
    await fc.assert(
      fc.property(fc.array(edit, { minLength: 8, maxLength: 30 }), choices, async (edits, numbers) => {
        const model = new Model();
        model.policy.importPolicy = 'shared';
        const clusters = { a: model.join('a'), b: model.join('b') };
        const choose = chooser(numbers);
        for (const { cluster, manifest: one, removes, passes } of edits) {
          model.time += 1000;
          clusters[cluster][removes ? 'remove' : 'apply'](one);
          if (when === 'after each edit') model.recheck();
          await model.handle(passes, choose);
        }
        await model.settle(choose);

        const isExported = (cluster) =>
          cluster.read(service()) &&
          cluster.read(serviceExport()) &&
          !Object.values(cluster.read(serviceExport()).metadata.annotations).includes('0');
        const exporters = Object.values(clusters).filter(isExported);
        for (const cluster of Object.values(clusters)) {
          const isServed = cluster.all('MultiClusterService').length > 0 && exporters.length > 0;
          const derived = cluster
            .all('Service')
            .filter(({ metadata }) => metadata.namespace === 'fleet-system');
          expect(derived).toHaveLength(Number(isServed));
          expect(addressesIn(cluster, 'fleet-system').sort()).toEqual(
            isServed ? exporters.flatMap((one) => addressesIn(one, 'shop')).sort() : [],
          );
          for (const { metadata } of cluster
            .all('EndpointSlice')
            .filter((one) => one.metadata.namespace === 'fleet-system')) {
            expect(metadata.labels['kubernetes.io/service-name']).toBe(derived[0].metadata.name);
          }
          expect(cluster.all().filter(({ metadata }) => metadata.deletionTimestamp)).toEqual([]);
        }
        expect(await model.resync()).toEqual([]);
      }),
      SEEDED,
    );
  },
);
