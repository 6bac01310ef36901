import { KubeError } from '../kube/errors.ts';

export interface Turn {
  /** Runs one request. It is cut short if it turns out slow and the member's lane is full. */
  run<T>(request: (signal: AbortSignal) => Promise<T>): Promise<T>;
  end(): void;
}

const SLOW_MS = 2000;
const PLACES = 4;

/** Lets only a few passes wait on a slow or hanging member, so that it cannot fill the session slots that all share. */
export class SlowLanes {
  readonly #waiting = new Map<string, Set<Turn>>();

  turn(member: string, signal: AbortSignal): Turn {
    const lane = this.#waiting.get(member) ?? new Set();
    this.#waiting.set(member, lane);
    const evicted = new AbortController();
    const either = AbortSignal.any([signal, evicted.signal]);
    const isShutOut = (): boolean => lane.size >= PLACES && !lane.has(turn);
    const refusal = (): KubeError =>
      new KubeError(`Member ${member} is answering too slowly to take more requests`);
    const turn: Turn = {
      async run(request) {
        if (isShutOut()) throw refusal();
        const timer = setTimeout(
          () => (isShutOut() || evicted.signal.aborted ? evicted.abort() : lane.add(turn)),
          SLOW_MS,
        );
        try {
          return await request(either);
        } catch (error) {
          throw evicted.signal.aborted ? refusal() : error;
        } finally {
          clearTimeout(timer);
        }
      },
      end() {
        // A request that the pass no longer waits for must not take a place later.
        evicted.abort();
        lane.delete(turn);
      },
    };
    return turn;
  }
}
