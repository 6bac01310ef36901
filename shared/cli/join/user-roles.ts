import type { KubeClient } from '../../kube/client.ts';
import { unlessForbidden } from '../../runtime/step/errors.ts';
import { describe } from '../common/manifest.ts';
import { userRoles } from '../membership/manifests.ts';
import { ensure, type Mark } from './ensure.ts';

/** Nobody may grant a right that they lack, and whoever could join without these roles still can. */
export async function installUserRoles(
  member: KubeClient,
  mark: Mark,
  progress: (line: string) => void,
): Promise<void> {
  for (const role of userRoles) {
    if (await ensure(member, role, mark).catch(unlessForbidden)) continue;
    progress(
      `warning: you may not write ${describe(role)} in ${member.title}, so its users get no rights to exports and imports from that role. ` +
        'Fleetwire works without it. To add it, join again as a cluster administrator',
    );
  }
}
