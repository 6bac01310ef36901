// How objects wake a step. The relay, the resync and `fleetwire plan` build their index from these declarations.
import type { Kind, KubeObject } from '../../api/object.ts';
import type { Key } from './key.ts';

interface Keyed<T> {
  /** Undefined for an object that is none of the step's business. */
  key(object: T): Key | undefined;
  /** The key is also woken by the objects that provide these subjects, and its messages name them. */
  dependsOn?(object: T): string[];
  /** Its messages name the providers of these too, which do not wake it. */
  mentions?(object: T): string[];
  /** How much of its providers' `level` matters to the key. */
  threshold?(object: T): number | undefined;
}

interface Predicate<T> {
  /** What the step reads of it, besides its identity and whether it is being deleted. */
  changesWhen?(object: T): unknown;
}

interface Provider<T> {
  provides(object: T): string[];
}

/** Made only by the functions below, each of which allows the fields that go together. */
export interface Watch<T extends KubeObject = KubeObject>
  extends Partial<Keyed<T>>, Predicate<T>, Partial<Provider<T>> {
  role: 'primary' | 'secondary' | 'owned' | 'dependency' | 'selecting' | 'broadcast';
  kind: Kind<T>;
  isPrimary?(object: T): boolean;
  ownedFields?(object: T): unknown;
  /** The pass that made it may not have been told of all that concerns it. */
  wakesWhenCreated?(object: T): boolean;
  /** We did not create it, though it may have come from a backup with our count of writes. */
  isForeign?(object: T): boolean;
  namesOneOfEach?: boolean;
  /** An amount, such as of ready endpoints. A change wakes only the keys whose `threshold` it was or is under. */
  level?(object: T): number;
  wherever?: Kind;
  /** Subjects in a member that wake a broadcast's key there too. */
  alsoOn?(object: T): string[];
  selects?(object: T): (key: Key) => boolean;
  /** What messages call it. Undefined if they need not name it, and then it only wakes. */
  revisionOf?(object: T): string | undefined;
  isListed?: boolean;
}

/** The objects that the step is for. */
export function primary<T extends KubeObject>(
  kind: Kind<T>,
  options: Keyed<T> & Predicate<T> & Partial<Provider<T>>,
): Watch {
  return { role: 'primary', kind, ...options };
}

/** Objects of which most are none of our business. One wakes its key only if the key has something else to it. */
export function secondary<T extends KubeObject>(
  kind: Kind<T>,
  options: Keyed<T> & Predicate<T> & Pick<Watch<T>, 'isPrimary'>,
): Watch {
  return { role: 'secondary', kind, ...options };
}

/** Objects that the step makes. Its own `signed` writes wake nothing, and anyone else's edit of `ownedFields` does. */
export function owned<T extends KubeObject>(
  kind: Kind<T>,
  options: Keyed<T> &
    Predicate<T> &
    Pick<Watch<T>, 'provides' | 'ownedFields' | 'wakesWhenCreated' | 'isForeign'>,
): Watch {
  return { role: 'owned', kind, ...options };
}

/**
 * Objects that many keys may depend on. With `namesOneOfEach`, one stands for all that are alike in its namespace, or as
 * few as have the key's `threshold` between them.
 */
export function dependency<T extends KubeObject>(
  kind: Kind<T>,
  options: Provider<T> & Predicate<T> & Pick<Watch<T>, 'namesOneOfEach' | 'level'>,
): Watch {
  return { role: 'dependency', kind, ...options };
}

/** In a message, in place of the revisions of a `selecting` watch: its sender sees all such objects, and none selects the key. */
export const NONE_SELECTS = 'none';

/**
 * Objects that choose keys by pattern. One may choose very many, so they are woken a few at a time. Without
 * `changesWhen` they wake nothing, and are only named.
 */
export function selecting<T extends KubeObject>(
  kind: Kind<T>,
  options: Required<Pick<Watch<T>, 'selects' | 'revisionOf'>> & Predicate<T>,
): Watch {
  return { role: 'selecting', kind, ...options };
}

/** A hub object whose key is woken in each member `wherever` an object of that kind provides what it depends on. */
export function broadcast<T extends KubeObject>(
  kind: Kind<T>,
  options: Required<Pick<Keyed<T>, 'key' | 'dependsOn'>> &
    Predicate<T> &
    Pick<Watch<T>, 'alsoOn'> & { wherever: Kind },
): Watch {
  return { role: 'broadcast', kind, ...options };
}

/** For a kind that the pass lists. Messages name none of its objects, and changes wait a moment to share a pass. */
export function listed(watch: Watch): Watch {
  return { ...watch, isListed: true };
}

/** What is wrong with a step's watches, if anything. */
export function watchMistake(watches: readonly Watch[], isPerMember: boolean): string | undefined {
  const mistakeIn = (watch: Watch): string | undefined => {
    if (watches.some((other) => other !== watch && other.kind === watch.kind)) return 'is declared twice';
    if (!isPerMember && (watch.kind.inMember || watch.wherever))
      return 'needs a step that runs for each member';
    if (watch.provides && !watches.some((other) => other.dependsOn))
      return 'provides what nothing depends on';
    if (watch.dependsOn && !watches.some((other) => other.provides))
      return 'depends on what nothing provides';
    if (watch.wherever && !watches.some((other) => other.kind === watch.wherever && other.provides))
      return `is broadcast wherever there is a ${watch.wherever.kind}, which provides nothing`;
    const canWake =
      !!watch.dependsOn ||
      !!watch.isPrimary ||
      watches.some((other) => other.key && other.role !== 'secondary');
    return watch.role === 'secondary' && !canWake ? 'can never wake a key' : undefined;
  };
  const wrong = watches.find(mistakeIn);
  return wrong && `the watch of ${wrong.kind.kind} ${mistakeIn(wrong) ?? ''}`;
}
