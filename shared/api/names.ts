import { createHash } from 'node:crypto';
import type { ObjectName } from './object.ts';

export const FLEET_GROUP = 'networking.fleet.azure.com';
export const STANDARD_GROUP = 'multicluster.x-k8s.io';

export const FINALIZER = {
  export: `${FLEET_GROUP}/internal-svc-export-cleanup`,
  import: `${FLEET_GROUP}/internalsvcimport-cleanup`,
  serviceImport: `${FLEET_GROUP}/serviceimport-cleanup`,
  sliceExport: `${FLEET_GROUP}/endpointsliceexport-cleanup`,
  sliceImport: `${FLEET_GROUP}/endpointsliceimport-cleanup`,
  profile: `${FLEET_GROUP}/traffic-manager-profile-cleanup`,
  backend: `${FLEET_GROUP}/traffic-manager-backend-cleanup`,
  serviceExport: `${FLEET_GROUP}/svc-export-cleanup`,
  multiClusterService: `${FLEET_GROUP}/service-resources-cleanup`,
  member: 'fleetwire.dev/member-cleanup',
  /** Only ever removed: the reference leaves it on profiles and backends. */
  metrics: `${FLEET_GROUP}/metrics-cleanup`,
} as const;

export const ANNOTATION = {
  inUseBy: `${FLEET_GROUP}/service-in-use-by`,
  conflictedExports: 'fleetwire.dev/conflicted-exports',
  /** On a member's hub namespace, or on one ServiceExport. */
  drained: 'fleetwire.dev/drained',
  /** These five are on a ServiceExport, and on its record as they were last valid. */
  prefer: 'fleetwire.dev/prefer',
  minReady: 'fleetwire.dev/min-ready',
  fallback: 'fleetwire.dev/fallback',
  failbackAfter: 'fleetwire.dev/failback-after',
  allowPublicAddress: 'fleetwire.dev/allow-public-address',
  /** On an export's record: where other networks reach its Service, or why they cannot. */
  frontend: 'fleetwire.dev/frontend',
  /** On an export's record, while a cluster of another network uses it or may fail over to it. */
  remoteImporter: 'fleetwire.dev/has-remote-importer',
  /** On a load balancer that we made: the uid and the class that its Member had then. */
  memberUid: 'fleetwire.dev/member-uid',
  memberClass: 'fleetwire.dev/member-class',
  /** On a record of the fleet API: when its ServiceExport was made. The record is younger if the hub was lost. */
  exportedAt: 'fleetwire.dev/exported-at',
  /** On a load balancer that we made: the name of the exported Service. */
  loadBalancerFor: 'fleetwire.dev/load-balancer-for',
  /** On a load balancer that we made: the keys of the annotations that came from its Member. */
  memberKeys: 'fleetwire.dev/member-keys',
  /** On a slice of such a load balancer: the name of the slice that it repeats. */
  copyOf: 'fleetwire.dev/copy-of',
  /** On an imported slice that holds a load balancer in place of pods: its addresses and ports. */
  via: 'fleetwire.dev/via',
  /** On a slice's record: a digest of its Member's address ranges, as they were applied to it. */
  addressRanges: 'fleetwire.dev/address-ranges',
  /** On a member's Secret: when its token was renewed, by our own clock. */
  retry: 'fleetwire.dev/retry',
  renewedAt: 'fleetwire.dev/renewed-at',
  /** On a summary: the enforced policies that name its service. */
  sharing: 'fleetwire.dev/sharing',
  /** On an export's record, for when the hub has lost them: the policies that last decided on it. */
  lastPolicies: 'fleetwire.dev/last-policies',
  /** On a summary: the preference that won. */
  preference: 'fleetwire.dev/preference',
  /** On a summary: each exporter's network, labels and frontend, if it has any. */
  exporterPlaces: 'fleetwire.dev/exporter-places',
  /** On a summary with a preference: each exporter's ready endpoints, as far as they matter. */
  readyCounts: 'fleetwire.dev/ready-counts',
  /** On a summary with a preference: the tiers that have recovered too recently to be relied on. */
  recovering: 'fleetwire.dev/recovering',
  /** On a member's hub namespace and its writer role: how often it was drained or put back. Odd while it is drained. */
  drainCount: 'fleetwire.dev/drain-count',
  /** On a record, for when the hub has lost its verdict: `Accepted` or `Refused`, as its cluster was last told. */
  lastVerdict: 'fleetwire.dev/last-verdict',
  /** On an export's record that has never had an answer from Azure about its public IP. */
  publicIpUnknown: 'fleetwire.dev/public-ip-unknown',
  /** On a service's summary: its exporters that are drained or have expired. */
  absentClusters: 'fleetwire.dev/absent-clusters',
  /** On a summary with a preference, or a drained or expired exporter: which ports of each exporter have ready endpoints. */
  readyPorts: 'fleetwire.dev/ready-ports',
  /** On what we make: how often we have written it, which tells our edits from others'. */
  writes: 'fleetwire.dev/writes',
  /** On what we make: which of the fields that others may set too are ours. */
  setFields: 'fleetwire.dev/set-fields',
  /** On a record: `digest/generation` of the spec that we last sent, which a webhook may have added to. */
  sent: 'fleetwire.dev/sent',
  source: 'fleetwire.dev/source',
  /** Like `source`, on the ServiceImports and slices that we make for the standard API. */
  clusterSetSource: 'fleetwire.dev/clusterset-source',
  /** On an imported slice: the EndpointSliceExport that it was made from. */
  sourceRecord: 'fleetwire.dev/source-record',
  /** On an imported slice: `uid/generation` of the exporter's slice. */
  sourceRevision: 'fleetwire.dev/source-revision',
  /** On an imported slice: its record's `countedFrom`, a slash, and how often it had been written. A hub that went back has a lower count. */
  sourceWrites: 'fleetwire.dev/source-writes',
  /** On an EndpointSliceExport: its source's generation when it was made. One that is made again counts its writes anew. */
  countedFrom: 'fleetwire.dev/counted-from',
  /** Only ever removed: version 1 counted the generations of a hub copy in it. */
  sourceGeneration: 'fleetwire.dev/source-generation',
  derivedService: 'multicluster.kubernetes.io/derived-service',
  /** The own name of a derived Service or an imported slice, so that a user's copy of it is not taken for ours. */
  derivedAs: 'fleetwire.dev/derived-as',
  /** On a ServiceImport: a chosen name that is in use, so that its Service is still found once another is chosen. */
  currentDerived: 'fleetwire.dev/current-derived-service',
  /** On someone else's ServiceImport: the addresses that we filled in. On an imported slice: its derived Service's. */
  clusterIps: 'fleetwire.dev/cluster-ips',
  /** The labels and annotations of a ServiceImport that came from its exports. */
  exportedKeys: 'fleetwire.dev/exported-keys',
  /** On a backend: its uid, then those of the earlier backends whose Azure endpoints it has taken over. */
  endpointOwners: 'fleetwire.dev/endpoint-owners',
  weight: `${FLEET_GROUP}/weight`,
  uniqueName: `${FLEET_GROUP}/fleet-unique-name`,
  wantsInternal: `${FLEET_GROUP}/azure-load-balancer-internal`,
  internal: 'service.beta.kubernetes.io/azure-load-balancer-internal',
  resourceGroup: 'service.beta.kubernetes.io/azure-load-balancer-resource-group',
  dnsLabel: 'service.beta.kubernetes.io/azure-dns-label-name',
  importedService: 'fleetwire.dev/imported-service',
  importedAffinity: 'fleetwire.dev/imported-affinity',
  /** On the functions' ClusterRole: the id of the resource group that they are deployed in. */
  servedBy: 'fleetwire.dev/served-by',
  /** On a member's writer role: the name under which the cluster joined. */
  member: 'fleetwire.dev/member',
  /** On what `join` made, naming the member: only that is removed when the member leaves. */
  madeFor: 'fleetwire.dev/made-for',
} as const;

