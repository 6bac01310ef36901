// The Service through which a member reaches what a MultiClusterService imports.
import type { MultiClusterService, Service } from '../../api/in-member.ts';
import { ANNOTATION, isServiceName, LABEL, MAX_LABEL, withHash } from '../../api/names.ts';
import { fullName, type ObjectName } from '../../api/object.ts';
import type { ImportStatus } from '../../api/services.ts';
import { optionalFields } from '../../model/optional-fields.ts';
import type { Desired } from '../../runtime/step/plan.ts';

const TRUE = ['1', 't', 'T', 'true', 'True', 'TRUE'];

/** The usual name, and one that is always valid. */
export function defaultNames({ metadata }: MultiClusterService): string[] {
  const usual = `${metadata.namespace}-${metadata.name}`;
  const spare = withHash(usual.replaceAll('.', '-').replace(/^\d/, 'ns$&'), fullName(metadata), MAX_LABEL);
  return [usual, spare];
}

/** The label's name comes first. */
export function derivedNames(request: MultiClusterService): string[] {
  return [request.metadata.labels[LABEL.derivedService] ?? '', ...defaultNames(request)].filter(
    isServiceName,
  );
}

/** What is not ours to decide is kept as it is. */
export function desiredService(
  request: MultiClusterService,
  service: ObjectName,
  status: ImportStatus,
  present: Service | undefined,
): Desired {
  const isInternal = TRUE.includes(request.metadata.annotations[ANNOTATION.wantsInternal] ?? '');
  const isSticky = status.sessionAffinity === 'ClientIP';
  const optional = optionalFields(present, {
    appProtocol: !!status.ports?.some(({ appProtocol }) => appProtocol),
    internal: isInternal,
  });
  const ports = (status.ports ?? []).map(({ name, protocol, appProtocol, port, targetPort }) => {
    const old = present?.spec.ports.find((one) => one.port === port && one.protocol === protocol);
    return {
      name: name || undefined,
      protocol,
      appProtocol: optional.isOurs('appProtocol') ? appProtocol || undefined : old?.appProtocol,
      port,
      targetPort: targetPort || port,
      nodePort: old?.nodePort,
    };
  });
  // Affinity that someone set here by hand stays, so ours is marked.
  const wasSticky = present?.metadata.annotations[ANNOTATION.importedAffinity] !== undefined;
  const affinity = isSticky
    ? {
        sessionAffinity: 'ClientIP',
        sessionAffinityConfig: status.sessionAffinityConfig ?? present?.spec.sessionAffinityConfig,
      }
    : wasSticky && { sessionAffinity: 'None', sessionAffinityConfig: undefined };
  const isSingleStack = (present?.spec.ipFamilyPolicy ?? 'SingleStack') === 'SingleStack';
  const families = status.ipFamilies?.includes('IPv6') &&
    isSingleStack && { ipFamilyPolicy: 'PreferDualStack' };
  return {
    labels: { [LABEL.ownerNamespace]: request.metadata.namespace, [LABEL.ownerName]: request.metadata.name },
    annotations: {
      [ANNOTATION.importedService]: fullName(service),
      [ANNOTATION.importedAffinity]: isSticky ? 'true' : undefined,
      ...(optional.isOurs('internal') && { [ANNOTATION.internal]: isInternal ? 'true' : undefined }),
      ...optional.annotations,
    },
    fields: {
      spec: { ...present?.spec, type: 'LoadBalancer', selector: undefined, ports, ...affinity, ...families },
    },
  };
}

/** The schema demands an `error` on each port, so ports that are fine are left out. */
export function loadBalancerOf(
  service: Service | undefined,
): NonNullable<MultiClusterService['status']>['loadBalancer'] {
  const ingress = service?.status?.loadBalancer?.ingress?.map(({ ports = [], ...address }) => {
    const failing = ports.flatMap(({ error, ...port }) => (error ? [{ ...port, error }] : []));
    return { ...address, ports: failing.length > 0 ? failing : undefined };
  });
  return { ingress: ingress?.length ? ingress : undefined };
}
