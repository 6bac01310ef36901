// Links that SharingPolicies make or break.
import { conditionOf } from '../../api/conditions.ts';
import type { InternalServiceExport } from '../../api/records.ts';
import { ALLOWED, NOT_ALLOWED, POLICIES_UNAVAILABLE, whyNotImported } from '../../model/sharing/allowed.ts';
import { rulesIn, sharingIn } from '../../model/summary.ts';
import { type HubService, importOf } from '../inspect/hub-view.ts';
import { someOf } from '../inspect/output.ts';
import { whyUnjudged } from '../inspect/sharing.ts';
import { broken, type Node, ok } from '../inspect/tree.ts';
import { brokenAs } from './common.ts';

export function policyLinks({ summary }: HubService): Node[] {
  const names = rulesIn(summary).map(({ name }) => name);
  return names.length > 0 ? [ok(`Under SharingPolicy ${someOf(names, 10)}`)] : [];
}

/** Undefined if the policies let the export be judged. */
export function barredExportLink(record: InternalServiceExport | undefined): Node | undefined {
  const allowed = record && conditionOf(record, ALLOWED);
  if (allowed?.status === 'False') return brokenAs(NOT_ALLOWED, 'The hub refuses it', allowed);
  const waiting = record && whyUnjudged(record);
  return waiting && brokenAs(POLICIES_UNAVAILABLE, 'It waits', waiting);
}

export function refusedImportLink(service: HubService, cluster: string): Node {
  const message = whyNotImported(rulesIn(service.summary), service, cluster);
  return brokenAs(NOT_ALLOWED, 'The hub refuses it', { message });
}

/** For an import that has not been made. Undefined unless it waits for the policies. */
export function waitingImportLink(service: HubService, cluster: string): Node | undefined {
  const record = importOf(service, cluster);
  const answer = record && conditionOf(record, 'Imported');
  // An importer of the standard API has no record, and waits for the same reason as a new export.
  const [why] =
    answer?.reason === POLICIES_UNAVAILABLE
      ? [answer]
      : service.exports.flatMap((one) => whyUnjudged(one) ?? []);
  if (why) return brokenAs(POLICIES_UNAVAILABLE, 'It waits', why);
  const text = 'It waits, because the exports know of a SharingPolicy that the hub lacks';
  return sharingIn(service.summary)?.isAwaited
    ? broken(POLICIES_UNAVAILABLE, text, 'Apply the policies again.')
    : undefined;
}
