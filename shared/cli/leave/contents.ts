// Everything that a namespace holds, of whatever kind.
import * as z from 'zod';
import type { Kind } from '../../api/object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { isKindNotServed } from '../../kube/errors.ts';
import { unlessNotServed } from '../../runtime/step/errors.ts';
import { looseKind, type Stored } from '../common/manifest.ts';

export interface Content {
  kind: Kind;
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
export async function contentsOf(
  cluster: KubeClient,
  namespace: string,
  signal?: AbortSignal,
): Promise<Content[]> {
  const { groups } = groupList.parse(await cluster.request({ method: 'GET', path: '/apis', signal }));
  const all = [['v1'], ...groups.map(({ versions }) => versions.map(({ groupVersion }) => groupVersion))];
  return (
    await Promise.all(all.map((apiVersions) => inGroup(cluster, apiVersions, namespace, signal)))
  ).flat();
}

/** A group's preferred version need not serve all of its kinds, so each is read in the first version that does. */
async function inGroup(
  cluster: KubeClient,
  apiVersions: string[],
  namespace: string,
  signal?: AbortSignal,
): Promise<Content[]> {
  const contents: Content[] = [];
  const read = new Set<string>();
  for (const apiVersion of apiVersions) {
    for (const { name, kind: kindName, namespaced, verbs } of await resourcesOf(
      cluster,
      apiVersion,
      signal,
    )) {
      if (read.has(name) || !namespaced || !verbs.includes('list') || !verbs.includes('delete')) continue;
      read.add(name);
      const kind = { ...looseKind(apiVersion, kindName, 'Namespaced'), plural: name };
      const objects = await cluster.list(kind, { namespace, signal }).catch(unlessNotServed);
      for (const object of objects ?? []) contents.push({ kind, object });
    }
  }
  return contents;
}

async function resourcesOf(
  cluster: KubeClient,
  apiVersion: string,
  signal?: AbortSignal,
): Promise<z.infer<typeof resource>[]> {
  const path = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const answer = await cluster.request({ method: 'GET', path, signal }).catch((error: unknown) => {
    // A group is still listed for a moment after its last CRD has gone.
    if (isKindNotServed(error)) return { resources: [] };
    throw error;
  });
  return z.object({ resources: z.array(resource) }).parse(answer).resources;
}
