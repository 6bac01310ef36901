// All that the read-only commands print goes through here.
import { styleText } from 'node:util';
import Table from 'cli-table3';
import { stringify } from 'yaml';
import { redact } from '../../api/redact.ts';

export type Format = 'json' | 'yaml' | undefined;

/** The exit code for "it ran, and found something". 1 is for an error. */
export const FOUND = 2;

/** Control characters, and those that reorder the text around them. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

export function printable(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** A copy as JSON would give it, with no credential, and with every string and key safe for a terminal. */
export function cleaned<T>(report: T): T {
  return JSON.parse(JSON.stringify(report), (_key, value: unknown) => {
    if (typeof value === 'string') return printable(redact(value));
    if (!value || typeof value !== 'object' || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, entry]) => [printable(key), entry]));
  }) as T;
}

export function formatted<T>(report: T, format: Format, asText: (report: T) => string): string {
  const safe = cleaned(report);
  if (format === 'json') return `${JSON.stringify(safe, undefined, 2)}\n`;
  return format === 'yaml' ? stringify(safe, { lineWidth: 0 }) : `${asText(safe).trimEnd()}\n`;
}

/** One line on stderr. */
export function say(line: string): void {
  process.stderr.write(`${printable(redact(line))}\n`);
}

/** Node leaves it plain in a pipe, and under NO_COLOR. */
export function paint(style: 'green' | 'red' | 'yellow' | 'dim' | 'bold', text: string): string {
  return styleText(style, text, { stream: process.stdout });
}

const BORDERS = [
  'top',
  'top-mid',
  'top-left',
  'top-right',
  'bottom',
  'bottom-mid',
  'bottom-left',
  'bottom-right',
  'left',
  'left-mid',
  'mid',
  'mid-mid',
  'right',
  'right-mid',
];
const COLUMNS_ONLY = { ...Object.fromEntries(BORDERS.map((part) => [part, ''])), middle: '   ' };

/** In kubectl's style. */
export function table(head: string[], rows: (string | number)[][]): string {
  const style = { head: [], border: [], 'padding-left': 0, 'padding-right': 0 };
  const result = new Table({ head, chars: COLUMNS_ONLY, style });
  for (const row of rows) result.push(row);
  return result.toString().replace(/ +$/gm, '');
}

/** The first few, so that a line stays a line. */
export function someOf(names: readonly string[], most = 4): string {
  return names.length > most + 1
    ? `${names.slice(0, most).join(', ')} and ${names.length - most} more`
    : names.join(', ');
}

const PATIENCE_MS = 1000;

/** Says what is going on, on stderr, once the work has lasted long enough to wonder. */
export async function withProgress<T>(work: (doing: (what: string) => void) => Promise<T>): Promise<T> {
  let [current, said] = ['', ''];
  const timer = setInterval(() => {
    if (current !== said) say((said = current));
  }, PATIENCE_MS);
  try {
    return await work((what) => (current = what));
  } finally {
    clearInterval(timer);
  }
}
