import { ANNOTATION, quote } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';

const MAX_WEIGHT = 1000;

export function weightOf({ metadata }: KubeObject): { weight: number } | { problem: string } {
  const text = metadata.annotations[ANNOTATION.weight];
  if (text === undefined) return { weight: 1 };
  const annotation = `The annotation ${ANNOTATION.weight} is ${quote(text)}`;
  if (!/^[+-]?\d+$/.test(text))
    return { problem: `${annotation}, which is not a whole number from 0 to ${MAX_WEIGHT}.` };
  const weight = Number(text);
  return weight >= 0 && weight <= MAX_WEIGHT
    ? { weight }
    : { problem: `${annotation}, which is outside 0 to ${MAX_WEIGHT}.` };
}
