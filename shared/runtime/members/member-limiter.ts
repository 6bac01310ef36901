import { KubeError } from '../../kube/errors.ts';

export interface Turn {
  /** Runs one request. It is cut short if it turns out to hang and the member already keeps its share of passes waiting. */
  run<T>(request: (signal: AbortSignal) => Promise<T>): Promise<T>;
  end(): void;
}

interface Lane {
  open: Set<Turn>;
  /** How long the latest request took, or has taken so far. */
  latencyMs: number;
}

const QUICK_MS = 300;
const SLOW = { ms: 750, places: 16 };
const HANGING = { ms: 2000, places: 4 };

export class MemberBusy extends KubeError {
  /** A quick retry would find the lane still full, and only add load. */
  readonly costMs: number;

  constructor(member: string, { latencyMs }: Lane) {
    super(`Member ${member} is answering too slowly to take more requests`);
    this.costMs = latencyMs >= HANGING.ms ? 8000 : 1000;
  }
}

function placesIn({ latencyMs }: Lane): number {
  return [HANGING, SLOW].find(({ ms }) => latencyMs >= ms)?.places ?? Infinity;
}

/** Lets only a few passes wait on a slow or hanging member, so that it cannot fill the session slots that all share. */
export class MemberLimiter {
  readonly #lanes = new Map<string, Lane>();

  /** Whether a pass that is about other members too can afford to wait for this one. */
  isQuick(member: string): boolean {
    return (this.#lanes.get(member)?.latencyMs ?? 0) < QUICK_MS;
  }

  /** Throws if the member has no room for another pass. */
  checkRoom(member: string): void {
    const lane = this.#lanes.get(member);
    if (lane && lane.open.size >= placesIn(lane)) throw new MemberBusy(member, lane);
  }

  turn(member: string, signal: AbortSignal): Turn {
    const lane = this.#lanes.get(member) ?? { open: new Set(), latencyMs: 0 };
    this.#lanes.set(member, lane);
    const ended = new AbortController();
    const either = AbortSignal.any([signal, ended.signal]);
    const turn: Turn = {
      run: async (request) => {
        if (ended.signal.aborted) throw new MemberBusy(member, lane);
        if (!lane.open.has(turn)) this.checkRoom(member);
        lane.open.add(turn);
        const began = performance.now();
        const timer = setTimeout(() => {
          lane.latencyMs = HANGING.ms;
          if (lane.open.size > HANGING.places) turn.end();
        }, HANGING.ms);
        try {
          return await request(either);
        } catch (error) {
          throw either.aborted && !signal.aborted ? new MemberBusy(member, lane) : error;
        } finally {
          clearTimeout(timer);
          if (lane.open.has(turn)) lane.latencyMs = performance.now() - began;
        }
      },
      end() {
        ended.abort();
        lane.open.delete(turn);
      },
    };
    return turn;
  }
}
