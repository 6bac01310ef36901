// What the hub has answered to a member's import.
import { hubNamespaceOf } from '../../api/names.ts';
import { fullName } from '../../api/object.ts';
import type { ImportStatus } from '../../api/services.ts';
import { heldElsewhere } from '../../model/records.ts';
import { claimsOf, listedClusters } from '../../model/summary.ts';
import type { Policy } from '../../runtime/settings/settings.ts';
import { liveOne } from '../common/placement.ts';
import type { Observed } from './observe.ts';

export type Answer =
  | { type: 'served'; status: ImportStatus }
  /** The hub will serve it in a moment. What the member has stays meanwhile. */
  | { type: 'awaited' }
  | { type: 'nothing'; why: string };

export function answerTo({ cluster, service, record, onHub }: Observed, policy: Policy): Answer {
  const status = liveOne(record)?.status;
  if (status?.clusters?.length) return { type: 'served', status };
  if (!onHub || listedClusters(onHub).length === 0) {
    return {
      type: 'nothing',
      why: `No cluster exports service ${fullName(service)}. Create a ServiceExport beside it in one.`,
    };
  }
  const claims = claimsOf(onHub);
  const holders = claims === 'corrupt' || hubNamespaceOf(cluster) in claims ? [] : Object.values(claims);
  if (holders.length === 0 || policy.importPolicy === 'shared') return { type: 'awaited' };
  return { type: 'nothing', why: heldElsewhere(service, holders) };
}
