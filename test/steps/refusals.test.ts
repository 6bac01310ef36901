// A write that a cluster refuses shows on the import or the export, and stops showing once it is taken.
import { describe, expect, test } from 'vitest';
import { KubeError } from '../../shared/kube/errors.ts';
import { conditionIn, HTTP, namespace, stateOf } from '../support/manifests.ts';
import { APIS, FLEET, fleetOf, reached, service, slice, standardExport } from './importers.ts';
import { refill, requesterIn } from './lost-hub.ts';

const [, STANDARD] = APIS;
const WORDS = 'admission webhook "policy.example.com" denied the request: not here';

const denying =
  (pattern, status = 403) =>
  (request) => {
    if (pattern.test(request)) throw new KubeError(WORDS, { status });
  };
const saying = (status) => ({ status, message: expect.stringContaining(WORDS) });

/** Retries while it lasts write no status, and none of it is left afterwards. */
async function lastsAndHeals(model, refuser, read) {
  const before = read().status;
  await model.resync();
  await model.settle();
  expect(read().status).toEqual(before);
  expect(
    model.members
      .values()
      .flatMap(({ writes }) => writes)
      .filter((one) => one.startsWith('status'))
      .toArray(),
  ).toEqual([]);
  refuser.before = () => undefined;
  await refill(model);
  expect(JSON.stringify(read().status)).not.toContain('denied');
}

describe.each(APIS)('the $name API', (api) => {
  const [importType, importStatus] = api === FLEET ? ['Valid', 'Unknown'] : ['Ready', 'False'];
  const exportTrouble = (type) => (api === FLEET ? [type, 'True'] : ['Ready', 'False']);

  test.each([403, 400, 413, 500])(
    'a slice that its importer refuses with %i shows on the import',
    async (status) => {
      const { model, a, b } = await fleetOf(api, 1, slice(['10.0.0.1']));
      b.before = denying(/^(create|update) EndpointSlice /, status);
      a.apply(slice(['10.0.0.2']));
      await model.settled();
      expect(conditionIn(requesterIn(api, b), importType)).toMatchObject(saying(importStatus));
      await lastsAndHeals(model, b, () => requesterIn(api, b));
      expect([conditionIn(requesterIn(api, b), importType).status, reached(b)]).toEqual([
        'True',
        ['10.0.0.2'],
      ]);
    },
  );

  test('a record that the hub will not delete shows on the export', async () => {
    const { model, a } = await fleetOf(api, 1);
    model.hub.before = denying(/^delete InternalServiceExport /);
    a.remove(service());
    await model.settled();
    const [shown, status] = exportTrouble('Refused');
    expect(conditionIn(a.read(api.exported()), shown)).toMatchObject(saying(status));
    await lastsAndHeals(model, model.hub, () => a.read(api.exported()));
  });

  test('a refusal ends with the Service that it was about', async () => {
    const { model, a } = await fleetOf(api, 1);
    model.hub.before = denying(/^create EndpointSliceExport /);
    a.apply(slice());
    await model.settle();
    expect(stateOf(a.read(api.exported()), 'EndpointsRefused')).toBe('True/WriteRefused');
    a.remove(slice(), service());
    await model.settle();
    expect(stateOf(a.read(api.exported()), 'EndpointsRefused')).toBeUndefined();
  });

  test.each([
    ['EndpointSliceExport', 'EndpointsRefused', slice(['10.0.0.2'])],
    ['InternalServiceExport', 'Refused', service({ ports: [{ ...HTTP, port: 81 }] })],
    [api.summary.kind, 'Refused', service({ ports: [{ ...HTTP, port: 81 }] })],
  ])('a %s that the hub refuses shows on the export, which stays in effect', async (kind, type, change) => {
    const { model, a, b } = await fleetOf(api, 1, slice(['10.0.0.1']));
    model.hub.before = denying(new RegExp(`^(update ${kind}|status ${kind.replace('Internal', 'No')}) `));
    a.apply(change);
    await model.settled();
    const [shown, status] = exportTrouble(type);
    expect([conditionIn(a.read(api.exported()), shown), reached(b)]).toMatchObject([
      saying(status),
      ['10.0.0.1'],
    ]);
    await lastsAndHeals(model, model.hub, () => a.read(api.exported()));
  });
});

