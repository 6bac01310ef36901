// The kinds that live in a member cluster, and what Fleetwire may do with them there.
import * as z from 'zod';
import { foreignKind } from './foreign.ts';
import { type Kind, metadata, type ObjectOf } from './object.ts';
import * as fleet from './services.ts';

/** Reads, writes and watches of the result go to the member that a key names, not to the hub. */
function inMember<K extends Kind>(kind: K): K {
  return { ...kind, inMember: true };
}

const listOrNull = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

// Loose, because a derived Service's spec is written back with every field that is not ours.
const serviceSpec = z.looseObject({
  type: z.string().default('ClusterIP'),
  clusterIP: z.string().optional(),
  ipFamilies: z.array(z.string()).optional(),
  ports: listOrNull(fleet.servicePort.extend({ nodePort: z.number().optional() })),
  ...fleet.affinity.shape,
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

/** The ClusterRole that everything else `join` makes in a member is owned by, so that deleting it removes them all. */
export const WRITER_ROLE = 'fleetwire-writer';

export interface Right {
  group: string;
  resource: string;
  verbs: string[];
  /** Only in the system namespace. */
  inSystemNamespace?: boolean;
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
];

/** All that the relay needs. The functions need these too. */
export const READ_RIGHTS: readonly Right[] = READ_IN_MEMBERS.map((kind) =>
  on(kind, ['get', 'list', 'watch']),
);

export const WRITE_RIGHTS: readonly Right[] = [
  // Deleting exports and MultiClusterServices is what KubeFleet's `Leave` asks for.
  on(ServiceExport, ['patch', 'delete']),
  on(MultiClusterService, ['patch', 'delete']),
  on(LocalServiceImport, ['create', 'patch', 'delete']),
  ...[ServiceExport, MultiClusterService, LocalServiceImport].map((kind) => on(kind, ['patch'], '/status')),
  { ...on(Service, ['create', 'patch', 'delete']), inSystemNamespace: true },
  { ...on(EndpointSlice, ['create', 'patch', 'delete']), inSystemNamespace: true },
  { group: '', resource: 'events', verbs: ['create'] },
  { ...on(ClusterRole, ['get', 'delete']), name: WRITER_ROLE },
];
