// `status --watch`: one list and one watch of each kind, and a new picture whenever it differs.
import { fullName, type Kind, type KubeObject, resourceOf } from '../../api/object.ts';
import { Informer } from '../../relay/informer.ts';
import { pause } from '../../relay/pause.ts';
import { SILENT } from '../../runtime/telemetry/log.ts';
import { HUB_VIEW_KINDS, type Objects } from '../inspect/hub-view.ts';
import type { Session } from '../inspect/session.ts';

const REDRAW_MS = 250;
/** The Lease can run out with no event. */
const IDLE_REDRAW_MS = 5000;
const WATCH_SECONDS = 45;

const ignore = (): void => undefined;

export async function followHub(
  session: Session,
  signal: AbortSignal,
  draw: (hub: Objects, trouble: string | undefined) => Promise<void>,
): Promise<void> {
  const stores = new Map<Kind, Map<string, KubeObject>>();
  const causes = new Map<Kind, string>();
  let drawnAt = -Infinity;
  const redraw = (): void => void (drawnAt = -Infinity);
  const informers = HUB_VIEW_KINDS.map((kind) => {
    const store = new Map<string, KubeObject>();
    stores.set(kind, store);
    return new Informer({
      client: session.hub,
      kind,
      watchSeconds: WATCH_SECONDS,
      log: {
        ...SILENT,
        warn: (_message, fields) => void causes.set(kind, String(fields?.error)),
      },
      listener: {
        changed(object): void {
          store.set(fullName(object.metadata), object);
          redraw();
        },
        deleted(name): void {
          store.delete(fullName(name));
          redraw();
        },
        listing: ignore,
        stateChanged: redraw,
      },
    });
  });
  const hub: Objects = {
    objects: <T extends KubeObject>(kind: Kind<T>, namespace?: string) =>
      [...(stores.get(kind)?.values() ?? [])].filter(
        ({ metadata }) => !namespace || metadata.namespace === namespace,
      ) as T[],
  };
  const running = Promise.all(informers.map((informer) => informer.run(signal)));
  await Promise.all(informers.map(({ firstTry }) => firstTry));
  while (!signal.aborted) {
    if (performance.now() - drawnAt > IDLE_REDRAW_MS) {
      drawnAt = performance.now();
      const failing = informers.find(({ state }) => state === 'failing');
      await draw(
        hub,
        failing &&
          `The hub's ${resourceOf(failing.kind)} cannot be watched, so this may be out of date: ${causes.get(failing.kind) ?? ''}`,
      );
    }
    await pause(REDRAW_MS, signal);
  }
  await running;
}
