// The Service that we make as an export's load balancer.
import type { Service } from '../../../api/in-member.ts';
import type { Member } from '../../../api/member.ts';
import { ANNOTATION, LABEL } from '../../../api/names.ts';
import { without } from '../../../api/values.ts';
import { ingressIpsOf } from '../../../model/routing/frontend.ts';
import type { Desired } from '../../../runtime/step/plan.ts';

/** It selects the Service's own pods and nothing that was imported, so traffic cannot loop. */
export function desiredLoadBalancer(
  member: Member,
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
  const { selector, publishNotReadyAddresses, sessionAffinity, sessionAffinityConfig, ipFamilyPolicy } = spec;
  // Kubernetes can give a Service a second family, but never another first one.
  const had = live?.spec.ipFamilies ?? [];
  const ipFamilies = [...new Set([...had, ...(spec.ipFamilies ?? [])])];
  return {
    labels: { [LABEL.appManager]: 'fleetwire' },
    annotations: {
      ...without(live?.metadata.annotations[ANNOTATION.memberKeys]?.split(',')),
      ...annotations,
      [ANNOTATION.memberKeys]: Object.keys(annotations).sort().join() || undefined,
      [ANNOTATION.loadBalancerFor]: metadata.name,
      ...(!live && {
        [ANNOTATION.memberUid]: member.metadata.uid,
        [ANNOTATION.memberClass]: loadBalancerClass,
      }),
    },
    fields: {
      spec: {
        ...live?.spec,
        ...(live?.spec.type !== 'LoadBalancer' && { loadBalancerClass }),
        ...(ipFamilies.length > had.length && { ipFamilies, ipFamilyPolicy }),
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

/** Its class and its first family cannot be changed. One that works is kept, since making it again would stop its traffic. */
export function mustBeMadeAgain(member: Member, { spec: { ipFamilies } }: Service, live: Service): boolean {
  const hasOtherClass =
    live.metadata.annotations[ANNOTATION.memberClass] !== member.spec.loadBalancers?.class;
  const hasNoFamily = ipFamilies?.every((family) => live.spec.ipFamilies?.includes(family) === false);
  return (hasOtherClass && ingressIpsOf(live).length === 0) || !!hasNoFamily;
}
