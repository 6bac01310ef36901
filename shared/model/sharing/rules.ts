// What SharingPolicies allow. A service that no enforced policy names is open, and otherwise the policies add up.
import * as z from 'zod';
import type { ObjectName } from '../../api/object.ts';
import { type LabelSelector, labelSelector, type SharingPolicy } from '../../api/sharing-policy.ts';
import { matchesAny, selects, shortDigest } from './match.ts';

/** A selector, and the id under which a cluster notes that it matches. */
const group = labelSelector.extend({ id: z.string() });
type Group = z.output<typeof group>;

export const rule = z.object({
  name: z.string(),
  /** Changes with anything else here, and when the policy is made again. */
  revision: z.string(),
  exporters: group.optional(),
  importers: group.optional(),
  backendNamespaces: z.array(z.string()).optional(),
});
/** What one policy says of a service that it names. */
export type Rule = z.output<typeof rule>;

export const isEnforced = ({ spec }: SharingPolicy): boolean => spec.mode === 'Enforce';

export const namesService = (
  { namespaces, services = ['*'] }: SharingPolicy['spec'],
  { namespace, name }: ObjectName,
): boolean => matchesAny(namespaces, namespace) && matchesAny(services, name);

const groupOf = (selector: LabelSelector | undefined): Group | undefined =>
  selector && {
    ...selector,
    id: shortDigest([Object.entries(selector.matchLabels ?? {}).sort(), selector.matchExpressions ?? []]),
  };

export function ruleOf({ metadata: { name, uid }, spec }: SharingPolicy): Rule {
  const [exporters, importers] = [groupOf(spec.exporters), groupOf(spec.importers)];
  const { backendNamespaces } = spec;
  const revision = shortDigest([uid, exporters?.id, importers?.id, backendNamespaces]);
  return { name, revision, exporters, importers, backendNamespaces };
}

export const byName = (a: Rule, b: Rule): number => Number(a.name > b.name) - Number(a.name < b.name);

/** Pass the enforced policies for what holds, and those in Audit mode too for what would. */
export function rulesFor(policies: readonly SharingPolicy[], service: ObjectName): Rule[] {
  return policies
    .filter(({ spec }) => namesService(spec, service))
    .map(ruleOf)
    .sort(byName);
}

/** A cluster as the rules see it. */
export interface Selected {
  /** The ids of the selectors that its labels match. */
  selectedBy?: string[] | undefined;
}

/** Each once, in the order of their ids. */
export function groupsOf(rules: readonly Rule[]): Group[] {
  const all = rules.flatMap(({ exporters, importers }) => [exporters, importers]).filter((one) => !!one);
  return [...new Map(all.map((one) => [one.id, one])).values()].sort((a, b) => (a.id < b.id ? -1 : 1));
}

export function selectedBy(rules: readonly Rule[], labels: Readonly<Record<string, string>>): Selected {
  const ids = groupsOf(rules).flatMap((one) => (selects(one, labels) ? [one.id] : []));
  return ids.length > 0 ? { selectedBy: ids } : {};
}

const isIn = (one: Group | undefined, cluster: Selected): boolean =>
  !!one && !!cluster.selectedBy?.includes(one.id);

export const rulesOfExporter = (rules: readonly Rule[], exporter: Selected): Rule[] =>
  rules.filter(({ exporters }) => isIn(exporters, exporter));

export const mayExport = (rules: readonly Rule[], exporter: Selected): boolean =>
  rules.length === 0 || rulesOfExporter(rules, exporter).length > 0;

export const mayReach = (rules: readonly Rule[], exporter: Selected, importer: Selected): boolean =>
  rules.length === 0 || rules.some((one) => isIn(one.exporters, exporter) && isIn(one.importers, importer));

/** Whether a TrafficManagerBackend in that hub namespace may use the export. */
export function mayBack(
  rules: readonly Rule[],
  exporter: Selected,
  service: ObjectName,
  backendNamespace: string,
): boolean {
  if (rules.length === 0) return backendNamespace === service.namespace;
  return rulesOfExporter(rules, exporter).some(({ backendNamespaces = [service.namespace] }) =>
    matchesAny(backendNamespaces, backendNamespace),
  );
}
