// A fleet's flat network: hosts on one bridge, which has a namespace of its own and no way out.
import { openNamespace } from './namespace.ts';

/** With two endpoints, all of these go to the same one once in two billion times. */
const REQUESTS = 32;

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
    return {
      ...host,
      addresses,
      /** Gives every HTTP request to the port this answer. */
      serve: (port, answer) => host.call('serve', port, answer),
      /** The different answers to a burst of requests, sorted. A failure counts as an answer. */
      answers: (url, family = 'IPv4') => host.call('answers', url, REQUESTS, family),
      /** Sends requests without pause. The result ends that, and gives the number of each answer or failure. */
      async keepRequesting(urls) {
        await host.call('startRequests', urls);
        return () => host.call('stopRequests');
      },
      /** The records that this host's own DNS server gives, or the code of the failure. */
      resolve: (name, type = 'A') => host.call('resolve', name, type),
      /** The bytes of its reply to an A query, as text. */
      rawReply: (name) => host.call('rawReply', name),
    };
  };
}
