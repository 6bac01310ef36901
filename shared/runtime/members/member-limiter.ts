import { MemberBusy } from '../step/errors.ts';

export interface Turn {
  /** Runs one request. It is cut short if it turns out to hang and the member already keeps its share of passes waiting. */
  run<T>(request: (signal: AbortSignal) => Promise<T>): Promise<T>;
  end(): void;
}

interface Load {
  open: Set<Turn>;
  /** How long the latest request took, or has taken so far. */
  latencyMs: number;
  timedOutAt?: number;
}

/** Quick reads do not show that writes have stopped hanging, so a member that timed out is not waited for again this soon. */
const PENALTY_MS = 10_000;
const SLOW = { ms: 750, places: 16 };
const HANGING = { ms: 2000, places: 4 };

const busy = (member: string, { latencyMs }: Load): MemberBusy =>
  new MemberBusy(member, latencyMs >= HANGING.ms ? 8000 : 1000);

function placesIn({ latencyMs }: Load): number {
  return [HANGING, SLOW].find(({ ms }) => latencyMs >= ms)?.places ?? Infinity;
}

/** Lets only a few passes wait on a slow or hanging member, so that it cannot fill the session slots that all share. */
export class MemberLimiter {
  readonly #loads = new Map<string, Load>();

  /** Whether a pass that is about other members too can afford to wait for this one. */
  isQuick(member: string, slowMs: number): boolean {
    const { latencyMs = 0, timedOutAt = -Infinity } = this.#loads.get(member) ?? {};
    return latencyMs < slowMs && performance.now() - timedOutAt > PENALTY_MS;
  }

  timedOut(member: string): void {
    const load = this.#loads.get(member);
    if (load) load.timedOutAt = performance.now();
  }

  /** Throws if the member has no room for another pass. */
  checkRoom(member: string): void {
    const load = this.#loads.get(member);
    if (load && load.open.size >= placesIn(load)) throw busy(member, load);
  }

  turn(member: string, signal: AbortSignal): Turn {
    const load = this.#loads.get(member) ?? { open: new Set(), latencyMs: 0 };
    this.#loads.set(member, load);
    const ended = new AbortController();
    const either = AbortSignal.any([signal, ended.signal]);
    const turn: Turn = {
      run: async (request) => {
        if (ended.signal.aborted) throw busy(member, load);
        if (!load.open.has(turn)) this.checkRoom(member);
        load.open.add(turn);
        const began = performance.now();
        const timer = setTimeout(() => {
          load.latencyMs = HANGING.ms;
          if (load.open.size > HANGING.places) turn.end();
        }, HANGING.ms);
        try {
          return await request(either);
        } catch (error) {
          throw either.aborted && !signal.aborted ? busy(member, load) : error;
        } finally {
          clearTimeout(timer);
          if (load.open.has(turn)) load.latencyMs = performance.now() - began;
        }
      },
      end() {
        ended.abort();
        load.open.delete(turn);
      },
    };
    return turn;
  }
}
