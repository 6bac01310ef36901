// The steps of version 1 that had a key for each slice. Its relay still sends them, and its messages may still be
// queued, so each finds the slice's service and passes the message on.
import { EndpointSlice } from '../../api/in-member.ts';
import { fullName, type ObjectName } from '../../api/object.ts';
import { EndpointSliceExport, EndpointSliceImport } from '../../api/records.ts';
import { type Api, APIS } from '../../model/apis.ts';
import { serviceNamed, sliceRecordNames, sourceOfCopy } from '../../model/records.ts';
import { ownerOfSlice, provenanceOf } from '../../model/slice-marks.ts';
import type { Key } from '../../runtime/step/key.ts';
import { type Plan, planOf } from '../../runtime/step/plan.ts';
import type { Step, World } from '../../runtime/step/step.ts';
import { inMember, type Site } from '../common/per-member.ts';
import { getAll } from '../common/reading.ts';

type Requests = NonNullable<Plan['enqueue']>;

interface Found {
  service: ObjectName | undefined;
  source: ObjectName;
}

function requestsFor(
  step: string,
  cluster: string,
  found: readonly Found[],
  copies: readonly ObjectName[],
): Requests {
  const unique = new Map(
    found.map((one) => [`${fullName(one.service ?? one.source)} ${fullName(one.source)}`, one]),
  );
  return [...unique.values()].flatMap(({ service, source }) => {
    const slices = {
      sources: { [fullName(source)]: null },
      copies: copies.map(fullName),
      coverage: 'differing' as const,
    };
    return service ? [{ step, key: { ...service, cluster }, slices }] : [];
  });
}

async function exported(
  api: Api,
  world: World,
  { cluster, hubNamespace, reader }: Site,
  source: Key,
): Promise<Requests> {
  const slice = await reader.get(EndpointSlice, source);
  const usual = sliceRecordNames(api, cluster, source, slice)
    .slice(0, 1)
    .map((name) => ({ namespace: hubNamespace, name }));
  const records = await getAll(world.hub, EndpointSliceExport, [
    ...usual,
    ...world.related(EndpointSliceExport),
  ]);
  const services = [
    slice && ownerOfSlice(slice),
    ...records.map(({ spec }) => serviceNamed(spec.ownerServiceReference)),
  ];
  const found = services.map((service) => ({ service, source }));
  return requestsFor(
    `${api.prefix}endpoints`,
    cluster,
    found,
    records.map(({ metadata }) => metadata),
  );
}

async function imported(
  api: Api,
  world: World,
  { cluster, hubNamespace, reader }: Site,
  key: Key,
): Promise<Requests> {
  const [copies, slices] = await Promise.all([
    getAll(world.hub, EndpointSliceImport, [{ namespace: hubNamespace, name: key.name }]),
    getAll(reader, EndpointSlice, world.related(EndpointSlice)),
  ]);
  const found = [
    ...copies.map((copy) => ({
      service: serviceNamed(copy.spec.ownerServiceReference),
      source: sourceOfCopy(copy),
    })),
    ...slices
      .flatMap((slice) => provenanceOf(api, slice) ?? [])
      .map(({ service, record }) => ({ service, source: record })),
  ];
  return [
    { step: 'adopt', key: { ...key, cluster } },
    ...requestsFor(
      `${api.prefix}import`,
      cluster,
      found,
      slices.map(({ metadata }) => metadata),
    ),
  ];
}

export const forwardSteps: Step[] = APIS.flatMap((api) =>
  Object.entries({ 'export-slice': exported, 'import-slice': imported }).map(([name, find]) => ({
    name: api.prefix + name,
    perMember: true,
    watches: [],
    ...inMember({
      observe: (world, site, key) => find(api, world, site, key),
      plan: (enqueue) => ({ ...planOf([]), enqueue }),
    }),
  })),
);
