import type { KubeObject } from '../api/object.ts';

/** For a selector of `key=value` terms joined by commas. */
export function matchesLabels({ metadata }: KubeObject, selector = ''): boolean {
  const labels = Object.entries(metadata.labels).map(([key, value]) => `${key}=${value}`);
  return selector.split(',').every((term) => !term || labels.includes(term));
}
