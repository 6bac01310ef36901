import { ANNOTATION } from '../api/names.ts';
import type { OwnerReference } from '../api/object.ts';
import { type ClusterApi, madeFor, type Manifest, pathOf, type Stored } from './cluster-api.ts';

export interface Mark {
  /** The member's name. */
  name: string;
  owner?: OwnerReference;
  annotations?: Record<string, string | undefined>;
}

const OWNER_KINDS = ['ClusterRole', 'Member'];

export function ownerOf({ apiVersion, kind }: Manifest, { metadata }: Stored): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid };
}

/** Creates the object with our mark, or brings its fields up to date. What someone else made is never marked. */
export async function ensure(cluster: ClusterApi, manifest: Manifest, mark: Mark): Promise<Stored> {
  const existing = await cluster.get(manifest);
  const marked = {
    annotations: {
      ...existing?.metadata.annotations,
      ...manifest.metadata.annotations,
      ...mark.annotations,
      [ANNOTATION.madeFor]: mark.name,
    },
    // An owner from an earlier membership is gone, and would have the object collected.
    ownerReferences: [
      ...(existing?.metadata.ownerReferences.filter(({ kind }) => !OWNER_KINDS.includes(kind)) ?? []),
      ...(mark.owner ? [mark.owner] : []),
    ],
  };
  if (!existing) return cluster.create({ ...manifest, metadata: { ...manifest.metadata, ...marked } });

  const values = Object.fromEntries(
    Object.entries(manifest)
      .filter(([field]) => !['apiVersion', 'kind', 'metadata'].includes(field))
      .map(([field, value]) => [`/${field}`, value]),
  );
  if (madeFor(existing) !== undefined) {
    values['/metadata/annotations'] = marked.annotations;
    values['/metadata/ownerReferences'] = marked.ownerReferences;
  }
  return Object.keys(values).length > 0 ? cluster.set(pathOf(manifest), existing, values) : existing;
}
