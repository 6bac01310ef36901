// The order in which a service's slices are written, on the hub and in importers alike.
import { REPLAN, type Action, type Plan, planOf } from '../../../runtime/step/plan.ts';

/** One slice's change, by its ready addresses. */
export interface Rewrite {
  before: readonly string[];
  after: readonly string[];
  /** It makes way for other slices, and must stay if they cannot be written. */
  isReplaced?: boolean;
  /** `keeping` are addresses that it must hold for now, beside those that it should have. */
  write(keeping: ReadonlySet<string>): Action[];
}

const NO_ADDRESS: ReadonlySet<string> = new Set();

const gainedBy = ({ before, after }: Rewrite): Set<string> => new Set(after).difference(new Set(before));
const lostBy = ({ before, after }: Rewrite): Set<string> => new Set(before).difference(new Set(after));

/** `endpoints`, and those of `present` that are being kept. */
export function holding<T extends { addresses: string[] }>(
  endpoints: T[],
  present: T[] | undefined,
  keeping: ReadonlySet<string>,
): T[] {
  const isKept = ({ addresses: [address = ''] }: T): boolean => keeping.has(address);
  return [...endpoints.filter((one) => !isKept(one)), ...(present ?? []).filter(isKept)];
}

/** The addresses that would be in none of these slices any more. */
export function withdrawnBy(rewrites: readonly Pick<Rewrite, 'before' | 'after'>[]): Set<string> {
  const staying = new Set(rewrites.flatMap(({ after }) => after));
  return new Set(rewrites.flatMap(({ before }) => before)).difference(staying);
}

/**
 * Slices that gain an address go first, and those that are replaced last. One that also gives an address to another
 * keeps it until the next round.
 */
export function makeBeforeBreak(rewrites: readonly Rewrite[], afterwards: Action[] = []): Plan {
  const arriving = new Set(rewrites.flatMap((one) => [...gainedBy(one)]));
  const handedOver = (one: Rewrite): Set<string> => lostBy(one).intersection(arriving);
  const {
    making = [],
    breaking = [],
    replaced = [],
  } = Object.groupBy(rewrites, (one) => {
    if (gainedBy(one).size > 0) return 'making';
    if (one.isReplaced) return 'replaced';
    return lostBy(one).size > 0 ? 'breaking' : 'making';
  });
  const halfway = (some: Rewrite[]): Action[] => some.flatMap((one) => one.write(handedOver(one)));
  const whole = (some: Rewrite[]): Action[] => some.flatMap((one) => one.write(NO_ADDRESS));
  const made = halfway(making);
  const isHalfway = made.length > 0 && making.some((one) => handedOver(one).size > 0);
  return {
    ...(isHalfway
      ? planOf([made], REPLAN)
      : planOf([made, whole(breaking), [...whole(replaced), ...afterwards]])),
    // Dead endpoints must not wait for a slice that is refused, which may even need their quota.
    ifFailed: (_failure, failed) => (made.includes(failed) ? [halfway(breaking)] : []),
  };
}
