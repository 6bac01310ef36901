// Members' records on the hub: whose they are, what they name, and whether they can be believed.
import { conditionOf } from '../api/conditions.ts';
import { clusterOf, hubNamespaceOf, isNamespaceName, isShortName, quote } from '../api/names.ts';
import { fullName, isDeleting, type KubeObject, type ObjectName } from '../api/object.ts';
import type { InternalServiceExport, InternalServiceImport, ServiceName } from '../api/records.ts';
import { type Api, STANDARD } from './apis.ts';

/** The service that a reference names, unless no ServiceImport could have that name. */
export function serviceNamed(reference: ServiceName | undefined): ObjectName | undefined {
  if (!reference) return undefined;
  const { namespace, name, namespacedName } = reference;
  const valid = isNamespaceName(namespace) && isShortName(name) && namespacedName === fullName(reference);
  return valid ? { namespace, name } : undefined;
}

/** Why a record cannot be believed, if it cannot. */
export function recordProblem(
  record: KubeObject,
  clusterId: string,
  service: ServiceName,
): string | undefined {
  if (!serviceNamed(service)) {
    return (
      `The reference to namespace ${quote(service.namespace)}, name ${quote(service.name)} and namespacedName ` +
      `${quote(service.namespacedName)} is not valid. Give a namespace, a name of at most 63 characters, and the two joined by a slash.`
    );
  }
  if (hubNamespaceOf(clusterId) !== record.metadata.namespace) {
    return (
      `The record for service ${fullName(service)} speaks for cluster ${quote(clusterId)} but is in namespace ` +
      `${record.metadata.namespace}. A cluster's records must be in its own namespace, fleet-member-<cluster>.`
    );
  }
  return undefined;
}

/** Whose record this is, by where it is. Only meaningful for a record with no problem. */
export function clusterOfRecord(record: KubeObject): string {
  return clusterOf(record.metadata.namespace) ?? '';
}

export function exportedService(record: InternalServiceExport): ObjectName | undefined {
  return serviceNamed(record.spec?.serviceReference);
}

export function importedService(record: InternalServiceImport): ObjectName | undefined {
  return serviceNamed(record.spec.serviceImportReference);
}

/** In the standard API, a conflict ejects nobody. */
export function isAccepted(record: InternalServiceExport): boolean {
  const conflict = conditionOf(record, 'Conflict')?.status;
  return !isDeleting(record) && (conflict === 'False' || (conflict === 'True' && STANDARD.owns(record)));
}

/** Where a member puts its record of a service, unless that name was taken. */
export function usualRecordName(api: Api, hubNamespace: string, service: ObjectName): ObjectName {
  return { namespace: hubNamespace, name: api.recordName(service) };
}

export function heldElsewhere(service: ObjectName, holders: readonly string[]): string {
  return (
    `Service ${fullName(service)} is already imported by cluster ${[...new Set(holders)].join(', ')}, and only one cluster may import it. ` +
    'Delete that import, or set FLEETWIRE_IMPORT_POLICY to shared.'
  );
}
