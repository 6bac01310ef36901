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
 * keeps it until the next round, or for as long as the other has nothing that it can write.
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
  const halfway = (one: Rewrite): Action[] => one.write(handedOver(one));
  const writes = making.map(halfway);
  const stuck = making.filter((_one, index) => writes[index]?.length === 0);
  const awaited = new Set(stuck.flatMap((one) => [...gainedBy(one)]));
  const whole = (one: Rewrite): Action[] => one.write(lostBy(one).intersection(awaited));
  const made = writes.flat();
  const isHalfway = made.length > 0 && making.some((one) => handedOver(one).size > 0);
  return {
    ...(isHalfway
      ? planOf([made], REPLAN)
      : planOf([made, breaking.flatMap(whole), [...replaced.flatMap(whole), ...afterwards]])),
    // Dead endpoints must not wait for a slice that is refused, which may even need their quota.
    ifFailed: (_failure, failed) => (made.includes(failed) ? [breaking.flatMap(halfway)] : []),
  };
}
