// The three-way merge of `kubectl apply`.
type Fields = Record<string, unknown>;

export const isMap = (value: unknown): value is Fields =>
  !!value && typeof value === 'object' && !Array.isArray(value);

/** A field goes if the file sets it to null, or had it when it was last applied. What others set stays, and lists are replaced whole. */
export function merged(live: unknown, lastApplied: unknown, file: unknown): unknown {
  if (file === undefined) return lastApplied === undefined ? live : undefined;
  if (!isMap(file)) return file ?? undefined;
  const fieldsOf = (value: unknown): Map<string, unknown> =>
    new Map(Object.entries(isMap(value) ? value : {}));
  const [present, last, given] = [fieldsOf(live), fieldsOf(lastApplied), fieldsOf(file)];
  return Object.fromEntries(
    [...new Set([...present.keys(), ...given.keys()])]
      .map((key) => [key, merged(present.get(key), last.get(key), given.get(key))])
      .filter(([, value]) => value !== undefined),
  ) as Fields;
}

/** The paths that `whole` has and `part` lacks. */
export function surplusOf(whole: unknown, part: unknown, path: string[] = []): string[] {
  if (part === undefined) return [path.join('.')];
  return isMap(whole) && isMap(part)
    ? Object.entries(whole).flatMap(([key, value]) => surplusOf(value, part[key], [...path, key]))
    : [];
}
