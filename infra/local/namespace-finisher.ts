// The one job of the controller manager that the local fleet cannot do without: a member that has left could never
// join again while its namespaces stayed Terminating.
import {
  CoreV1Api,
  createConfiguration,
  type KubeConfig,
  type RequestContext,
  ServerConfiguration,
} from '@kubernetes/client-node';
import { Namespace } from '../../shared/api/foreign.ts';
import { isDeleting } from '../../shared/api/object.ts';
import { contentsOf } from '../../shared/cli/leave/contents.ts';
import { KubeClient } from '../../shared/kube/client.ts';
import { isNotFound } from '../../shared/kube/errors.ts';
import { collectionPath } from '../../shared/kube/paths.ts';
import { Informer } from '../../shared/relay/informer.ts';
import { pause } from '../../shared/relay/pause.ts';
import { SILENT } from '../../shared/runtime/telemetry/log.ts';
import { clientConfig, type Cluster } from './clusters.ts';

const MAX_PAUSE_MS = 5000;
const REQUEST_MS = 15_000;

const ignore = (): void => undefined;

/** Empties each namespace that is being deleted, and lets it go once the finalizers of its contents have run. */
export function finishNamespaces(cluster: Cluster): { stop(): Promise<void> } {
  const stopping = new AbortController();
  const { signal } = stopping;
  const config = clientConfig(cluster, 'admin');
  const client = new KubeClient(config);
  const core = coreApi(cluster.server, config, signal);
  /** By uid, since a name can come back. */
  const finishing = new Map<string, Promise<unknown>>();

  const tryToFinish = async (name: string, uid: string): Promise<boolean> => {
    const namespace = await client.get(Namespace, { namespace: '', name }, signal);
    if (namespace?.metadata.uid !== uid) return true;
    if (!(await empty(client, name, signal))) return false;
    const body = await core.readNamespace({ name });
    if (body.metadata?.uid !== uid || !body.spec) return true;
    body.spec.finalizers = body.spec.finalizers?.filter((finalizer) => finalizer !== 'kubernetes');
    await core.replaceNamespaceFinalize({ name, body });
    return true;
  };
  const finish = async (name: string, uid: string): Promise<void> => {
    for (let pauseMs = 50; !signal.aborted; pauseMs = Math.min(pauseMs * 2, MAX_PAUSE_MS)) {
      if (await tryToFinish(name, uid).catch(ignore)) return;
      await pause(pauseMs, signal);
    }
  };
  const watching = new Informer({
    client,
    kind: Namespace,
    watchSeconds: 300,
    log: SILENT,
    listener: {
      changed(namespace): void {
        const { name, uid } = namespace.metadata;
        if (!isDeleting(namespace) || finishing.has(uid)) return;
        finishing.set(
          uid,
          finish(name, uid).finally(() => finishing.delete(uid)),
        );
      },
      deleted: ignore,
      listing: ignore,
    },
  }).run(signal);

  return {
    async stop(): Promise<void> {
      stopping.abort();
      await Promise.all([watching, ...finishing.values()]);
      client.close();
    },
  };
}

/** Whether the namespace was already empty. */
async function empty(client: KubeClient, name: string, signal: AbortSignal): Promise<boolean> {
  const contents = await contentsOf(client, name, signal);
  for (const { kind, object } of contents.filter((one) => !isDeleting(one.object))) {
    // Not `delete`, which refuses names such as a Role's `system:reader`.
    const path = `${collectionPath(kind, name)}/${encodeURIComponent(object.metadata.name)}`;
    const body = { preconditions: { uid: object.metadata.uid } };
    await client.request({ method: 'DELETE', path, body, signal }).catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
    });
  }
  return contents.length === 0;
}

/** client-node's own client, because finalizing takes a PUT and ours only patches. */
function coreApi(server: string, config: KubeConfig, signal: AbortSignal): CoreV1Api {
  const limit = (request: RequestContext): Promise<RequestContext> => {
    request.setSignal(AbortSignal.any([signal, AbortSignal.timeout(REQUEST_MS)]));
    return Promise.resolve(request);
  };
  return new CoreV1Api(
    createConfiguration({
      baseServer: new ServerConfiguration(server, {}),
      authMethods: { default: config },
      promiseMiddleware: [{ pre: limit, post: (response) => Promise.resolve(response) }],
    }),
  );
}
