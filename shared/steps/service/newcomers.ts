// Telling a service's exporters that another cluster has joined them.
import { fullName, isDeleting, type ObjectName } from '../../api/object.ts';
import { InternalServiceExport } from '../../api/records.ts';
import type { Api } from '../../model/apis.ts';
import { exportKindOf } from '../../model/exportable.ts';
import { clusterOfRecord, isAccepted, lastVerdictOf } from '../../model/records.ts';
import { type Action, events, type Note, planOf, targetOf } from '../../runtime/step/plan.ts';
import type { FanOut } from '../../runtime/step/step.ts';
import { isByAgents } from '../common/kept.ts';
import { inMember } from '../common/per-member.ts';

/** A cluster that runs its own agents is told on its record, and the others on their ServiceExports. */
export function announceNewcomers(
  api: Api,
  { service, exports }: { service: ObjectName; exports: readonly InternalServiceExport[] },
  clusters: { before: readonly string[]; after: readonly string[] },
): { onHub: Action[]; fanOut?: FanOut } {
  const listed = exports.filter((one) => !isDeleting(one) && clusters.after.includes(clusterOfRecord(one)));
  // One whose record the hub had lost is no news.
  const newcomers = listed.filter((one) => !isAccepted(one) && lastVerdictOf(one) !== 'Accepted');
  const told = listed.filter((one) => isAccepted(one) && clusters.before.includes(clusterOfRecord(one)));
  if (newcomers.length === 0 || told.length === 0) return { onHub: [] };
  const note: Note = {
    from: 'serviceexport-controller',
    type: 'Normal',
    reason: 'ExporterAdded',
    message: `Service ${fullName(service)} is now also exported by cluster ${newcomers.map(clusterOfRecord).sort().join(', ')}.`,
  };
  const kind = exportKindOf(api);
  return {
    onHub: told
      .filter(isByAgents)
      .flatMap((record) => events(targetOf(InternalServiceExport, record), [note])),
    fanOut: {
      keys: told
        .filter((one) => !isByAgents(one))
        .map((one) => ({ ...service, cluster: clusterOfRecord(one) })),
      phase: inMember({
        observe: (_world, { reader }) => reader.get(kind, service),
        plan: (serviceExport) => planOf([events(targetOf(kind, serviceExport), [note])]),
      }),
    },
  };
}
