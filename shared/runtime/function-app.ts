import host from '../../host.json' with { type: 'json' };
import { Namespace } from '../api/foreign.ts';
import { Arm } from '../azure/arm.ts';
import { PublicIps } from '../azure/public-ips.ts';
import { TrafficManager } from '../azure/traffic-manager.ts';
import { connectCredential, connectHub, connectMembers, connectQueue } from './connect.ts';
import { messageOf } from './errors.ts';
import { jsonLogger, type Logger } from './log.ts';
import { PublicIpFinder } from './public-ip-finder.ts';
import { Reconciler } from './reconciler.ts';
import type { FunctionSettings } from './settings.ts';
import { SlowLanes } from './slow-lane.ts';
import type { Step } from './step.ts';

export interface FunctionApp {
  settings: FunctionSettings;
  reconciler: Reconciler;
  /** Whether the hub answers us. The cause goes to the log only, since anyone may ask. */
  reachesHub(log: Logger): Promise<boolean>;
  close(): Promise<void>;
}

const HEALTH_TIMEOUT_MS = 5000;

const turnedOff = (): never => {
  throw new Error('Traffic Manager is turned off');
};

export function createFunctionApp(settings: FunctionSettings, steps: readonly Step[]): FunctionApp {
  const hub = connectHub(settings);
  const queue = connectQueue(settings);
  const arm = settings.arm && new Arm(settings.arm, connectCredential(settings));
  const trafficManager = arm
    ? new TrafficManager(arm)
    : { read: turnedOff, list: turnedOff, write: turnedOff };
  const publicIps = arm ? new PublicIps(arm) : { get: turnedOff, list: turnedOff };
  const reconciler = new Reconciler({
    steps,
    systems: {
      hub,
      members: connectMembers(settings),
      lanes: new SlowLanes(),
      trafficManager,
      publicIps,
      ipFinder: new PublicIpFinder(publicIps),
    },
    queue,
    policy: settings.policy,
    resyncMs: settings.resyncMs,
    slots: host.extensions.serviceBus.maxConcurrentSessions,
  });
  return {
    settings,
    reconciler,
    async reachesHub(log) {
      try {
        await hub.get(Namespace, { namespace: '', name: 'default' }, AbortSignal.timeout(HEALTH_TIMEOUT_MS));
        return true;
      } catch (error) {
        log.warn('The hub cannot be read', { error: messageOf(error) });
        return false;
      }
    },
    async close() {
      await reconciler.close();
      await queue.close();
      hub.close();
    },
  };
}

/** Logs through the invocation, so that the host ties each line to it. */
export function invocationLogger(context: Record<keyof Logger, (line: string) => void>): Logger {
  return jsonLogger((level, line) => context[level](line));
}
