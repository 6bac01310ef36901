// What the users' objects ask for, by the manual's rules. Of what Fleetwire wrote, only names in Azure are read.
import { FLEET, isLive, nameOf, type State } from './state.ts';

export const EXPORT_KINDS = { fleet: 'ServiceExport', standard: 'StandardServiceExport' };
export const SERVICE_NAME = 'kubernetes.io/service-name';

export const readyAddresses = ({ endpoints }) =>
  (endpoints ?? []).filter(({ conditions }) => conditions?.ready !== false).flatMap((one) => one.addresses);

export const weightOf = ({ metadata }) => Number(metadata.annotations?.[`${FLEET}/weight`] ?? 1);

const liveOnes = (state: State, cluster, kind) => state.list(cluster, kind, 'user').filter(isLive);

/** The exports that count. */
export function offersIn(state: State) {
  return state.members.flatMap((cluster) =>
    Object.entries(EXPORT_KINDS).flatMap(([api, kind]) =>
      liveOnes(state, cluster, kind).flatMap((serviceExport) => {
        const [service, weight] = [nameOf(serviceExport), weightOf(serviceExport)];
        const local = state.get(cluster, 'Service', service);
        if (!isLive(local) || (api === 'fleet' && weight === 0)) return [];
        const slices = liveOnes(state, cluster, 'EndpointSlice').filter(
          ({ metadata }) => `${metadata.namespace}/${metadata.labels[SERVICE_NAME]}` === service,
        );
        const publicIp = state.publicIps.get(local.status?.loadBalancer?.ingress?.[0]?.ip);
        return [{ api, cluster, service, weight, ports: local.spec.ports, slices, publicIp }];
      }),
    ),
  );
}

/** A MultiClusterService asks for a fleet service, and a namespace for every standard one in it. */
export function asksIn(state: State, offers) {
  const standard = new Set<string>(offers.filter(({ api }) => api === 'standard').map((one) => one.service));
  return state.members.flatMap((cluster) => [
    ...liveOnes(state, cluster, 'MultiClusterService').map((request) => ({
      api: 'fleet',
      cluster,
      service: `${request.metadata.namespace}/${request.spec.serviceImport.name}`,
    })),
    ...[...standard]
      .filter((service) => isLive(state.get(cluster, 'Namespace', service.split('/')[0])))
      .map((service) => ({ api: 'standard', cluster, service })),
  ]);
}

export const offersFor = (offers, { api, service }) =>
  offers.filter((offer) => offer.api === api && offer.service === service);

const wantedOnHub = (state: State, kind) => state.lost.withMissed(kind, liveOnes(state, 'hub', kind));

/** After the object's own uid, or after that of one which the hub lost. */
export const azureNamesOf = (state: State, object, suffix = '') =>
  state.lost.uidsOf(object).map((uid) => `fleet-${uid}${suffix}`);

/** What is taken over keeps its name. */
export function azureNameOf(state: State, profile) {
  const names = azureNamesOf(state, profile);
  return names.findLast((name) => state.profiles.has(name)) ?? names[0];
}

function endpointNameOf(state: State, profile, names) {
  const present = state.profiles.get(azureNameOf(state, profile))?.properties.endpoints ?? [];
  return names.findLast((name) => present.some((one) => one.name.toLowerCase() === name)) ?? names[0];
}

export const dnsLabelOf = ({ metadata }) => `${metadata.namespace}-${metadata.name}`;

/** Each live profile, and whether someone else has its DNS name. */
export function profilesIn(state: State) {
  const others = [...state.profiles.values()].filter(({ tags }) => tags.owner === 'foreign');
  return wantedOnHub(state, 'TrafficManagerProfile').map((object) => ({
    object,
    isTaken: others.some(({ properties }) => properties.dnsConfig.relativeName === dnsLabelOf(object)),
  }));
}

/** Each live backend, with the endpoints that it should have in Azure. */
export function backendsIn(state: State, offers) {
  const profiles = profilesIn(state).filter(({ isTaken }) => !isTaken);
  return wantedOnHub(state, 'TrafficManagerBackend').map((object) => {
    const { metadata, spec } = object;
    const service = `${metadata.namespace}/${spec.backend.name}`;
    const profile = profiles.find(
      (one) => nameOf(one.object) === `${metadata.namespace}/${spec.profile.name}`,
    );
    // A cluster that exports through both APIs has one endpoint.
    const exported = state.members.flatMap(
      (cluster) => offers.find((offer) => offer.cluster === cluster && offer.service === service) ?? [],
    );
    const weighted = profile && spec.weight > 0 ? exported.filter(({ weight }) => weight > 0) : [];
    const usable = weighted.filter(({ publicIp }) => publicIp);
    const total = usable.reduce((sum, { weight }) => sum + weight, 0);
    return {
      object,
      profile: profile?.object,
      isAccepted: !!profile && exported.length > 0 && usable.length === weighted.length,
      endpoints: usable.map((offer) => {
        const names = azureNamesOf(state, object, `#${spec.backend.name}#${offer.cluster}`);
        const weight = Math.ceil((spec.weight * offer.weight) / total);
        return { offer, names, name: endpointNameOf(state, profile.object, names), weight };
      }),
    };
  });
}
