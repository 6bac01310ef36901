// Which clusters use the same pod addresses.
import { isIP } from 'node:net';
import { numberOf } from '../../steps/traffic/subnets.ts';

export interface Addresses {
  name: string;
  /** Those of its Nodes. */
  ranges: readonly string[];
  /** Those of its exported endpoints, because with many network plugins a Node names no range. */
  exported: readonly string[];
}

/** A range, or one address. */
interface Span {
  cluster: string;
  /** The cluster's place in the list. */
  rank: number;
  text: string;
  start: bigint;
  end: bigint;
}

/** Puts IPv6 above all of IPv4. */
const IPV6_BASE = 1n << 128n;

function boundsOf(text: string): Pick<Span, 'start' | 'end'> | undefined {
  const [, address = '', prefix] = /^([\da-f.:]+)(?:\/(\d+))?$/i.exec(text) ?? [];
  const bits = isIP(address) === 6 ? 128 : 32;
  const hostBits = bits - Number(prefix ?? bits);
  if (!isIP(address) || hostBits < 0) return undefined;
  const [number, hosts] = [numberOf(address) + (bits === 128 ? IPV6_BASE : 0n), 2n ** BigInt(hostBits) - 1n];
  return { start: number & ~hosts, end: number | hosts };
}

function describe(outer: Span, inner: Span): string {
  if (!outer.text.includes('/'))
    return `${outer.cluster} and ${inner.cluster} both export an endpoint at ${inner.text}`;
  return inner.text.includes('/')
    ? `The pod range ${inner.text} of ${inner.cluster} overlaps one of ${outer.cluster}`
    : `${inner.cluster} exports an endpoint at ${inner.text}, inside the pod range ${outer.text} of ${outer.cluster}`;
}

/** One sentence for each cluster that clashes with an earlier one, so that fifty alike do not give a thousand. */
export function findOverlaps(clusters: readonly Addresses[]): string[] {
  const spans = clusters.flatMap(({ name, ranges, exported }, rank) =>
    [...ranges, ...exported].flatMap((text): Span[] => {
      const bounds = boundsOf(text);
      return bounds ? [{ cluster: name, rank, text, ...bounds }] : [];
    }),
  );
  // Ranges are nested or apart, so in this order each comes after those that hold it.
  spans.sort((a, b) => Number(a.start - b.start) || Number(b.end - a.end));
  const clashes = new Map<number, string>();
  let holders: Span[] = [];
  for (const span of spans) {
    holders = holders.filter(({ end }) => end >= span.start);
    for (const holder of holders) {
      const later = Math.max(holder.rank, span.rank);
      if (holder.rank !== span.rank && !clashes.has(later)) clashes.set(later, describe(holder, span));
    }
    holders.push(span);
  }
  return clusters.flatMap((_, rank) => clashes.get(rank) ?? []);
}
