// Random SharingPolicies and labels, and the rule stated plainly, with none of the product's code.
import * as fc from 'fast-check';

const maybe = (one, freq = 3) => fc.option(one, { nil: undefined, freq });
const KEYS = ['env', 'team'];
const VALUES = ['x', 'y'];

export const labelSets = fc.dictionary(fc.constantFrom(...KEYS), fc.constantFrom(...VALUES), {
  noNullPrototype: true,
});

const key = fc.constantFrom(...KEYS);
const requirement = fc.oneof(
  fc.record({ key, operator: fc.constantFrom('In', 'NotIn'), values: fc.subarray(VALUES, { minLength: 1 }) }),
  fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
);
const selectors = fc.oneof(
  fc.constant({}),
  fc.record({ matchLabels: labelSets }),
  fc.record({ matchExpressions: fc.array(requirement, { maxLength: 1 }) }),
  fc.record({ matchLabels: labelSets, matchExpressions: fc.array(requirement, { maxLength: 2 }) }),
);
const patterns = (...some) => fc.subarray(some, { minLength: 1, maxLength: 2 });

/** Most name shop/web. */
export const policySpecs = fc.record({
  namespaces: patterns('shop', '*', 's*p', '*ho*', 'sho', 'shop*p', 'shop-*'),
  services: maybe(patterns('web', 'w*', '*e*b', 'db', 'we*eb'), 2),
  exporters: maybe(selectors, 10),
  importers: maybe(selectors, 10),
  mode: fc.constantFrom(undefined, undefined, 'Enforce', 'Enforce', 'Audit'),
});

const isNamed = (all, name) => all.some((one) => new RegExp(`^${one.replaceAll('*', '.*')}$`).test(name));

function isSelected(selector, labels) {
  if (!selector) return false;
  for (const [name, value] of Object.entries(selector.matchLabels ?? {}))
    if (labels[name] !== value) return false;
  for (const { key: name, operator, values } of selector.matchExpressions ?? []) {
    if (operator === 'In' && !values.includes(labels[name])) return false;
    if (operator === 'NotIn' && values.includes(labels[name])) return false;
    if (operator === 'Exists' && !(name in labels)) return false;
    if (operator === 'DoesNotExist' && name in labels) return false;
  }
  return true;
}

/** For shop/web. Without an importer's labels, whether it may be exported at all. */
export function isAllowed(specs, exporter, importer?) {
  const enforced = specs.filter(
    (one) =>
      one && one.mode !== 'Audit' && isNamed(one.namespaces, 'shop') && isNamed(one.services ?? ['*'], 'web'),
  );
  return (
    enforced.length === 0 ||
    enforced.some(
      (one) => isSelected(one.exporters, exporter) && (!importer || isSelected(one.importers, importer)),
    )
  );
}
