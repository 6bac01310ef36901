// Turns settings into clients. Nothing here touches the network.
import { clusterTokens, createCredential } from '../../azure/credential.ts';
import { KubeClient } from '../../kube/client.ts';
import { entraConfig, inClusterConfig } from '../../kube/hub-config.ts';
import { loadKubeconfig } from '../../kube/kubeconfig.ts';
import { QueueSender } from '../../queue/sender.ts';
import { messageOf } from '../step/errors.ts';
import { MemberPool } from '../members/member-pool.ts';
import { SettingsError } from './reader.ts';
import { type CommonSettings } from './settings.ts';

function blaming<T>(setting: string, make: () => T): T {
  try {
    return make();
  } catch (error) {
    throw new SettingsError(`${setting} is not valid: ${messageOf(error)}`);
  }
}

export function connectHub(settings: CommonSettings): KubeClient {
  const { hub } = settings;
  switch (hub.signIn) {
    case 'entra': {
      const credential = connectCredential(settings);
      return new KubeClient(
        entraConfig(
          hub.server,
          hub.ca,
          clusterTokens(() => credential),
        ),
      );
    }
    case 'kubeconfig':
      return blaming('FLEETWIRE_HUB_KUBECONFIG', () => new KubeClient(loadKubeconfig(hub.file, hub.context)));
    case 'in-cluster':
      return blaming('FLEETWIRE_HUB_IN_CLUSTER', () => new KubeClient(inClusterConfig(hub.server)));
  }
}

export function connectCredential({ identity }: CommonSettings): ReturnType<typeof createCredential> {
  return blaming('FLEETWIRE_AZURE_CREDENTIAL', () => createCredential(identity));
}

export function connectMembers({ identity, entraHosts }: CommonSettings): MemberPool {
  return new MemberPool({ token: clusterTokens(() => createCredential(identity)), hosts: entraHosts });
}

export function connectQueue(settings: CommonSettings): QueueSender {
  const { queue } = settings;
  const access = 'host' in queue ? { host: queue.host, credential: connectCredential(settings) } : queue;
  return blaming('FLEETWIRE_SERVICE_BUS', () => new QueueSender(access, queue.name));
}
