import type { Member } from '../../api/member.ts';
import type { Kind, KubeObject, ObjectName } from '../../api/object.ts';
import type { AzureFailure } from '../../azure/arm.ts';
import type { AzureWrite, ProfileAddress, ProfileRead } from '../../azure/traffic-manager.ts';
import type { Key } from './key.ts';
import type { Trouble } from '../members/member-check.ts';
import type { Plan } from './plan.ts';
import type { IpQuery, IpRead } from '../../azure/public-ip-finder.ts';
import type { Policy } from '../settings/settings.ts';

export interface Step<Observed = unknown> {
  name: string;
  watches: readonly Watch[];
  /** Its keys and subjects each belong to one Member, and clusters that have none are left alone. */
  perMember?: boolean;
  /** Also woken, with the cluster's key, when there is reason to think that a member can or cannot be reached. */
  judgesConnection?: boolean;
  /** On, when absent. */
  enabled?(policy: Policy): boolean;
  observe(world: World, key: Key): Promise<Observed>;
  /** Pure: the same arguments give the same plan. */
  plan(observed: Observed, pass: Pass): Plan;
}

/**
 * How objects of one kind wake a step. An object belongs to a key, or announces a subject and so
 * wakes the keys that follow it. Either way, the messages of those keys name it.
 */
export interface Watch<T extends KubeObject = KubeObject> {
  kind: Kind<T>;
  /** What the step depends on, besides the object's identity and whether it is being deleted. */
  matters?(object: T): unknown;
  /** Like `matters`, for the parts that the step writes. A change to these alone is most likely an echo, which can wait. */
  written?(object: T): unknown;
  /** The step creates these, so a new one is most likely an echo too. */
  isMade?: boolean;
  key?(object: T): Key | undefined;
  /** Most such objects are none of our business: a key with nothing else to it is not woken. */
  passive?: boolean;
  follows?(object: T): string[];
  announces?(object: T): string | undefined;
  /** An update that makes this object match its key's object of that kind is our own write, and wakes nothing. */
  copies?: Kind;
  /** The step copies these, and the invocation that updates one runs the step for it: see carry.ts. */
  isCarried?: boolean;
  /** For a hub object that concerns many members: its key is woken in each where an object of this kind announces what it follows. */
  whereverThereIs?: Kind;
}

/** Lets each entry of a step's list have its own object type. */
export function watch<T extends KubeObject>(definition: Watch<T>): Watch {
  return definition;
}

/** A failed read throws: undefined and an empty list are proof of absence. */
export interface ClusterReader {
  /** A pass gets the same answer each time, unless it asks for it `afresh`. */
  get<T extends KubeObject>(kind: Kind<T>, name: ObjectName, how?: 'afresh'): Promise<T | undefined>;
  /** Costs as much as there are objects, so it is only for proof that no GET can give. */
  list<T extends KubeObject>(kind: Kind<T>, namespace?: string): Promise<T[]>;
}

export interface MemberAccess {
  object: Member;
  reader: ClusterReader;
  check(): Promise<Trouble | undefined>;
}

/** What an observer can read: the live systems in a pass, one listing of them in a resync. */
export interface World {
  hub: ClusterReader;
  policy: Policy;
  /** For deciding what is worth reading. */
  now: () => Date;
  /** Undefined for a cluster with no Member. The plan's writes to a member go to this one. */
  member: (name: string) => Promise<MemberAccess | undefined>;
  readAzureProfile(address: ProfileAddress): Promise<ProfileRead>;
  findPublicIp(query: IpQuery): Promise<IpRead>;
  /** The names that came with the message. Some may be stale, and some missing. `live` leaves out those seen being deleted. */
  related(kind: Kind, which?: 'live'): ObjectName[];
}

export interface AzureAttempt {
  write: AzureWrite;
  failure: AzureFailure | undefined;
}

export interface Pass {
  now: Date;
  policy: Policy;
  /** The Azure writes that this pass has made so far, and how each ended. */
  attempts: readonly AzureAttempt[];
}
