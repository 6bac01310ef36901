// The load balancer that we make for an export, and what the export is told about other networks.
import { conditionOf, type Finding } from '../../../api/conditions.ts';
import { Service } from '../../../api/in-member.ts';
import { isDeleting } from '../../../api/object.ts';
import { findingOnOutside, frontendWithin } from '../../../model/address-ranges.ts';
import { exportKindOf } from '../../../model/exportable.ts';
import { type Frontend, frontendOf, ingressIpsOf } from '../../../model/routing/frontend.ts';
import { isPrivate } from '../../../model/routing/ip.ts';
import { CROSS_NETWORK, WORDS } from '../../../model/routing/reasons.ts';
import { type Action, type Note, type Plan, planOf } from '../../../runtime/step/plan.ts';
import { AGAIN } from '../../../runtime/step/outcome.ts';
import type { Pass } from '../../../runtime/step/step.ts';
import { liveOne, put, removeAll, removeSurplus } from '../../common/placement.ts';
import { isRefusalOf } from '../../common/refusal.ts';
import { tellExport } from '../status.ts';
import { accidentOf, noteAccident, publicAccidentOf } from './accident.ts';
import { desiredLoadBalancer, mustBeMadeAgain } from './desired.ts';
import type { Observed } from './observe.ts';

export function planLoadBalancer(observed: Observed, { now }: Pass): Plan {
  const { member, service, loadBalancer, isNeeded, allowsPublic, isInUse } = observed;
  const live = liveOne(loadBalancer);
  const tell = (trouble?: Finding): Action[] => report(observed, trouble, now);
  const exposed = live && !allowsPublic ? ingressIpsOf(live).filter((ip) => !isPrivate(ip)) : [];
  if (live && exposed.length > 0) {
    const accident = isNeeded ? accidentOf(member, live, exposed) : undefined;
    const removal = [removeAll(loadBalancer), noteAccident(member, accident, now)];
    // Told first, or its deletion would wake a pass that makes another. But a refusal must not keep it.
    const told = tell(accident);
    return {
      ...planOf([told, ...removal]),
      ifFailed: (_failure, failed) => (told.includes(failed) ? removal : []),
    };
  }
  if (!isNeeded || !service)
    return isInUse ? planOf([tell()], AGAIN) : planOf([removeAll(loadBalancer), tell()]);

  const accident = live || allowsPublic ? undefined : publicAccidentOf(member, observed.serviceExport);
  if (accident) return planOf([tell(accident), noteAccident(member, accident, now)]);
  const written =
    live && mustBeMadeAgain(member, service, live)
      ? removeAll(loadBalancer)
      : put(loadBalancer, desiredLoadBalancer(member, service, live));
  const refusal = (message: string): Finding => ({ status: 'False', reason: 'LoadBalancerRefused', message });
  const isNameless = loadBalancer.own.length === 0 && !loadBalancer.free;
  return {
    ...planOf([
      written,
      [
        ...removeSurplus(loadBalancer),
        ...tell(
          isNameless
            ? refusal('Other Services have every name for its load balancer. Rename one of them.')
            : undefined,
        ),
      ],
      noteAccident(member, undefined, now),
    ]),
    ifFailed: (failure, failed) =>
      isRefusalOf(Service, failure, failed)
        ? [tell(refusal(`This cluster refused its load balancer: ${failure.message}`))]
        : [],
  };
}

function findingOn(
  { member, service, loadBalancer, isHeadless, allowsPublic, isNeeded }: Observed,
  trouble: Finding | undefined,
): Finding | undefined {
  if (!service || trouble) return service && trouble;
  const made = member.spec.loadBalancers && liveOne(loadBalancer);
  const offered: Frontend | undefined =
    isNeeded && !made ? { lacks: 'AddressPending' } : frontendOf(service, made, allowsPublic);
  const frontend = frontendWithin(member.spec.addressRanges, offered);
  const outside = findingOnOutside(
    member.metadata.name,
    offered?.ips?.filter((ip) => !frontend?.ips?.includes(ip)) ?? [],
  );
  if (outside && !isHeadless) return { ...outside, status: 'False' };
  if (frontend?.ips && !frontend.lacks && !isHeadless)
    return {
      status: 'True',
      reason: 'LoadBalancer',
      message: `Other networks reach it at ${frontend.ips.join(' and ')}.`,
    };
  const reason = isHeadless ? 'Headless' : (frontend?.lacks ?? 'NoLoadBalancer');
  return {
    status: 'False',
    reason,
    message: `For some importers, cluster ${member.metadata.name} ${WORDS[reason].state}. ${WORDS[reason].fix(member.metadata.name)}`,
  };
}

function report(observed: Observed, trouble: Finding | undefined, now: Date): Action[] {
  const { api, serviceExport } = observed;
  if (!serviceExport || isDeleting(serviceExport)) return [];
  const [finding, before] = [findingOn(observed, trouble), conditionOf(serviceExport, CROSS_NETWORK)];
  const isBadNews =
    finding?.status === 'False' && finding.reason !== before?.reason && finding.reason !== 'AddressPending';
  const notes: Note[] = isBadNews
    ? [
        {
          from: 'serviceexport-controller',
          type: 'Warning',
          reason: finding.reason,
          message: finding.message,
        },
      ]
    : [];
  return tellExport(exportKindOf(api), serviceExport, { [CROSS_NETWORK]: finding }, { notes, now });
}
