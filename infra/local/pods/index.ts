// Plays the kubelet and the workload and EndpointSlice controllers for one cluster. No container runs.
import { isDeleting, type KubeObject } from '../../../shared/api/object.ts';
import { KubeClient } from '../../../shared/kube/client.ts';
import { Connection } from '../../../shared/kube/connection.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { pause } from '../../../shared/relay/pause.ts';
import { backoffMs } from '../../../shared/runtime/messages/backoff.ts';
import { messageOf } from '../../../shared/runtime/step/errors.ts';
import { clientConfig, type Cluster } from '../clusters.ts';
import { Cache } from './cache.ts';
import { Deployment, EndpointSlice, Pod, Service, StatefulSet } from './kinds.ts';
import { podAddresses, runningStatus } from './kubelet.ts';
import { isCurrentSlice, isManagedSlice, slicesOf } from './slices.ts';
import type { Wanted } from './wanted.ts';
import { isCurrentPod, isWorkloadPod, podsOf, statusOf } from './workloads.ts';

interface Options {
  /** All, when absent. */
  namespace?: string;
  report: (problem: string) => void;
}

type Write = Promise<unknown>;

const MAX_BACKOFF_MS = 5000;
/** Gathers a burst of events into one pass. */
const GATHER_MS = 10;

export function simulatePods(cluster: Cluster, { namespace, report }: Options): { stop(): Promise<void> } {
  const stopping = new AbortController();
  const { signal } = stopping;
  const config = clientConfig(cluster, 'admin');
  const [client, connection] = [new KubeClient(config), new Connection(config)];
  const source = { client, namespace };
  const pods = new Cache(Pod, source, wake);
  const services = new Cache(Service, source, wake);
  const slices = new Cache(EndpointSlice, source, wake);
  const workloads = [Deployment, StatefulSet].map((kind) => new Cache(kind, source, wake));
  const informers = [pods, services, slices, ...workloads].map(({ informer }) => informer);
  const stale = new Set<string>();
  const settling = new Map<string, Promise<void>>();
  let podsStarted = 0;

  function wake(name: string): void {
    stale.add(name);
    if (!settling.has(name)) settling.set(name, settle(name));
  }

  async function settle(name: string): Promise<void> {
    for (let failures = 0; stale.has(name);) {
      await pause(failures ? backoffMs(failures, { capMs: MAX_BACKOFF_MS }) : GATHER_MS, signal);
      if (signal.aborted) break;
      // An owner that has not been listed yet would look deleted.
      if (!informers.every(({ hasListed }) => hasListed)) continue;
      stale.delete(name);
      const results = await Promise.allSettled([...runPods(name), ...runWorkloads(name), ...runSlices(name)]);
      const errors = results.flatMap((result): unknown[] =>
        result.status === 'rejected' ? [result.reason] : [],
      );
      const problem = errors.find((error) => !isOvertaken(error));
      if (problem && failures === 0 && !stopping.signal.aborted)
        report(`${cluster.name}: ${messageOf(problem)}`);
      failures = problem ? failures + 1 : 0;
      if (problem) stale.add(name);
    }
    settling.delete(name);
  }

  function* runPods(name: string): Generator<Write> {
    for (const pod of pods.in(name)) {
      if (isDeleting(pod)) {
        // The API server waits for a kubelet only if the pod names a node.
        const path = `/api/v1/namespaces/${name}/pods/${pod.metadata.name}`;
        const body = { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } };
        if (pod.spec.nodeName) yield connection.json({ method: 'DELETE', path, body, signal });
      } else if (pod.status.phase === 'Pending') {
        const status = runningStatus(pod, podAddresses(cluster, ++podsStarted), new Date().toISOString());
        yield client.setStatus(Pod, pod.metadata, status, signal);
      }
    }
  }

  function* runWorkloads(name: string): Generator<Write> {
    const owned = pods.in(name).filter(isWorkloadPod);
    const all = workloads.flatMap((cache) => cache.in(name).map((one) => [cache.kind, one] as const));
    const wanted = all.flatMap(([kind, workload]) => podsOf(kind, workload));
    yield* converge(pods, owned, wanted, (pod, next) =>
      isCurrentPod(pod, next) ? undefined : client.delete(Pod, pod.metadata, signal),
    );
    for (const [kind, workload] of all) {
      const status = statusOf(workload, owned);
      if (Object.entries(status).some(([field, count]) => (workload.status[field] ?? 0) !== count))
        yield client.setStatus(kind, workload.metadata, status, signal);
    }
  }

  function* runSlices(name: string): Generator<Write> {
    const wanted = services.in(name).flatMap((service) => slicesOf(service, pods.in(name)));
    yield* converge(slices, slices.in(name).filter(isManagedSlice), wanted, (slice, next) => {
      const changes = { labels: next.metadata.labels, endpoints: next.endpoints, ports: next.ports };
      return isCurrentSlice(slice, next)
        ? undefined
        : client.update(EndpointSlice, slice.metadata, changes, signal);
    });
  }

  function* converge<T extends KubeObject>(
    { kind }: Cache<T>,
    existing: T[],
    wanted: Wanted[],
    fix: (object: T, next: Wanted) => Write | undefined,
  ): Generator<Write> {
    const missing = new Map(wanted.map((next) => [next.metadata.name, next]));
    for (const object of existing) {
      const next = missing.get(object.metadata.name);
      missing.delete(object.metadata.name);
      const write = next ? fix(object, next) : client.delete(kind, object.metadata, signal);
      if (write) yield write;
    }
    for (const next of missing.values()) yield client.create(kind, next, signal);
  }

  const watching = informers.map((informer) => informer.run(signal));
  return {
    async stop(): Promise<void> {
      stopping.abort();
      await Promise.all([...watching, ...settling.values()]);
      client.close();
      connection.close();
    },
  };
}

/** The cache was behind, or the namespace is going. Either way, the event that says so is on its way. */
function isOvertaken(error: unknown): boolean {
  if (!(error instanceof KubeError)) return false;
  return error.status === 404 || error.status === 409 || error.message.includes('is being terminated');
}
