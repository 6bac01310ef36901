// The Service that gives a ServiceImport its addresses, and through which kube-proxy routes to its slices.
import { Service, StandardImport } from '../../api/in-member.ts';
import type { ImportSpec } from '../../api/multicluster.ts';
import { ANNOTATION, isLabelValue, LABEL, MAX_LABEL, withHash } from '../../api/names.ts';
import { apiVersionOf, fullName } from '../../api/object.ts';
import { definedOnly, same, without } from '../../api/values.ts';
import { type OptionalFields, optionalFields } from '../../model/optional-fields.ts';
import { familyOf } from '../../model/routing/ip.ts';
import { derivedPortName, isOwnedBy } from '../../model/standard-marks.ts';
import { type Action, create, ensure, signed, targetOf } from '../../runtime/step/plan.ts';

/** No cloud controller acts on a class that is not its own. */
const LOAD_BALANCER_CLASS = 'fleetwire.dev/clusterset-ip';
/** They would send it other traffic, or belong to another type. */
const EXTERNAL_FIELDS = [
  'selector',
  'externalIPs',
  'loadBalancerClass',
  'allocateLoadBalancerNodePorts',
  'externalTrafficPolicy',
  'healthCheckNodePort',
  'loadBalancerSourceRanges',
  'externalName',
];
const DEFAULT_AFFINITY_SECONDS = 10_800;

export interface Derivation {
  serviceImport: StandardImport;
  name: string;
  spec: ImportSpec;
  /** In order. Empty leaves it to the cluster. */
  families: string[];
  /** False if the cluster may give any of the families that it has. */
  needsAllFamilies: boolean;
  /** The addresses that the import has had from us, which a new Service takes again. */
  formerIps: string[];
  /** Addresses that the import's author chose. */
  givenIps: string[];
}

export function clusterIpsOf(service: Service | undefined): string[] {
  return service?.spec.clusterIPs?.filter((ip) => ip !== 'None') ?? [];
}

/** Kubernetes cannot change a Service's first address, or give one to a Service that has none. */
export function canBecome(service: Service, derivation: Derivation): boolean {
  const [first] = clusterIpsOf(service);
  return first !== undefined && first === keptIps(clusterIpsOf(service), derivation)[0];
}

function keptIps(ips: readonly string[], { families, needsAllFamilies }: Derivation): string[] {
  if (families.length === 0) return ips.slice(0, 1);
  if (!needsAllFamilies) return ips.filter((ip) => families.includes(familyOf(ip)));
  const [first, second] = families.map((family) => ips.find((ip) => familyOf(ip) === family));
  return first ? [first, ...(second ? [second] : [])] : [];
}

function addressing(derivation: Derivation, live: Service | undefined): Partial<Service['spec']> {
  const { families, needsAllFamilies, formerIps } = derivation;
  const ips = keptIps(live ? clusterIpsOf(live) : formerIps, derivation);
  const isDual = families.length > 1;
  const ipFamilies = families.length === 0 || (isDual && !needsAllFamilies) ? ips.map(familyOf) : families;
  return {
    ipFamilyPolicy: !isDual ? 'SingleStack' : needsAllFamilies ? 'RequireDualStack' : 'PreferDualStack',
    ipFamilies: ipFamilies.length > 0 ? ipFamilies : undefined,
    clusterIP: ips[0],
    clusterIPs: ips.length > 0 ? ips : undefined,
  };
}

/** Those of its addresses that lead to endpoints. A webhook may have given it another family. */
export function importedIps(derivation: Derivation, live: Service | undefined): string[] {
  return keptIps(clusterIpsOf(live), derivation);
}

function optionalOf(
  { spec, families }: Derivation,
  live: Service | undefined,
): OptionalFields<'appProtocol' | 'dualStack' | 'trafficDistribution'> {
  return optionalFields(live, {
    appProtocol: spec.ports.some(({ appProtocol }) => appProtocol),
    dualStack: families.length > 1,
    trafficDistribution: !!spec.trafficDistribution,
  });
}

