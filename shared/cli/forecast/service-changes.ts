// What a change of the oldest export does to the clients of a service of the standard API.
import { ClusterSetService, type ImportPort, type MergedService } from '../../api/multicluster.ts';
import { STANDARD } from '../../model/apis.ts';
import type { ClusterReader } from '../../runtime/step/step.ts';
import { audiencesOf, suffixFor } from '../inspect/sharing.ts';
import { describeService, listAll } from './dependents.ts';

export interface ServiceChange {
  title: string;
  /** Each completes "it would". */
  effects: string[];
}

/** Only the changes that can break a client, and only for services that are there both before and after. */
export async function serviceChanges(
  before: ClusterReader,
  after: ClusterReader,
  leaver?: string,
): Promise<ServiceChange[]> {
  const next = new Map((await listAll(after, ClusterSetService)).map((one) => [one.metadata.name, one]));
  return (await listAll(before, ClusterSetService)).flatMap((summary) => {
    const later = next.get(summary.metadata.name);
    // An export that joins can split an audience, and one that leaves can merge two.
    const [was, is] = [audiencesOf(summary), later ? audiencesOf(later) : []];
    return was.flatMap((one) =>
      is.flatMap((other) => {
        const importers = one.importers.filter((name) => other.importers.includes(name) && name !== leaver);
        const isSplit = !!(one.suffix || other.suffix);
        const [old, merged] = [one.summary.status, other.summary.status];
        const effects =
          old?.type && merged?.type && (!isSplit || importers.length > 0) ? effectsOf(old, merged) : [];
        const title = describeService(STANDARD, summary) + (isSplit ? suffixFor(importers) : '');
        return effects.length > 0 ? [{ title, effects }] : [];
      }),
    );
  });
}

function effectsOf(old: MergedService, next: MergedService): string[] {
  const effects: string[] = [];
  if (old.type !== next.type) {
    const loss = next.type === 'Headless' ? 'its address in every importer' : "its pods' DNS names";
    effects.push(`change type from ${old.type ?? ''} to ${next.type ?? ''} and lose ${loss}`);
  }
  if (
    next.type !== 'Headless' &&
    next.internalTrafficPolicy === 'Local' &&
    old.internalTrafficPolicy !== 'Local'
  )
    effects.push(
      'take internalTrafficPolicy Local, which leaves a client with no endpoint unless its node has one',
    );
  for (const port of old.ports ?? []) {
    const serves = ({ ports }: { ports: string[] }): boolean => ports.includes(port.name ?? '');
    const losers = (next.clusters ?? [])
      .filter(
        (one) => !serves(one) && old.clusters?.some((was) => was.cluster === one.cluster && serves(was)),
      )
      .map(({ cluster }) => cluster);
    if (losers.length > 0) effects.push(`no longer reach ${losers.join(', ')} on port ${describePort(port)}`);
  }
  return effects;
}

const describePort = ({ name, port, protocol = 'TCP' }: ImportPort): string =>
  `${name ? `${name} ` : ''}${port}/${protocol}`;
