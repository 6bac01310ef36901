// A member keeps a count of its drains, by which a hub that was restored or rebuilt is seen to be behind.
import { isDrained } from '../api/member.ts';
import { ANNOTATION } from '../api/names.ts';
import type { KubeObject } from '../api/object.ts';

function countOf(object: KubeObject | undefined): number {
  const text = object?.metadata.annotations[ANNOTATION.drainCount] ?? '';
  return /^\d{1,9}$/.test(text) ? Number(text) : 0;
}

const isOdd = (count: number): boolean => count % 2 === 1;

/** Whether the member's writer role says that it is drained. */
export const remembersDrain = (role: KubeObject | undefined): boolean => isOdd(countOf(role));

/** Read the role first: it is written last. A mark that a user has just changed wins over both counts. */
export function drainOf(
  hubNamespace: KubeObject | undefined,
  role: KubeObject | undefined,
): { drained: boolean; count: number } {
  const [onHub, inMember] = [countOf(hubNamespace), countOf(role)];
  const isMarked = !!hubNamespace && isDrained(hubNamespace);
  const drained = inMember > onHub && isMarked === isOdd(onHub) ? isOdd(inMember) : isMarked;
  const latest = Math.max(onHub, inMember);
  return { drained, count: isOdd(latest) === drained ? latest : latest + 1 };
}
