// What a Service's record on the hub says.
import type { Service } from '../../api/in-member.ts';
import { ANNOTATION } from '../../api/names.ts';
import type { InternalServiceExport } from '../../api/records.ts';
import type { IpRead } from '../../azure/public-ip-finder.ts';
import { isInternal } from '../../model/exportable.ts';
import { AGAIN, DONE, type Outcome, retryFor } from '../../runtime/step/outcome.ts';

export type IpLookup = (IpRead & { address: string; where: string }) | { state: 'invalid'; problem: string };

export type ExportSpec = NonNullable<InternalServiceExport['spec']>;

export function loadBalancerOf(service: Service): ExportSpec['loadBalancer'] {
  const isPublic = service.spec.type === 'LoadBalancer' && !isInternal(service);
  const { ip, hostname } = service.status?.loadBalancer?.ingress?.[0] ?? {};
  return isPublic && (ip || hostname) ? { ip, hostname } : undefined;
}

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

/** Worked out afresh on each pass, and kept as they were only while Azure cannot be asked. */
export function trafficFields(
  service: Service,
  weight: number | undefined,
  lookup: IpLookup | undefined,
  stored: ExportSpec | undefined,
): Partial<ExportSpec> {
  const common = {
    type: service.spec.type,
    weight,
    isInternalLoadBalancer: isInternal(service) || undefined,
  };
  if (lookup?.state === 'failed' || lookup?.state === 'invalid') {
    return {
      ...common,
      publicIPResourceID: stored?.publicIPResourceID,
      isDNSLabelConfigured: stored?.isDNSLabelConfigured,
    };
  }
  if (lookup?.state !== 'found') return common;
  const { id, hasDnsLabel } = lookup.ip;
  return {
    ...common,
    // Azure changes the case of ids from one answer to the next.
    publicIPResourceID:
      stored?.publicIPResourceID?.toLowerCase() === id.toLowerCase() ? stored.publicIPResourceID : id,
    isDNSLabelConfigured:
      (hasDnsLabel && service.metadata.annotations[ANNOTATION.dnsLabel] !== '') || undefined,
  };
}

/** What the export should say about its public IP, and whether to look again: Azure sends no event. */
export function judgeLookup(
  service: Service,
  lookup: IpLookup | undefined,
): { remark?: string; outcome: Outcome } {
  if (!lookup) return { outcome: DONE };
  if (lookup.state === 'invalid')
    return { remark: `Its public IP cannot be looked up: ${lookup.problem}.`, outcome: DONE };
  const { address, where } = lookup;
  if (lookup.state === 'failed') {
    const remark = `Its public IP could not be looked up in ${where}: ${lookup.failure.message}`;
    return { remark, outcome: retryFor(lookup.failure) };
  }
  if (lookup.state === 'missing')
    return { remark: `No public IP in ${where} has its address ${address} yet.`, outcome: AGAIN };
  const awaitsLabel = !lookup.ip.hasDnsLabel && !!service.metadata.annotations[ANNOTATION.dnsLabel];
  return awaitsLabel
    ? { remark: 'Azure has not given its public IP the DNS label yet.', outcome: AGAIN }
    : { outcome: DONE };
}
