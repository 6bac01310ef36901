// What the hub's record of an export says about its Service, and whether a stored one still does.
import type { Service } from '../api/in-member.ts';
import type { KubeObject } from '../api/object.ts';
import type { ExportSpec } from '../api/records.ts';
import { same } from '../api/values.ts';
import { type Api, FLEET } from './apis.ts';
import { isInternal, judgeExport } from './exportable.ts';
import { loadBalancerOf } from './load-balancer.ts';

export function portsOf({ spec }: Service): ExportSpec['ports'] {
  return spec.ports.map(({ name, protocol, appProtocol, port, targetPort }) => ({
    name,
    protocol,
    appProtocol,
    port,
    targetPort,
  }));
}

/** Undefined for a Service that needs none of the fields that we added. */
export function additionsOf({ spec }: Service): Partial<ExportSpec> | undefined {
  const { sessionAffinity, sessionAffinityConfig, ipFamilies } = spec;
  const additions = {
    ...(sessionAffinity === 'ClientIP' && { sessionAffinity, sessionAffinityConfig }),
    ...(ipFamilies?.includes('IPv6') && { ipFamilies }),
  };
  return Object.keys(additions).length > 0 ? additions : undefined;
}

export function clusterSetOf(
  api: Api,
  serviceExport: KubeObject,
  service: Service,
): ExportSpec['clusterSet'] {
  if (api === FLEET) return undefined;
  return {
    createdAt: serviceExport.metadata.creationTimestamp,
    headless: service.spec.clusterIP === 'None' || undefined,
    internalTrafficPolicy: service.spec.internalTrafficPolicy,
    trafficDistribution: service.spec.trafficDistribution,
    ...judgeExport(api, serviceExport, service).metadata,
  };
}

/** `keepsAdditions` is false on the reference's CRDs, which prune the fields that we added. */
export function isRecordOf(
  api: Api,
  stored: ExportSpec,
  { serviceExport, service }: { serviceExport: KubeObject; service: Service },
  keepsAdditions: boolean,
): boolean {
  const { weight = stored.weight } = judgeExport(api, serviceExport, service);
  const isInternalLoadBalancer = isInternal(service) || undefined;
  // With Traffic Manager off, a record has no type.
  const hasTrafficFields = stored.type !== undefined;
  return same(stored, {
    ...stored,
    // A webhook may have given a port its appProtocol.
    ports: portsOf(service).map((port, at) => ({
      ...port,
      appProtocol: port.appProtocol ?? stored.ports[at]?.appProtocol,
    })),
    clusterSet: clusterSetOf(api, serviceExport, service),
    ...(hasTrafficFields && { type: service.spec.type, weight, isInternalLoadBalancer }),
    ...(keepsAdditions && {
      sessionAffinity: undefined,
      sessionAffinityConfig: undefined,
      ipFamilies: undefined,
      ...additionsOf(service),
      ...(hasTrafficFields && { loadBalancer: loadBalancerOf(service) }),
    }),
  });
}
