// The flag --address-range, and what it would leave out.
import { InvalidArgumentError } from 'commander';
import { isAddressRange, MAX_ADDRESS_RANGES } from '../../api/member.ts';
import { isWithin } from '../../model/routing/ip.ts';
import { someOf } from '../inspect/output.ts';

export function addressRange(text: string, earlier: string[] | false | undefined): string[] {
  if (!isAddressRange(text))
    throw new InvalidArgumentError('Use a CIDR, such as 10.1.0.0/16 or fd00:1::/48.');
  const all = [...new Set([...(earlier || []), text])];
  if (all.length > MAX_ADDRESS_RANGES)
    throw new InvalidArgumentError(`Give at most ${MAX_ADDRESS_RANGES} ranges.`);
  return all;
}

/** Only a warning, since some network plugins ignore a Node's pod range. */
export function rangeWarnings(
  name: string,
  ranges: string[] | false | undefined,
  podRanges: readonly string[],
): string[] {
  if (!ranges) return [];
  const isAllowed = isWithin(ranges);
  const outside = podRanges.filter((range) => !isAllowed(range.replace(/\/.*/, '')));
  if (outside.length === 0) return [];
  return [
    `warning: The Nodes of ${name} have pod ranges outside its address ranges (${someOf(outside)}), and pods there are not exported. Add them with --address-range`,
  ];
}
