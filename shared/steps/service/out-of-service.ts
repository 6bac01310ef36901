// Which of a service's exporters are drained or have expired.
import { Namespace } from '../../api/foreign.ts';
import { isDrained, isExpired, Member } from '../../api/member.ts';
import { hubNamespaceOf } from '../../api/names.ts';
import { isDeleting, type Kind, type KubeObject } from '../../api/object.ts';
import type { InternalServiceExport } from '../../api/records.ts';
import type { Summary } from '../../model/apis.ts';
import { clusterOfRecord } from '../../model/records.ts';
import { isExportDrained } from '../../model/routing/annotations.ts';
import { type OutOfService, outOfServiceIn } from '../../model/summary.ts';
import { unlessNotServed } from '../../runtime/step/errors.ts';
import type { World } from '../../runtime/step/step.ts';

/** Only what the message or the summary names is read, so a fleet with none out of service pays nothing. */
export async function readOutOfService(
  world: World,
  summary: Summary | undefined,
  exports: readonly InternalServiceExport[],
): Promise<OutOfService> {
  const noted = Object.keys(outOfServiceIn(summary));
  const live = Map.groupBy(
    exports.filter((record) => !isDeleting(record) && clusterOfRecord(record)),
    clusterOfRecord,
  );
  const found = await Promise.all(
    [...live.keys()].sort().map(async (cluster): Promise<[string, OutOfService[string]][]> => {
      const read = async <T extends KubeObject>(kind: Kind<T>, name: string): Promise<T | undefined> =>
        noted.includes(cluster) || world.related(kind).some((one) => one.name === name)
          ? world.hub.get(kind, { namespace: '', name }).catch(unlessNotServed)
          : undefined;
      const [namespace, member] = await Promise.all([
        read(Namespace, hubNamespaceOf(cluster)),
        read(Member, cluster),
      ]);
      const reasons = [
        ...(namespace && isDrained(namespace) ? ['Drained' as const] : []),
        ...(live.get(cluster)?.some(isExportDrained) ? ['ExportDrained' as const] : []),
        ...(member && isExpired(member) ? ['Expired' as const] : []),
      ];
      return reasons.length > 0 ? [[cluster, reasons]] : [];
    }),
  );
  return Object.fromEntries(found.flat());
}
