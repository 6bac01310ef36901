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
  groups: z.array(z.object({ versions: z.array(z.object({ groupVersion: z.string() })) })),
});
const resource = z.object({
  name: z.string(),
  kind: z.string(),
  namespaced: z.boolean(),
  verbs: z.array(z.string()),
});

/** Throws if any kind cannot be read, so that a partial answer is never taken for an empty namespace. */
export async function contentsOf(cluster: ClusterApi, namespace: string): Promise<Content[]> {
  const { groups } = groupList.parse(await cluster.call({ method: 'GET', path: '/apis' }));
  const all = [['v1'], ...groups.map(({ versions }) => versions.map(({ groupVersion }) => groupVersion))];
  return (await Promise.all(all.map((apiVersions) => inGroup(cluster, apiVersions, namespace)))).flat();
}

/** A group's preferred version need not serve all of its kinds, so each is read in the first version that does. */
async function inGroup(cluster: ClusterApi, apiVersions: string[], namespace: string): Promise<Content[]> {
  const contents: Content[] = [];
  const read = new Set<string>();
  for (const apiVersion of apiVersions) {
    for (const { name, kind, namespaced, verbs } of await resourcesOf(cluster, apiVersion)) {
      if (read.has(name) || !namespaced || !verbs.includes('list') || !verbs.includes('delete')) continue;
      read.add(name);
      const collection = collectionPath(apiVersion, name, namespace);
      for (const object of (await cluster.list(collection)) ?? []) {
        contents.push({ kind, object, path: `${collection}/${encodeURIComponent(object.metadata.name)}` });
      }
    }
  }
  return contents;
}

async function resourcesOf(cluster: ClusterApi, apiVersion: string): Promise<z.infer<typeof resource>[]> {
  const path = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const answer = await cluster.call({ method: 'GET', path }).catch((error: unknown) => {
    // A group is still listed for a moment after its last CRD has gone.
    if (isKindNotServed(error)) return { resources: [] };
    throw error;
  });
  return z.object({ resources: z.array(resource) }).parse(answer).resources;
}