/** Begins the annotation that a summary has for each importer whose slices we write directly. */
export const IMPORTER_PREFIX = 'importer.fleetwire.dev/';

/** Begins the annotation that a summary has for each importer with a network, or labels that a tier or a policy goes by. */
export const PLACE_PREFIX = 'place.fleetwire.dev/';

/** Begins the annotation that a summary has for each importer which refuses its ServiceImport. */
export const REFUSAL_PREFIX = 'refused.fleetwire.dev/';

export const LABEL = {
  serviceImport: `${FLEET_GROUP}/service-import`,
  derivedService: `${FLEET_GROUP}/derived-service`,
  ownerName: `${FLEET_GROUP}/multi-cluster-service-name`,
  ownerNamespace: `${FLEET_GROUP}/multi-cluster-service-namespace`,
  /** On the hub's records of the standard API. */
  api: 'fleetwire.dev/api',
  serviceName: 'kubernetes.io/service-name',
  importName: 'multicluster.kubernetes.io/service-name',
  sourceCluster: 'multicluster.kubernetes.io/source-cluster',
  headless: 'service.kubernetes.io/headless',
  managedBy: 'endpointslice.kubernetes.io/managed-by',
  active: 'multicluster.kubernetes.io/active',
  appManager: 'app.kubernetes.io/managed-by',
} as const;

