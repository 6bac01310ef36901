// Exports can only conflict if they reach the same importer.
import { mayReach, rulesOfExporter, type Selected } from '../../../model/sharing/rules.ts';
import { importerPlaceIn, importersOf } from '../../../model/summary.ts';
import type { Observed } from '../observe.ts';

/** Sets of exporters that some importer has together, or would have by one policy. The largest first. */
export function audiencesOf(
  { summary, policies: { rules }, admission }: Observed,
  exporters: readonly string[],
): string[][] {
  if (rules.length === 0) return [[...exporters]];
  const where = (isIn: (exporter: Selected) => boolean): string[] =>
    exporters.filter((cluster) => isIn(admission.selected(cluster)));
  const places = importersOf(summary).map((cluster) => importerPlaceIn(summary, cluster));
  const audiences = [
    ...rules
      .filter(({ importers }) => importers)
      .map((one) => where((x) => rulesOfExporter([one], x).length > 0)),
    ...[...new Map(places.map((place) => [place.selectedBy?.join(), place])).values()].map((importer) =>
      where((exporter) => mayReach(rules, exporter, importer)),
    ),
  ];
  const distinct = new Map(audiences.map((clusters) => [clusters.join(), clusters]));
  return [...distinct.keys()]
    .sort()
    .map((key) => distinct.get(key) ?? [])
    .sort((a, b) => b.length - a.length);
}
