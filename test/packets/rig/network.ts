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
    const address = `10.244.0.${number}`;
    const host = await openNamespace(defer);
    await middle.ip(`link add host${number} up master fleet type veth peer name eth0 netns ${host.path}`);
    await host.ip(`address add ${address}/24 dev eth0`);
    await host.ip('link set eth0 up');
    return {
      ...host,
      address,
      /** Gives every HTTP request to the port this answer. */
      serve: (port, answer) => host.call('serve', port, answer),
      /** The different answers to a burst of requests, sorted. A failure counts as an answer. */
      answers: (url) => host.call('answers', url, REQUESTS),
    };
  };
}
