// Members of the model in two environments, for the tests of SharingPolicies.
import { expect } from 'vitest';
import { HTTP, member, namespace, withMeta } from '../support/manifests.ts';
import { Model } from '../support/model.ts';
import { service, slice } from './importers.ts';
import { writerRole } from './lost-hub.ts';
import { importedSlices } from './placed.ts';

export const policy = (name, spec = {}) => ({
  apiVersion: 'fleetwire.dev/v1alpha1',
  kind: 'SharingPolicy',
  metadata: { name },
  spec: { namespaces: ['shop'], ...spec },
});

export const env = (value) => ({ matchLabels: { env: value } });

/** Lets an environment's clusters reach each other. */
export const within = (name, spec?) => policy(name, { exporters: env(name), importers: env(name), ...spec });

export const PODS = { dev: '10.0.0.1', 'dev-2': '10.0.1.1', prod: '10.1.0.1', 'prod-2': '10.1.1.1' };

/** Its environment is the start of its name, unless another is given. */
export const labelled = (name, value = name.split('-')[0]) =>
  withMeta(member(name), { labels: { env: value } });

/** The pods of other exports that it has been given. */
export const imported = (cluster) =>
  [
    ...new Set(
      importedSlices(cluster).flatMap(({ endpoints }) => endpoints.flatMap(({ addresses }) => addresses)),
    ),
  ].sort();

/** Gives a set that gets each state of `imported` that the cluster passes through. */
export function statesOf(cluster) {
  const states = new Set([imported(cluster).join()]);
  cluster.afterChange = () => states.add(imported(cluster).join());
  return states;
}

/** Gives a function that handles the messages and their retries, with no resync, until none is left or they repeat. */
export function retrying(model, pick?) {
  const later = new Map();
  model.deliver = async (message) => {
    const { step, key, related, slices } = message;
    model.handled.push(step);
    const { type } = await model.pass(step, key, { related, slices });
    if (type !== 'success') later.set(JSON.stringify(message), message);
  };
  return async ({ mayWait = false } = {}) => {
    for (let round = 0; round < 5; round++) {
      await model.settle(pick);
      if (later.size === 0) return;
      model.inbox.push(...later.values());
      later.clear();
    }
    if (!mayWait) expect(model.inbox, 'Still retrying').toEqual([]);
  };
}

/** Every cluster of `PODS` asks for the service, and none exports it yet. */
export async function twoEnvironments(api, ...policies) {
  const model = new Model(...policies);
  model.policy.importPolicy = 'shared';
  const [dev, dev2, prod, prod2] = Object.keys(PODS).map((name) => {
    const cluster = model.join(name);
    model.hub.apply(labelled(name));
    cluster.apply(namespace('shop'), writerRole, ...api.asks);
    return cluster;
  });
  const finish = retrying(model);
  /** Each export is younger than the one before. */
  const exportFrom = (name, spec?, serviceExport = api.exported()) => {
    model.time += 1000;
    const ports = spec?.ports?.map(({ name, protocol }) => ({ name, protocol, port: 8080 }));
    model.members.get(name).apply(service(spec), slice([PODS[name]], ports && { ports }), serviceExport);
    return finish({ mayWait: true });
  };
  await finish();
  return { model, dev, dev2, prod, prod2, exportFrom, finish };
}

export const OTHER_PORT = { ports: [{ ...HTTP, name: 'debug', port: 81 }] };

export const portsIn = (cluster) => {
  const [{ spec, status }] = cluster.all('ServiceImport');
  return (spec?.ports ?? status.ports).map(({ port }) => port);
};

/** Has a step's messages handled after each write to a summary, while the pass that writes it goes on. */
export function runBetweenWrites(model, api, step) {
  for (const verb of ['update', 'setStatus']) {
    const write = model.hub.client[verb];
    model.hub.client[verb] = async (kind, ...rest) => {
      const stored = await write(kind, ...rest);
      const due = kind.kind === api.summary.kind ? model.inbox.filter((one) => one.step.endsWith(step)) : [];
      model.inbox = model.inbox.filter((one) => !due.includes(one));
      for (const message of due) await model.deliver(message);
      return stored;
    };
  }
}
