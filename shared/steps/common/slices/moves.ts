// Finding where addresses have moved to, when a pass cannot go by the names in its message.
import type { Kind, KubeObject } from '../../../api/object.ts';
import { mapInTurns } from '../../../runtime/step/concurrency.ts';
import type { ClusterReader } from '../../../runtime/step/step.ts';

interface Search<Source extends KubeObject, Observed> {
  reader: ClusterReader;
  kind: Kind<Source>;
  /** All of the service's sources, listed afresh. */
  list(): Promise<Source[]>;
  /** Those that are read even if no address has moved to them. */
  isRead?(source: Source): boolean;
  readyIn(source: Source): string[];
  /** Observes again, with these sources too. */
  readWith(sources: Source[]): Promise<Observed>;
  withdrawn(observed: Observed): ReadonlySet<string>;
}

/** Observes the sources as they were at one moment, with each one that has an address which would otherwise go. */
export async function followMoves<Source extends KubeObject, Observed>(
  search: Search<Source, Observed>,
): Promise<Observed> {
  const listed = await search.list();
  const taken = new Set(listed.filter((source) => search.isRead?.(source)));
  for (;;) {
    const observed = await search.readWith([...taken]);
    const withdrawn = search.withdrawn(observed);
    // A source that is taken in may have given addresses to yet another.
    const receiving = listed.filter(
      (source) => !taken.has(source) && search.readyIn(source).some((address) => withdrawn.has(address)),
    );
    for (const source of receiving) taken.add(source);
    if (receiving.length > 0) continue;
    // The fence may have read a source again, and what that one has lost since can be in none of these.
    const isAsListed = await mapInTurns(listed, async ({ metadata }) => {
      const source = await search.reader.get(search.kind, metadata);
      return source?.metadata.resourceVersion === metadata.resourceVersion;
    });
    return isAsListed.includes(false) ? followMoves(search) : observed;
  }
}
