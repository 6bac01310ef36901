// What `deploy` asks the hub. Only Helm changes it.
import * as z from 'zod';
import { Lease } from '../../api/foreign.ts';
import { ClusterRole } from '../../api/in-member.ts';
import { ANNOTATION } from '../../api/names.ts';
import type { KubeClient } from '../../kube/client.ts';
import { HUB_LEASE, RELAY_PREFIX, seemsAlive } from '../../runtime/engine/hub-lease.ts';
import { lookUp, named } from '../common/manifest.ts';
import { poll } from '../common/poll.ts';

/** Nobody can grant rights that they lack, so installing the chart takes an administrator. */
export async function checkAdministrator(hub: KubeClient): Promise<void> {
  if (!(await hub.may({ verb: '*', group: '*', resource: '*' }))) {
    throw new Error(
      `you are not a cluster administrator in ${hub.title}, which installing CRDs and roles takes`,
    );
  }
}

/** Where the chart is installed, and for which resource group. */
export async function installation(hub: KubeClient): Promise<{ namespace?: string; servedBy?: string }> {
  const annotations = (await lookUp(hub, named(ClusterRole, 'fleetwire-functions')))?.metadata.annotations;
  return {
    namespace: annotations?.['meta.helm.sh/release-namespace'],
    servedBy: annotations?.[ANNOTATION.servedBy],
  };
}

/** The functions stand by only for a Lease in their own namespace. */
export async function checkNoLeaderElsewhere(hub: KubeClient, namespace: string): Promise<void> {
  const leases = await hub.list(Lease, {
    fieldSelector: `metadata.name=${HUB_LEASE},metadata.namespace!=${namespace}`,
  });
  const rival = leases.find(
    ({ spec }) => spec.holderIdentity && !spec.holderIdentity.startsWith(RELAY_PREFIX) && seemsAlive(spec),
  );
  if (rival) {
    throw new Error(
      `fleet-networking leads ${hub.title} from the namespace ${rival.metadata.namespace}, so give that --system-namespace, or both would write`,
    );
  }
}

export async function issuerOf(hub: KubeClient): Promise<string> {
  const discovery = await hub.request({ method: 'GET', path: '/.well-known/openid-configuration' });
  return z.object({ issuer: z.string() }).parse(discovery).issuer;
}

/** Says who leads. It waits for a renewal, because a dead holder's name stays in a Lease. */
export async function awaitRelay(hub: KubeClient, namespace: string, timeoutMs: number): Promise<string> {
  const read = async (): Promise<Lease | undefined> =>
    Lease.schema.safeParse(await lookUp(hub, named(Lease, HUB_LEASE, namespace))).data;
  const before = await read();
  const lease = await poll(timeoutMs, async () => {
    const now = await read();
    return now?.spec.holderIdentity && now.spec.renewTime !== before?.spec.renewTime ? now : undefined;
  });
  if (!lease) {
    throw new Error(
      `no relay has taken the hub's Lease after ${timeoutMs / 1000} s; its log says why, and it is safe to run the command again`,
    );
  }
  const { holderIdentity: holder = '' } = lease.spec;
  return holder.startsWith(RELAY_PREFIX)
    ? 'Fleetwire is running.'
    : `Fleetwire is standing by, because ${holder} holds the hub's Lease. Stop fleet-networking's hub controller to hand over.`;
}
