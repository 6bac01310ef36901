/** A pass over hundreds of slices must leave the API server, and this process, room for other passes. */
const AT_ONCE = 8;

/** Like `Promise.all` over a map, but a few at a time. */
export async function mapInTurns<T, R>(
  items: readonly T[],
  work: (item: T) => Promise<R>,
  atOnce = AT_ONCE,
): Promise<R[]> {
  const [results, waiting]: [R[], Iterable<[number, T]>] = [[], items.entries()];
  const worker = async (): Promise<void> => {
    for (const [index, item] of waiting) results[index] = await work(item);
  };
  await Promise.all(Array.from({ length: Math.min(atOnce, items.length) }, worker));
  return results;
}
