import { clientConfig } from '../../infra/local/clusters.ts';
import { apiVersionOf } from '../../shared/api/object.ts';
import { Connection } from '../../shared/kube/connection.ts';
import { kindOf } from './kinds.ts';

export function collection(manifest) {
  const kind = kindOf(manifest);
  const { namespace } = manifest.metadata;
  const root = `/${kind.group ? 'apis' : 'api'}/${manifest.apiVersion ?? apiVersionOf(kind)}`;
  return `${root}${namespace ? `/namespaces/${namespace}` : ''}/${kind.plural}`;
}

export const pathOf = (manifest) => `${collection(manifest)}/${manifest.metadata.name}`;

const unlessGone = (error) => {
  if (error.status !== 404) throw error;
};

/** An administrator at one API server. Objects are raw JSON, found by the name in a manifest. */
export function adminOf(cluster) {
  const connection = new Connection(clientConfig(cluster, 'admin'));
  // The answers are whatever JSON the server sent.
  const call = async (method, path, body?, query?) =>
    JSON.parse(JSON.stringify(await connection.json({ method, path, body, query })));
  const created = [];
  const admin = {
    call,
    created,
    read: (manifest) => call('GET', pathOf(manifest)).catch(unlessGone),
    list: async (manifest) => (await call('GET', collection(manifest))).items,
    /** What the server would store. */
    dryRun: (manifest) => call('POST', collection(manifest), manifest, { dryRun: 'All' }),
    /** Gives the last one. */
    async create(...manifests) {
      let stored;
      for (const manifest of manifests) {
        stored = await call('POST', collection(manifest), manifest);
        created.push(manifest);
        if (manifest.status) stored = await admin.setStatus(manifest, manifest.status);
      }
      return stored;
    },
    /** Sets each JSON pointer to its value. */
    set: (manifest, values, subresource = '') =>
      call(
        'PATCH',
        pathOf(manifest) + subresource,
        Object.entries(values).map(([path, value]) => ({ op: 'add', path, value })),
      ),
    setStatus: (manifest, status) => admin.set(manifest, { '/status': status }, '/status'),
    async remove(...manifests) {
      for (const manifest of manifests) await call('DELETE', pathOf(manifest)).catch(unlessGone);
    },
    /** Each as `type reason`. */
    async eventsOf({ kind, metadata: { namespace, name } }) {
      const fieldSelector = `involvedObject.kind=${kind},involvedObject.name=${name}`;
      const { items } = await call('GET', `/api/v1/namespaces/${namespace}/events`, undefined, {
        fieldSelector,
      });
      return items.map(({ type, reason }) => `${type} ${reason}`);
    },
    close: () => connection.close(),
  };
  return admin;
}
