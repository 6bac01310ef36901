// The changes that are interrupted. In a story, each starts from the fleet that the one before it left.
import { leaveAsVersion1 } from '../../support/version-1.ts';
import { FINALIZER } from '../../../shared/api/names.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { messagesFor } from '../../../shared/runtime/messages/message.ts';
import {
  HTTP,
  internalMemberCluster,
  member,
  memberCluster,
  memberManifests,
  namespace,
  serviceManifests,
  withMeta,
} from '../../support/manifests.ts';
import { DERIVED_SERVICE } from '../../support/standard.ts';
import { backend, drain, each, lb, only, profile } from '../../support/traffic.ts';
import { policy } from '../governed.ts';
import { addressed, move, steered } from '../placed.ts';

/** Its name, what is done, and for how long scheduled messages are then delivered. */
export type Change = [string, (fleet) => unknown, number?];

export interface Story {
  members: string[];
  /** Settles before the first change, with no interruption. */
  given?: (fleet) => unknown;
  changes: Change[];
}

const {
  service,
  slice,
  serviceExport,
  multiClusterService,
  standardExport,
  standardImport,
  standardDerived,
  summary,
  derived,
} = memberManifests('shop');
const onHub = serviceManifests('shop');
const GRPC = { name: 'grpc', protocol: 'TCP', port: 90 };
const MADE = withMeta(service(), { name: 'fleetwire-standard-lb-web' });
const MINUTE = 60_000;

const ROLE = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name: 'fleetwire-writer', annotations: { 'fleetwire.dev/made-for': 'a' } },
};

const exportTwice = (cluster, address) =>
  cluster.apply(service(), slice([address]), serviceExport(), standardExport());
const importTwice = (cluster) => cluster.apply(namespace('shop'), multiClusterService());

/** The relay tells the connection step when a member's watches fail or recover. */
function setReachable({ model }, name, isReachable) {
  model.members.get(name).before = () => {
    if (!isReachable) throw new KubeError('connection refused');
  };
  model.inbox.push(...messagesFor('connection', `${name}:fleet-member-${name}/${name}`, { related: {} }));
}

/** What is the same in both APIs. Clusters a and b export, and c imports. */
const lifeOfAService = ({ exported, wish, hubSummary, derivedService }): Change[] => [
  ['a first export', ({ a }) => a.apply(service(), slice(['10.0.0.1']), exported())],
  ['an import', ({ c }) => c.apply(wish)],
  ['an endpoint is added', ({ a }) => a.apply(slice(['10.0.0.1', '10.0.0.2']))],
  ['a port is added', ({ a }) => a.apply(service({ ports: [HTTP, GRPC] }))],
  [
    'a second export conflicts',
    ({ b }) => b.apply(service({ ports: [{ ...HTTP, port: 81 }] }), slice(['10.0.1.1']), exported()),
  ],
  ['the conflict is resolved', ({ b }) => b.apply(service({ ports: [HTTP, GRPC] }))],
  [
    'a slice comes back with another address type',
    ({ b }) => {
      b.remove(slice());
      b.apply(slice(['fd00::1'], { addressType: 'IPv6' }));
    },
  ],
  [
    'a slice takes over from another',
    ({ b }) => {
      b.apply(slice(['10.0.1.2'], {}, 'y'));
      b.remove(slice());
    },
  ],
  [
    'a Service is made again',
    ({ a }) => {
      a.remove(service());
      a.apply(service({ ports: [HTTP, GRPC] }));
    },
  ],
  ["the hub's summary is deleted", ({ hub }) => hub.remove(hubSummary)],
  ['the derived Service is deleted', ({ c }) => c.remove(derivedService)],
  ['an export falls into conflict', ({ b }) => b.apply(service({ ports: [{ ...HTTP, port: 81 }] }))],
  ['the older export ends, and the other wins', ({ a }) => a.remove(exported())],
  ['the last Service is deleted', ({ b }) => b.remove(service())],
  ['it is back', ({ b }) => b.apply(service())],
  ['the import ends', ({ c }) => c.remove(wish)],
  ['the last export ends', ({ b }) => b.remove(exported())],
];

