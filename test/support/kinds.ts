import * as foreign from '../../shared/api/foreign.ts';
import { HUB_KINDS } from '../../shared/api/kinds.ts';
import type { Kind } from '../../shared/api/object.ts';

const KINDS: Kind[] = [...HUB_KINDS, ...Object.values(foreign)];

export function kindOf({ apiVersion, kind }): Kind {
  const found = KINDS.find(
    (known) => known.kind === kind && (!known.group || apiVersion.startsWith(`${known.group}/`)),
  );
  if (!found) throw new Error(`No such kind: ${apiVersion} ${kind}`);
  return found;
}
