// The real steps and engine, run over overlays until nothing more would be written.
import { setImmediate as letOthersRun } from 'node:timers/promises';
import { isActive, Member } from '../../api/member.ts';
import { PublicIpFinder } from '../../azure/public-ip-finder.ts';
import { KubeError } from '../../kube/errors.ts';
import { type PassSetting, runPass } from '../../runtime/engine/pass.ts';
import type { Systems } from '../../runtime/engine/systems.ts';
import { KeyIndex } from '../../runtime/index/key-index.ts';
import { MemberLimiter } from '../../runtime/members/member-limiter.ts';
import { clusterOfKey, parseKey } from '../../runtime/step/key.ts';
import { kindsOf, type Step } from '../../runtime/step/step.ts';
import { SILENT } from '../../runtime/telemetry/log.ts';
import { type Edit, type Listed, Overlay } from './overlay.ts';

export interface StepRun extends Pick<PassSetting, 'policy' | 'leadingRelay'> {
  steps: readonly Step[];
  /** By cluster, with the hub's under the empty name. */
  snapshots: ReadonlyMap<string, Listed>;
  azure: Pick<Systems, 'trafficManager' | 'publicIps'>;
  /** Whether a key runs even if nothing wakes it. */
  startsWith: (key: string, index: KeyIndex) => boolean | Promise<boolean>;
  /** Makes the change whose consequences are wanted. */
  suppose?: (hub: Overlay) => Promise<unknown>;
  doing?: (what: string) => void;
}

export interface StepResults {
  hub: Overlay;
  /** Named as the snapshots are. */
  overlays: Map<string, Overlay>;
  /** What could not be worked out. */
  problems: Set<string>;
}

/** No key needs this many passes, unless something would never settle. */
const MOST_PASSES_A_KEY = 200;

export async function runSteps(run: StepRun): Promise<StepResults> {
  const { steps, snapshots, startsWith, suppose, doing } = run;
  const indexes = steps.map((step) => new KeyIndex(step, SILENT, (cluster) => snapshots.has(cluster)));
  const due = new Map<string, { index: KeyIndex; key: string }>();
  const wake = (index: KeyIndex, keys: string[]): void => {
    for (const key of keys) due.set(`${index.step.name} ${key}`, { index, key });
  };
  const rechecks: (() => void)[] = [];
  let writes = 0;
  const overlays = new Map(
    snapshots.entries().map(([cluster, snapshot]) => {
      for (const index of indexes)
        for (const kind of kindsOf(index.step))
          for (const object of snapshot.objects(kind)) index.note(kind, object.metadata, object, cluster);
      const changed = (edit: Edit): void => {
        const { kind, name, after } = edit;
        writes++;
        for (const index of indexes) {
          // The relay asks for a resync of such a member.
          if (isConfirmation(edit))
            wake(
              index,
              index.keys().filter((key) => clusterOfKey(key) === name.name),
            );
          const wakes = index.note(kind, name, after, cluster);
          wake(index, wakes.keys);
          rechecks.push(
            ...wakes.rechecks.map(
              ({ keys }) =>
                () =>
                  wake(index, keys()),
            ),
          );
        }
      };
      return [cluster, new Overlay(snapshot, changed)];
    }),
  );
  const hub = overlayOf(overlays, '');
  await suppose?.(hub);
  for (const index of indexes) {
    const chosen = await Promise.all(
      index.keys().map(async (key) => ((await startsWith(key, index)) ? [key] : [])),
    );
    wake(index, chosen.flat());
  }

  const setting = settingFor(run, overlays);
  const problems = new Map<string, string>();
  /** Each is retried if something has been written since its pass began. */
  const unfinished = new Map<string, { index: KeyIndex; key: string; writes: number }>();
  const passes = new Map<string, number>();
  for (const [id, { index, key: text }] of due) {
    due.delete(id);
    unfinished.delete(id);
    problems.delete(id);
    const [key, count] = [parseKey(text), (passes.get(id) ?? 0) + 1];
    if (passes.set(id, count).size % 500 === 0) {
      doing?.(`Planning: ${passes.size} keys done, ${due.size} to go`);
      await letOthersRun();
    }
    if (count > MOST_PASSES_A_KEY) problems.set(id, `${id} does not settle`);
    if (key && count <= MOST_PASSES_A_KEY) {
      const began = { index, key: text, writes };
      const { outcome, messages } = await runPass(index.step, key, index.hints(text, 'all'), {
        ...setting,
        signal: new AbortController().signal,
      });
      for (const message of messages)
        for (const other of indexes) if (other.step.name === message.step) wake(other, [message.key]);
      if (outcome.type === 'error' || outcome.type === 'requeue') unfinished.set(id, began);
      if (outcome.type === 'error')
        problems.set(id, `${clusterOfKey(text) ?? 'The hub'}, step ${index.step.name}: ${outcome.message}`);
    }
    if (due.size === 0) for (const recheck of rechecks.splice(0)) recheck();
    if (due.size === 0)
      for (const one of unfinished.values()) if (one.writes < writes) wake(one.index, [one.key]);
  }
  return { hub, overlays, problems: new Set(problems.values()) };
}

function isConfirmation({ kind, before, after }: Edit): boolean {
  if (kind !== Member || !after) return false;
  const [old, next] = [before && Member.schema.parse(before), Member.schema.parse(after)];
  return isActive(next) && next.status?.confirmedGeneration !== old?.status?.confirmedGeneration;
}

function overlayOf(overlays: Map<string, Overlay>, name: string): Overlay {
  const overlay = overlays.get(name);
  if (!overlay) throw new KubeError(`${name} cannot be read`);
  return overlay;
}

function settingFor(
  { policy, leadingRelay, azure: { trafficManager, publicIps } }: StepRun,
  overlays: Map<string, Overlay>,
): Omit<PassSetting, 'signal'> {
  return {
    leadingRelay,
    systems: {
      hub: overlayOf(overlays, ''),
      members: {
        clientFor: ({ metadata }: Member) => overlayOf(overlays, metadata.name),
        forget: () => undefined,
      },
      limiter: new MemberLimiter(),
      trafficManager,
      publicIps,
      ipFinder: new PublicIpFinder(publicIps, Infinity),
    },
    policy,
    log: SILENT,
    now: () => new Date(),
    sample: () => undefined,
  };
}
