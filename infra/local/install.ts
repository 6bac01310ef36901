// Puts the shipped CRDs and RBAC on the local clusters.
import { HUB_KINDS, MEMBER_KINDS } from '../../shared/api/kinds.ts';
import { hubNamespaceOf } from '../../shared/api/names.ts';
import { type Kind, resourceOf } from '../../shared/api/object.ts';
import type { Kubectl } from './kubectl.ts';
import { packagePath } from './paths.ts';

const SYSTEM_NAMESPACE = 'fleet-system';
const RBAC = 'rbac.authorization.k8s.io';

const namespace = (name: string): object => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });

const binding = (roleKind: 'Role' | 'ClusterRole', name: string): object => ({
  apiVersion: `${RBAC}/v1`,
  kind: `${roleKind}Binding`,
  metadata: { name, namespace: roleKind === 'Role' ? SYSTEM_NAMESPACE : undefined },
  roleRef: { apiGroup: RBAC, kind: roleKind, name },
  subjects: [{ apiGroup: RBAC, kind: 'User', name }],
});

async function install(
  kubectl: Kubectl,
  cluster: string,
  kinds: readonly Kind[],
  objects: object[],
  files: string[],
): Promise<void> {
  const crds = kinds.map((kind) => packagePath('infra/chart/crds', `${resourceOf(kind)}.yaml`));
  const sources = ['-', ...crds, ...files].flatMap((file) => ['-f', file]);
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects });
  await kubectl(cluster, ['apply', '--server-side', '--validate=false', ...sources], list);
  await kubectl(cluster, ['wait', '--for=condition=Established', '--timeout=60s', 'crd', '--all']);
}

export async function installAll(kubectl: Kubectl, members: readonly string[]): Promise<void> {
  const hubObjects = [
    ...[SYSTEM_NAMESPACE, ...members.map(hubNamespaceOf)].map(namespace),
    binding('ClusterRole', 'fleetwire-relay'),
    binding('Role', 'fleetwire-relay'),
    binding('ClusterRole', 'fleetwire-functions'),
  ];
  await Promise.all([
    install(kubectl, 'hub', HUB_KINDS, hubObjects, [packagePath('infra/chart/rbac/hub.yaml')]),
    ...members.map((member) => install(kubectl, member, MEMBER_KINDS, [namespace(SYSTEM_NAMESPACE)], [])),
  ]);
}
