// Azure's probe results, as a condition and as Events.
import { conditionOf, type Finding, type HasConditions } from '../../../api/conditions.ts';
import type { Kind } from '../../../api/object.ts';
import type { AzureEndpoint, ProfileRead } from '../../../azure/traffic-manager.ts';
import type { Note } from '../../../runtime/step/plan.ts';
import { clusterOfEndpoint, nameOf } from '../names.ts';
import { noteFrom } from '../report.ts';
import { isDegraded, isEnabled, isOnline } from '../rules.ts';

/** By cluster, where they have one. */
export const listOf = (endpoints: readonly AzureEndpoint[]): string =>
  endpoints
    .map((endpoint) => clusterOfEndpoint(endpoint) ?? nameOf(endpoint))
    .sort()
    .join(', ');

function findingOn(enabled: readonly AzureEndpoint[]): Finding {
  if (enabled.length === 0)
    return { status: 'Unknown', reason: 'NoEndpoints', message: 'There is no enabled endpoint to probe.' };
  const degraded = enabled.filter(isDegraded);
  if (degraded.length > 0) {
    const extent = degraded.length === enabled.length ? 'every endpoint' : 'some endpoints';
    const message = `Azure's probes fail for ${extent}: ${listOf(degraded)}. Check the service there, and the profile's monitorConfig.`;
    return { status: 'False', reason: 'Degraded', message };
  }
  const unknown = enabled.filter((endpoint) => !isOnline(endpoint));
  if (unknown.length > 0)
    return {
      status: 'Unknown',
      reason: 'Checking',
      message: `Azure has no probe result yet for ${listOf(unknown)}.`,
    };
  return { status: 'True', reason: 'Online', message: "Every enabled endpoint passes Azure's probes." };
}

/** The last known result stands while Azure cannot be read. */
export function healthOf(
  kind: Kind,
  object: HasConditions,
  azure: ProfileRead | undefined,
  isOwn: (endpoint: AzureEndpoint) => boolean = () => true,
): { findings: { Healthy?: Finding | undefined }; notes: Note[] } {
  if (azure?.state !== 'found')
    return { findings: azure?.state === 'missing' ? { Healthy: undefined } : {}, notes: [] };
  const finding = findingOn(
    (azure.profile.endpoints ?? []).filter((endpoint) => isOwn(endpoint) && isEnabled(endpoint)),
  );
  const before = conditionOf(object, 'Healthy');
  // A long message is stored cut short.
  const isNews =
    [before?.status, finding.status].includes('False') &&
    !(before && finding.message.startsWith(before.message));
  const reason = finding.status === 'False' ? 'Degraded' : 'NoLongerDegraded';
  return { findings: { Healthy: finding }, notes: isNews ? [noteFrom(kind, reason, finding)] : [] };
}
