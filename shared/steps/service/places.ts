// Reading where a service's clusters are. Its direct importers note that themselves.
import { Member } from '../../api/member.ts';
import { isObjectName } from '../../api/names.ts';
import type { KubeObject } from '../../api/object.ts';
import type { Summary } from '../../model/apis.ts';
import { goesByLabels, type Placed } from '../../model/routing/place.ts';
import { preferenceOf } from '../../model/routing/annotations.ts';
import type { Rule } from '../../model/sharing/rules.ts';
import {
  copyImportersOf,
  exporterPlacesIn,
  importerPlaceIn,
  listedClusters,
  refusalsIn,
} from '../../model/summary.ts';
import { unlessNotServed } from '../../runtime/step/errors.ts';
import type { World } from '../../runtime/step/step.ts';
import { readPlaced } from '../common/place.ts';

interface Subject {
  summary: Summary | undefined;
  exports: readonly KubeObject[];
  rules: readonly Rule[];
  exporters: readonly string[];
  /** Those that ask for the service and may need copies on the hub. */
  importers: readonly string[];
}

/** A cluster that is absent has no network and no label that matters. */
export async function readPlaces(
  world: World,
  { summary, exports, rules, exporters, importers }: Subject,
): Promise<Map<string, Placed>> {
  const needsLabels = goesByLabels({ rules, preferences: exports.flatMap((one) => preferenceOf(one) ?? []) });
  const named = world.related(Member).map(({ name }) => name);
  const [listed, copying] = [listedClusters(summary), copyImportersOf(summary)];
  const noted = new Map(Object.entries(exporterPlacesIn(summary)));
  // One that is new to the summary is always read: its pods' addresses must not cross while a message is late.
  const suspects = [
    ...exporters.filter(
      (one) => !listed.includes(one) || (noted.get(one)?.network ?? noted.get(one)?.addressRanges),
    ),
    ...importers.filter((one) => !copying.includes(one) || importerPlaceIn(summary, one).network),
  ];
  const refusing = rules.length > 0 ? refusalsIn(summary).map(([cluster]) => cluster) : [];
  const clusters = [...new Set([...exporters, ...importers, ...refusing])].filter(
    (one) => isObjectName(one) && (needsLabels || named.includes(one) || suspects.includes(one)),
  );
  const found = await Promise.all(
    clusters.map(async (name): Promise<[string, Placed][]> => {
      const member = await world.hub.get(Member, { namespace: '', name }).catch(unlessNotServed);
      const placed = await readPlaced(world, name, member, needsLabels);
      return placed ? [[name, placed]] : [];
    }),
  );
  return new Map(found.flat());
}
