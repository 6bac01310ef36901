// A fleet's flat network: hosts on one bridge, which has a namespace of its own and no way out.
import { openNamespace } from './namespace.ts';

/** With two endpoints, all of these go to the same one once in two billion times. */
const REQUESTS = 32;

/** The same in every cluster that has an overlay, as on AKS. */
const OVERLAY = { gateway: '10.244.1.1', pod: '10.244.1.2' };

const hostIn = (namespace, addresses) => ({
  ...namespace,
  addresses,
  /** From now on, gives every HTTP request to the port this answer. */
  serve: (port, answer) => namespace.call('serve', port, answer),
  /** The different answers to a burst of requests, sorted. A failure counts as an answer. */
  answers: (url, family = 'IPv4') => namespace.call('answers', url, REQUESTS, family),
  /** Sends requests without pause. The result ends that, and gives the number of each answer or failure. */
  async keepRequesting(urls) {
    await namespace.call('startRequests', urls);
    return () => namespace.call('stopRequests');
  },
  /** Those numbers so far. */
  counts: () => namespace.call('counts'),
  /** The records that this host's own DNS server gives, or the code of the failure. */
  resolve: (name, type = 'A') => namespace.call('resolve', name, type),
  /** The bytes of its reply to an A query, as text. */
  rawReply: (name) => namespace.call('rawReply', name),
});

export async function openNetwork(defer) {
  const middle = await openNamespace(defer);
  await middle.ip('link add fleet up type bridge');
  let hosts = 0;

  return async function addHost() {
    const number = ++hosts;
    const addresses = { IPv4: `10.244.0.${number}`, IPv6: `fd00:244::${number}` };
    const host = await openNamespace(defer);
    await middle.ip(`link add host${number} up master fleet type veth peer name eth0 netns ${host.path}`);
    await host.ip(`address add ${addresses.IPv4}/24 dev eth0`);
    await host.ip(`address add ${addresses.IPv6}/64 dev eth0 nodad`);
    await host.ip('link set eth0 up');
    return hostIn(host, addresses);
  };
}

/** A pod that is not on the bridge: only its own node has a route to it. */
export async function openOverlayPod(node, defer) {
  const pod = await openNamespace(defer);
  await node.ip(`link add overlay up type veth peer name eth0 netns ${pod.path}`);
  await node.ip(`address add ${OVERLAY.gateway}/24 dev overlay`);
  await node.call('forward');
  await pod.ip(`address add ${OVERLAY.pod}/24 dev eth0`);
  await pod.ip('link set eth0 up');
  await pod.ip(`route add default via ${OVERLAY.gateway}`);
  return hostIn(pod, { IPv4: OVERLAY.pod });
}
