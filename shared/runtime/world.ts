import {
  fullName,
  type Kind,
  type KubeObject,
  type ObjectName,
  resourceOf,
  splitName,
} from '../api/object.ts';
import type { TrafficManager } from '../azure/traffic-manager.ts';
import type { KubeClient } from '../kube/client.ts';
import { KubeError } from '../kube/errors.ts';
import type { Related } from './message.ts';
import type { ClusterReader, World } from './step.ts';

export interface Readers {
  hub: Pick<KubeClient, 'get' | 'pages'>;
  trafficManager: Pick<TrafficManager, 'read' | 'list'>;
}

/** Reads each thing once, so observers can ask freely and see one version of it. */
export function liveReader(client: Readers['hub'], signal: AbortSignal): ClusterReader {
  const reads = new Map<string, Promise<unknown>>();
  const once = <T>(id: string, read: () => Promise<T>): Promise<T> => {
    if (!reads.has(id)) reads.set(id, read());
    return reads.get(id) as Promise<T>;
  };
  return {
    get: (kind, name) => once(`${resourceOf(kind)}/${fullName(name)}`, () => client.get(kind, name, signal)),
    list: <T extends KubeObject>(kind: Kind<T>, namespace?: string) =>
      once(`${resourceOf(kind)} in ${namespace ?? 'all namespaces'}`, async () => {
        const all: T[] = [];
        for await (const { objects, misfits } of client.pages(kind, { namespace, signal })) {
          // A list with a hole in it is no proof of absence.
          if (misfits[0]) throw new KubeError(misfits[0].problem, { status: 422 });
          all.push(...objects);
        }
        return all;
      }),
  };
}

export function relatedNames(related: Related): (kind: Kind) => ObjectName[] {
  return (kind) =>
    (related[resourceOf(kind)] ?? [])
      .map(splitName)
      .filter(({ namespace }) => kind.namespaced === !!namespace);
}

export function liveWorld({ hub, trafficManager }: Readers, related: Related, signal: AbortSignal): World {
  return {
    hub: liveReader(hub, signal),
    readAzureProfile: (address) => trafficManager.read(address, signal),
    related: relatedNames(related),
  };
}
