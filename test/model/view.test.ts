import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ANNOTATION } from '../../shared/api/names.ts';
import { chosenClusters, EVERY_PORT, FAMILIES, portId, portsFrom, view } from '../../shared/model/view.ts';
import { SEEDED } from '../support/seeded.ts';

/** An exporter with no `ports` is the fleet API's, and one with no `ready` has not been looked at. */
function summaryOf(exporters, { policy, annotations } = {}) {
  const noted = (field) =>
    JSON.stringify(Object.fromEntries(exporters.map((one) => [one.cluster, one[field]])));
  return {
    metadata: {
      annotations: {
        [ANNOTATION.absentClusters]: noted('why'),
        [ANNOTATION.readyPorts]: noted('ready'),
        ...annotations,
      },
    },
    status: {
      clusters: exporters.map(({ cluster, ports }) => ({ cluster, ports })),
      internalTrafficPolicy: policy,
    },
  };
}

const serving = (cluster, more?) => ({ cluster, ...more });
const drained = (cluster, more?) => ({ cluster, why: ['Drained'], ...more });
const expired = (cluster, more?) => ({ cluster, why: ['Expired'], ...more });
const both = (cluster) => ({ cluster, why: ['Drained', 'Expired'] });
const whole = (ports = [EVERY_PORT]) => ({ IPv4: ports, IPv6: ports });

describe('examples', () => {
  test('a service with no summary has no exporter', () => {
    expect(view(undefined, 'a')).toEqual({ chosen: [], leftOut: [], revision: '' });
  });

  test.for([
    ['all in service', [serving('a'), serving('b')], ['a', 'b'], []],
    ['a drain', [drained('a'), serving('b')], ['b'], ['a Drained']],
    ['an expiry', [expired('a'), serving('b')], ['b'], ['a Expired']],
    ['both at once', [both('a'), serving('b')], ['b'], ['a Expired']],
    ['all drained', [drained('a'), drained('b')], ['a Drained', 'b Drained'], []],
    ['drained beats expired', [expired('a'), drained('b')], ['b Drained'], ['a Expired']],
    ['expired beats both', [both('a'), expired('b')], ['b Expired'], ['a Expired']],
    ['nobody else is ready', [drained('a'), serving('b', { ready: [] })], ['a Drained', 'b'], []],
    ['nobody is ready', [drained('a', { ready: [] }), serving('b', { ready: [] })], ['b'], ['a Drained']],
  ])('%s', ([, exporters, chosen, leftOut]) => {
    const seen = view(summaryOf(exporters));
    expect(seen.chosen.map(({ cluster, despite = '' }) => `${cluster} ${despite}`.trim())).toEqual(chosen);
    expect(seen.leftOut.map(({ cluster, reason }) => `${cluster} ${reason}`)).toEqual(leftOut);
  });

  test('a drained cluster keeps only the ports and families that nobody else serves', () => {
    const byPort = [drained('a', { ports: ['http', 'admin'] }), serving('b', { ports: ['http'] })];
    expect(view(summaryOf(byPort)).chosen[0].ports).toEqual(whole(['admin']));
    const byFamily = [drained('a'), serving('b', { ready: [portId('IPv4', EVERY_PORT)] })];
    expect(view(summaryOf(byFamily)).chosen[0].ports).toEqual({ IPv6: [EVERY_PORT] });
  });

  test('under the policy Local a drained cluster keeps its own endpoints, and only it does', () => {
    const exporters = [drained('a'), serving('b')];
    const local = summaryOf(exporters, { policy: 'Local' });
    expect(view(local, 'a').chosen[0]).toEqual({ cluster: 'a', ports: whole(), despite: 'Drained' });
    const others = [view(local, 'b'), view(local), view(summaryOf(exporters, { policy: 'Cluster' }), 'a')];
    expect(others.map(chosenClusters)).toEqual([['b'], ['b'], ['b']]);
  });

  test('a cluster may be listed in capitals, or be named like a property of every object', () => {
    const annotations = { [ANNOTATION.absentClusters]: '{"west":["Drained"]}' };
    const seen = view(summaryOf([serving('West'), serving('constructor')], { annotations }));
    expect([chosenClusters(seen), seen.leftOut]).toEqual([
      ['constructor'],
      [{ cluster: 'west', reason: 'Drained' }],
    ]);
  });

  test.for(['', '{', 'null', '[]', '7', '{"a":"Drained"}', '{"a":[1]}'])(
    'the annotation %j is ignored',
    (text) => {
      const exporters = [drained('a'), serving('b', { ready: [] })];
      const seenWith = (key) => view(summaryOf(exporters, { annotations: { [key]: text } }));
      expect(seenWith(ANNOTATION.absentClusters)).toEqual(view(summaryOf([serving('a'), serving('b')])));
      expect(seenWith(ANNOTATION.readyPorts)).toEqual(view(summaryOf([drained('a'), serving('b')])));
    },
  );
});

