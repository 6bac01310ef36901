import { kubeconfigOf } from '../../../infra/local/clusters.ts';

/** Cover the Service ranges of every local cluster. */
const SERVICE_RANGES = ['10.96.0.0/12', 'fd00:10::/32'];

const FLAGS = [
  '--proxy-mode=nftables',
  // For nftables too. The default of a second would slow the tests, and hide a short gap in the endpoints.
  '--iptables-min-sync-period=1ms',
  // Zero leaves these alone. The size of the conntrack table is shared with the machine.
  '--conntrack-max-per-core=0',
  '--conntrack-tcp-timeout-established=0',
  '--conntrack-tcp-timeout-close-wait=0',
  '--oom-score-adj=0',
];

/** Makes the cluster's cluster IPs work from the node. */
export async function startKubeProxy(program, { host, cluster, name, lend, save, start }) {
  const kubeconfig = await save('kube-proxy.kubeconfig', kubeconfigOf([cluster], 'admin'));
  const addresses = Object.values(host.addresses).map((address) => ({ type: 'InternalIP', address }));
  await lend('/api/v1/nodes', { metadata: { name }, status: { addresses } });
  // The kernel wants a route before nftables sees the packet, and there is no default one.
  for (const range of SERVICE_RANGES) await host.ip(`route add ${range} dev eth0`);

  await start(program, [...FLAGS, `--kubeconfig=${kubeconfig}`, `--hostname-override=${name}`], async () => {
    const [answer] = await host.call('answers', 'http://127.0.0.1:10256/livez', 1);
    return answer.includes('"healthy":true');
  });
}
