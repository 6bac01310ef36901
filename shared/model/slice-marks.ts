// How to tell a Service's own slices from those that Fleetwire imported, and where an imported one came from.
import {
  ANNOTATION,
  clusterOf,
  hubNamespaceOf,
  isNamespacedName,
  isObjectName,
  isShortName,
  LABEL,
  SLICE_MANAGER,
  STANDARD_SLICE_MANAGER,
} from '../api/names.ts';
import { type KubeObject, type ObjectName, splitName } from '../api/object.ts';
import { type Api, FLEET } from './apis.ts';

/** Labels and annotations by which multi-cluster systems name the cluster or the import that a slice came from. */
const IMPORT_MARKS = [
  LABEL.sourceCluster,
  LABEL.importName,
  'mirror.linkerd.io/cluster-name',
  'endpointslice.karmada.io/provision-cluster',
];
const IMPORT_MANAGERS = [SLICE_MANAGER, STANDARD_SLICE_MANAGER, 'endpointslice.reflection.liqo.io'];
/** It copies a Service's labels to its slices, which hold only this cluster's pods. */
export const POD_SLICE_MANAGER = 'endpointslice-controller.k8s.io';

/** The Service whose slice this is. What was imported, by us or by another system, is never exported again. */
export function ownerOfSlice({
  metadata: { namespace, labels, annotations },
}: KubeObject): ObjectName | undefined {
  const [name, manager] = [labels[LABEL.serviceName] ?? '', labels[LABEL.managedBy] ?? ''];
  const isImported =
    IMPORT_MANAGERS.includes(manager) ||
    (manager !== POD_SLICE_MANAGER && IMPORT_MARKS.some((key) => key in labels || key in annotations));
  return isShortName(name) && !isImported ? { namespace, name } : undefined;
}

export const sourceAnnotationOf = (api: Api): string =>
  api === FLEET ? ANNOTATION.source : ANNOTATION.clusterSetSource;

/** The name of the record that a slice was imported from, if it is one of ours. */
export function recordNameOf(api: Api, { metadata }: KubeObject): string | undefined {
  const { name } = splitName(metadata.annotations[sourceAnnotationOf(api)] ?? '');
  // A user's copy under another name is theirs.
  if (api !== FLEET)
    return isObjectName(name) && metadata.annotations[ANNOTATION.derivedAs] === metadata.name
      ? name
      : undefined;
  if (isObjectName(name)) return name;
  // The reference's slices have their record's name and no annotation.
  return metadata.labels[LABEL.managedBy] === SLICE_MANAGER ? metadata.name : undefined;
}

export interface Provenance {
  service: ObjectName;
  /** An EndpointSliceExport. */
  record: ObjectName;
}

/** Undefined for a slice that is not ours, and for one of the fleet API that has not been adopted yet. */
export function provenanceOf(api: Api, slice: KubeObject): Provenance | undefined {
  const name = recordNameOf(api, slice);
  if (name === undefined) return undefined;
  const { namespace, labels, annotations } = slice.metadata;
  const noted = (key: string): ObjectName | undefined =>
    annotations[key] === undefined ? undefined : splitName(annotations[key]);
  // The standard API's labels say the same.
  const service = noted(ANNOTATION.importedService) ?? { namespace, name: labels[LABEL.importName] ?? '' };
  const record = noted(ANNOTATION.sourceRecord) ?? {
    namespace: hubNamespaceOf(labels[LABEL.sourceCluster] ?? ''),
    name,
  };
  const isValid = isNamespacedName(service) && isNamespacedName(record) && clusterOf(record.namespace);
  return isValid ? { service: api === FLEET ? service : { ...service, namespace }, record } : undefined;
}

/** It came with a namespace that was restored under another name, and has the original's endpoints. */
export function isFromOtherNamespace(api: Api, { metadata }: KubeObject): boolean {
  const noted = metadata.annotations[ANNOTATION.importedService];
  return api !== FLEET && noted !== undefined && splitName(noted).namespace !== metadata.namespace;
}

/** One state of an exporter's slice. */
export interface SourceRevision {
  uid: string;
  generation: number;
}

export const formatRevision = ({ uid, generation }: SourceRevision): string => `${uid}/${generation}`;

export function sourceRevisionOf({ metadata }: KubeObject): SourceRevision | undefined {
  const [, uid, generation] =
    /^(.+)\/(\d+)$/.exec(metadata.annotations[ANNOTATION.sourceRevision] ?? '') ?? [];
  return uid === undefined ? undefined : { uid, generation: Number(generation) };
}

/** Whether a copy may have been made from a later state than `source`. Slices of two uids have no order. */
export function isAhead(copy: SourceRevision | undefined, source: SourceRevision | undefined): boolean {
  return !!copy && (!source || copy.uid !== source.uid || copy.generation > source.generation);
}
