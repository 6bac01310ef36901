// A move that had a gap would not be guarded, and chaos would pass without having tested it.
import { expect, it } from 'vitest';
import { catalogOf } from './catalog.ts';
import { idOf } from './oracle/state.ts';
import { pulseOf, scriptOf } from './script.ts';

/** How often an address left a slice that shared it with another, and how often one came back after being in none. */
function movesIn(changes) {
  const slices = new Map();
  const gone = new Set();
  const counts = { byEdit: 0, byDelete: 0, gaps: 0 };
  for (const { verb, cluster, manifest } of changes.filter((one) => one.manifest.kind === 'EndpointSlice')) {
    const id = idOf(cluster, manifest);
    const before = slices.get(id) ?? [];
    const after = verb === 'put' ? manifest.endpoints.flatMap(({ addresses }) => addresses) : [];
    slices.set(id, after);
    counts.gaps += after.filter((address) => gone.has(address)).length;
    for (const address of before.filter((one) => !after.includes(one))) {
      if ([...slices.values()].flat().includes(address)) counts[verb === 'put' ? 'byEdit' : 'byDelete']++;
      else gone.add(address);
    }
  }
  return counts;
}

const catalog = catalogOf(0);
const script = scriptOf(1, catalog);

it.each([
  ['script', () => [...script.opening(), ...script.edits(300)]],
  ['pulse', () => Array.from({ length: 12 }, pulseOf(catalog)).flat()],
])('the %s moves endpoints out of slices that stay and slices that go, with no gap', (_name, changes) => {
  const { byEdit, byDelete, gaps } = movesIn(changes());
  expect(byEdit).toBeGreaterThan(0);
  expect(byDelete).toBeGreaterThan(0);
  expect(gaps).toBe(0);
});
