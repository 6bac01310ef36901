// How to tell what Fleetwire made for the standard API from what others did.
import type { ImportPort } from '../api/multicluster.ts';
import type { Service, StandardImport } from '../api/in-member.ts';
import {
  ANNOTATION,
  isNamespacedName,
  isNamespaceName,
  isServiceName,
  MAX_LABEL,
  withHash,
} from '../api/names.ts';
import {
  controllerOf,
  fullName,
  isSameName,
  type KubeObject,
  type ObjectName,
  splitName,
} from '../api/object.ts';
import { STANDARD } from './apis.ts';

/** The mark names the import, so that a user's copy under another name is theirs. */
export function isOurs({ metadata }: KubeObject): boolean {
  const { namespace, name } = STANDARD.serviceOf({
    metadata: { ...metadata, name: metadata.annotations[ANNOTATION.clusterSetSource] ?? '' },
  });
  return name === metadata.name && isNamespaceName(namespace);
}

/** It came with a namespace that was restored under another name, so its addresses and clusters are the original's. */
export function isMoved(serviceImport: StandardImport): boolean {
  const { metadata } = serviceImport;
  const { [ANNOTATION.clusterSetSource]: source, [ANNOTATION.importedService]: noted } = metadata.annotations;
  if (isOurs(serviceImport)) return source !== STANDARD.summaryName(metadata).name;
  return noted !== undefined && noted !== fullName(metadata) && hasOurIps(serviceImport);
}

/** Whether `spec.ips` is ours to fill, and not what the import's author asks for. */
export function hasOurIps(serviceImport: StandardImport): boolean {
  const ips = serviceImport.spec?.ips?.join() ?? '';
  return isOurs(serviceImport) || !ips || ips === serviceImport.metadata.annotations[ANNOTATION.clusterIps];
}

export function usualDerivedName(importName: string): string {
  const usual = `derived-${importName}`;
  return isServiceName(usual) ? usual : withHash(usual.replaceAll('.', '-'), importName, MAX_LABEL);
}

/** The annotation tells the name, and changing it chooses another. */
export function derivedNameOf({ metadata }: StandardImport): string {
  return metadata.annotations[ANNOTATION.derivedService] || usualDerivedName(metadata.name);
}

/** The import that we derived a Service from. */
export function importBehind({ metadata }: Service): ObjectName | undefined {
  if (metadata.annotations[ANNOTATION.derivedAs] !== metadata.name) return undefined;
  const imported = splitName(metadata.annotations[ANNOTATION.importedService] ?? '');
  // Its namespace may have been restored under another name.
  return isNamespacedName(imported) ? { ...imported, namespace: metadata.namespace } : undefined;
}

export function isDerived(service: Service, name: ObjectName, serviceImport?: StandardImport): boolean {
  if (isSameName(importBehind(service), name)) return true;
  // With its annotations wiped, its owner and its name still show it.
  if (!serviceImport || !isOwnedBy(service, serviceImport)) return false;
  const isServedByUs = isOurs(serviceImport) || ANNOTATION.clusterIps in serviceImport.metadata.annotations;
  return [usualDerivedName(name.name), isServedByUs && derivedNameOf(serviceImport)].includes(
    service.metadata.name,
  );
}

export function isOwnedBy(service: Service, { metadata }: StandardImport): boolean {
  return controllerOf(service)?.uid === metadata.uid;
}

/** A Service with several ports must name each, and the union of several Services' ports need not. */
export function derivedPortName(port: ImportPort, all: readonly ImportPort[]): string {
  if (port.name || all.length < 2) return port.name ?? '';
  const usual = `port-${port.port}-${(port.protocol || 'TCP').toLowerCase()}`;
  let name = usual;
  for (let count = 2; all.some((other) => other.name === name); count++) name = `${usual}-${count}`;
  return name;
}
