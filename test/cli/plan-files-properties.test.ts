// `plan -f` against what then happens, for random fleets and files.
import { isDeepStrictEqual } from 'node:util';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { fullName, resourceOf } from '../../shared/api/object.ts';
import { env, policy } from '../steps/governed.ts';
import { APIS } from '../steps/importers.ts';
import { writerRole } from '../steps/lost-hub.ts';
import { addressed, importedSlices } from '../steps/placed.ts';
import { kindOf } from '../support/kinds.ts';
import {
  HTTP,
  member,
  memberManifests,
  namespace,
  serviceManifests,
  withMeta,
} from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { SEEDED } from '../support/seeded.ts';
import { applied, loosely, planFile } from './plan-file.ts';

const web = memberManifests('shop');
const shop = serviceManifests('shop');
const NAMES = ['prod-a', 'dev-a', 'prod-b'];
const ADMIN = { name: 'admin', protocol: 'TCP', port: 90 };

const labelled = (name, value, spec?) => withMeta(member(name, spec), { labels: value && { env: value } });

const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 4 });
const selector = maybe(fc.constantFrom({}, env('prod'), env('dev')));
const policies = fc
  .tuple(
    fc.constantFrom('one', 'two'),
    fc.record({
      exporters: selector,
      importers: selector,
      mode: fc.constantFrom(undefined, undefined, 'Audit'),
    }),
  )
  .map(([name, spec]) => policy(name, spec));
const members = fc
  .tuple(
    fc.constantFrom(...NAMES),
    maybe(fc.constantFrom('prod', 'dev')),
    fc.constantFrom({}, { network: 'west' }, { addressRanges: ['10.0.0.0/16', '10.1.0.1/32'] }),
  )
  .map(([name, value, spec]) => labelled(name, value, spec));
const profiles = fc
  .constantFrom('Weighted', 'Priority')
  .map((routingMethod) => shop.profile({ routingMethod }));
const backends = fc
  .constantFrom(undefined, 0, 10)
  .map((weight) => shop.backend({ weight, target: 'Hostname' }));
const drains = fc
  .tuple(fc.constantFrom(...NAMES), fc.constantFrom('true', 'false'))
  .map(([name, value]) =>
    withMeta(namespace(`fleet-member-${name}`), { annotations: { 'fleetwire.dev/drained': value } }),
  );
const manifests = fc.array(
  fc.oneof({ arbitrary: policies, weight: 3 }, { arbitrary: members, weight: 2 }, profiles, backends, drains),
  {
    minLength: 1,
    maxLength: 3,
  },
);
const exports = maybe(
  fc.constantFrom(
    {},
    {},
    {},
    { ports: [HTTP, ADMIN] },
    { ports: [{ ...HTTP, port: 81 }] },
    { clusterIP: 'None' },
  ),
);

function exporting(api, index, spec) {
  const service = spec.clusterIP
    ? web.service(spec)
    : addressed(web.service({ ...spec, type: 'LoadBalancer' }), `lb-${index}.example`);
  const ports = service.spec.ports.map(({ name }) => ({ name, protocol: 'TCP', port: 8080 }));
  return [service, web.slice([`10.${index}.0.1`, `10.${index}.0.2`], { ports }), api.exported()];
}

/** With a resync, which the relay asks for when a Member is confirmed. */
async function happen(model, objects) {
  for (const object of objects.map(applied)) {
    const annotations = { ...model.hub.read(object)?.metadata.annotations, ...object.metadata.annotations };
    model.applyInTurn(withMeta(object, { annotations }));
  }
  await model.settle();
  await model.resync();
  await model.settle();
}

function stateOf(model) {
  const objects = new Map();
  for (const [place, cluster] of [['hub', model.hub], ...model.members])
    for (const object of cluster.all()) {
      const kind = kindOf(object, place !== 'hub');
      objects.set(`${place} ${resourceOf(kind)} ${fullName(object.metadata)}`, kind.schema.parse(object));
    }
  const routes = [...model.members].flatMap(([name, cluster]) =>
    importedSlices(cluster).flatMap(({ endpoints, ports }) =>
      endpoints.flatMap(({ addresses: [address] }) =>
        ports.map((port) => `${name} ${NAMES[address.split('.')[1]]} ${address} ${port.name}`),
      ),
    ),
  );
  const imports = [...model.members]
    .filter(([, cluster]) => cluster.all('ServiceImport').some(({ status }) => status?.clusters?.length))
    .map(([name]) => name);
  const dns = (model.azure.profile?.endpoints ?? [])
    .filter((one) => one.endpointStatus === 'Enabled')
    .map(({ target }) => target);
  return { objects, routes, imports, dns };
}

