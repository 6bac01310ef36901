// Plays the scheduler and the kubelet of one cluster: pods start and end at once, and no container runs.
import * as z from 'zod';
import { foreignKind } from '../../shared/api/foreign.ts';
import { isDeleting, metadata, type ObjectOf } from '../../shared/api/object.ts';
import { objectPath } from '../../shared/kube/paths.ts';
import type { Cluster } from './clusters.ts';
import { type Controller, type Report, startController, unlessOvertaken } from './controller.ts';

const Pod = foreignKind(
  'v1',
  'Pod',
  'Namespaced',
  z.object({
    metadata,
    spec: z.object({
      nodeName: z.string().optional(),
      containers: z.array(z.object({ name: z.string(), image: z.string() })),
    }),
    status: z.looseObject({ phase: z.string() }),
  }),
);
type Pod = ObjectOf<typeof Pod>;

const NODE = 'node-1';
const CONDITIONS = ['PodScheduled', 'Initialized', 'ContainersReady', 'Ready'];

export function startKubelet(cluster: Cluster, report: Report): Controller {
  let podsStarted = 0;
  // One write each time, whose watch event leads to the next.
  return startController(cluster, Pod, report, async (pod, client, signal) => {
    const send = (method: 'POST' | 'DELETE', path: string, body: object): Promise<unknown> =>
      client.request({ method, path, body, signal });
    const { name, uid } = pod.metadata;
    const { nodeName } = pod.spec;
    const path = objectPath(Pod, pod.metadata);
    if (isDeleting(pod)) {
      await send('DELETE', path, { gracePeriodSeconds: 0, preconditions: { uid } });
    } else if (!nodeName) {
      await send('POST', `${path}/binding`, { metadata: { name, uid }, target: { name: NODE } });
    } else if (pod.status.phase === 'Pending') {
      // The EndpointSlice controller leaves out a pod whose node does not exist.
      await send('POST', '/api/v1/nodes', { metadata: { name: nodeName } }).catch(unlessOvertaken);
      const status = runningStatus(pod, podAddresses(cluster, ++podsStarted));
      await client.setStatus(Pod, pod.metadata, status, signal);
    }
  });
}

/** The addresses of a cluster's nth pod. */
function podAddresses({ index, isDualStack }: Cluster, serial: number): string[] {
  const [network, host] = [128 + index, serial & 0xffff];
  const ipv4 = `10.${network}.${host >> 8}.${host & 0xff}`;
  return isDualStack ? [ipv4, `fd00:10:${network}::1:${host.toString(16)}`] : [ipv4];
}

function runningStatus({ spec, status }: Pod, addresses: string[]): object {
  const now = new Date().toISOString();
  return {
    ...status,
    phase: 'Running',
    startTime: now,
    podIP: addresses[0],
    podIPs: addresses.map((ip) => ({ ip })),
    conditions: CONDITIONS.map((type) => ({ type, status: 'True', lastTransitionTime: now })),
    containerStatuses: spec.containers.map(({ name, image }) => ({
      name,
      image,
      ready: true,
      started: true,
      state: { running: { startedAt: now } },
    })),
  };
}
