import type { KubeConfig } from '@kubernetes/client-node';
import type { Kind, KubeObject } from '../../api/object.ts';
import { KubeClient, type Page, type WatchEvent } from '../../kube/client.ts';

/** A client that tells of each object that does not fit its schema, which would otherwise seem not to exist. */
export class Reader extends KubeClient {
  readonly #skipped: (problem: string) => void;

  constructor(config: KubeConfig, skipped: (problem: string) => void) {
    super(config);
    this.#skipped = skipped;
  }

  override async *pages<T extends KubeObject>(
    kind: Kind<T>,
    options?: Parameters<KubeClient['pages']>[1],
  ): AsyncGenerator<Page<T>> {
    for await (const page of super.pages(kind, options)) {
      for (const { problem } of page.invalidObjects) this.#skipped(problem);
      yield page;
    }
  }

  override async *watch<T extends KubeObject>(
    kind: Kind<T>,
    options: Parameters<KubeClient['watch']>[1],
  ): AsyncGenerator<WatchEvent<T>> {
    for await (const event of super.watch(kind, options)) {
      if (event.type === 'invalid') this.#skipped(event.invalid.problem);
      yield event;
    }
  }
}