test('a change to a ServiceImport that is refused shows on it', async () => {
  const { model, a, b } = await fleetOf(STANDARD, 1, slice(['10.0.0.1']));
  b.before = denying(/^update ServiceImport /);
  a.apply(standardExport({ exportedLabels: { tier: 'gold' } }));
  await model.settled();
  expect(conditionIn(requesterIn(STANDARD, b), 'Ready')).toMatchObject(saying('False'));
  await lastsAndHeals(model, b, () => requesterIn(STANDARD, b));
});

test('a derived Service that cannot be deleted shows on its import', async () => {
  const { model, a, b } = await fleetOf(STANDARD, 1);
  b.before = denying(/^delete Service /);
  a.apply(service({ clusterIP: 'None' }));
  await model.settle();
  await model.resync();
  await model.settled();
  expect(conditionIn(requesterIn(STANDARD, b), 'Ready')).toMatchObject(saying('False'));
  await lastsAndHeals(model, b, () => requesterIn(STANDARD, b));
});

test('a ServiceImport that cannot be made shows on the exports, and the other importers are served', async () => {
  const { model, a, b } = await fleetOf(STANDARD, 1, slice(['10.0.0.1']));
  const strict = model.join('strict');
  strict.before = denying(/^create ServiceImport /);
  strict.apply(namespace('shop'));
  await model.settle();
  a.apply(slice(['10.0.0.2']));
  await model.settled();
  const ready = conditionIn(a.read(standardExport()), 'Ready');
  expect([ready, ready.message, reached(b)]).toMatchObject([
    saying('False'),
    expect.stringContaining('Cluster strict'),
    ['10.0.0.2'],
  ]);
  await lastsAndHeals(model, strict, () => a.read(standardExport()));
  expect([stateOf(a.read(standardExport()), 'Ready'), reached(strict)]).toEqual([
    'True/Exported',
    ['10.0.0.2'],
  ]);
});

describe('exported labels and annotations', () => {
  const entries = (count, keyLength, value = '') => {
    const prefix = keyLength > 63 ? `${Array(4).fill('d'.repeat(60)).join('.')}/` : '';
    return Object.fromEntries(
      Array.from({ length: count }, (_, index) => [`${prefix}k${index}`.padEnd(keyLength, 'k'), value]),
    );
  };

  test.each([
    [entries(501, 5), 'more than 500 entries'],
    [entries(120, 300), 'more than 32 KiB of keys'],
    [{ big: 'x'.repeat(128 * 1024) }, 'larger than 128 KiB'],
  ])(
    'beyond a limit are refused on the export, and the service is imported without them (%#)',
    async (exportedAnnotations, words) => {
      const { model, a, b } = await fleetOf(STANDARD, 1, slice(['10.0.0.1']));
      a.apply(standardExport({ exportedAnnotations }));
      await model.settle();
      expect(conditionIn(a.read(standardExport()), 'Ready')).toMatchObject({
        status: 'False',
        message: expect.stringContaining(words),
      });
      expect([reached(b), b.writes]).toEqual([['10.0.0.1'], []]);
    },
  );

  test("at the limits leave an import's annotations a fifth of their room", async () => {
    const { model, a, b } = await fleetOf(STANDARD, 1);
    a.apply(
      standardExport({
        exportedLabels: entries(500, 62),
        exportedAnnotations: entries(500, 62, 'x'.repeat(194)),
      }),
    );
    await model.settle();
    const { annotations, labels } = requesterIn(STANDARD, b).metadata;
    const size = Object.entries(annotations).flat().join('').length;
    expect([Object.keys(labels).length, size > 180 * 1024, size < 256 * 1024 * 0.8]).toEqual([
      500,
      true,
      true,
    ]);
  });
});
