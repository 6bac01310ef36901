// Whether an importer's slice may follow its record, or the hub is behind it.
import { EndpointSlice } from '../../../api/in-member.ts';
import { isActive } from '../../../api/member.ts';
import type { ObjectName } from '../../../api/object.ts';
import { EndpointSliceExport } from '../../../api/records.ts';
import type { Api, Summary } from '../../../model/apis.ts';
import { isSliceRecordOf } from '../../../model/records.ts';
import { inView } from '../../../model/slice-content.ts';
import { isAhead, sourceRevisionOf } from '../../../model/slice-marks.ts';
import { listedClusters } from '../../../model/summary.ts';
import type { View } from '../../../model/view.ts';
import type { World } from '../../../runtime/step/step.ts';
import { liveOne } from '../placement.ts';
import { isAboutToBeListed } from '../reading.ts';
import { exporterOf, type Pair } from './plan.ts';

export async function pairOf(
  api: Api,
  world: World,
  { service, summary, view }: { service: ObjectName; summary: Summary | undefined; view: View },
  pair: Omit<Pair, 'spec'>,
): Promise<Pair> {
  const readSpec = async (how?: 'afresh'): Promise<Pair['spec']> => {
    const record = await world.hub.get(EndpointSliceExport, pair.record, how);
    return record && isSliceRecordOf(api, service, record) ? record.spec : undefined;
  };
  const [exporter, live] = [exporterOf(pair), liveOne(pair.slice) ?? pair.misplaced[0]];
  const isListed = listedClusters(summary).includes(exporter);
  if (live && !isListed && (await isAboutToBeListed(api, world.hub, exporter, service)))
    return { ...pair, spec: undefined, isWaiting: true };
  const [noted, seen] = [live && sourceRevisionOf(live), await readSpec()];
  // Out of the view, it goes whichever is newer.
  const isOut = seen ? !inView(view, exporter, seen) : !isListed;
  if (isOut || !isAhead(noted, seen?.endpointSliceReference)) return { ...pair, spec: seen };

  // The fence. A record is written before its slices, so one that is still the older when read again was restored, or
  // else its source was. Only the exporter can tell which.
  const spec = await readSpec('afresh');
  if (!spec || !isAhead(noted, spec.endpointSliceReference)) return { ...pair, spec };
  const member = await world.member(exporter);
  if (!member || !isActive(member.object)) return { ...pair, spec };
  const source = await member.reader
    .get(EndpointSlice, spec.endpointSliceReference)
    .catch(() => 'unreadable' as const);
  return { ...pair, spec, isWaiting: source === 'unreadable' || !isAhead(noted, source?.metadata) };
}
