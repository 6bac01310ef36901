/** Such as `1 endpoint` or `2 endpoints`. */
export const counted = (amount: number, thing: string): string =>
  `${amount} ${thing}${amount === 1 ? '' : 's'}`;
