// Backs up, restores and erases all that one cluster stores, while the rest of the fleet runs on.
import type { Cluster } from '../../infra/local/clusters.ts';
import type { Fleet } from '../../infra/local/fleet.ts';
import { installHub } from '../../infra/local/install.ts';

/** Values by key, both in base64 as etcd's gateway has them. */
export type Snapshot = ReadonlyMap<string, string>;

export interface Storage {
  snapshot(): Promise<Snapshot>;
  /** Versions go on rising, as after `etcdutl snapshot restore --bump-revision`. */
  restore(snapshot: Snapshot): Promise<void>;
  /** Leaves only what an API server makes for itself. The tokens in `Cluster.tokens` still sign in. */
  erase(): Promise<void>;
}

const base64 = (text: string): string => Buffer.from(text).toString('base64');

export function storageOf(fleet: Fleet, cluster: Cluster = fleet.hub): Storage {
  const etcd = async (verb: string, body: object): Promise<{ kvs?: { key: string; value: string }[] }> => {
    const response = await fetch(`${fleet.etcd}/v3/kv/${verb}`, {
      method: 'POST',
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`etcd refused a ${verb}: ${await response.text()}`);
    return JSON.parse(await response.text());
  };
  const snapshot = async (): Promise<Snapshot> => {
    // `0` is the character after `/`.
    const { kvs = [] } = await etcd('range', {
      key: base64(`/${cluster.name}/`),
      range_end: base64(`/${cluster.name}0`),
    });
    return new Map(kvs.map(({ key, value }) => [key, value]));
  };
  const restore = async (wanted: Snapshot): Promise<void> => {
    const controllers = fleet.controllerManagers.get(cluster.name);
    await Promise.all([controllers?.stop(), cluster.process.stop('SIGKILL')]);
    const stored = await snapshot();
    for (const key of stored.keys()) if (!wanted.has(key)) await etcd('deleterange', { key });
    for (const [key, value] of wanted) if (stored.get(key) !== value) await etcd('put', { key, value });
    await cluster.startAgain();
    await controllers?.start();
  };
  return { snapshot, restore, erase: () => restore(new Map()) };
}

/** Gives an erased hub its CRDs, RBAC and system namespace again. It joins no member. */
export async function reinstallHub(fleet: Fleet): Promise<void> {
  const controllers = fleet.controllerManagers.get(fleet.hub.name);
  await controllers?.stop();
  await installHub(fleet.kubectl, fleet.arm.deployment.groupId);
  await controllers?.start();
}
