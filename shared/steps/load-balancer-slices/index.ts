// A load balancer that we made has its Service's selector. The Service's other slices, which no selector made, are copied to it.
import { EndpointSlice, Service } from '../../api/in-member.ts';
import { ANNOTATION, LABEL, LOAD_BALANCER_SLICE_MANAGER } from '../../api/names.ts';
import {
  apiVersionOf,
  fullName,
  isDeleting,
  isSameName,
  type KubeObject,
  type ObjectName,
} from '../../api/object.ts';
import { copyNameOf, frontedService, originalOf } from '../../model/routing/frontend.ts';
import { readyAddresses } from '../../model/slice-content.ts';
import { ownerOfSlice, POD_SLICE_MANAGER } from '../../model/slice-marks.ts';
import { mapInTurns } from '../../runtime/step/concurrency.ts';
import { type Plan, planOf, REPLAN } from '../../runtime/step/plan.ts';
import type { Step, World } from '../../runtime/step/step.ts';
import { owned, primary } from '../../runtime/step/watch.ts';
import { inMember, type Site } from '../common/per-member.ts';
import { liveOne, locate, type Placement, put, removeAll } from '../common/placement.ts';
import { getAll } from '../common/reading.ts';
import { holding, makeBeforeBreak } from '../common/slices/make-before-break.ts';

const copiedService = (slice: KubeObject): ObjectName | undefined =>
  slice.metadata.labels[LABEL.managedBy] === POD_SLICE_MANAGER || isDeleting(slice) || originalOf(slice)
    ? undefined
    : ownerOfSlice(slice);

interface Pair {
  /** Undefined if its copy should go. */
  original: EndpointSlice | undefined;
  copy: Placement<EndpointSlice>;
}

interface Observed {
  loadBalancer: Service | undefined;
  pairs: Pair[];
}

async function observe(world: World, { reader }: Site, key: ObjectName): Promise<Observed> {
  const { namespace, name } = key;
  const [loadBalancer, named] = await Promise.all([
    reader.get(Service, { namespace, name }),
    getAll(reader, EndpointSlice, world.related(EndpointSlice)),
  ]);
  const service = loadBalancer && frontedService(loadBalancer);
  const originals = new Set(named.map((slice) => (originalOf(slice) ?? slice.metadata).name));
  const pairs = await mapInTurns([...originals], async (original): Promise<Pair> => {
    const [slice, copy] = await Promise.all([
      reader.get(EndpointSlice, { namespace, name: original }),
      locate(reader, EndpointSlice, {
        namespace,
        names: [copyNameOf(name, original)],
        related: [],
        isOurs: (one) => !!originalOf(one),
      }),
    ]);
    return {
      original: slice && service && isSameName(copiedService(slice), service) ? slice : undefined,
      copy,
    };
  });
  return { loadBalancer, pairs };
}

function plan({ loadBalancer, pairs }: Observed): Plan {
  // The address type cannot be changed.
  const retyped = pairs.filter(
    ({ original, copy }) => original && (liveOne(copy) ?? original).addressType !== original.addressType,
  );
  if (retyped.length > 0) return planOf([retyped.flatMap(({ copy }) => removeAll(copy))], REPLAN);
  return makeBeforeBreak(
    pairs.map(({ original, copy }) => ({
      before: readyAddresses(copy.own),
      after: readyAddresses(original ? [original] : []),
      write(keeping) {
        if (!original || !loadBalancer) return keeping.size > 0 ? [] : removeAll(copy);
        const { name, uid } = loadBalancer.metadata;
        const { addressType, endpoints, ports } = original;
        return put(copy, {
          labels: { [LABEL.serviceName]: name, [LABEL.managedBy]: LOAD_BALANCER_SLICE_MANAGER },
          annotations: { [ANNOTATION.copyOf]: original.metadata.name },
          ownerReferences: [{ apiVersion: apiVersionOf(Service), kind: Service.kind, name, uid }],
          fields: { addressType, endpoints: holding(endpoints, copy.own[0]?.endpoints, keeping), ports },
        });
      },
    })),
  );
}

const contentOf = ({ endpoints, ports }: EndpointSlice): unknown => [endpoints, ports];

export const loadBalancerSlicesStep: Step = {
  name: 'load-balancer-slices',
  perMember: true,
  watches: [
    primary(Service, {
      key: (service) => frontedService(service) && service.metadata,
      dependsOn: (service) => [frontedService(service)].filter((one) => !!one).map(fullName),
    }),
    owned(EndpointSlice, {
      key: (slice) => originalOf(slice) && ownerOfSlice(slice),
      provides: (slice) => [copiedService(slice)].filter((one) => !!one).map(fullName),
      ownedFields: contentOf,
    }),
  ],
  ...inMember({ observe, plan }),
};
