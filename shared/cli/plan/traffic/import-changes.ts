// The east-west traffic that is lost and gained between two states of a fleet.
import type { ObjectName } from '../../../api/object.ts';
import { fullName } from '../../../api/object.ts';
import { readyAddresses, type SliceContent } from '../../../model/slice-content.ts';
import { portsText } from '../../explain/common.ts';
import { apiName } from '../../inspect/hub-view.ts';
import type { StepResults } from '../run-steps.ts';
import { type Import, importsIn } from './imports.ts';

/** Some ready endpoints of one exporter. */
export interface Flow {
  from: string;
  addresses: string[];
  /** Set if they stay, or were there already, on other ports. */
  onlyPorts?: string[];
}

/** One service in one importing cluster. */
export interface ImportChange extends ObjectName {
  api: 'fleet' | 'standard';
  cluster: string;
  action: 'create' | 'update' | 'delete';
  lost: Flow[];
  gained: Flow[];
  changed: { field: string; before: string; after: string }[];
  readyBefore: number;
  readyAfter: number;
}

export function importChanges(before: StepResults, after: StepResults): ImportChange[] {
  const byId = (state: StepResults): Map<string, Import> =>
    new Map(
      importsIn(state).map((one) => [[fullName(one.service), apiName(one.api), one.cluster].join(' '), one]),
    );
  const [old, next] = [byId(before), byId(after)];
  return [...new Map([...old, ...next])]
    .sort(([a], [b]) => a.localeCompare(b, 'en'))
    .map(([id, either]) => changeOf(either, old.get(id), next.get(id)))
    .filter(
      ({ action, lost, gained, changed }) =>
        action !== 'update' || lost.length + gained.length + changed.length > 0,
    );
}

function changeOf(
  { service, api, cluster }: Import,
  old: Import | undefined,
  next: Import | undefined,
): ImportChange {
  const countReady = (one: Import | undefined): number =>
    [...(one?.slices.values() ?? [])].reduce((sum, slices) => sum + readyAddresses(slices).length, 0);
  return {
    namespace: service.namespace,
    name: service.name,
    api: apiName(api),
    cluster,
    action: !next ? 'delete' : old ? 'update' : 'create',
    lost: flowsOnlyIn(old, next),
    gained: flowsOnlyIn(next, old),
    changed: old && next ? changedSettings(old, next) : [],
    readyBefore: countReady(old),
    readyAfter: countReady(next),
  };
}

/** The names of the ports on which each address is ready. */
function portsByAddress(slices: readonly SliceContent[] = []): Map<string, Set<string>> {
  const result = new Map<string, Set<string>>();
  for (const slice of slices)
    for (const address of readyAddresses([slice]))
      result.set(
        address,
        new Set([...(result.get(address) ?? []), ...slice.ports.map(({ name = '' }) => name)]),
      );
  return result;
}

function flowsOnlyIn(one: Import | undefined, other: Import | undefined): Flow[] {
  return [...(one?.slices.keys() ?? [])].sort().flatMap((from) => {
    const theirs = portsByAddress(other?.slices.get(from));
    const missing = [...portsByAddress(one?.slices.get(from))].flatMap(([address, ports]) => {
      const others = theirs.get(address);
      const onlyPorts = others && [...ports].filter((name) => !others.has(name)).sort();
      return onlyPorts?.length === 0 ? [] : [{ address, onlyPorts }];
    });
    return [...Map.groupBy(missing, ({ onlyPorts }) => onlyPorts?.join()).values()].map((alike) => ({
      from,
      addresses: alike.map(({ address }) => address).sort(),
      onlyPorts: alike[0]?.onlyPorts,
    }));
  });
}

function changedSettings(old: Import, next: Import): ImportChange['changed'] {
  const settingsOf = ({ spec }: Import): Record<string, string> => ({
    type: spec.type ?? 'ClusterSetIP',
    ports: portsText(spec.ports?.toSorted((a, b) => a.port - b.port)),
    sessionAffinity: spec.sessionAffinity ?? 'None',
    internalTrafficPolicy: spec.internalTrafficPolicy ?? 'Cluster',
  });
  const later = settingsOf(next);
  return Object.entries(settingsOf(old))
    .map(([field, before]) => ({ field, before, after: later[field] ?? '' }))
    .filter(({ before, after }) => before !== after);
}
