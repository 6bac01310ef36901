// Specs of SharingPolicies on which the API server and `check` must agree.
const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const labels = (matchLabels) => ({ exporters: { matchLabels } });
const term = (operator, values?, key = 'env') => ({
  importers: { matchExpressions: [{ key, operator, values }] },
});

const LONG = 'a'.repeat(63);
const longKey = (index) => `${'p'.repeat(253)}/${String(index).padEnd(63, 'k')}`;
const largest = {
  matchLabels: Object.fromEntries(times(16, (index) => [longKey(index), LONG])),
  matchExpressions: times(16, (index) => ({
    key: longKey(index),
    operator: 'In',
    values: times(100, () => LONG),
  })),
};

export const VALID_SPECS = [
  {},
  { namespaces: ['*', '*-a*', '1'], services: ['w*b'], exporters: {}, backendNamespaces: [], mode: 'Audit' },
  { ...labels({ 'example.com/A_b.c': '' }), ...term('Exists', []) },
  { ...labels({}), ...term('NotIn', ['']) },
  {
    namespaces: times(256, () => LONG),
    services: times(256, () => LONG),
    backendNamespaces: times(64, () => LONG),
    exporters: largest,
    importers: largest,
  },
];

/** Each with the field and the cause that the API server names. */
export const INVALID_SPECS: [spec: object, field: string, cause: string][] = [
  [{ namespaces: [] }, 'namespaces', 'at least one namespace'],
  [{ namespaces: undefined }, 'namespaces', 'Required'],
  [{ namespaces: ['Shop'] }, 'namespaces', 'a pattern must be'],
  [{ namespaces: [''] }, 'namespaces', 'a pattern must be'],
  [{ namespaces: [`${LONG}a`] }, 'namespaces', '63'],
  [{ namespaces: times(257, () => 'a') }, 'namespaces', '256'],
  [{ services: [] }, 'services', 'leave the field out'],
  [{ services: ['web.*'] }, 'services', 'a pattern must be'],
  [{ backendNamespaces: ['team-'] }, 'backendNamespaces', 'a pattern must be'],
  [{ service: ['web'] }, 'spec', 'unknown field'],
  [{ mode: 'audit' }, 'mode', 'Unsupported value'],
  [{ exporters: { env: 'prod' } }, 'exporters', 'unknown field'],
  [{ importers: { matchLabels: {}, matchExpression: [] } }, 'importers', 'unknown field'],
  [labels({ 'a b': 'c' }), 'matchLabels', "a label's key"],
  [labels({ [`${LONG}a`]: 'c' }), 'matchLabels', "a label's key"],
  [labels({ env: 'prod*' }), 'matchLabels', "a label's value"],
  [labels({ env: null }), 'matchLabels', 'must have a value'],
  [labels(Object.fromEntries(times(17, (index) => [`k${index}`, '']))), 'matchLabels', '16'],
  [term('Exists', undefined, 'Example.com/a'), 'key', "a label's key"],
  [term('Exists', undefined, `p${longKey(0)}`.slice(0, -1)), 'key', "a label's key"],
  [term('Equals', ['a']), 'operator', 'Unsupported value'],
  [term('In'), 'matchExpressions', 'In and NotIn need values'],
  [term('NotIn', []), 'matchExpressions', 'In and NotIn need values'],
  [term('DoesNotExist', ['a']), 'matchExpressions', 'take none'],
  [term('In', ['-']), 'values', "a label's value"],
];
