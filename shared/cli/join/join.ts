import type { KubeConfig } from '@kubernetes/client-node';
import * as z from 'zod';
import { type Condition, conditionOf } from '../../api/conditions.ts';
import { Namespace } from '../../api/foreign.ts';
import { Member } from '../../api/member.ts';
import { ANNOTATION, DEFAULT_SYSTEM_NAMESPACE } from '../../api/names.ts';
import { KubeClient } from '../../kube/client.ts';
import { addressOf } from '../membership/address.ts';
import { describe, kindOf, lookUp, type Manifest, named } from '../common/manifest.ts';
import { ensure, type Mark, ownerOf } from './ensure.ts';
import { checkNames, CLUSTER_ID, HUB_ID, HUB_SERVER } from '../membership/identity.ts';
import {
  accessObjects,
  type Address,
  type Auth,
  hubNamespace,
  hubSecret,
  memberCrds,
  memberObject,
  type Membership,
  PART_OF,
  writerRole,
} from '../membership/manifests.ts';
import {
  noteOf,
  type SettingChanges,
  SETTINGS_NOTE,
  settingsOf,
  withChanges,
} from '../membership/settings.ts';
import { poll } from '../common/poll.ts';
import { checkMembership, checkWritable, type Ids } from './preflight.ts';
import { survey, type SurveyOptions } from './survey.ts';
import { tokenFor } from './token.ts';
import { installUserRoles } from './user-roles.ts';

export interface JoinOptions extends SurveyOptions {
  /** The current context of each is used. */
  hub: KubeConfig;
  member: KubeConfig;
  /** The URL for Fleetwire to use, if not the context's. */
  server?: string;
  auth?: Auth;
  publicIPs?: Membership['publicIPs'];
  expireAfterSeconds?: number;
  systemNamespace?: string;
  /** How long to wait for the Member to be reachable. 0 does not wait. */
  timeoutMs?: number;
  progress?: (line: string) => void;
}

interface Joining extends Membership {
  hub: KubeClient;
  member: KubeClient;
  address: Address;
  ids: Ids;
  changes: SettingChanges;
  progress: (line: string) => void;
}

export const JOIN_TIMEOUT_MS = 60_000;
/** The least that we wait for a deletion to end or a CRD to be served, whatever the timeout. */
const SETTLE_MS = 60_000;
/** A False may date from before this join fixed its cause, so it is believed only after this time. */
const RECHECK_MS = 15_000;

const crdStatus = z.object({
  status: z.object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })).nullish() }),
});

/** Makes a cluster a member of the hub's fleet. Running it again changes only what has drifted. */
export async function joinCluster(options: JoinOptions): Promise<void> {
  const { name, publicIPs, auth = { type: 'token' }, systemNamespace = DEFAULT_SYSTEM_NAMESPACE } = options;
  const { timeoutMs = JOIN_TIMEOUT_MS, progress = (): void => undefined } = options;
  checkNames(name, systemNamespace);
  const membership = {
    name,
    systemNamespace,
    auth,
    publicIPs,
    expireAfterSeconds: options.expireAfterSeconds,
    addressRanges: options.addressRanges,
  };
  const address = addressOf(options.member, options.server);
  const [hub, member] = [
    new KubeClient(options.hub, { role: 'hub' }),
    new KubeClient(options.member, { role: 'cluster' }),
  ];
  try {
    const ids = await checkMembership({ hub, member }, membership, address.server);
    if (ids.hub && ids.hub === ids.member) {
      throw new Error(
        "the hub cannot be a member, because its ServiceImports are the whole fleet's: choose another --context",
      );
    }
    const waiting = { timeoutMs: Math.max(timeoutMs, SETTLE_MS), progress };
    // The Member first: its going is what starts the deletion of the rest.
    await checkWritable(hub, [named(Member, name)], waiting);
    const secrets = auth.type === 'token' ? [hubSecret(name, systemNamespace)] : [];
    const inMember = [named(Namespace, systemNamespace), writerRole, ...accessObjects(auth, systemNamespace)];
    await Promise.all([
      checkWritable(hub, [hubNamespace(name), ...secrets], waiting),
      checkWritable(member, [...memberCrds(), ...inMember], waiting),
    ]);

    const { settings, changes, notes } = await survey({ hub, member }, options);
    for (const line of notes) progress(line);
    const joining = { ...membership, settings, changes, hub, member, address, ids, progress };
    progress(`Installing CRDs and RBAC in ${member.title}`);
    const [token] = await Promise.all([
      grantAccess(joining),
      ...memberCrds().map((crd) => installCrd(joining, crd)),
    ]);
    progress(`Registering ${name} with ${hub.title}`);
    await register(joining, token);
    if (timeoutMs > 0) await awaitReachable(joining, timeoutMs);
  } finally {
    hub.close();
    member.close();
  }
}

