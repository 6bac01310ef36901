// The condition that tells an export, and its record, what the policies say of it.
import * as z from 'zod';
import { conditionOf, type Finding, type HasConditions } from '../../api/conditions.ts';
import { ANNOTATION, isShortName } from '../../api/names.ts';
import { fullName, type KubeObject, type ObjectName } from '../../api/object.ts';
import { parseJson } from '../../api/values.ts';
import { type Rule, rulesOfExporter, type Selected } from './rules.ts';

export const ALLOWED = 'Allowed';
export const NOT_ALLOWED = 'NotAllowed';
export const POLICIES_UNAVAILABLE = 'PoliciesUnavailable';
const NO_POLICY = 'NoPolicy';

/** So that a message stays within a condition's limit. */
const MOST_NAMES = 50;
const NAMES = /Policies: (.*?)(?: and \d+ more)?\.$/;

/** Ends a message. A member remembers its policies by this alone, as only an export's status is ours to write. */
export function listPolicies(names: readonly string[]): string {
  const more = names.length > MOST_NAMES ? ` and ${names.length - MOST_NAMES} more` : '';
  return `Policies: ${names.slice(0, MOST_NAMES).join(', ')}${more}.`;
}

const namesOf = (rules: readonly Rule[]): string[] => rules.map(({ name }) => name);

export function allowanceOf(
  rules: readonly Rule[],
  service: ObjectName,
  exporter: Selected & { cluster: string },
  remark = '',
): Finding {
  const what = `service ${fullName(service)}`;
  if (rules.length === 0)
    return { status: 'True', reason: NO_POLICY, message: `No enforced SharingPolicy names ${what}.` };
  const allowing = rulesOfExporter(rules, exporter);
  if (allowing.length > 0) {
    const message = `Cluster ${exporter.cluster} may export ${what}. ${remark}${listPolicies(namesOf(allowing))}`;
    return { status: 'True', reason: ALLOWED, message };
  }
  const message =
    `No SharingPolicy allows cluster ${exporter.cluster} to export ${what}. ` +
    `On the hub, make the exporters of one that names the service select this cluster. ${remark}${listPolicies(namesOf(rules))}`;
  return { status: 'False', reason: NOT_ALLOWED, message };
}

export function whyNotImported(rules: readonly Rule[], service: ObjectName, importer: string): string {
  return (
    `No SharingPolicy lets an export of service ${fullName(service)} reach cluster ${importer}. ` +
    `On the hub, make one select this cluster among its importers, and an exporting cluster among its exporters. ${listPolicies(namesOf(rules))}`
  );
}

export const isNotAllowed = (object: HasConditions): boolean =>
  conditionOf(object, ALLOWED)?.status === 'False';

/** Whether the hub has said what the policies make of a record, even that none is left. */
export const isRuledOn = (record: HasConditions): boolean =>
  (conditionOf(record, ALLOWED)?.status ?? 'Unknown') !== 'Unknown';

/** Whether some policy names the service, as far as this export or record knows. */
export const isGoverned = (object: HasConditions): boolean =>
  (conditionOf(object, ALLOWED)?.reason ?? NO_POLICY) !== NO_POLICY;

export function policiesIn(allowance: Finding | undefined): string[] {
  const [, names] = NAMES.exec(allowance?.message ?? '') ?? [];
  return names?.split(', ').filter(isShortName).slice(0, MOST_NAMES) ?? [];
}

/** Those that last decided on an export. It still knows them when the hub does not. */
export const rememberedPolicies = (serviceExport: HasConditions): string[] =>
  policiesIn(conditionOf(serviceExport, ALLOWED));

const lastPolicies = z.object({
  names: z.array(z.string().refine(isShortName)).max(MOST_NAMES),
  /** The uid of their CRD, if the hub noted them itself. */
  definition: z.string().optional(),
});
type LastPolicies = z.output<typeof lastPolicies>;

export const lastPoliciesOf = ({ metadata }: KubeObject): LastPolicies | undefined =>
  parseJson(lastPolicies, metadata.annotations[ANNOTATION.lastPolicies]);

export const noteOfPolicies = (names: string[], definition?: string): Record<string, string | undefined> => ({
  [ANNOTATION.lastPolicies]: names.length > 0 ? JSON.stringify({ names, definition }) : undefined,
});

/** For a record that is new, restored or older than the policies: those that the hub must have before it judges it. */
export const awaitedPolicies = (record: HasConditions): string[] =>
  (isRuledOn(record) ? undefined : lastPoliciesOf(record)?.names) ?? [];
