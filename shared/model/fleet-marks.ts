// How to tell what Fleetwire made for the fleet API from what others did.
import { MultiClusterService, type Service } from '../api/in-member.ts';
import { ANNOTATION, isNamespacedName, LABEL } from '../api/names.ts';
import { type ObjectName, type OwnerReference, splitName } from '../api/object.ts';

/** The MultiClusterService that a Service was derived for. */
export function requesterOf({ metadata: { labels } }: Service): ObjectName | undefined {
  const requester = { namespace: labels[LABEL.ownerNamespace] ?? '', name: labels[LABEL.ownerName] ?? '' };
  return isNamespacedName(requester) ? requester : undefined;
}

/** The imported service that a derived Service stands for. */
export function serviceBehind(service: Service): ObjectName | undefined {
  const imported = splitName(service.metadata.annotations[ANNOTATION.importedService] ?? '');
  return requesterOf(service) && isNamespacedName(imported) ? imported : undefined;
}

export function isRequest({ apiVersion, kind }: OwnerReference): boolean {
  return kind === MultiClusterService.kind && apiVersion.startsWith(`${MultiClusterService.group}/`);
}
