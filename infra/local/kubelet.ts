// Plays the scheduler and the kubelet of one cluster: pods start and end at once, and no container runs.
import * as z from 'zod';
import { foreignKind } from '../../shared/api/foreign.ts';
import { fullName, isDeleting, metadata, type ObjectOf } from '../../shared/api/object.ts';
import { KubeClient } from '../../shared/kube/client.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { objectPath } from '../../shared/kube/paths.ts';
import { Informer } from '../../shared/relay/informer.ts';
import { pause } from '../../shared/relay/pause.ts';
import { messageOf } from '../../shared/runtime/step/errors.ts';
import { SILENT } from '../../shared/runtime/telemetry/log.ts';
import { clientConfig, type Cluster } from './clusters.ts';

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
const RETRY_MS = 1000;

const ignore = (): void => undefined;

/** The object has changed or gone, or is there already. */
function unlessOvertaken(error: unknown): void {
  if (!(error instanceof KubeError && (error.status === 404 || error.status === 409))) throw error;
}

export function startKubelet(cluster: Cluster, report: (problem: string) => void): { stop(): Promise<void> } {
  const stopping = new AbortController();
  const { signal } = stopping;
  const client = new KubeClient(clientConfig(cluster, 'admin'));
  const send = (method: 'POST' | 'DELETE', path: string, body: object): Promise<unknown> =>
    client.request({ method, path, body, signal });
  let podsStarted = 0;

  /** One write, whose watch event leads to the next. */
  async function advance(pod: Pod): Promise<void> {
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
  }

  async function persist(pod: Pod): Promise<void> {
    for (let isFirst = true; ; isFirst = false) {
      try {
        await advance(pod).catch(unlessOvertaken);
        return;
      } catch (error) {
        if (signal.aborted) return;
        if (isFirst) report(`${cluster.name}: pod ${fullName(pod.metadata)}: ${messageOf(error)}`);
        await pause(RETRY_MS, signal);
      }
    }
  }

  const watching = new Informer({
    client,
    kind: Pod,
    watchSeconds: 300,
    log: SILENT,
    // The informer has parsed the object with the Pod's schema.
    listener: { changed: (pod) => void persist(pod as Pod), deleted: ignore, listing: ignore },
  }).run(signal);
  return {
    async stop(): Promise<void> {
      stopping.abort();
      await watching;
      client.close();
    },
  };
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
