import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { SharingPolicy } from '../../shared/api/sharing-policy.ts';
import { placeOf } from '../../shared/model/routing/place.ts';
import { matches } from '../../shared/model/sharing/match.ts';
import { isEnforced, rulesFor } from '../../shared/model/sharing/rules.ts';
import { chosenClusters, view, viewsOf } from '../../shared/model/view.ts';
import { isAllowed, labelSets, policySpecs } from '../support/random-policies.ts';
import { SEEDED } from '../support/seeded.ts';

const metadata = (name) => ({ name, uid: name, resourceVersion: '1', creationTimestamp: '' });

test('view chooses among the exporters that some policy lets reach the importer, and says why of the others', async () => {
  const clusters = fc.array(
    fc.record({ labels: labelSets, exports: fc.boolean(), isDrained: fc.boolean() }),
    {
      minLength: 1,
      maxLength: 6,
    },
  );
  const property = fc.property(fc.array(policySpecs, { maxLength: 4 }), clusters, (specs, unnamed) => {
    const all = unnamed.map((one, index) => ({ ...one, cluster: `c${index}` }));
    const exporters = all.filter(({ exports }) => exports);
    const policies = specs.map((spec, index) =>
      SharingPolicy.schema.parse({ metadata: metadata(`p${index}`), spec }),
    );
    const rules = rulesFor(policies.filter(isEnforced), { namespace: 'shop', name: 'web' });
    const place = ({ labels }) => placeOf({ metadata: { labels } }, { rules, preferences: [] });
    const byCluster = (some, value) =>
      JSON.stringify(Object.fromEntries(some.map((one) => [one.cluster, value(one)])));
    const annotations = {
      'fleetwire.dev/sharing': JSON.stringify({ rules }),
      'fleetwire.dev/exporter-places': byCluster(exporters, place),
      'fleetwire.dev/absent-clusters': byCluster(
        exporters.filter(({ isDrained }) => isDrained),
        () => ['Drained'],
      ),
      ...Object.fromEntries(
        all.map((one) => [`place.fleetwire.dev/${one.cluster}`, JSON.stringify(place(one))]),
      ),
    };
    const summary = {
      metadata: { annotations },
      status: { clusters: exporters.map(({ cluster }) => ({ cluster })) },
    };

    const viewOf = viewsOf(summary);
    for (const importer of all) {
      const allowed = exporters.filter(({ labels }) => isAllowed(specs, labels, importer.labels));
      const serving = allowed.filter(({ isDrained }) => !isDrained || allowed.every((one) => one.isDrained));
      const seen = view(summary, importer.cluster);
      expect(chosenClusters(seen)).toEqual(serving.map(({ cluster }) => cluster));
      expect(Object.fromEntries(seen.leftOut.map(({ cluster, reason }) => [cluster, reason]))).toEqual(
        Object.fromEntries(
          exporters
            .filter((one) => !serving.includes(one))
            .map((one) => [one.cluster, allowed.includes(one) ? 'Drained' : 'NotAllowed']),
        ),
      );
      expect(viewOf(importer.cluster)).toEqual(seen);
    }
  });
  await fc.assert(property, { ...SEEDED, numRuns: SEEDED.numRuns * 5 });
});

test('a pattern matches what the same regular expression does', async () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
  const property = fc.property(text('a', 'b', '*'), text('a', 'b'), (pattern, name) => {
    expect(matches(pattern, name)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name));
  });
  await fc.assert(property, { ...SEEDED, numRuns: SEEDED.numRuns * 10 });
});
