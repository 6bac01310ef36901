// Slices that a member got through copies on the hub, from the reference's agents or from version 1. Each is given the
// marks by which the importer's pass finds it, and only then is its copy let go.
import { EndpointSlice } from '../../api/in-member.ts';
import { ANNOTATION, FINALIZER, usualAndSpare } from '../../api/names.ts';
import { fullName, isDeleting } from '../../api/object.ts';
import { EndpointSliceImport } from '../../api/records.ts';
import { FLEET } from '../../model/apis.ts';
import { sourceOfCopy } from '../../model/records.ts';
import { provenanceOf, recordNameOf } from '../../model/slice-marks.ts';
import type { Key } from '../../runtime/step/key.ts';
import { ensure, planOf, remove } from '../../runtime/step/plan.ts';
import type { Step } from '../../runtime/step/step.ts';
import { primary } from '../../runtime/step/watch.ts';
import { inMember } from '../common/per-member.ts';
import { getAll } from '../common/reading.ts';

/** The name of its copy. The standard API's slices have always had the marks. */
const unadopted = (slice: EndpointSlice): string | undefined =>
  provenanceOf(FLEET, slice) ? undefined : recordNameOf(FLEET, slice);

/** Both objects go by the copy's name, and their namespaces follow from the cluster. */
const keyOf = (name: string | undefined): Key | undefined =>
  name === undefined ? undefined : { namespace: 'slice', name };

export const adoptStep: Step = {
  name: 'adopt',
  perMember: true,
  watches: [
    primary(EndpointSliceImport, { key: ({ metadata }) => keyOf(metadata.name) }),
    primary(EndpointSlice, { key: (slice) => keyOf(unadopted(slice)) }),
  ],
  ...inMember({
    async observe(world, { hubNamespace, reader }, { name }) {
      const namespace = world.policy.systemNamespace;
      const names = [
        ...usualAndSpare(name, name).map((one) => ({ namespace, name: one })),
        ...world.related(EndpointSlice),
      ];
      // The copy first: one that has gone was let go after its slice was adopted.
      const copy = await world.hub.get(EndpointSliceImport, { namespace: hubNamespace, name });
      const slices = await getAll(
        reader,
        EndpointSlice,
        names.filter((one) => one.namespace === namespace),
      );
      return { copy, slices: slices.filter((slice) => unadopted(slice) === name) };
    },
    plan({ copy, slices }) {
      if (!copy) return planOf([slices.flatMap((slice) => remove(EndpointSlice, slice))]);
      const annotations = {
        [ANNOTATION.importedService]: fullName(copy.spec.ownerServiceReference),
        [ANNOTATION.sourceRecord]: fullName(sourceOfCopy(copy)),
      };
      return planOf([
        slices.flatMap((slice) => ensure(EndpointSlice, slice, { annotations })),
        isDeleting(copy)
          ? ensure(EndpointSliceImport, copy, { finalizers: { [FINALIZER.sliceImport]: false } })
          : [],
      ]);
    },
  }),
};