const NOISE =
  /^(resourceVersion|generation|uid|creationTimestamp|lastTransitionTime|exportedSince|clusterIPs?|ipFamilies|.*\/(writes|source-writes|counted-from|sent|metadata.name|last-applied-configuration))$/;

/** Without an object's history and what only a real server fills in, and with lists in one order. */
const content = (object) =>
  object &&
  JSON.parse(
    JSON.stringify({ ...object, metadata: { ...object.metadata, name: undefined, namespace: undefined } }),
    (key, value) => {
      if (NOISE.test(key) || (value && typeof value === 'object' && Object.keys(value).length === 0))
        return undefined;
      return ['clusters', 'conditions', 'finalizers'].includes(key) && Array.isArray(value)
        ? value.toSorted((a, b) => (a.cluster ?? a.type ?? a).localeCompare(b.cluster ?? b.type ?? b))
        : value;
    },
  );

const without = (some, others) => some.filter((one) => !others.includes(one)).sort();

test('plan -f predicts the traffic and the objects that applying the file leads to', async () => {
  const seen = { lost: 0, gained: 0, dns: 0 };
  const fleets = fc.record({
    api: fc.constantFrom(...APIS),
    importPolicy: fc.constantFrom('shared', 'shared', 'exclusive'),
    specs: fc.tuple(exports, exports, exports),
    earlier: manifests,
    file: manifests,
  });
  await fc.assert(
    fc.property(fleets, async ({ api, importPolicy, specs, earlier, file }) => {
      const model = new Model();
      // A rehearsal goes by the real clock, and what it makes must be the youngest.
      model.time = Date.now() - 3_600_000;
      model.policy.importPolicy = importPolicy;
      for (const [index, spec] of specs.entries()) {
        const name = NAMES[index];
        const cluster = model.join(name);
        model.applyInTurn(applied(labelled(name, name.split('-')[0])));
        cluster.apply(
          namespace('shop'),
          writerRole,
          ...(spec ? exporting(api, index, spec) : []),
          ...api.asks,
        );
        await model.settle();
      }
      await happen(model, [shop.profile(), shop.backend({ target: 'Hostname' }), ...earlier]);
      const before = stateOf(model);
      const { traffic, changes, problems } = await planFile(model, file);
      await happen(model, file);
      const after = stateOf(model);
      expect(problems).toEqual([]);

      const routesOf = (what, all) =>
        traffic.imports.flatMap((one) =>
          one[what].flatMap(({ from, addresses, onlyPorts }) =>
            addresses.flatMap((address) => {
              const start = `${one.cluster} ${from} ${address} `;
              return onlyPorts?.map((port) => start + port) ?? all.filter((route) => route.startsWith(start));
            }),
          ),
        );
      const importers = (action) =>
        traffic.imports.filter((one) => one.action === action).map(({ cluster }) => cluster);
      const targets = (what) => traffic.dns.flatMap((one) => one[what].map(({ target }) => target)).sort();
      expect([routesOf('lost', before.routes).sort(), importers('delete'), targets('lost')]).toEqual(
        ['routes', 'imports', 'dns'].map((what) => without(before[what], after[what])),
      );
      expect([routesOf('gained', after.routes).sort(), importers('create'), targets('gained')]).toEqual(
        ['routes', 'imports', 'dns'].map((what) => without(after[what], before[what])),
      );

      const differing = [...new Set([...before.objects.keys(), ...after.objects.keys()])].filter(
        (id) => !isDeepStrictEqual(content(before.objects.get(id)), content(after.objects.get(id))),
      );
      const predicted = new Map(
        changes
          .filter(({ place }) => place !== 'azure')
          .map((one) => [`${one.cluster ?? 'hub'} ${one.resource} ${one.name}`, one.after]),
      );
      expect(without(differing, [...predicted.keys()])).toEqual([]);
      for (const [id, object] of predicted)
        expect(content(after.objects.get(id)), id).toEqual(loosely(content(object)));

      seen.lost += Number(traffic.imports.some(({ lost }) => lost.length > 0));
      seen.gained += Number(traffic.imports.some(({ gained }) => gained.length > 0));
      seen.dns += Number(traffic.dns.length > 0);
    }),
    { ...SEEDED, numRuns: Math.ceil(SEEDED.numRuns / 5), endOnFailure: true },
  );
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(2);
});
