// What the stand-ins for a cluster's controllers share: watch one kind, and act on each change until that succeeds.
import { fullName, type Kind, type KubeObject } from '../../shared/api/object.ts';
import { KubeClient } from '../../shared/kube/client.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { Informer } from '../../shared/relay/informer.ts';
import { pause } from '../../shared/relay/pause.ts';
import { messageOf } from '../../shared/runtime/step/errors.ts';
import { SILENT } from '../../shared/runtime/telemetry/log.ts';
import { clientConfig, type Cluster } from './clusters.ts';

export interface Controller {
  stop(): Promise<void>;
}

export type Report = (problem: string) => void;

const RETRY_MS = 1000;

const ignore = (): void => undefined;

/** The object has changed or gone, or is there already. */
export function unlessOvertaken(error: unknown): void {
  if (!(error instanceof KubeError && (error.status === 404 || error.status === 409))) throw error;
}

export function startController<T extends KubeObject>(
  cluster: Cluster,
  kind: Kind<T>,
  report: Report,
  reconcile: (object: T, client: KubeClient, signal: AbortSignal) => Promise<void>,
): Controller {
  const stopping = new AbortController();
  const { signal } = stopping;
  const client = new KubeClient(clientConfig(cluster, 'admin'));

  async function persist(object: T): Promise<void> {
    for (let isFirst = true; ; isFirst = false) {
      try {
        await reconcile(object, client, signal).catch(unlessOvertaken);
        return;
      } catch (error) {
        if (signal.aborted) return;
        if (isFirst)
          report(`${cluster.name}: ${kind.kind} ${fullName(object.metadata)}: ${messageOf(error)}`);
        await pause(RETRY_MS, signal);
      }
    }
  }

  const watching = new Informer({
    client,
    kind,
    watchSeconds: 300,
    log: SILENT,
    // The informer has parsed the object with the kind's schema.
    listener: { changed: (object) => void persist(object as T), deleted: ignore, listing: ignore },
  }).run(signal);
  return {
    async stop(): Promise<void> {
      stopping.abort();
      await watching;
      client.close();
    },
  };
}
