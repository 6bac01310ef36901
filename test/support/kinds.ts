import * as foreign from '../../shared/api/foreign.ts';
import * as inMember from '../../shared/api/in-member.ts';
import { HUB_KINDS } from '../../shared/api/kinds.ts';
import type { Kind } from '../../shared/api/object.ts';

const kindsIn = (module) => Object.values(module).filter((value) => value.plural);
const ON_HUB: Kind[] = [...HUB_KINDS, ...kindsIn(foreign), ...kindsIn(inMember)];
const IN_MEMBER: Kind[] = [...kindsIn(inMember), ...kindsIn(foreign)];

export function kindOf({ apiVersion, kind }, isMember = false): Kind {
  const found = (isMember ? IN_MEMBER : ON_HUB).find(
    (known) => known.kind === kind && (!known.group || apiVersion.startsWith(`${known.group}/`)),
  );
  if (!found) throw new Error(`No such kind: ${apiVersion} ${kind}`);
  return found;
}