describe('properties', () => {
  const CLUSTERS = ['a', 'b', 'c', 'd'];
  const exportersWith = (names, ports) =>
    fc.uniqueArray(
      fc.record({
        cluster: fc.constantFrom(...CLUSTERS),
        ports,
        why: fc.option(fc.shuffledSubarray(['Drained', 'Expired'], { minLength: 1 }), {
          nil: undefined,
          freq: 3,
        }),
        ready: fc.option(
          fc.subarray(FAMILIES.flatMap((family) => names.map((name) => portId(family, name)))),
          { nil: undefined },
        ),
      }),
      { selector: ({ cluster }) => cluster },
    );
  const PORTS = ['', 'http', 'admin'];
  // Kubernetes lets a port go unnamed only if it is the Service's only one.
  const servicePorts = fc.subarray(PORTS).filter((names) => names.length === 1 || !names.includes(''));
  const situations = fc.record({
    exporters: fc.oneof(
      exportersWith([EVERY_PORT], fc.constant(undefined)),
      exportersWith(PORTS, servicePorts),
    ),
    policy: fc.constantFrom(undefined, 'Cluster', 'Local'),
    importer: fc.constantFrom(undefined, 'other', ...CLUSTERS),
  });
  const viewIn = ({ exporters, policy, importer }) => view(summaryOf(exporters, { policy }), importer);
  const always = (check) =>
    fc.assert(
      fc.property(situations, (situation) => void check(situation, viewIn(situation))),
      { ...SEEDED, numRuns: SEEDED.numRuns * 5 },
    );

  const portsOf = ({ ports = [EVERY_PORT] }) => ports;
  /** Each port of each family, with the exporters that have it, are ready on it, and are chosen for it. */
  const trafficOf = (exporters, seen) =>
    FAMILIES.flatMap((family) =>
      [...new Set(exporters.flatMap(portsOf))].map((port) => {
        const having = exporters.filter((one) => portsOf(one).includes(port));
        return {
          having,
          ready: having.filter(({ ready }) => ready?.includes(portId(family, port)) ?? true),
          chosen: exporters.filter(({ cluster }) => portsFrom(seen, cluster, family)?.includes(port)),
        };
      }),
    );
  const sorted = (entries) => entries.toSorted((a, b) => a.cluster.localeCompare(b.cluster));

  test('the order of the exporters does not matter', async () => {
    await always((situation, seen) => {
      const { chosen, leftOut, revision } = viewIn({ ...situation, exporters: sorted(situation.exporters) });
      expect([sorted(seen.chosen), sorted(seen.leftOut), seen.revision]).toEqual([chosen, leftOut, revision]);
    });
  });

  test('every listed cluster is chosen or left out, once, and each reason is true of it', async () => {
    await always(({ exporters }, { chosen, leftOut }) => {
      const told = sorted([...chosen, ...leftOut]).map(({ cluster, despite, reason }) => [
        cluster,
        despite ?? reason,
      ]);
      expect(told).toEqual(
        sorted(exporters).map(({ cluster, why }) => [
          cluster,
          why?.includes('Expired') ? 'Expired' : why?.[0],
        ]),
      );
      expect(leftOut.filter(({ reason }) => !reason)).toEqual([]);
    });
  });

  test('an exporter that is in service is chosen whole', async () => {
    await always(({ exporters }, { chosen }) => {
      for (const one of exporters.filter(({ why }) => !why))
        expect(chosen).toContainEqual({ cluster: one.cluster, ports: whole(portsOf(one)) });
    });
  });

  test('every port and family keeps an exporter that has it, and a ready one if there is any', async () => {
    await always(({ exporters }, seen) => {
      for (const { having, ready, chosen } of trafficOf(exporters, seen)) {
        expect(chosen).not.toEqual([]);
        expect(having).toEqual(expect.arrayContaining(chosen));
        expect(chosen.some((one) => ready.includes(one))).toBe(ready.length > 0);
      }
    });
  });

  test('nobody is chosen over a ready exporter of better standing: in service, then drained, then expired', async () => {
    const rank = ({ why = [] }) => 2 * Number(why.includes('Expired')) + Number(why.includes('Drained'));
    await always(({ exporters, policy, importer }, seen) => {
      for (const { ready, chosen } of trafficOf(exporters, seen)) {
        const others = chosen.filter(({ cluster }) => policy !== 'Local' || cluster !== importer);
        expect(others.filter((one) => ready.some((rival) => rank(rival) < rank(one)))).toEqual([]);
      }
    });
  });

  test('the importer matters only under the policy Local, where it gets all of its own export', async () => {
    await always((situation, seen) => {
      const own =
        situation.policy === 'Local' &&
        situation.exporters.find(({ cluster }) => cluster === situation.importer);
      const others = ({ chosen }) => chosen.filter(({ cluster }) => cluster !== own?.cluster);
      expect(others(seen)).toEqual(others(viewIn({ ...situation, importer: undefined })));
      if (own)
        expect(seen.chosen.find(({ cluster }) => cluster === own.cluster).ports).toEqual(whole(portsOf(own)));
    });
  });

  test('the revision is empty exactly when nothing is withheld', async () => {
    await always(({ exporters }, seen) => {
      const isWhole = (one) =>
        FAMILIES.every((family) => portsFrom(seen, one.cluster, family)?.length === portsOf(one).length);
      expect(seen.revision === '').toBe(exporters.every(isWhole));
    });
  });

  test('when a cluster returns to service, the revision changes exactly if what the importer gets does', async () => {
    const gets = ({ chosen }) => JSON.stringify(chosen.map(({ cluster, ports }) => [cluster, ports]));
    await always((situation, seen) => {
      const exporters = situation.exporters.map((one, index) =>
        index === 0 ? { ...one, why: undefined } : one,
      );
      const next = viewIn({ ...situation, exporters });
      expect(next.revision === seen.revision).toBe(gets(next) === gets(seen));
    });
  });
});
