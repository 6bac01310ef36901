// Which of a service's exporters are drained or have expired.
import { Namespace } from '../../api/foreign.ts';
import { isDrained, isExpired, Member } from '../../api/member.ts';
import { clusterOf, hubNamespaceOf } from '../../api/names.ts';
import { isDeleting } from '../../api/object.ts';
import type { InternalServiceExport } from '../../api/records.ts';
import { unlessNotServed } from '../../runtime/step/errors.ts';
import type { World } from '../../runtime/step/step.ts';
import { type OutOfService, outOfServiceIn } from '../../model/summary.ts';
import type { Summary } from '../../model/apis.ts';
import { clusterOfRecord } from '../../model/records.ts';
import { isExportDrained } from '../../model/routing/annotations.ts';

/** Only clusters that the message or the summary names are read, so a fleet with none out of service pays nothing. */
export async function readOutOfService(
  world: World,
  summary: Summary | undefined,
  exports: readonly InternalServiceExport[],
): Promise<OutOfService> {
  const suspects = [
    ...Object.keys(outOfServiceIn(summary)),
    ...world.related(Namespace).map(({ name }) => clusterOf(name)),
    ...world.related(Member).map(({ name }) => name),
  ];
  const live = exports.filter((record) => !isDeleting(record));
  const [exporters, drainedHere] = [
    new Set(live.map(clusterOfRecord)),
    live.filter(isExportDrained).map(clusterOfRecord),
  ];
  const found = await Promise.all(
    [...exporters]
      .filter((cluster) => suspects.includes(cluster) || (cluster && drainedHere.includes(cluster)))
      .sort()
      .map(async (cluster): Promise<[string, OutOfService[string]][]> => {
        const [namespace, member] = await Promise.all([
          world.hub.get(Namespace, { namespace: '', name: hubNamespaceOf(cluster) }),
          world.hub.get(Member, { namespace: '', name: cluster }).catch(unlessNotServed),
        ]);
        const reasons = [
          ...(namespace && isDrained(namespace) ? ['Drained' as const] : []),
          ...(drainedHere.includes(cluster) ? ['ExportDrained' as const] : []),
          ...(member && isExpired(member) ? ['Expired' as const] : []),
        ];
        return reasons.length > 0 ? [[cluster, reasons]] : [];
      }),
  );
  return Object.fromEntries(found.flat());
}
