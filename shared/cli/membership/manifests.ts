// Every object that joining makes. `join` writes them, a dry run prints them and `leave` looks for them.
import { customResourceDefinition } from '../../api/crd.ts';
import { Namespace, Secret } from '../../api/foreign.ts';
import {
  DRAIN_RIGHT,
  EDIT_RIGHTS,
  READ_RIGHTS,
  READER_ROLE,
  type Right,
  VIEW_RIGHTS,
  WRITE_RIGHTS,
  WRITER_ROLE,
} from '../../api/in-member.ts';
import { MEMBER_KINDS } from '../../api/kinds.ts';
import { Member } from '../../api/member.ts';
import { hubNamespaceOf } from '../../api/names.ts';
import { type Manifest, named } from '../common/manifest.ts';
import type { Settings } from './settings.ts';

export type Auth = { type: 'token' } | { type: 'entra'; relayPrincipal: string; functionsPrincipal: string };

/** How Fleetwire finds a cluster and knows it. */
export type Address = Pick<Member['spec'], 'server' | 'certificateAuthority' | 'tlsServerName'>;

export interface Membership {
  name: string;
  systemNamespace: string;
  auth: Auth;
  publicIPs?: Member['spec']['publicIPs'];
  expireAfterSeconds?: number;
  /** False clears them. They bind the cluster, so they are no part of the settings that it notes. */
  addressRanges?: string[] | false;
  settings: Settings;
}

export const PART_OF = 'app.kubernetes.io/part-of';
export const ACCOUNT = 'fleetwire-member';

const RBAC = 'rbac.authorization.k8s.io';

function ours(apiVersion: string, kind: string, name: string, namespace?: string): Manifest {
  return { apiVersion, kind, metadata: { name, namespace, labels: { [PART_OF]: 'fleetwire' } } };
}

function role(name: string, rights: readonly Right[]): Manifest {
  return {
    ...ours(`${RBAC}/v1`, 'ClusterRole', name),
    rules: rights.map((right) => ({
      apiGroups: [right.group],
      resources: [right.resource],
      resourceNames: right.name === undefined ? undefined : [right.name],
      verbs: right.verbs,
    })),
  };
}

function binding({ kind, metadata: { name } }: Manifest, subjects: object[]): Manifest {
  return { ...ours(`${RBAC}/v1`, `${kind}Binding`, name), roleRef: { apiGroup: RBAC, kind, name }, subjects };
}

function subjectsOf(auth: Auth, systemNamespace: string): { readers: object[]; writers: object[] } {
  if (auth.type === 'token') {
    const account = [{ kind: 'ServiceAccount', name: ACCOUNT, namespace: systemNamespace }];
    return { readers: account, writers: account };
  }
  const user = (name: string): object => ({ apiGroup: RBAC, kind: 'User', name });
  return {
    readers: [auth.relayPrincipal, auth.functionsPrincipal].map(user),
    writers: [user(auth.functionsPrincipal)],
  };
}

export const memberCrds = (): Manifest[] =>
  MEMBER_KINDS.map((kind) => customResourceDefinition(kind) as Manifest);

export const writerRole = role(WRITER_ROLE, [...WRITE_RIGHTS, DRAIN_RIGHT]);

export const serviceAccount = (systemNamespace: string): Manifest =>
  ours('v1', 'ServiceAccount', ACCOUNT, systemNamespace);

/** What the writer role owns. */
export function accessObjects(auth: Auth, systemNamespace: string): Manifest[] {
  const { readers, writers } = subjectsOf(auth, systemNamespace);
  const reader = role(READER_ROLE, READ_RIGHTS);
  return [
    ...(auth.type === 'token' ? [serviceAccount(systemNamespace)] : []),
    reader,
    binding(reader, readers),
    binding(writerRole, writers),
  ];
}

function aggregated(name: string, rights: readonly Right[], into: readonly string[]): Manifest {
  const manifest = role(name, rights);
  const labels = Object.fromEntries(into.map((one) => [`${RBAC}/aggregate-to-${one}`, 'true']));
  return { ...manifest, metadata: { name, labels: { ...manifest.metadata.labels, ...labels } } };
}

/** For the cluster's users, and Fleetwire works without them. The writer role owns these too. */
export const userRoles: readonly Manifest[] = [
  aggregated('fleetwire-view', VIEW_RIGHTS, ['view', 'edit', 'admin']),
  aggregated('fleetwire-edit', EDIT_RIGHTS, ['edit', 'admin']),
];

/** The member's token controller fills it with a token that does not expire. */
export function accountTokenSecret(systemNamespace: string): Manifest {
  const secret = ours('v1', Secret.kind, `${ACCOUNT}-token`, systemNamespace);
  return {
    ...secret,
    metadata: { ...secret.metadata, annotations: { 'kubernetes.io/service-account.name': ACCOUNT } },
    type: 'kubernetes.io/service-account-token',
  };
}

export const hubNamespace = (name: string): Manifest => named(Namespace, hubNamespaceOf(name));

/** Without its data. */
export const hubSecret = (name: string, systemNamespace: string): Manifest =>
  ours('v1', Secret.kind, `member-${name}-credentials`, systemNamespace);

export function memberObject(membership: Membership, address: Address): Manifest & { spec: Member['spec'] } {
  const { name, systemNamespace, auth, publicIPs, expireAfterSeconds, addressRanges, settings } = membership;
  const secretRef = { name: hubSecret(name, systemNamespace).metadata.name };
  return {
    ...named(Member, name),
    metadata: { name, labels: settings.labels },
    spec: {
      ...address,
      auth: auth.type === 'token' ? { secretRef } : { entra: {} },
      publicIPs,
      expireAfterSeconds,
      addressRanges: addressRanges || undefined,
      network: settings.network,
      loadBalancers: settings.loadBalancers,
    },
  };
}
