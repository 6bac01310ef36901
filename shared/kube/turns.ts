import type { KubeClient } from './client.ts';

/** A request that takes longer is stuck, and must not hold up the others. */
const LONGEST_TURN_MS = 1000;

/** Lets the lists of one API server go a page at a time, which leaves it room for live changes. */
export class Turns {
  #last: Promise<unknown> = Promise.resolve();

  pagesOf(cluster: Pick<KubeClient, 'pages'>): KubeClient['pages'] {
    const take = this.#take.bind(this);
    return async function* (kind, options) {
      const pages = cluster.pages(kind, options);
      for (;;) {
        const page = await take(() => pages.next());
        if (page.done) return;
        yield page.value;
      }
    };
  }

  async #take<T>(request: () => Promise<T>): Promise<T> {
    const [previous, { promise, resolve: end }] = [this.#last, Promise.withResolvers<unknown>()];
    this.#last = promise;
    await previous;
    const timer = setTimeout(end, LONGEST_TURN_MS);
    try {
      return await request();
    } finally {
      clearTimeout(timer);
      end(undefined);
    }
  }
}
