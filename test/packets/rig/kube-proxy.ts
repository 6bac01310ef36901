import { randomBytes } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Child } from '../../../infra/local/child.ts';
import { kubeconfigOf } from '../../../infra/local/clusters.ts';
import { adminOf } from '../../support/api-server.ts';
import { relay } from './relay.ts';

/** Covers the Service range of every local cluster. */
const SERVICE_RANGES = '10.96.0.0/12';

const FLAGS = [
  '--proxy-mode=nftables',
  // Zero leaves these alone. The size of the conntrack table is shared with the machine.
  '--conntrack-max-per-core=0',
  '--conntrack-tcp-timeout-established=0',
  '--conntrack-tcp-timeout-close-wait=0',
  '--oom-score-adj=0',
];

/** Makes the host a node of the cluster, from which its cluster IPs work. */
export async function startKubeProxy(program, host, cluster, defer) {
  const dir = await mkdtemp(join(tmpdir(), 'fleetwire-node-'));
  defer(() => rm(dir, { recursive: true }));
  const kubeconfig = join(dir, 'kubeconfig');
  await writeFile(kubeconfig, kubeconfigOf([cluster], 'admin'), { mode: 0o600 });
  await relayApiServer(host, cluster, join(dir, 'api.sock'), defer);
  const node = await registerNode(host, cluster, defer);
  // The kernel wants a route before nftables sees the packet, and there is no default one.
  await host.ip(`route add ${SERVICE_RANGES} dev eth0`);

  const proxy = new Child({
    name: `The kube-proxy of ${cluster.name}`,
    ...host.launch(program, [...FLAGS, `--kubeconfig=${kubeconfig}`, `--hostname-override=${node}`]),
    logFile: join(dir, 'kube-proxy.log'),
  });
  defer(() => proxy.stop('SIGKILL'));
  const isHealthy = async () => {
    const [answer] = await host.call('answers', 'http://127.0.0.1:10256/livez', 1);
    return answer.includes('"healthy":true') || undefined;
  };
  await proxy.until(isHealthy);
  return proxy;
}

/** A Unix socket crosses namespaces. With the same port on both sides, the usual kubeconfig works. */
async function relayApiServer(host, cluster, path, defer) {
  const loopback = { host: '127.0.0.1', port: Number(new URL(cluster.server).port) };
  defer(await relay({ path }, loopback));
  await host.call('relay', loopback, { path });
}

async function registerNode({ address }, cluster, defer) {
  const admin = adminOf(cluster);
  defer(admin.close);
  const name = `node-${randomBytes(4).toString('hex')}`;
  await admin.call('POST', '/api/v1/nodes', {
    metadata: { name },
    status: { addresses: [{ type: 'InternalIP', address }] },
  });
  defer(() => admin.call('DELETE', `/api/v1/nodes/${name}`));
  return name;
}
