// Everything that a namespace holds, of whatever kind.
import * as z from 'zod';
import { isKindNotServed } from '../kube/errors.ts';
import { type ClusterApi, collectionPath, type Stored } from './cluster-api.ts';

export interface Content {
  kind: string;
  path: string;
  object: Stored;
}

const groupList = z.object({
  groups: z.array(z.object({ preferredVersion: z.object({ groupVersion: z.string() }) })),
});
const resourceList = z.object({
  resources: z.array(
    z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean(), verbs: z.array(z.string()) }),
  ),
});

/** Throws if any kind cannot be read, so that a partial answer is never taken for an empty namespace. */
export async function contentsOf(cluster: ClusterApi, namespace: string): Promise<Content[]> {
  const { groups } = groupList.parse(await cluster.call({ method: 'GET', path: '/apis' }));
  const apiVersions = ['v1', ...groups.map((group) => group.preferredVersion.groupVersion)];
  return (await Promise.all(apiVersions.map((apiVersion) => inGroup(cluster, apiVersion, namespace)))).flat();
}

async function inGroup(cluster: ClusterApi, apiVersion: string, namespace: string): Promise<Content[]> {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const answer = await cluster.call({ method: 'GET', path: root }).catch((error: unknown) => {
    // A group is still listed for a moment after its last CRD has gone.
    if (isKindNotServed(error)) return { resources: [] };
    throw error;
  });
  const { resources } = resourceList.parse(answer);
  const contents: Content[] = [];
  for (const { name, kind, namespaced, verbs } of resources) {
    if (!namespaced || !verbs.includes('list') || !verbs.includes('delete')) continue;
    const collection = collectionPath(apiVersion, name, namespace);
    for (const object of (await cluster.list(collection)) ?? []) {
      contents.push({ kind, object, path: `${collection}/${encodeURIComponent(object.metadata.name)}` });
    }
  }
  return contents;
}
