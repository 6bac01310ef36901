// All that Fleetwire leaves in a member cluster, and its removal.
import {
  EndpointSlice,
  LocalServiceImport,
  MultiClusterService,
  Service,
  ServiceExport,
  StandardExport,
  StandardImport,
} from '../../api/in-member.ts';
import { FINALIZER, LABEL } from '../../api/names.ts';
import { controllerOf, isSameName, type Kind, type KubeObject } from '../../api/object.ts';
import type { ServiceImport } from '../../api/services.ts';
import { FLEET, STANDARD } from '../../model/apis.ts';
import { isRequest, requesterOf } from '../../model/fleet-marks.ts';
import { frontedService, originalOf } from '../../model/routing/frontend.ts';
import { recordNameOf } from '../../model/slice-marks.ts';
import { importBehind, isOurs } from '../../model/standard-marks.ts';
import { unlessNotServed } from '../../runtime/step/errors.ts';
import { type Action, ensure, ensureStatus, remove } from '../../runtime/step/plan.ts';
import type { ClusterReader } from '../../runtime/step/step.ts';
import { releaseImport } from '../common/release-import.ts';

export interface Leftovers {
  exports: ServiceExport[];
  requests: MultiClusterService[];
  imports: ServiceImport[];
  standardExports: StandardExport[];
  standardImports: StandardImport[];
  services: Service[];
  slices: EndpointSlice[];
}

export async function findLeftovers(reader: ClusterReader, systemNamespace: string): Promise<Leftovers> {
  const all = async <T extends KubeObject>(kind: Kind<T>): Promise<T[]> =>
    (await reader.list(kind).catch(unlessNotServed)) ?? [];
  const isInSystem = ({ metadata }: KubeObject): boolean => metadata.namespace === systemNamespace;
  const [exports, requests, imports, standardExports, standardImports, services, slices] = await Promise.all([
    all(ServiceExport),
    all(MultiClusterService),
    all(LocalServiceImport),
    all(StandardExport),
    all(StandardImport),
    all(Service),
    all(EndpointSlice),
  ]);
  return {
    exports,
    requests,
    imports,
    standardExports,
    standardImports,
    services: services.filter(
      (one) => (isInSystem(one) && requesterOf(one)) || importBehind(one) || frontedService(one),
    ),
    slices: slices.filter(
      (one) =>
        (isInSystem(one) && recordNameOf(FLEET, one)) || recordNameOf(STANDARD, one) || originalOf(one),
    ),
  };
}

/** What users wrote stays, without our finalizers, labels and status. Empty when the cluster is clean. */
export function planCleanup(leftovers: Leftovers, now: Date): Action[][] {
  const { exports, requests, imports, standardExports, standardImports, services, slices } = leftovers;
  const released = standardImports
    .filter((one) => !isOurs(one))
    .map((one) => {
      const derived = services.filter((service) => isSameName(importBehind(service), one.metadata));
      return releaseImport(
        one,
        derived.map(({ metadata }) => metadata.name),
        now,
      );
    });
  const madeByUs = imports.filter((one) => {
    const controller = controllerOf(one);
    return controller && isRequest(controller);
  });
  const labels = { [LABEL.serviceImport]: undefined, [LABEL.derivedService]: undefined };
  const stages = [
    // First, while the derived Services still show which annotations are ours.
    released.flatMap(([status = []]) => status),
    released.flatMap(([, rest = []]) => rest),
    [
      ...slices.flatMap((one) => remove(EndpointSlice, one)),
      ...services.flatMap((one) => remove(Service, one)),
      ...exports.flatMap((one) => ensureStatus(ServiceExport, one, {})),
      ...standardExports.flatMap((one) => ensureStatus(StandardExport, one, {})),
      ...standardImports.filter(isOurs).flatMap((one) => remove(StandardImport, one)),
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
