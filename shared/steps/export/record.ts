// What a Service's record on the hub says for Traffic Manager.
import type { Service } from '../../api/in-member.ts';
import { ANNOTATION } from '../../api/names.ts';
import type { ExportSpec } from '../../api/records.ts';
import type { IpRead } from '../../azure/public-ip-finder.ts';
import { isInternal } from '../../model/exportable.ts';
import { AGAIN, DONE, type Outcome, retryFor } from '../../runtime/step/outcome.ts';

export type IpLookup = (IpRead & { address: string; where: string }) | { state: 'invalid'; problem: string };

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
