// All that `join` checks before its first write.
import * as z from 'zod';
import { Namespace } from '../api/foreign.ts';
import { isDeleting } from '../api/object.ts';
import { type ClusterApi, describe, madeFor, type Manifest, named, pluralOf } from './cluster-api.ts';
import { clusterId, membersOf, servesAnotherHub, standsFor } from './identity.ts';
import { type Membership, writerRole } from './manifests.ts';
import { poll } from './poll.ts';

const AUTHORIZATION = 'authorization.k8s.io/v1';
const accessReview = z.object({ status: z.object({ allowed: z.boolean() }) });

export interface Ids {
  hub: string | undefined;
  member: string | undefined;
}

/** Throws unless this cluster may take this name on this hub. */
export async function checkMembership(
  { hub, member }: { hub: ClusterApi; member: ClusterApi },
  { name, systemNamespace }: Membership,
  server: string,
): Promise<Ids> {
  const [members, hubId, home, id, role] = await Promise.all([
    membersOf(hub),
    clusterId(hub),
    hub.get(named(Namespace, systemNamespace)),
    clusterId(member),
    member.get(writerRole),
  ]);
  if (!home) {
    throw new Error(
      `${hub.title} has no namespace ${systemNamespace}: give the --system-namespace that Fleetwire is installed with`,
    );
  }
  const servers = [server, member.server];
  const holder = members.find((one) => one.metadata.name === name && !isDeleting(one));
  if (holder && !standsFor(holder, id, servers)) {
    throw new Error(
      `the name ${name} is taken by another cluster, at ${holder.spec.server}: choose another name, or run "fleetwire leave ${name}" first`,
    );
  }
  if (servesAnotherHub(role, hubId)) {
    throw new Error(
      `${member.title} has joined another hub: leave that one first or, if it is gone, delete ${describe(writerRole)}`,
    );
  }
  const alias = [
    madeFor(role),
    ...members.filter((one) => standsFor(one, id, servers)).map((one) => one.metadata.name),
  ].find((other) => other !== undefined && other !== name);
  if (alias !== undefined) {
    throw new Error(
      `${member.title} has already joined as ${alias}: use that name, or run "fleetwire leave ${alias}" first`,
    );
  }
  return { hub: hubId, member: id };
}

/** Waits out those of the objects that are being deleted, and throws unless the user may create the missing ones. */
export async function checkWritable(
  cluster: ClusterApi,
  manifests: readonly Manifest[],
  { timeoutMs, progress }: { timeoutMs: number; progress: (line: string) => void },
): Promise<void> {
  const check = async (manifest: Manifest): Promise<void> => {
    const existing = await cluster.get(manifest);
    if (existing && !isDeleting(existing)) return;
    if (!(await mayCreate(cluster, manifest))) {
      throw new Error(`you may not create ${describe(manifest)} in ${cluster.title}`);
    }
    if (!existing) return;
    progress(`Waiting for the deletion of ${describe(manifest)} in ${cluster.title}`);
    const isGone = async (): Promise<true | undefined> =>
      (await cluster.get(manifest))?.metadata.uid !== existing.metadata.uid || undefined;
    if (await poll(timeoutMs, isGone)) return;
    throw new Error(
      `${describe(manifest)} in ${cluster.title} is still being deleted after ${timeoutMs / 1000} s: see which finalizer holds it, then join again`,
    );
  };
  await Promise.all(manifests.map(check));
}

async function mayCreate(cluster: ClusterApi, manifest: Manifest): Promise<boolean> {
  const resourceAttributes = {
    verb: 'create',
    group: manifest.apiVersion.split('/').at(-2),
    resource: pluralOf(manifest),
    namespace: manifest.metadata.namespace,
  };
  const body = { apiVersion: AUTHORIZATION, kind: 'SelfSubjectAccessReview', spec: { resourceAttributes } };
  const path = `/apis/${AUTHORIZATION}/selfsubjectaccessreviews`;
  return accessReview.parse(await cluster.call({ method: 'POST', path, body })).status.allowed;
}
