// Changing the routing method of a live profile. The endpoints get their new settings in the same write, or nothing changes.
import type { Finding } from '../../../api/conditions.ts';
import { quote } from '../../../api/names.ts';
import type { AzureProfile, AzureWrite } from '../../../azure/traffic-manager.ts';
import { methodOf, wantedSettings } from '../desired/azure-profile.ts';
import type { Layout } from '../desired/layout.ts';
import { owns } from '../names.ts';
import type { ObservedProfile } from '../observed.ts';
import { invalid, pending } from '../report.ts';
import { replacementOf, rewriteOf } from './rewrite.ts';
import { faultIn } from '../rules.ts';

/** With neither, the endpoints are ready as they are. */
export interface MethodChange {
  obstacle?: Finding;
  write?: AzureWrite;
}

/** `layout` is the one under the new method. */
export function planMethodChange(
  { object, address }: ObservedProfile,
  actual: AzureProfile,
  layout: Layout,
  hubId: string | undefined,
): MethodChange {
  const { method, endpoints, waits, stuck, describe } = layout;
  const lead = `The routing method stays ${methodOf(actual) ?? ''} until all endpoints can change to ${method}`;
  // Every endpoint has a weight, so there is nothing to wait for.
  const isAlwaysReady = method === 'Weighted';
  const waiting = waits.find(({ backend }) => endpoints.some((endpoint) => owns(backend, endpoint)));
  if (waiting && !isAlwaysReady)
    return {
      obstacle: pending(
        `${lead}: backend ${quote(waiting.backend.metadata.name)} is waiting. ${waiting.finding.message}`,
      ),
    };

  const rewrite = rewriteOf(address, layout, []);
  const fault = (isAlwaysReady ? undefined : stuck) ?? faultIn(rewrite.endpoints, method, describe);
  if (fault) return { obstacle: invalid(`${lead}: ${fault}.`) };
  if (rewrite.parts.length === 0) return {};
  const settings = { ...actual, maxReturn: undefined, ...wantedSettings(object, actual, method, hubId) };
  return { write: replacementOf(address, settings, rewrite) };
}
