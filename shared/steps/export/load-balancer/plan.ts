// The load balancer that we make for an export, and what the export is told about other networks.
import { conditionOf, type Finding } from '../../../api/conditions.ts';
import { Service } from '../../../api/in-member.ts';
import { ANNOTATION, LABEL } from '../../../api/names.ts';
import { isDeleting } from '../../../api/object.ts';
import { without } from '../../../api/values.ts';
import { exportKindOf } from '../../../model/exportable.ts';
import { isPrivate } from '../../../model/load-balancer.ts';
import { frontendOf, ingressIpsOf } from '../../../model/routing/frontend.ts';
import { CROSS_NETWORK, WORDS } from '../../../model/routing/reasons.ts';
import { type Action, type Desired, type Note, type Plan, planOf } from '../../../runtime/step/plan.ts';
import { AGAIN } from '../../../runtime/step/outcome.ts';
import type { Pass } from '../../../runtime/step/step.ts';
import { liveOne, put, removeAll, removeSurplus } from '../../common/placement.ts';
import { isRefusalOf } from '../../common/refusal.ts';
import { tellExport } from '../status.ts';
import { accidentOf, noteAccident, publicAccidentOf } from './accident.ts';
import type { Observed } from './observe.ts';

export function planLoadBalancer(observed: Observed, { now }: Pass): Plan {
  const { member, service, loadBalancer, isNeeded, allowsPublic, isInUse } = observed;
  const live = liveOne(loadBalancer);
  const tell = (trouble?: Finding): Action[] => report(observed, trouble, now);
  const exposed = live && !allowsPublic ? ingressIpsOf(live).filter((ip) => !isPrivate(ip)) : [];
  if (live && exposed.length > 0) {
    const accident = accidentOf(member, live, exposed);
    const removal = [removeAll(loadBalancer), tell(accident)];
    // Noted first, or its deletion would wake a pass that makes another. But it must not wait for a hub that refuses.
    return {
      ...planOf([noteAccident(member, accident, now), ...removal]),
      ifFailed: (_failure, failed) =>
        failed.type === 'status' && !failed.target.kind.inMember ? removal : [],
    };
  }
  if (!isNeeded || !service)
    return isInUse ? planOf([tell()], AGAIN) : planOf([removeAll(loadBalancer), tell()]);

  const accident = live || allowsPublic ? undefined : publicAccidentOf(member);
  if (accident) return planOf([tell(accident)]);
  // A class cannot be changed. One that works is kept, since making it again would stop its traffic.
  const isStuck =
    live &&
    ingressIpsOf(live).length === 0 &&
    !!member.spec.loadBalancers?.class &&
    live.spec.loadBalancerClass !== member.spec.loadBalancers.class;
  const written = isStuck
    ? removeAll(loadBalancer)
    : put(loadBalancer, desiredLoadBalancer(observed, service, live));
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

/** It selects the Service's own pods and nothing that was imported, so traffic cannot loop. */
function desiredLoadBalancer(
  { member }: Observed,
  { metadata, spec }: Service,
  live: Service | undefined,
): Desired {
  const { annotations = {}, class: loadBalancerClass } = member.spec.loadBalancers ?? {};
  const ports = spec.ports.map(({ name, protocol, appProtocol, port, targetPort }) => {
    const old = live?.spec.ports.find((one) => one.port === port && one.protocol === protocol);
    return {
      name,
      protocol,
      appProtocol: appProtocol ?? old?.appProtocol,
      port,
      targetPort,
      nodePort: old?.nodePort,
    };
  });
  const {
    selector,
    publishNotReadyAddresses,
    sessionAffinity,
    sessionAffinityConfig,
    ipFamilies,
    ipFamilyPolicy,
  } = spec;
  // Kubernetes can give a Service a second family, but never another first one.
  const hasFamilies =
    !!live &&
    (live.spec.ipFamilies?.[0] !== ipFamilies?.[0] ||
      (ipFamilies?.length ?? 0) <= (live.spec.ipFamilies?.length ?? 0));
  return {
    labels: { [LABEL.appManager]: 'fleetwire' },
    annotations: {
      ...without(live?.metadata.annotations[ANNOTATION.memberKeys]?.split(',')),
      ...annotations,
      [ANNOTATION.memberKeys]: Object.keys(annotations).sort().join() || undefined,
      [ANNOTATION.loadBalancerFor]: metadata.name,
      ...(!live && { [ANNOTATION.memberUid]: member.metadata.uid }),
    },
    fields: {
      spec: {
        ...live?.spec,
        ...(live?.spec.type !== 'LoadBalancer' && { loadBalancerClass }),
        ...(!hasFamilies && { ipFamilies, ipFamilyPolicy }),
        type: 'LoadBalancer',
        ports,
        selector,
        publishNotReadyAddresses,
        sessionAffinity,
        sessionAffinityConfig,
      },
    },
  };
}

function findingOn(
  { member, service, loadBalancer, isHeadless, allowsPublic, isNeeded }: Observed,
  trouble: Finding | undefined,
): Finding | undefined {
  if (!service || trouble) return service && trouble;
  const made = member.spec.loadBalancers && liveOne(loadBalancer);
  const frontend =
    isNeeded && !made
      ? { lacks: 'AddressPending' as const, ips: undefined }
      : frontendOf(service, made, allowsPublic);
  if (frontend?.ips && !isHeadless)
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
