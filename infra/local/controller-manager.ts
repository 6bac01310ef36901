// The real kube-controller-manager of one cluster.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Child } from './child.ts';
import { type Cluster, type ClusterHost, kubeconfigOf } from './clusters.ts';

const CONTROLLERS = {
  namespaces: ['namespace'],
  garbage: ['garbage-collector'],
  accounts: [
    'serviceaccount',
    'serviceaccount-token',
    'root-ca-certificate-publisher',
    'clusterrole-aggregation',
  ],
  workloads: ['deployment', 'replicaset', 'statefulset', 'endpointslice'],
};
export type ControllerGroup = keyof typeof CONTROLLERS;

export interface ControllerManager {
  /** The garbage collector learns of CRDs when it starts, and then only every 30 s. */
  start(): Promise<void>;
  stop(): Promise<void>;
}

export async function controllerManagerOf(
  cluster: Cluster,
  { children, stateDir, logDir, signal }: ClusterHost,
  program: string,
  groups: readonly ControllerGroup[],
): Promise<ControllerManager> {
  const kubeconfig = join(stateDir, `${cluster.name}.controllers.kubeconfig`);
  // As the administrator, whom the audit log leaves out.
  await writeFile(kubeconfig, kubeconfigOf([cluster], 'admin'), { mode: 0o600 });
  const names = groups.flatMap((group) => CONTROLLERS[group].map((name) => `${name}-controller`));
  const launch = {
    name: `The controller manager of ${cluster.name}`,
    command: program,
    args: [
      `--kubeconfig=${kubeconfig}`,
      `--controllers=${names.join(',')}`,
      // By default it listens on every interface.
      '--secure-port=0',
      '--leader-elect=false',
      `--service-account-private-key-file=${cluster.signingKeyFile}`,
      `--root-ca-file=${cluster.caFile}`,
      // The default of 20 requests a second would hold up the garbage collector's first lists.
      '--kube-api-qps=-1',
      // The etcd of conda-forge is too old for streamed lists, and each try would log an error.
      '--feature-gates=WatchListClient=false',
    ],
    env: {},
    logFile: join(logDir, `${cluster.name}.controllers.log`),
  };
  let running: Child | undefined;
  return {
    async start(): Promise<void> {
      await children.start(launch, (child) => {
        running = child;
        // It has no health port. The token controller syncs early, while an outage of the API server is still fatal.
        return child.until(() => /Caches are synced(?!.*tokens)/.exec(child.output())?.[0], signal);
      });
    },
    async stop(): Promise<void> {
      await running?.stop('SIGKILL');
    },
  };
}
