// What the hub keeps for the importers of a scene, and what it should keep under each relay.
import { expect } from 'vitest';
import { claimsIn, memberManifests, N } from '../support/manifests.ts';
import { DRAINED, IMPORTERS, type Scene, WITH_AGENTS } from './scene.ts';

const DIRECT = 'importer.fleetwire.dev/';
const HOLD = `${N}/endpointsliceexport-cleanup`;

const clusterOf = (hubNamespace) => hubNamespace.replace('fleet-member-', '');
/** IPv6 addresses have a field of their own, which the reference's agents do not read. */
const addressesOf = ({ spec }) =>
  [...spec.endpoints, ...(spec.otherEndpoints ?? [])].flatMap(({ addresses }) => addresses);
const distinct = (items) => [...new Set(items)].sort();

export const byService = (describe) =>
  Object.fromEntries(Object.keys(IMPORTERS).map((service) => [service, describe(service)]));

export async function hubRecords({ hub, shop }) {
  const all = async (plural) => (await hub.call('GET', `/apis/${N}/v1alpha1/${plural}`)).items;
  const [exports, copies, imports, web, api, db] = await Promise.all([
    ...['endpointsliceexports', 'endpointsliceimports', 'internalserviceimports'].map(all),
    hub.read(shop.serviceImport),
    ...['api', 'db'].map((name) => hub.read(memberManifests(shop.namespace, name).summary)),
  ]);
  return byService((service) => {
    const isOfService = ({ spec }) =>
      (spec.ownerServiceReference ?? spec.serviceImportReference).namespacedName ===
      `${shop.namespace}/${service}`;
    const summary = { web, api, db }[service];
    const [ownExports, ownCopies, ownImports] = [exports, copies, imports].map((list) =>
      list.filter(isOfService),
    );
    const homeOf = ({ metadata }) => clusterOf(metadata.namespace);
    const copiedFor = (importer) =>
      ownCopies
        .filter((copy) => homeOf(copy) === importer)
        .flatMap(addressesOf)
        .sort();
    return {
      copies: Object.fromEntries(ownCopies.map(homeOf).map((importer) => [importer, copiedFor(importer)])),
      imports: ownImports.map(homeOf).sort(),
      claims: Object.keys(claimsIn(summary) ?? {})
        .map(clusterOf)
        .sort(),
      heldExports: distinct(
        ownExports.filter(({ metadata }) => metadata.finalizers?.includes(HOLD)).map(homeOf),
      ),
      deleting: [...ownExports, ...ownCopies, ...ownImports]
        .filter(({ metadata }) => metadata.deletionTimestamp)
        .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`),
      direct: Object.keys(summary?.metadata.annotations ?? {})
        .filter((key) => key.startsWith(DIRECT))
        .map((key) => key.slice(DIRECT.length))
        .sort(),
    };
  });
}

function records(scene: Scene, service, { copiedFor, claimedBy }) {
  const exporters = distinct(
    [...scene.origins.values()].filter((one) => one.service === service).map((one) => one.cluster),
  );
  return {
    copies: Object.fromEntries(copiedFor.map((importer) => [importer, scene.wanted(service)])),
    imports: distinct(claimedBy),
    claims: distinct(claimedBy),
    heldExports: copiedFor.length > 0 ? exporters.filter((cluster) => cluster !== DRAINED) : [],
    deleting: [],
  };
}

/** All that the old functions need. They ignore `direct`, so it may be anything. */
export const underOldRelay = (scene: Scene) =>
  byService((service) => ({
    ...records(scene, service, { copiedFor: IMPORTERS[service], claimedBy: IMPORTERS[service] }),
    direct: expect.any(Array),
  }));

export const underNewRelay = (scene: Scene) =>
  byService((service) => ({
    ...records(scene, service, {
      copiedFor: IMPORTERS[service].filter((importer) => importer === WITH_AGENTS),
      claimedBy: service === 'web' ? IMPORTERS.web : [],
    }),
    direct: IMPORTERS[service].filter((importer) => importer !== WITH_AGENTS),
  }));
