// Watching for results as any client could, so that any controller can be measured.
import { clientConfig } from '../../infra/local/clusters.ts';
import { EndpointSlice, Service } from '../../shared/api/in-member.ts';
import { KubeClient } from '../../shared/kube/client.ts';
import { Informer } from '../../shared/relay/informer.ts';
import { isImported } from '../support/standard.ts';

const FLEET_IMPORTS = 'fleet-system';

const ignore = () => undefined;

/** Keeps the objects of some kinds, by name. */
export async function observe(rig, cluster, kinds, namespace?: string) {
  const client = new KubeClient(clientConfig(cluster, 'admin'));
  const stop = new AbortController();
  const listeners = new Set<(object?) => void>();
  const stores = kinds.map(() => new Map());
  const informers = kinds.map((kind, at) => {
    const note = (name, object?) => {
      if (object) stores[at].set(name, object);
      else stores[at].delete(name);
      for (const listener of listeners) listener(object);
    };
    const listener = {
      changed: (object) => note(object.metadata.name, object),
      deleted: ({ name }) => note(name),
      listing: ignore,
    };
    const log = { info: ignore, warn: console.error, error: console.error };
    return new Informer({ client, kind, namespace, listener, watchSeconds: 3600, log });
  });
  const running = Promise.all(informers.map((informer) => informer.run(stop.signal)));
  rig.atEnd(() => (stop.abort(), running));
  await Promise.all(informers.map(({ firstTry }) => firstTry));

  const onChange = (listener) => (listeners.add(listener), () => listeners.delete(listener));
  /** Whether `test` came true in time. It is tried now, and then given each object that changes. */
  const within = (limitMs: number, test: (object?) => boolean) =>
    new Promise<boolean>((resolve) => {
      if (test()) return resolve(true);
      const end = (isMet) => (clearTimeout(limit), forget(), resolve(isMet));
      const limit = setTimeout(end, limitMs, false);
      const forget = onChange((object) => test(object) && end(true));
    });
  const until = async (test, limitMs = 120_000) => {
    if (!(await within(limitMs, test))) throw new Error(`A change did not arrive in ${limitMs / 1000} s`);
  };
  return { stores, onChange, within, until };
}

export const addressesIn = (slice): string[] => slice?.endpoints?.flatMap(({ addresses }) => addresses) ?? [];

/** What a member's pods can reach through the derived Services of a namespace: by default, the fleet API's. */
export async function observeImports(rig, cluster, namespace = FLEET_IMPORTS) {
  const observer = await observe(rig, cluster, [Service, EndpointSlice], namespace);
  const [services, slices] = observer.stores;
  /** The slice that last had each address, so that no test has to search them all. */
  const lastSeenIn = new Map<string, string>();
  const note = (slice) => {
    // The standard API imports beside the importer's own Service, whose slices do not count.
    if (!slice || (namespace !== FLEET_IMPORTS && !isImported(slice))) return;
    for (const address of addressesIn(slice)) lastSeenIn.set(address, slice.metadata.name);
  };
  slices.forEach(note);
  observer.onChange(note);
  const reaches = (address: string) => {
    const slice = slices.get(lastSeenIn.get(address));
    return (
      addressesIn(slice).includes(address) &&
      services.has(slice.metadata.labels['kubernetes.io/service-name'])
    );
  };
  return {
    ...observer,
    reaches,
    gains: (addresses: string[], limitMs?: number) => observer.until(() => addresses.every(reaches), limitMs),
  };
}
