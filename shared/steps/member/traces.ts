// All that Fleetwire leaves in a member cluster, and its removal.
import {
  EndpointSlice,
  LocalServiceImport,
  MultiClusterService,
  Service,
  ServiceExport,
} from '../../api/in-member.ts';
import { FINALIZER, LABEL } from '../../api/names.ts';
import { controllerOf, type Kind, type KubeObject } from '../../api/object.ts';
import type { ServiceImport } from '../../api/services.ts';
import { unlessNotServed } from '../../runtime/errors.ts';
import { type Action, ensure, ensureStatus, remove } from '../../runtime/plan.ts';
import type { ClusterReader } from '../../runtime/step.ts';
import { recordNameOf } from '../import-slice/observe.ts';
import { requesterOf } from '../import/derived.ts';
import { isRequest } from '../import/observe.ts';

export interface Traces {
  exports: ServiceExport[];
  requests: MultiClusterService[];
  imports: ServiceImport[];
  services: Service[];
  slices: EndpointSlice[];
}

export async function findTraces(reader: ClusterReader, systemNamespace: string): Promise<Traces> {
  const all = async <T extends KubeObject>(kind: Kind<T>, namespace?: string): Promise<T[]> =>
    (await reader.list(kind, namespace).catch(unlessNotServed)) ?? [];
  const [exports, requests, imports, services, slices] = await Promise.all([
    all(ServiceExport),
    all(MultiClusterService),
    all(LocalServiceImport),
    all(Service, systemNamespace),
    all(EndpointSlice, systemNamespace),
  ]);
  return {
    exports,
    requests,
    imports,
    services: services.filter(requesterOf),
    slices: slices.filter(recordNameOf),
  };
}

/** What users wrote stays, without our finalizers, labels and status. Empty when the cluster is clean. */
export function planRemoval({ exports, requests, imports, services, slices }: Traces): Action[][] {
  const madeByUs = imports.filter((one) => {
    const controller = controllerOf(one);
    return controller && isRequest(controller);
  });
  const labels = { [LABEL.serviceImport]: undefined, [LABEL.derivedService]: undefined };
  const stages = [
    [
      ...slices.flatMap((one) => remove(EndpointSlice, one)),
      ...services.flatMap((one) => remove(Service, one)),
      ...exports.flatMap((one) => ensureStatus(ServiceExport, one, {})),
      ...requests.flatMap((one) => ensureStatus(MultiClusterService, one, {})),
      ...imports.flatMap((one) => (madeByUs.includes(one) ? [] : ensureStatus(LocalServiceImport, one, {}))),
    ],
    [
      ...exports.flatMap((one) =>
        ensure(ServiceExport, one, { finalizers: { [FINALIZER.serviceExport]: false } }),
      ),
      ...requests.flatMap((one) =>
        ensure(MultiClusterService, one, { finalizers: { [FINALIZER.multiClusterService]: false }, labels }),
      ),
      ...imports.flatMap((one) =>
        ensure(LocalServiceImport, one, { finalizers: { [FINALIZER.serviceImport]: false } }),
      ),
    ],
    madeByUs.flatMap((one) => remove(LocalServiceImport, one)),
  ];
  return stages.filter((stage) => stage.length > 0);
}
