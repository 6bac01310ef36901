import { createInterface } from 'node:readline/promises';

/** A question that is written to a file would wait for ever. */
export const isInteractive = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** Anything but a yes is a no, and so are Ctrl-C and Ctrl-D. */
export async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).catch(() => '');
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
