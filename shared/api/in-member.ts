// The kinds that live in a member cluster, and what Fleetwire may do with them there.
import * as z from 'zod';
import { CustomResourceDefinition, foreignKind, Namespace } from './foreign.ts';
import * as standard from './multicluster.ts';
import { type Kind, metadata, type ObjectOf, resourceOf } from './object.ts';
import * as fleet from './services.ts';

/** Reads, writes and watches of the result go to the member that a key names, not to the hub. */
function inMember<K extends Kind>(kind: K): K {
  return { ...kind, inMember: true };
}

export const listOrNull = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

// Loose, because a derived Service's spec is written back with every field that is not ours.
const serviceSpec = z.looseObject({
  type: z.string().default('ClusterIP'),
  clusterIP: z.string().optional(),
  clusterIPs: z.array(z.string()).optional(),
  ipFamilies: z.array(z.string()).optional(),
  ports: listOrNull(fleet.servicePort.extend({ nodePort: z.number().optional() })),
  ...fleet.affinity.shape,
  ...standard.trafficPolicies.shape,
});

const ingress = z.object({
  ip: z.string().optional(),
  hostname: z.string().optional(),
  ipMode: z.string().optional(),
  ports: z
    .array(z.object({ port: z.number(), protocol: z.string(), error: z.string().optional() }))
    .optional(),
});

export const Service = inMember(
  foreignKind(
    'v1',
    'Service',
    'Namespaced',
    z.object({
      metadata,
      spec: serviceSpec,
      status: z
        .object({ loadBalancer: z.object({ ingress: z.array(ingress).optional() }).optional() })
        .optional(),
    }),
  ),
);
export type Service = ObjectOf<typeof Service>;

const endpoint = z.object({
  addresses: z.array(z.string()),
  conditions: z
    .object({
      ready: z.boolean().optional(),
      serving: z.boolean().optional(),
      terminating: z.boolean().optional(),
    })
    .default({}),
  hostname: z.string().optional(),
  zone: z.string().optional(),
  nodeName: z.string().optional(),
  hints: z.object({ forZones: z.array(z.object({ name: z.string() })).optional() }).optional(),
});

export const EndpointSlice = inMember(
  foreignKind(
    'discovery.k8s.io/v1',
    'EndpointSlice',
    'Namespaced',
    z.object({
      metadata,
      addressType: z.string(),
      endpoints: listOrNull(endpoint),
      ports: listOrNull(fleet.slicePort),
    }),
  ),
);
export type EndpointSlice = ObjectOf<typeof EndpointSlice>;

export const ClusterRole = inMember(
  foreignKind('rbac.authorization.k8s.io/v1', 'ClusterRole', 'Cluster', z.object({ metadata })),
);

export const ServiceExport = inMember(fleet.ServiceExport);
export type ServiceExport = ObjectOf<typeof ServiceExport>;

export const LocalServiceImport = inMember(fleet.ServiceImport);

export const MultiClusterService = inMember(fleet.MultiClusterService);
export type MultiClusterService = ObjectOf<typeof MultiClusterService>;

// Every release of the official CRDs serves v1alpha1, and only recent ones v1beta1.
export const StandardExport = inMember({ ...standard.StandardExport, version: 'v1alpha1' });
export type StandardExport = ObjectOf<typeof StandardExport>;

export const StandardImport = inMember({ ...standard.StandardImport, version: 'v1alpha1' });
export type StandardImport = ObjectOf<typeof StandardImport>;

export const LocalNamespace = inMember(Namespace);

export const LocalCrd = inMember(CustomResourceDefinition);

export const READER_ROLE = 'fleetwire-reader';

/** The ClusterRole that everything else `join` makes in a member is owned by, so that deleting it removes them all. */
export const WRITER_ROLE = 'fleetwire-writer';

export interface Right {
  group: string;
  resource: string;
  verbs: string[];
  /** Only the object of this name. */
  name?: string;
}

const on = ({ group, plural }: Kind, verbs: string[], subresource = ''): Right => ({
  group,
  resource: plural + subresource,
  verbs,
});

export const READ_IN_MEMBERS: readonly Kind[] = [
  Service,
  EndpointSlice,
  ServiceExport,
  LocalServiceImport,
  MultiClusterService,
  StandardExport,
  StandardImport,
  LocalNamespace,
];

/** All that the relay needs. The functions need these too. */
export const READ_RIGHTS: readonly Right[] = READ_IN_MEMBERS.map((kind) =>
  on(kind, ['get', 'list', 'watch']),
);

export const WRITE_RIGHTS: readonly Right[] = [
  // Deleting exports and MultiClusterServices is what KubeFleet's `Leave` asks for.
  on(ServiceExport, ['patch', 'delete']),
  on(MultiClusterService, ['patch', 'delete']),
  ...[LocalServiceImport, StandardImport, Service, EndpointSlice].map((kind) =>
    on(kind, ['create', 'patch', 'delete']),
  ),
  ...[ServiceExport, MultiClusterService, LocalServiceImport, StandardExport, StandardImport, Service].map(
    (kind) => on(kind, ['patch'], '/status'),
  ),
  // To see which fields an older official CRD keeps.
  { ...on(LocalCrd, ['get']), name: resourceOf(StandardImport) },
  { group: '', resource: 'events', verbs: ['create'] },
  { ...on(ClusterRole, ['get', 'delete']), name: WRITER_ROLE },
];

const WRITTEN_BY_TEAMS = [ServiceExport, StandardExport, MultiClusterService];

/** What `join` adds to Kubernetes' own `view` role. */
export const VIEW_RIGHTS: readonly Right[] = [...WRITTEN_BY_TEAMS, LocalServiceImport, StandardImport].map(
  (kind) => on(kind, ['get', 'list', 'watch']),
);

/** And to `edit`. Imports and statuses are Fleetwire's to write. */
export const EDIT_RIGHTS: readonly Right[] = WRITTEN_BY_TEAMS.map((kind) =>
  on(kind, ['create', 'update', 'patch', 'delete', 'deletecollection']),
);

/** To note its drains. A member that an earlier release joined lacks this, and works without it. */
export const DRAIN_RIGHT: Right = { ...on(ClusterRole, ['patch']), name: WRITER_ROLE };
