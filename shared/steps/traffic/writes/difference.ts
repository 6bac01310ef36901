// The difference between wanted and actual endpoints, and what this pass has already tried about it.
import type { AzureFailure } from '../../../azure/arm.ts';
import type { AzureEndpoint, EndpointWrite } from '../../../azure/traffic-manager.ts';
import type { AzureAttempt } from '../../../runtime/step/step.ts';
import type { Layout, Sync, WantedEndpoint } from '../desired/layout.ts';
import { nameOf, owns, sameText } from '../names.ts';
import { matches } from '../rules.ts';

export interface EndpointAttempt extends AzureAttempt {
  write: EndpointWrite;
}

/** One write that is still needed. */
export interface Change {
  name: string;
  /** Absent until this pass has tried it. */
  attempt: EndpointAttempt | undefined;
}

export interface Difference {
  sync: Sync;
  /** The backend's endpoints as they are in Azure. */
  owned: AzureEndpoint[];
  puts: (Change & { wanted: WantedEndpoint })[];
  deletes: (Change & { actual: AzureEndpoint })[];
}

/** A write of the whole profile counts as an attempt at each of its parts. */
export function endpointAttempts(attempts: readonly AzureAttempt[]): EndpointAttempt[] {
  return attempts.flatMap(({ write, failure }) => {
    if (write.verb === 'replaceProfile') return write.parts.map((part) => ({ write: part, failure }));
    return 'name' in write ? [{ write, failure }] : [];
  });
}

export function lastAttempt(
  attempts: readonly EndpointAttempt[],
  verb: EndpointWrite['verb'],
  name: string | undefined,
): EndpointAttempt | undefined {
  return attempts.findLast(({ write }) => write.verb === verb && sameText(write.name, name));
}

export function differencesOf(
  { syncs, endpoints, method }: Layout,
  attempts: readonly EndpointAttempt[],
): Difference[] {
  // A put that worked does not count once something else is wanted, as when another cluster exports in mid-pass.
  const putAttempt = ({ name, body }: WantedEndpoint): EndpointAttempt | undefined => {
    const last = lastAttempt(attempts, 'putEndpoint', name);
    return last?.failure || (last?.write.verb === 'putEndpoint' && matches(last.write.body, body, method))
      ? last
      : undefined;
  };
  return syncs.map((sync) => {
    const owned = endpoints.filter((actual) => owns(sync.backend, actual));
    return {
      sync,
      owned,
      puts: sync.wanted
        .filter(({ body }) => !owned.some((actual) => matches(actual, body, method)))
        .map((wanted) => ({ wanted, name: wanted.name, attempt: putAttempt(wanted) })),
      deletes: owned
        .filter((actual) => !sync.wanted.some(({ name }) => name === nameOf(actual)))
        .map((actual) => ({
          actual,
          name: nameOf(actual),
          attempt: lastAttempt(attempts, 'deleteEndpoint', actual.name),
        })),
    };
  });
}

export const isSynced = ({ puts, deletes }: Difference): boolean => puts.length + deletes.length === 0;

export function failuresOf(changes: readonly Change[]): { name: string; failure: AzureFailure }[] {
  return changes.flatMap(({ name, attempt }) =>
    attempt?.failure ? [{ name, failure: attempt.failure }] : [],
  );
}