export const SLICE_MANAGER = `endpointsliceimport-controller.${FLEET_GROUP}`;
export const STANDARD_SLICE_MANAGER = 'fleetwire.dev';
export const LOAD_BALANCER_SLICE_MANAGER = 'load-balancer.fleetwire.dev';

/** The hub's ConfigMap of clusters that have gone. */
export const DEPARTURES = 'fleetwire-departures';
export const DEFAULT_SYSTEM_NAMESPACE = 'fleet-system';

export const DNS_LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const LABEL_PATTERN = new RegExp(`^${DNS_LABEL}$`);
const SUBDOMAIN_PATTERN = new RegExp(`^${DNS_LABEL}(\\.${DNS_LABEL})*$`);

export const MAX_LABEL = 63;
export const MAX_NAME = 253;

export function isNamespaceName(text: string): boolean {
  return text.length <= MAX_LABEL && LABEL_PATTERN.test(text);
}

export function isServiceName(text: string): boolean {
  return isNamespaceName(text) && /^[a-z]/.test(text);
}

export function isObjectName(text: string): boolean {
  return text.length <= MAX_NAME && SUBDOMAIN_PATTERN.test(text);
}

export function isNamespacedName({ namespace, name }: ObjectName): boolean {
  return isNamespaceName(namespace) && isObjectName(name);
}

/** Whether a ServiceImport or a TrafficManagerProfile could have this name. */
export function isShortName(text: string): boolean {
  return text.length <= MAX_LABEL && isObjectName(text);
}

export function isLabelValue(text: string): boolean {
  return text.length <= MAX_LABEL && /^(([A-Za-z0-9][-\w.]*)?[A-Za-z0-9])?$/.test(text);
}

/** Whether a label or an annotation could have this key. */
export function isMetadataKey(text: string): boolean {
  const slash = text.indexOf('/');
  const name = text.slice(slash + 1);
  return (slash < 0 || isObjectName(text.slice(0, slash))) && name !== '' && isLabelValue(name);
}

export function isOwnKey(key: string): boolean {
  return key.startsWith('fleetwire.dev/');
}

export function isResourceGroupName(text: string): boolean {
  return /^[\p{L}\p{Nd}_().-]{1,90}$/u.test(text) && !text.endsWith('.');
}

export function isSubscriptionId(text: string): boolean {
  return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
}

const MEMBER_PREFIX = 'fleet-member-';

export function hubNamespaceOf(cluster: string): string {
  return MEMBER_PREFIX + cluster.toLowerCase();
}

/** The member that a hub namespace belongs to. Anything a record says about its origin is checked against this. */
export function clusterOf(hubNamespace: string): string | undefined {
  return hubNamespace.startsWith(MEMBER_PREFIX) ? hubNamespace.slice(MEMBER_PREFIX.length) : undefined;
}

/** `name`, cut as far as needed, with a hash of `identity` that keeps it apart from others. */
export function withHash(name: string, identity: string, maxLength: number): string {
  const hash = createHash('sha256').update(identity).digest('hex').slice(0, 10);
  return `${name.slice(0, maxLength - hash.length - 1).replace(/[.-]+$/, '')}-${hash}`;
}

/** User text for a message: quoted, escaped and of bounded length. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 120 ? `${text.slice(0, 120)}...` : text);
}

/** A name, and one to fall back on if that is taken. */
export function usualAndSpare(usual: string, identity: string): string[] {
  return [usual, withHash(usual, identity, MAX_NAME)];
}
