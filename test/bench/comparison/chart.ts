const COLOURS = ['#0b62c4', '#8dbcf0', '#9a9a9a'];
const [WIDTH, LABELS, LONGEST_BAR, BAR, GAP, TOP] = [760, 270, 410, 14, 14, 66];

const text = (x: number, y: number, words: string) => `<text x="${x}" y="${y + BAR - 3}">${words}</text>`;
const box = (x: number, y: number, width: number, side: number) =>
  `<rect x="${x}" y="${y}" width="${width.toFixed(1)}" height="${BAR - 2}" fill="${COLOURS[side]}"/>`;

/** An SVG with a group of bars for each load, a bar for each side. */
export function chartOf(
  titles: string[],
  groups: { label: string; bars: { value: number; text: string }[] }[],
) {
  const groupHeight = titles.length * BAR + GAP;
  const legend = titles.map(
    (title, side) => box(12 + side * 240, 12, BAR, side) + text(32 + side * 240, 12, title),
  );
  const drawn = groups.flatMap(({ label, bars }, at) => {
    const top = TOP + at * groupHeight;
    const longest = Math.max(...bars.map(({ value }) => value));
    const lines = bars.map(({ value, text: figure }, side) => {
      const [width, y] = [Math.max((value / longest) * LONGEST_BAR, 1), top + side * BAR];
      return box(LABELS, y, width, side) + text(Math.round(LABELS + width + 6), y, figure);
    });
    return [text(12, top + ((bars.length - 1) * BAR) / 2, label), ...lines];
  });
  const height = TOP + groups.length * groupHeight;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" font-size="12" fill="#222">`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    ...legend,
    text(12, 34, 'Shorter is better. Each group has a scale of its own, from zero.'),
    ...drawn,
    '</svg>\n',
  ].join('\n');
}