const SHIFT = { step: 50, intervalInSeconds: 60 };
const blue = (weight, shift?) => backend({ weight, shift, ...only('a') }, 'blue');
const green = (weight, shift?) => backend({ weight, shift, ...only('b') }, 'green');

export const STORIES: Record<string, Story> = {
  'the fleet API': {
    members: ['a', 'b', 'c'],
    changes: lifeOfAService({
      exported: serviceExport,
      wish: multiClusterService(),
      hubSummary: onHub.serviceImport,
      derivedService: derived(),
    }),
  },
  'the standard API': {
    members: ['a', 'b', 'c'],
    changes: lifeOfAService({
      exported: standardExport,
      wish: withMeta(namespace('shop'), { finalizers: ['kubernetes'] }),
      hubSummary: summary,
      derivedService: standardDerived(),
    }),
  },
  'requests to import': {
    members: ['a', 'b', 'c'],
    given: ({ a }) => a.apply(service(), slice(), serviceExport()),
    changes: [
      [
        "a Service has the derived one's name",
        ({ c }) => c.apply({ ...derived(), spec: { ports: [GRPC] } }, multiClusterService()),
      ],
      ['a second request waits', ({ c }) => c.apply(multiClusterService('second'))],
      ['it takes over', ({ c }) => c.remove(multiClusterService())],
      ["the member's ServiceImport is deleted", ({ c }) => c.remove(onHub.serviceImport)],
      ['another cluster is refused', ({ b }) => b.apply(multiClusterService())],
      [
        'the first asks for another service',
        ({ c }) => c.apply(multiClusterService('second', { serviceImport: { name: 'db' } })),
      ],
      ['a weight of zero', ({ a }) => a.apply(serviceExport(0))],
    ],
  },
  'an upgrade': {
    members: ['a', 'c'],
    given: ({ model, a, c }) => {
      model.relay = 'previous';
      exportTwice(a, '10.0.0.1');
      importTwice(c);
    },
    changes: [
      [
        'slices lack our marks, and a new relay leads',
        ({ model, c }) => {
          leaveAsVersion1(model, c);
          model.relay = 'current';
          for (const step of ['service', 'standard-import'])
            model.inbox.push(
              ...messagesFor(step, step === 'service' ? 'shop/web' : 'c:shop/web', { related: {} }),
            );
        },
      ],
    ],
  },
  'derived Services of the standard API': {
    members: ['a', 'c'],
    given: ({ c }) => c.apply(namespace('shop')),
    changes: [
      [
        "a Service has the derived one's name",
        ({ a, c }) => {
          c.apply({ ...standardDerived(), spec: { ports: [GRPC] } });
          a.apply(service(), slice(), standardExport());
        },
      ],
      ['it goes', ({ c }) => c.remove(standardDerived())],
      [
        'the export chooses a name',
        ({ a }) => a.apply(standardExport({ exportedAnnotations: { [DERIVED_SERVICE]: 'first' } })),
      ],
      [
        'and another',
        ({ a }) => a.apply(standardExport({ exportedAnnotations: { [DERIVED_SERVICE]: 'second' } })),
      ],
      ['the ServiceImport is deleted', ({ c }) => c.remove(standardImport())],
      ['the service becomes headless', ({ a }) => a.apply(service({ clusterIP: 'None' }))],
      [
        'an import is written by hand',
        ({ c }) =>
          c.apply(memberManifests('shop', 'db').standardImport({ type: 'ClusterSetIP', ports: [GRPC] })),
      ],
      [
        'it becomes headless',
        ({ c }) => c.apply(memberManifests('shop', 'db').standardImport({ type: 'Headless', ports: [GRPC] })),
      ],
    ],
  },
  'names that clash on the hub': {
    members: ['a'],
    given: ({ hub, a }) => {
      hub.apply(namespace('shop-web'));
      const first = memberManifests('shop', 'web-db');
      a.apply(first.service(), first.slice(), first.serviceExport(), first.multiClusterService());
    },
    changes: [
      [
        'the second of two',
        ({ a }) => {
          const second = memberManifests('shop-web', 'db');
          a.apply(
            second.service(),
            second.slice(['10.0.0.2']),
            second.serviceExport(),
            second.multiClusterService(),
          );
        },
      ],
      ['the first ends', ({ a }) => a.remove(memberManifests('shop', 'web-db').serviceExport())],
    ],
  },
  'members that come and go': {
    members: ['a'],
    given: ({ a }) => {
      exportTwice(a, '10.0.0.1');
      importTwice(a);
      a.apply(ROLE);
    },
    changes: [
      ['a Member is deleted', ({ hub }) => hub.remove(member('a')), MINUTE],
      ['another joins', ({ model }) => model.join('b').apply(service(), slice(), serviceExport())],
    ],
  },
  'a member that is lost': {
    members: ['a', 'b', 'c'],
    given: ({ hub, a, b, c }) => {
      hub.edit(member('a'), ({ spec }) => (spec.expireAfterSeconds = 5));
      exportTwice(a, '10.0.0.1');
      exportTwice(b, '10.0.1.1');
      importTwice(c);
    },
    changes: [
      ['it is drained', ({ hub }) => hub.apply(drain('a'))],
      ['and undrained', ({ hub }) => hub.apply(drain('a', false))],
      ['it is unreachable, and expires', (fleet) => setReachable(fleet, 'a', false), 7000],
      ['it answers again', (fleet) => setReachable(fleet, 'a', true)],
      [
        'it is deleted while unreachable',
        (fleet) => {
          setReachable(fleet, 'a', false);
          fleet.hub.remove(member('a'));
        },
        MINUTE,
      ],
    ],
  },
  KubeFleet: {
    members: ['a'],
    given: ({ a }) => a.apply(service(), slice(), serviceExport(), multiClusterService()),
    changes: [
      ['heartbeats', ({ hub }) => hub.apply(internalMemberCluster('a', 'Join')), 2.5 * MINUTE],
      ['Leave', ({ hub }) => hub.apply(internalMemberCluster('a', 'Leave')), MINUTE],
      ['Join again', ({ hub }) => hub.apply(internalMemberCluster('a', 'Join'))],
    ],
  },
  'a cluster with its own agents': {
    members: [],
    given: ({ hub }) =>
      hub.apply(memberCluster('z'), onHub.exported('y'), onHub.slice('y'), onHub.imported('z')),
    changes: [
      [
        'it is deleted, and its copies are released',
        ({ hub }) => {
          hub.edit(onHub.copy('y', 'z'), ({ metadata }) => (metadata.finalizers = [FINALIZER.sliceImport]));
          hub.remove(memberCluster('z'), onHub.imported('z'));
        },
        16 * MINUTE,
      ],
    ],
  },
  'Traffic Manager': {
    members: [],
    given: ({ hub }) => hub.apply(lb('a'), lb('b'), onHub.slice('a'), onHub.slice('b')),
    changes: [
      ['a profile and a backend', ({ hub }) => hub.apply(profile(), backend({ weight: 100 }))],
      ['the profile changes', ({ hub }) => hub.apply(profile({ monitorConfig: { port: 8080 } }))],
      ['a cluster is added', ({ hub }) => hub.apply(lb('c'))],
      ["the backend's weight changes", ({ hub }) => hub.apply(backend({ weight: 30 }))],
      ['a cluster is drained', ({ hub }) => hub.apply(drain('a'))],
      ['the drain moves on', ({ hub }) => hub.apply(drain('a', false), drain('b'))],
      ['it ends', ({ hub }) => hub.apply(drain('b', false))],
      [
        'a cluster gets another public IP',
        ({ hub }) => hub.apply(lb('c', 1, { publicIPResourceID: '/ip/other' })),
      ],
      ['a cluster is removed', ({ hub }) => hub.remove(lb('c'))],
      ['an endpoint changes its type', ({ hub }) => hub.apply(backend(each({ b: { target: 'Hostname' } })))],
      [
        'the routing method changes',
        ({ hub }) =>
          hub.apply(
            profile({ routingMethod: 'Priority' }),
            backend(each({ a: { priority: 1 }, b: { priority: 2 } })),
          ),
      ],
      [
        'priorities are swapped',
        ({ hub }) => hub.apply(backend(each({ a: { priority: 2 }, b: { priority: 1 } }))),
      ],
      [
        'the method changes again',
        ({ hub }) =>
          hub.apply(
            profile({ routingMethod: 'Geographic' }),
            backend(each({ a: { regions: ['DE'] }, b: { regions: ['WORLD'] } })),
          ),
      ],
      ['the backend is deleted', ({ hub }) => hub.remove(backend())],
      ['it is made again', ({ hub }) => hub.apply(profile(), backend())],
      ['the profile is deleted', ({ hub }) => hub.remove(profile())],
      ['that is made again', ({ hub }) => hub.apply(profile())],
      ['both are deleted', ({ hub }) => hub.remove(profile(), backend())],
    ],
  },
  'a gradual shift': {
    members: [],
    given: ({ hub }) => hub.apply(profile(), blue(100), lb('a'), lb('b')),
    changes: [
      ['two backends trade weight', ({ hub }) => hub.apply(blue(0, SHIFT), green(100, SHIFT)), 5 * MINUTE],
      [
        'they start back',
        ({ hub }) =>
          hub.apply(
            blue(100, { ...SHIFT, onDegraded: 'RollBack' }),
            green(0, { ...SHIFT, onDegraded: 'RollBack' }),
          ),
      ],
      ['and roll back', ({ model }) => (model.azure.probes.a = 'Degraded'), 5 * MINUTE],
    ],
  },
  'another network': {
    members: ['a', 'b'],
    given: ({ model, a }) => {
      move(model, 'a', { network: 'west', loadBalancers: {} });
      a.apply(service(), slice(), standardExport());
    },
    changes: [
      ['it imports', ({ b }) => b.apply(namespace('shop'))],
      ['the load balancer gets an address', ({ a }) => a.apply(addressed(a.read(MADE), '10.1.0.4'))],
      ['a slice is added', ({ a }) => a.apply(slice(['10.0.0.2'], {}, 'y'))],
      ['the networks are joined', ({ model }) => move(model, 'b', { network: 'west' }), MINUTE],
      ['and parted', ({ model }) => move(model, 'b', {})],
      ['the new load balancer is public', ({ a }) => a.apply(addressed(a.read(MADE), '20.0.0.1'))],
    ],
  },
  "policies' statuses": {
    members: ['a'],
    given: ({ a }) => a.apply(service(), standardExport()),
    changes: [
      [
        'two are audited',
        ({ hub }) =>
          hub.apply(policy('closed', { mode: 'Audit' }), policy('open', { mode: 'Audit', exporters: {} })),
      ],
    ],
  },
  'a preference': {
    members: ['a', 'b'],
    given: ({ a, b }) => {
      a.apply(namespace('shop'), service(), slice(), standardExport());
      b.apply(namespace('shop'), service(), slice(['10.0.1.1']), standardExport());
    },
    changes: [
      ['it is given', ({ a }) => a.apply(steered({ exported: standardExport }, { prefer: 'cluster' }))],
      ['the nearest pod fails', ({ a }) => a.apply(slice([]))],
      ['it recovers', ({ a }) => a.apply(slice()), MINUTE],
    ],
  },
  "a member's load balancer": {
    members: ['a', 'b'],
    given: ({ model, hub, a, b }) => {
      model.azure.ips = ['1', '2'].map((last) => ({
        id: `/ip/${last}`,
        address: `203.0.113.${last}`,
        hasDnsLabel: true,
      }));
      hub.apply(profile(), backend({ weight: 100 }));
      for (const [index, cluster] of [a, b].entries()) {
        const status = { loadBalancer: { ingress: [{ ip: model.azure.ips[index].address }] } };
        cluster.apply({ ...service({ type: 'LoadBalancer' }), status });
      }
      a.apply(serviceExport());
    },
    changes: [
      ['it is exported', ({ b }) => b.apply(serviceExport())],
      ['its weight changes', ({ b }) => b.apply(serviceExport(3))],
      ['it is unexported', ({ b }) => b.remove(serviceExport())],
    ],
  },
};
