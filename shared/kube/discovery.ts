import * as z from 'zod';
import type { Kind } from '../api/object.ts';

const groupList = z.object({
  groups: z.array(
    z.object({ name: z.string(), versions: z.array(z.object({ version: z.string().regex(/^[\w-]+$/) })) }),
  ),
});
const resourceList = z.object({ resources: z.array(z.object({ name: z.string() })) });

/** Whether the cluster serves this kind of a named group in no version at all. */
export async function isUndefined(kind: Kind, get: (path: string) => Promise<unknown>): Promise<boolean> {
  if (!kind.group) return false;
  const group = groupList.parse(await get('/apis')).groups.find(({ name }) => name === kind.group);
  const lists = await Promise.all(
    (group?.versions ?? []).map(({ version }) => get(`/apis/${kind.group}/${version}`)),
  );
  return !lists.some((list) => resourceList.parse(list).resources.some(({ name }) => name === kind.plural));
}
