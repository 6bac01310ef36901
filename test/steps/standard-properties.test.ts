import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { HTTP, memberManifests, namespace } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { chooser, choices, SEEDED } from '../support/seeded.ts';
import { isImported } from '../support/standard.ts';

const { service, slice, standardExport, standardImport, standardDerived } = memberManifests('team');

const edit = fc.record({
  cluster: fc.constantFrom('a', 'b'),
  manifest: fc.oneof(
    fc.constantFrom(service(), service({ clusterIP: 'None' }), service({ ports: [{ ...HTTP, port: 81 }] })),
    fc.constant(standardExport()),
    fc.tuple(fc.ipV4(), fc.constantFrom('x', 'y')).map(([address, suffix]) => slice([address], {}, suffix)),
  ),
  removes: fc.constantFrom(false, false, false, true),
  vandalises: fc.constantFrom(undefined, undefined, undefined, standardImport(), standardDerived()),
  passes: fc.nat(12),
});
const edits = fc.array(edit, { minLength: 8, maxLength: 24 });

const addressesIn = (slices) => slices.map(({ endpoints }) => endpoints[0].addresses[0]).sort();

test.each(['late and out of order', 'all lost'])(
  'after any edits, with messages %s, each member imports exactly what is exported',
  async (fate) => {
    await fc.assert(
      fc.property(edits, choices, async (changes, numbers) => {
        const model = new Model();
        const clusters = { a: model.join('a'), b: model.join('b') };
        for (const cluster of Object.values(clusters)) cluster.apply(namespace('team'));
        const choose = chooser(numbers);
        for (const { cluster, manifest, removes, vandalises, passes } of changes) {
          model.time += 1000;
          clusters[cluster][removes ? 'remove' : 'apply'](manifest);
          if (vandalises) clusters[cluster].remove(vandalises);
          await model.handle(passes, choose);
        }
        if (fate === 'all lost') {
          for (let resyncs = 0; resyncs < 8; resyncs++) {
            model.inbox = [];
            await model.handle((await model.resync()).length);
          }
        } else await model.settle(choose);

        const exporters = Object.values(clusters).filter(
          (one) => one.read(service()) && one.read(standardExport()),
        );
        const exported = exporters.flatMap((one) =>
          one.all('EndpointSlice').filter((own) => !isImported(own)),
        );
        for (const cluster of Object.values(clusters)) {
          const [serviceImport, derived] = [cluster.read(standardImport()), cluster.read(standardDerived())];
          const slices = cluster.all('EndpointSlice').filter(isImported);
          expect([!!serviceImport, !!derived]).toEqual([
            exporters.length > 0,
            serviceImport?.spec.type === 'ClusterSetIP',
          ]);
          expect(serviceImport?.spec.ips).toEqual(derived?.spec.clusterIPs);
          expect(addressesIn(slices)).toEqual(addressesIn(exported));
          for (const { metadata } of slices)
            expect(metadata.labels['kubernetes.io/service-name']).toBe(derived?.metadata.name);
        }
        expect(await model.resync()).toEqual([]);
      }),
      { ...SEEDED, numRuns: SEEDED.numRuns / 3 },
    );
  },
);
