// Changes that only work together go in one PUT of the profile, which Azure takes or refuses whole.
import type {
  AzureEndpoint,
  AzureProfile,
  AzureWrite,
  EndpointWrite,
  ProfileAddress,
} from '../../../azure/traffic-manager.ts';
import { dueDeletes, leavesClientsServed } from './breaking.ts';
import { type Difference, differencesOf, type EndpointAttempt } from './difference.ts';
import type { Layout, WantedEndpoint } from '../desired/layout.ts';
import { nameOf } from '../names.ts';
import { isEnabled, typeOf } from '../rules.ts';

export function putOf(profile: ProfileAddress, { name, body }: WantedEndpoint): EndpointWrite {
  return { verb: 'putEndpoint', profile, type: typeOf(body), name, body };
}

export function deleteOf(profile: ProfileAddress, actual: AzureEndpoint): EndpointWrite {
  return { verb: 'deleteEndpoint', profile, type: typeOf(actual), name: actual.name ?? '' };
}

export interface Rewrite {
  /** All that the profile then has, others' endpoints included. */
  endpoints: readonly AzureEndpoint[];
  parts: EndpointWrite[];
}

/** Where the untried writes would lead if all worked, each kind of write made under the same rules as one by one. */
export function rewriteOf(
  profile: ProfileAddress,
  layout: Layout,
  attempts: readonly EndpointAttempt[],
): Rewrite {
  let after = layout;
  const parts: EndpointWrite[] = [];
  const make = (choose: (all: Difference[]) => EndpointWrite[]): void => {
    const writes = choose(differencesOf(after, attempts));
    const untouched = after.endpoints.filter((one) => !writes.some((write) => nameOf(write) === nameOf(one)));
    after = {
      ...after,
      endpoints: [...untouched, ...writes.flatMap((write) => ('body' in write ? write.body : []))],
    };
    parts.push(...writes);
  };
  const puts = (all: Difference[], which: (wanted: WantedEndpoint) => boolean): EndpointWrite[] =>
    all
      .flatMap((own) => own.puts)
      .flatMap(({ wanted, attempt }) => (!attempt && which(wanted) ? putOf(profile, wanted) : []));

  make((all) => puts(all, ({ body }) => isEnabled(body)));
  make((all) => puts(all, (wanted) => leavesClientsServed(wanted, after, all)));
  make((all) =>
    all
      .flatMap((own) => dueDeletes(own, after, all))
      .flatMap(({ actual, attempt }) => (attempt ? [] : deleteOf(profile, actual))),
  );
  return { endpoints: after.endpoints, parts };
}

/** A PUT deletes what it leaves out, so all that was read goes back with it. */
export function replacementOf(
  profile: ProfileAddress,
  settings: AzureProfile,
  { endpoints, parts }: Rewrite,
): AzureWrite {
  // Azure wants a priority on every endpoint or on none, whatever the method.
  const taken = new Set(endpoints.map(({ priority }) => priority));
  let free = 0;
  const nextFree = (): number => (taken.has(++free) ? nextFree() : free);
  const numbered = endpoints.map((endpoint) => ({
    ...endpoint,
    priority: endpoint.priority ?? nextFree(),
    endpointMonitorStatus: undefined,
  }));
  return {
    verb: 'replaceProfile',
    profile,
    parts,
    body: { ...settings, location: 'global', endpoints: numbered },
  };
}
