// Runs the reference's three programs on a local fleet, in place of Fleetwire.
import { accessSync, constants, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { Children } from '../../../infra/local/child.ts';
import { kubeconfigOf } from '../../../infra/local/clusters.ts';
import { kubeFleetCrd } from '../../support/manifests.ts';

const NO_TRAFFIC_MANAGER = '--enable-traffic-manager-feature=false';

/** Each has a metrics and a probe listener for each prefix, which by default bind to every address. */
const PROGRAMS = {
  'hub-net-controller-manager': { isHub: true, listeners: [''], flags: [NO_TRAFFIC_MANAGER] },
  'member-net-controller-manager': {
    isHub: false,
    listeners: ['hub-', 'member-'],
    flags: [NO_TRAFFIC_MANAGER],
  },
  'mcs-controller-manager': { isHub: false, listeners: ['hub-', ''], flags: [] },
};

/** Any user but the administrator, so that the audit log has its writes. */
const USER = 'fleetwire-functions';

export function checkPeer(folder: string) {
  for (const name of Object.keys(PROGRAMS)) {
    try {
      accessSync(join(folder, name), constants.X_OK);
    } catch {
      throw new Error(
        `--peer: ${folder} has no program ${name}. It needs ${Object.keys(PROGRAMS).join(', ')}.`,
      );
    }
  }
}

export async function startPeer({ fleet, dir, atEnd }, folder: string) {
  await Promise.all([fleet.relay.stop(), fleet.functions.stop()]);
  const children = new Children();
  atEnd(() => children.kill());
  const { hub, kubectl } = fleet;
  // Its agents do not start without this kind.
  await kubectl(
    'hub',
    ['create', '-f', '-'],
    JSON.stringify(kubeFleetCrd('InternalMemberCluster', 'Namespaced')),
  );
  await kubectl('hub', ['wait', '--for=condition=Established', 'crd', '--all']);
  const save = (name, text) => writeFile(join(dir, name), text, { mode: 0o600 }).then(() => join(dir, name));
  const toHub = {
    HUB_SERVER_URL: hub.server,
    CONFIG_PATH: await save('hub.token', hub.tokens[USER]),
    HUB_CERTIFICATE_AUTHORITY: readFileSync(hub.caFile, 'base64'),
  };

  const start = async (cluster) => {
    await kubectl(cluster.name, [
      'create',
      'clusterrolebinding',
      'peer',
      '--clusterrole=cluster-admin',
      `--user=${USER}`,
    ]);
    const KUBECONFIG = await save(`${cluster.name}.kubeconfig`, kubeconfigOf([cluster], USER));
    for (const [name, { isHub, listeners, flags }] of Object.entries(PROGRAMS)) {
      if (isHub !== (cluster === hub)) continue;
      const off = listeners.flatMap((prefix) => [
        `--${prefix}metrics-bind-address=0`,
        `--${prefix}health-probe-bind-address=0`,
      ]);
      const launch = {
        name: `${name} of ${cluster.name}`,
        command: resolve(folder, name),
        args: [...flags, ...off],
        env: { ...toHub, KUBECONFIG, MEMBER_CLUSTER_NAME: cluster.name },
        logFile: join(fleet.logDir, `${cluster.name}.${name}.log`),
      };
      await children.start(launch, (child) =>
        child.until(() => /Starting workers/.exec(child.output()) ?? undefined),
      );
    }
  };
  await Promise.all([hub, ...fleet.members].map(start));
  return { failures: [children.crashed] };
}
