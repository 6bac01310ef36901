// The one write of a backend's status, with the Events that go with its changes.
import { conditionOf, type Finding, withConditions } from '../../../api/conditions.ts';
import { type EndpointStatus, TrafficManagerBackend } from '../../../api/traffic-manager.ts';
import type { ProfileRead } from '../../../azure/traffic-manager.ts';
import { type Action, ensureStatus } from '../../../runtime/step/plan.ts';
import { type Kept, KEPT_CONDITION, keptFinding } from '../../common/kept.ts';
import { healthOf } from './health.ts';
import { nameOf, owns } from '../names.ts';
import { noteFrom } from '../report.ts';
import { type Shift, shiftNotes } from './shift.ts';

const kind = TrafficManagerBackend;

export interface Situation {
  /** Undefined when the profile object could not be read. */
  azure: ProfileRead | undefined;
  /** False on the reference's CRD, which prunes the fields that we added. */
  keepsAddedFields: boolean;
  /** Absent for a backend whose exporters could not be compared with Azure. */
  kept: ReadonlyMap<TrafficManagerBackend, readonly Kept[]>;
  now: Date;
}

interface Verdict {
  finding: Finding;
  endpoints: EndpointStatus[] | undefined;
  isAzureError: boolean;
  /** Left as it was when absent. */
  progress?: { shift: Shift | undefined; drained: Record<string, Finding | undefined> };
}

function withHealth(entry: EndpointStatus, { azure, keepsAddedFields }: Situation): EndpointStatus {
  if (!keepsAddedFields) return { ...entry, drained: undefined };
  if (azure?.state !== 'found') return entry;
  const actual = azure.profile.endpoints?.find((endpoint) => nameOf(endpoint) === entry.name);
  return { ...entry, health: actual?.endpointMonitorStatus ?? 'Unknown' };
}

export function setStatus(
  backend: TrafficManagerBackend,
  { finding, endpoints, isAzureError, progress }: Verdict,
  situation: Situation,
): Action[] {
  const health = healthOf(kind, backend, situation.azure, (endpoint) => owns(backend, endpoint));
  const kept = situation.kept.get(backend);
  const findings = {
    Accepted: finding,
    ...(kept && { [KEPT_CONDITION]: keptFinding(kept) }),
    ...health.findings,
    ...(progress && { Shifted: progress.shift?.finding, ...progress.drained }),
  };
  const status = {
    endpoints: endpoints?.length ? endpoints.map((entry) => withHealth(entry, situation)) : undefined,
    shift: progress ? progress.shift?.status : backend.status?.shift,
    conditions: withConditions(backend, findings, situation.now),
  };
  const drained = progress?.drained.Drained;
  const isNewlyNeeded =
    drained?.status === 'False' && drained.message !== conditionOf(backend, 'Drained')?.message;
  return ensureStatus(kind, backend, status, [
    ...(isAzureError ? [noteFrom(kind, 'AzureAPIError', finding)] : []),
    ...(isNewlyNeeded ? [noteFrom(kind, 'StillNeeded', drained)] : []),
    ...health.notes,
    ...shiftNotes(backend, progress?.shift),
  ]);
}