async function installCrd({ member, name, progress }: Joining, crd: Manifest): Promise<void> {
  const existing = await lookUp(member, crd);
  if (existing && existing.metadata.labels[PART_OF] !== 'fleetwire') {
    progress(`Using ${describe(crd)} as it is, because something else installed it`);
  } else {
    await ensure(member, crd, { name, labels: crd.metadata.labels });
  }
  const isServed = async (): Promise<object | undefined> =>
    crdStatus
      .safeParse(await lookUp(member, crd))
      .data?.status.conditions?.find(({ type, status }) => type === 'Established' && status === 'True');
  if (await poll(SETTLE_MS, isServed)) return;
  throw new Error(`${member.title} does not serve ${describe(crd)}: its conditions say why`);
}

/** Gives the token, if Fleetwire is to sign in with one. */
async function grantAccess(joining: Joining): Promise<string | undefined> {
  const { hub, member, name, auth, systemNamespace, ids, settings } = joining;
  const [role] = await Promise.all([
    ensure(member, writerRole, {
      name,
      annotations: { [HUB_ID]: ids.hub, [HUB_SERVER]: hub.server, [ANNOTATION.member]: name },
    }),
    ensure(member, named(Namespace, systemNamespace), { name }),
  ]);
  // On a role that a GitOps tool made too, which `ensure` does not annotate.
  const note = noteOf(settings);
  if (note !== role.metadata.annotations[SETTINGS_NOTE])
    await member.annotate(kindOf(writerRole), role.metadata, { [SETTINGS_NOTE]: note });
  const mark = { name, owner: ownerOf(writerRole, role) };
  // In order, because only those who may bind any role can bind one that does not exist yet.
  for (const manifest of accessObjects(auth, systemNamespace)) await ensure(member, manifest, mark);
  await installUserRoles(member, mark, joining.progress);
  if (auth.type !== 'token') return undefined;
  return tokenFor(member, {
    systemNamespace,
    mark,
    hubSecret: await lookUp(hub, hubSecret(name, systemNamespace)),
  });
}

async function register(joining: Joining, token: string | undefined): Promise<void> {
  const { hub, name, systemNamespace, address, ids, changes } = joining;
  const owned = [hubNamespace(name)];
  if (token !== undefined) {
    owned.push({
      ...hubSecret(name, systemNamespace),
      data: { token: Buffer.from(token).toString('base64') },
    });
  }
  const ensureOwned = (owner: Mark['owner']): Promise<unknown> =>
    Promise.all(owned.map((manifest) => ensure(hub, manifest, { name, owner })));

  const wanted = memberObject(joining, address);
  const existing = await lookUp(hub, wanted);
  // Before the Member, so that Fleetwire never finds it without them.
  await ensureOwned(existing && ownerOf(wanted, existing));
  const before = existing && Member.schema.parse(existing);
  const { publicIPs = before?.spec.publicIPs, expireAfterSeconds = before?.spec.expireAfterSeconds } =
    wanted.spec;
  // From the Member as it is now, which someone may have edited since the survey.
  const { network, loadBalancers } = before ? withChanges(settingsOf(before), changes) : wanted.spec;
  const { addressRanges } = joining.addressRanges === undefined && before ? before.spec : wanted.spec;
  const spec = {
    ...before?.spec,
    ...wanted.spec,
    publicIPs,
    expireAfterSeconds,
    addressRanges,
    network,
    loadBalancers,
  };
  const mark = { name, annotations: { [CLUSTER_ID]: ids.member }, labels: changes.labels };
  // One write, so that Fleetwire never acts on a Member that lacks its network or its labels.
  const stored = await ensure(hub, { ...wanted, spec }, mark);
  if (!existing) await ensureOwned(ownerOf(wanted, stored));
}

async function awaitReachable({ hub, name, progress }: Joining, timeoutMs: number): Promise<void> {
  progress(`Waiting for Fleetwire to reach ${name}`);
  const believeFrom = Date.now() + Math.min(RECHECK_MS, timeoutMs);
  const read = async (): Promise<Condition | undefined> => {
    const stored = await lookUp(hub, named(Member, name));
    if (!stored) throw new Error(`Member ${name} was deleted while it was joining`);
    const condition = conditionOf(Member.schema.parse(stored), 'Reachable');
    return condition?.observedGeneration === stored.metadata.generation ? condition : undefined;
  };
  const verdict =
    (await poll(timeoutMs, async () => {
      const condition = await read();
      const isFinal =
        condition?.status === 'True' || (condition?.status === 'False' && Date.now() >= believeFrom);
      return isFinal ? condition : undefined;
    })) ?? (await read());
  if (verdict?.status === 'True') return;
  throw new Error(
    verdict
      ? `${name} is registered, but Fleetwire cannot use it (${verdict.reason}): ${verdict.message}`
      : `${name} is registered, but Fleetwire has not looked at it within ${timeoutMs / 1000} s: the relay and the functions may not be running`,
  );
}
