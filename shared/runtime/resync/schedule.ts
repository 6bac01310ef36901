/**
 * A six-field cron expression that fires at least this often. Flex Consumption timers take only cron,
 * which cannot say "every 90 seconds", so a period is rounded down to whole minutes, hours or one day.
 */
export function cronEvery(periodMs: number): string {
  const seconds = Math.floor(periodMs / 1000);
  if (seconds < 60) return `*/${seconds} * * * * *`;
  if (seconds < 3600) return `0 */${Math.floor(seconds / 60)} * * * *`;
  if (seconds < 86_400) return `0 0 */${Math.floor(seconds / 3600)} * * *`;
  return '0 0 0 * * *';
}