/** With the API server's defaults filled in so that a stored Service compares equal. What is not ours to decide is kept. */
function specOf(derivation: Derivation, live: Service | undefined): Record<string, unknown> {
  const { ports, sessionAffinity, sessionAffinityConfig, internalTrafficPolicy, trafficDistribution } =
    derivation.spec;
  const timeoutSeconds = sessionAffinityConfig?.clientIP?.timeoutSeconds ?? DEFAULT_AFFINITY_SECONDS;
  const optional = optionalOf(derivation, live);
  return {
    ...live?.spec,
    ...without(EXTERNAL_FIELDS),
    // Only a LoadBalancer may have more addresses in its status.
    ...(ingressIps(derivation, live).length > 0
      ? {
          type: 'LoadBalancer',
          loadBalancerClass: LOAD_BALANCER_CLASS,
          allocateLoadBalancerNodePorts: false,
          externalTrafficPolicy: 'Cluster',
        }
      : { type: 'ClusterIP' }),
    ports: ports.map((port) => {
      const protocol = port.protocol || 'TCP';
      const present = live?.spec.ports.find((one) => one.port === port.port && one.protocol === protocol);
      return {
        name: derivedPortName(port, ports) || undefined,
        protocol,
        appProtocol: optional.isOurs('appProtocol') ? port.appProtocol || undefined : present?.appProtocol,
        port: port.port,
        targetPort: port.port,
      };
    }),
    ...((!live || optional.isOurs('dualStack')) && addressing(derivation, live)),
    sessionAffinity: sessionAffinity || 'None',
    sessionAffinityConfig: sessionAffinity === 'ClientIP' ? { clientIP: { timeoutSeconds } } : undefined,
    internalTrafficPolicy: internalTrafficPolicy || 'Cluster',
    ...(optional.isOurs('trafficDistribution') && { trafficDistribution: trafficDistribution || undefined }),
  };
}

function ingressIps({ givenIps }: Derivation, live: Service | undefined): string[] {
  return givenIps.every((ip) => clusterIpsOf(live).includes(ip)) ? [] : givenIps;
}

/** `mayReaddress`: the API server's answer may hold addresses that were not there. */
export function planDerived(
  derivation: Derivation,
  live: Service | undefined,
): { stages: Action[][]; mayReaddress: boolean } {
  const { name, serviceImport } = derivation;
  const { namespace, uid } = serviceImport.metadata;
  const spec = specOf(derivation, live);
  const annotations = {
    [ANNOTATION.importedService]: fullName(serviceImport.metadata),
    [ANNOTATION.derivedAs]: name,
    ...optionalOf(derivation, live).annotations,
  };
  const owner = {
    apiVersion: apiVersionOf(StandardImport),
    kind: StandardImport.kind,
    name: serviceImport.metadata.name,
  };
  // An older CoreDNS tells derived Services from users' by this label.
  const labels = { [LABEL.importName]: isLabelValue(owner.name) ? owner.name : '' };
  const others = live?.metadata.ownerReferences.filter((one) => !one.controller && one.uid !== uid) ?? [];
  const ownerReferences =
    live && isOwnedBy(live, serviceImport)
      ? live.metadata.ownerReferences
      : [{ ...owner, uid, controller: true }, ...others];
  const written = live
    ? ensure(Service, live, { labels, annotations, ownerReferences, fields: { spec } })
    : create(
        Service,
        { namespace, name },
        { labels, annotations: definedOnly(annotations), ownerReferences, spec },
      );

  const ips = ingressIps(derivation, live);
  const isShown = same(ips, live?.status?.loadBalancer?.ingress?.map(({ ip }) => ip) ?? []);
  const target = live ? targetOf(Service, live) : { kind: Service, namespace, name };
  const status = { loadBalancer: { ingress: ips.map((ip) => ({ ip })) } };
  return {
    stages: [signed(written, live), ips.length === 0 || isShown ? [] : [{ type: 'status', target, status }]],
    mayReaddress: live?.spec.ipFamilyPolicy !== spec.ipFamilyPolicy,
  };
}

/** Has the API server judge the Service without making it. Its addresses are still in use, and so may its name be. */
export function tryDerived(derivation: Derivation, isNameInUse: boolean): Action[] {
  const { namespace } = derivation.serviceImport.metadata;
  const name = isNameInUse ? withHash(derivation.name, 'trial', MAX_LABEL) : derivation.name;
  const spec = specOf({ ...derivation, formerIps: [] }, undefined);
  return [
    {
      type: 'trial',
      target: { kind: Service, namespace, name },
      object: { metadata: { namespace, name }, spec },
    },
  ];
}
