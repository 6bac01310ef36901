import { writeFile } from 'node:fs/promises';
import Table from 'cli-table3';
import { duration, judge, percentile, verdict } from '../measure.ts';
import { chartOf } from './chart.ts';

const medianOf = (pairs, half) =>
  pairs &&
  percentile(
    pairs.map((pair) => pair[half]),
    0.5,
  );
const count = (value: number) => String(Number(value.toFixed(1)));
const wait = (ms: number) => (ms === Infinity ? 'did not arrive' : duration(ms));

/** `most` is the target, as a share of the reference's figure. */
const ROWS = [
  { label: 'First export and import, p50', of: (side) => side.together?.p50, most: 0.25 },
  { label: 'First export and import, p99', of: (side) => side.together?.p99, most: 0.25 },
  { label: 'First export to a waiting import, p50', of: (side) => side.waiting?.p50, most: 0.25 },
  { label: 'First export to a waiting import, p99', of: (side) => side.waiting?.p99, most: 0.25 },
  { label: 'One endpoint change, p50', of: (side) => side.change?.p50, most: 1 },
  { label: 'One endpoint change, p99', of: (side) => side.change?.p99 },
  { label: 'Control: one bare write, p50', of: (side) => side.control?.p50, isCharted: false },
  { label: 'Peak load, until all has arrived', of: (side) => side.peak, most: 1 / 3 },
  { label: 'Sustained load, p50', of: (side) => side.sustained?.p50 },
  { label: 'Sustained load, p99', of: (side) => side.sustained?.p99, most: 1 },
  { label: 'Sustained load, patches', of: (side) => side.patches, text: count, isCharted: false },
  { label: 'Writes for a service', of: (side) => side.writes, text: count, most: 0.7 },
  ...['endpoint', 'slice'].flatMap((what) =>
    ['added', 'removed'].map((half) => ({
      label: `One ${what} ${half}, p50`,
      of: (side) => medianOf(side.pairs?.[what], half),
      isCharted: false,
    })),
  ),
];

/** Of two things that are equally quick, each is the slower in about half of the pairs. This allows two standard deviations. */
function judgeRemoval(what: string, pairs) {
  const slower = pairs.filter(({ added, removed }) => removed > added).length;
  const most = Math.floor(pairs.length / 2 + Math.sqrt(pairs.length));
  const lost = pairs.filter(({ removed }) => removed === Infinity).length;
  verdict(
    `Removing one ${what} was slower than adding it in ${slower} of ${pairs.length} pairs, and ${lost} did not arrive`,
    `at most ${most}, and none`,
    slower <= most && lost === 0,
  );
}

export async function report({ ours, slower, peer }, chartFile: string | undefined) {
  const sides = [ours, slower, peer].filter(Boolean);
  const rows = ROWS.filter(({ of }) => of(ours) !== undefined);
  const table = new Table({
    head: ['', ...sides.map(({ title }) => title)],
    style: { head: [], border: [], compact: true },
  });
  table.push(...rows.map(({ label, of, text = wait }) => [label, ...sides.map((side) => text(of(side)))]));
  console.log(table.toString());

  for (const [what, pairs] of Object.entries(ours.pairs ?? {})) judgeRemoval(what, pairs);
  const targets = rows.filter(({ most }) => most);
  if (!peer) console.log('The other targets are set against the reference. Give --peer to judge them.');
  else
    for (const { label, of, most } of targets) {
      const slowerRatio = (of(slower) / of(peer)).toFixed(2);
      judge(
        `${label} (${slowerRatio}x with the slower queue), against the reference`,
        of(ours) / of(peer),
        most,
      );
    }
  if (!chartFile) return;
  const groups = rows
    .filter(({ isCharted = true }) => isCharted)
    .map(({ label, of, text = wait }) => ({
      label,
      bars: sides.map((side) => ({ value: of(side), text: text(of(side)) })),
    }));
  await writeFile(
    chartFile,
    chartOf(
      sides.map(({ title }) => title),
      groups,
    ),
  );
}
