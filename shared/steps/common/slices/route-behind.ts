// Whether a summary is wrong about where an exporter is, or about its load balancer. It may have come from a backup.
import { conditionOf } from '../../../api/conditions.ts';
import type { EndpointSlice } from '../../../api/in-member.ts';
import { ANNOTATION } from '../../../api/names.ts';
import type { ObjectName } from '../../../api/object.ts';
import { same } from '../../../api/values.ts';
import { frontendWithin, rangesOnRead } from '../../../model/address-ranges.ts';
import type { Api, Summary } from '../../../model/apis.ts';
import {
  allowsPublicAddress,
  PREFERENCE_CONFLICT,
  preferenceOf,
  routingInForce,
} from '../../../model/routing/annotations.ts';
import { frontendOf } from '../../../model/routing/frontend.ts';
import { goesByLabels, placeOf } from '../../../model/routing/place.ts';
import { lacksPolicyOf } from '../../../model/sharing/scope.ts';
import { criteriaIn, exporterPlaceIn, preferenceIn } from '../../../model/summary.ts';
import { choiceOf, isHeadless, type View, whyLeftOut } from '../../../model/view.ts';
import type { World } from '../../../runtime/step/step.ts';
import { askExporter, readExportRecord } from '../exporter.ts';
import { whyRecordInDoubt } from '../kept.ts';
import { readLoadBalancer } from '../load-balancer.ts';
import { readPlaced } from '../place.ts';

interface Subject {
  service: ObjectName;
  summary: Summary | undefined;
  view: View;
  exporter: string;
  live: EndpointSlice | undefined;
}

/** For a slice that would be made, would be addressed otherwise, or would go because its cluster may not be used. */
export async function isRouteBehind(
  api: Api,
  world: World,
  { service, summary, view, exporter, live }: Subject,
): Promise<boolean> {
  const member = await world.member(exporter, 'briefly');
  const { frontend, addressRanges, ...place } = exporterPlaceIn(summary, exporter);
  if (!member) return !!live && !!(await whyRecordInDoubt(api, world, exporter, service));
  const criteria = criteriaIn(summary);
  const placed = await readPlaced(world, exporter, member.object, goesByLabels(criteria));
  if (!same(place, placeOf(placed, criteria))) return true;
  if (!same(addressRanges, rangesOnRead(member.object))) return true;
  if (!live && (await lacksRestriction(api, world, { service, summary, exporter }))) return true;
  // Pod addresses must go at once if their network is another, and only a load balancer's are the exporter's to tell.
  const choice = choiceOf(view, exporter);
  const isAcross = choice ? !!choice.via : whyLeftOut(view, exporter) !== 'OutsideTiers';
  if (!isAcross || (live && !(ANNOTATION.via in live.metadata.annotations))) return false;
  const testimony = await askExporter(api, world, exporter, service);
  if (testimony.state !== 'exporting') return testimony.state === 'silent' && !!live;
  const record = await readExportRecord(api, world, exporter, service);
  const allowsPublic = allowsPublicAddress(routingInForce(testimony.serviceExport, record));
  return readLoadBalancer(api, member, service).then(
    (made) =>
      !same(
        frontendWithin(member.object.spec.addressRanges, frontendOf(testimony.service, made, allowsPublic))
          ?.ips,
        frontend?.ips,
      ),
    () => !!live,
  );
}

/** The export knows of a policy, or asks for tiers that nothing may leave and has not been told that an older one overrules it. */
async function lacksRestriction(
  api: Api,
  world: World,
  { service, summary, exporter }: Omit<Subject, 'view' | 'live'>,
): Promise<boolean> {
  const testimony = await askExporter(api, world, exporter, service);
  if (testimony.state !== 'exporting') return false;
  if (lacksPolicyOf(summary, testimony.serviceExport)) return true;
  if (isHeadless(summary)) return false;
  const [asked, noted] = [preferenceOf(testimony.serviceExport), preferenceIn(summary)];
  const isOverruled = conditionOf(testimony.serviceExport, 'Conflict')?.reason.includes(PREFERENCE_CONFLICT);
  return !!asked?.isStrict && !isOverruled && !(noted?.isStrict && same(noted.tiers, asked.tiers));
}
