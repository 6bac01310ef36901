import { expect, test } from 'vitest';
import { ANNOTATION } from '../../shared/api/names.ts';
import { APIS, FLEET, STANDARD } from '../../shared/model/apis.ts';
import { INVALID_WEIGHT, isExporting, judgeExport } from '../../shared/model/exportable.ts';

const DELETING = { deletionTimestamp: '2030-01-01T00:00:00Z' };
const object = (spec?, more?) => ({
  metadata: { namespace: 'shop', name: 'web', annotations: {}, ...more },
  spec,
});
const service = (spec?, more?) => object({ type: 'ClusterIP', ...spec }, more);
const weighted = (weight) => object(undefined, { annotations: { [ANNOTATION.weight]: weight } });
const derivedAs = (name) =>
  service({}, { annotations: { [ANNOTATION.derivedAs]: name, [ANNOTATION.importedService]: 'shop/db' } });

test.for([
  ['a plain Service', service(), undefined, undefined],
  ['a load balancer', service({ type: 'LoadBalancer' }), undefined, undefined],
  ['no Service', undefined, 'NoService', 'NoService'],
  ['a Service that is being deleted', service({}, DELETING), 'NoService', 'NoService'],
  ['an ExternalName', service({ type: 'ExternalName' }), 'ExternalName', 'ExternalName'],
  ['a headless Service', service({ clusterIP: 'None' }), 'Headless', undefined],
  ['a derived Service', derivedAs('web'), 'Derived', 'Derived'],
  ["a user's copy of a derived Service", derivedAs('derived-db'), undefined, undefined],
])('what each API says to %s', ([, given, ...reasons]) => {
  expect(APIS.map((api) => judgeExport(api, object(), given))).toMatchObject(
    reasons.map((reason) =>
      reason ? { refusal: { reason, message: expect.stringContaining('shop/web') } } : { service: given },
    ),
  );
});

test.for([
  [undefined, 1, undefined, undefined],
  ['1000', 1000, undefined, undefined],
  ['0', 0, 'ZeroWeight', undefined],
  ...['1001', '-1', '1.5', '', 'abc'].map((text) => [text, undefined, 'InvalidWeight', 'InvalidWeight']),
])('the weight %j', ([text, weight, ...reasons]) => {
  const judged = APIS.map((api) => judgeExport(api, weighted(text), service()));
  expect(judged.map((one) => [one.weight, one.weightProblem?.reason])).toEqual(
    reasons.map((reason) => [weight, reason]),
  );
});

test('a bad label is left out of a standard export, and the rest is kept', () => {
  const serviceExport = object({ exportedLabels: { good: 'a', bad: 'b c' } });
  expect(judgeExport(STANDARD, serviceExport, service())).toMatchObject({
    service: service(),
    metadata: { exportedLabels: { good: 'a' } },
    metadataProblems: [expect.stringContaining('"bad"')],
  });
  expect(judgeExport(FLEET, serviceExport, service()).metadataProblems).toEqual([]);
});

test.for([
  [{}, false, false],
  [{ Valid: 'True' }, false, true],
  [{ Valid: 'True', Conflict: 'False' }, true, true],
  [{ Valid: 'True', Conflict: 'True' }, false, true],
  [{ Valid: `False/${INVALID_WEIGHT}`, Conflict: 'False' }, true, false],
  [{ Valid: 'False/ServiceNotFound', Conflict: 'False' }, false, false],
  [{ Valid: 'True', Ready: 'False/Failed' }, false, false],
  [{ Valid: 'True', Ready: 'False/Failed', Conflict: 'False' }, true, true],
])('whether an export with the conditions %j is in effect', ([states, ...expected]) => {
  const conditions = Object.entries(states).map(([type, state]) => {
    const [status, reason] = state.split('/');
    return { type, status, reason };
  });
  const inEffect = (more?) =>
    APIS.map((api) => isExporting(api, { ...object(undefined, more), status: { conditions } }));
  expect([inEffect(), inEffect(DELETING)]).toEqual([expected, [false, false]]);
});
