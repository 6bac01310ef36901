// An Azure for commands that read only the hub. The traffic step fills it, and the backends' statuses give its probe results.
import { TrafficManagerBackend } from '../../api/traffic-manager.ts';
import type { AzureEndpoint } from '../../azure/traffic-manager.ts';
import { clusterOfEndpoint, owns } from '../../steps/traffic/names.ts';
import { isEnabled } from '../../steps/traffic/rules.ts';
import type { Objects } from '../inspect/hub-view.ts';
import { AzureOverlay } from '../plan/azure-overlay.ts';
import type { StepRun } from '../plan/run-steps.ts';

export function azureAsReported(hub: Objects): StepRun['azure'] {
  const { trafficManager, publicIps } = new AzureOverlay();
  const backends = hub.objects(TrafficManagerBackend);
  const probed = (endpoint: AzureEndpoint): AzureEndpoint => {
    const reported = backends
      .find((backend) => owns(backend, endpoint))
      ?.status?.endpoints?.find(({ from }) => from?.cluster === clusterOfEndpoint(endpoint));
    // One that the real Azure lacks, as when it was refused, can take no traffic.
    const health = reported ? (reported.health ?? 'Disabled') : 'Stopped';
    const whenEnabled = health === 'Disabled' ? 'CheckingEndpoint' : health;
    return { ...endpoint, endpointMonitorStatus: isEnabled(endpoint) ? whenEnabled : 'Disabled' };
  };
  return {
    publicIps,
    trafficManager: {
      ...trafficManager,
      list: () => Promise.resolve([]),
      read: async (...given) => {
        const read = await trafficManager.read(...given);
        if (read.state !== 'found') return read;
        return { ...read, profile: { ...read.profile, endpoints: read.profile.endpoints?.map(probed) } };
      },
    },
  };
}
