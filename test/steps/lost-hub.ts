// Two exporters and an importer whose hub is about to lose what it has.
import { expect } from 'vitest';
import { member, namespace } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { reached, service, slice } from './importers.ts';

export const PODS = ['10.0.0.1', '10.0.1.1'];

export const writerRole = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name: 'fleetwire-writer' },
};

export async function servedFleet(api, policy = {}) {
  const model = new Model();
  Object.assign(model.policy, policy);
  const [a, b, c] = ['a', 'b', 'c'].map((name) => model.join(name));
  for (const cluster of [a, b, c]) cluster.apply(writerRole);
  a.apply(service(), api.exported(), slice([PODS[0]]));
  b.apply(service(), api.exported(), slice([PODS[1]]));
  c.apply(namespace('shop'), ...api.asks);
  await model.settled();
  expect(reached(c)).toEqual(PODS);
  return { model, a, b, c };
}

/** As the relay and the resync would, after a hub has come back. `pick` chooses the next message. */
export async function refill(model, pick?) {
  for (let round = 0; round < 5; round++) {
    await model.settle(pick);
    if ((await model.resync()).length === 0) return;
  }
  expect(model.inbox).toEqual([]);
}

/** Importers go first, which is when the hub has least to tell them. */
export const importersFirst = (model) => () =>
  Math.max(
    0,
    model.inbox.findIndex(({ step }) => step.endsWith('import')),
  );

/** An empty hub, with these Members as a manifest has them. */
export function rebuild(model, ...members) {
  model.hub.restore([]);
  model.hub.apply(namespace('shop'), ...members.map((name) => member(name)));
}

/** The writes that kube-proxy or DNS would notice. */
export const disturbances = (cluster) =>
  cluster.writes.filter((write) =>
    /^(create|update|delete) (Service|EndpointSlice) |^(create|delete) ServiceImport /.test(write),
  );

export const requesterIn = (api, cluster) =>
  api.asks.length > 0 ? cluster.read(api.asks[0]) : cluster.all('ServiceImport')[0];

export const ORDERS = {
  'in order': () => undefined,
  'last first': () => (count) => count - 1,
  'importers first': importersFirst,
};

export const DAY = 86_400_000;
export const RECORDS = ['InternalServiceExport', 'EndpointSliceExport', 'InternalServiceImport'];
export const SUMMARIES = ['ServiceImport', 'ClusterSetService'];

/** As a backup tool makes it again: with a new uid, and no status. */
export const saved = ({ metadata: { name, namespace: home, labels, annotations, finalizers }, ...rest }) => ({
  ...rest,
  status: undefined,
  metadata: { name, namespace: home, labels, annotations, finalizers },
});
