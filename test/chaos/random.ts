import { hash } from 'node:crypto';

/** Each `purpose` has a stream of its own, so that draws that depend on timing do not shift the others. */
export function randomFor(seed, purpose) {
  let draws = 0;
  const fraction = () => hash('sha1', `${seed} ${purpose} ${draws++}`, 'buffer').readUInt32BE() / 2 ** 32;
  const between = (least, most) => least + Math.floor(fraction() * (most - least + 1));
  return {
    between,
    chance: (probability) => fraction() < probability,
    pick: (items) => items[between(0, items.length - 1)],
    shuffled: (items) =>
      items
        .map((item) => ({ item, place: fraction() }))
        .sort((a, b) => a.place - b.place)
        .map(({ item }) => item),
  };
}
