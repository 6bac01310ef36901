// What a change of the oldest export does to the clients of a service of the standard API.
import { ClusterSetService, type ImportPort, type MergedService } from '../../api/multicluster.ts';
import { STANDARD } from '../../model/apis.ts';
import type { ClusterReader } from '../../runtime/step/step.ts';
import { describeService, listAll } from './dependents.ts';

export interface ServiceChange {
  title: string;
  /** Each completes "it would". */
  effects: string[];
}

/** Only the changes that can break a client, and only for services that are there both before and after. */
export async function serviceChanges(before: ClusterReader, after: ClusterReader): Promise<ServiceChange[]> {
  const next = new Map(
    (await listAll(after, ClusterSetService)).map((one) => [one.metadata.name, one.status]),
  );
  return (await listAll(before, ClusterSetService)).flatMap((summary) => {
    const [old, merged] = [summary.status, next.get(summary.metadata.name)];
    const effects = old?.type && merged?.type ? effectsOf(old, merged) : [];
    return effects.length > 0 ? [{ title: describeService(STANDARD, summary), effects }] : [];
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
