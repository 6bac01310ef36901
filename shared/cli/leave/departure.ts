// The hub's note that a cluster has left. Without it, importers and Azure keep the endpoints of a cluster that the hub does not know.
import { timestamp } from '../../api/conditions.ts';
import { ConfigMap } from '../../api/foreign.ts';
import { departureKey, departuresIn, goneFrom } from '../../model/departures.ts';
import { isLostRace } from '../../kube/errors.ts';
import { Applier } from '../../runtime/engine/apply.ts';
import type { Cluster } from '../../runtime/engine/systems.ts';
import { SILENT } from '../../runtime/telemetry/log.ts';
import { noteGone } from '../../steps/common/departures.ts';
import { listSignal } from '../inspect/session.ts';

export interface Leaver {
  name: string;
  systemNamespace: string;
}

/** Until when its endpoints would be kept, if some are being kept. */
export async function keptUntil(
  hub: Pick<Cluster, 'get'>,
  { name, systemNamespace }: Leaver,
  now: Date,
): Promise<string | undefined> {
  const until = goneFrom(await hub.get(ConfigMap, departuresIn(systemNamespace)), departureKey(name), now);
  return until && until > now ? timestamp(until) : undefined;
}

/** False if the hub had the note already. */
export async function noteDeparture(
  hub: Cluster,
  { name, systemNamespace }: Leaver,
  now: Date,
): Promise<boolean> {
  const where = departuresIn(systemNamespace);
  const write = async (): Promise<boolean> => {
    const actions = noteGone(
      { name: where, object: await hub.get(ConfigMap, where) },
      [departureKey(name)],
      now,
    );
    await new Applier({ hub }, listSignal(), SILENT).apply([actions]);
    return actions.length > 0;
  };
  // The functions may make the ConfigMap at the same moment.
  return write().catch((error: unknown) => {
    if (!isLostRace(error)) throw error;
    return write();
  });
}
