import { EndpointSlice } from '../../api/in-member.ts';
import { fullName, isDeleting } from '../../api/object.ts';
import { type Plan, planOf } from '../../runtime/step/plan.ts';
import type { Pass } from '../../runtime/step/step.ts';
import type { ExportApi } from '../export/export-api.ts';
import { originOf, recordSpec } from '../common/per-member.ts';
import { liveOne, put, removeAll, removeSurplus } from '../common/placement.ts';
import type { Observed } from './observe.ts';
import { contentOf, withoutAdditions } from './record.ts';

export function plan(
  exportApi: ExportApi,
  { cluster, slice, serviceExport, record, keepsAdditions }: Observed,
  { now }: Pass,
): Plan {
  const withdraw = planOf([removeAll(record)]);
  if (!slice || isDeleting(slice)) return withdraw;
  if (!serviceExport || !exportApi.isExporting(serviceExport)) return withdraw;
  const whole = contentOf(exportApi.api, slice);
  const content = whole && !keepsAdditions ? withoutAdditions(whole) : whole;
  if (!content) return withdraw;

  const { namespace, name } = serviceExport.metadata;
  const ownerServiceReference = { namespace, name, namespacedName: fullName(serviceExport.metadata) };
  const stored = liveOne(record)?.spec;
  const spec = recordSpec(
    (endpointSliceReference) => ({ ...content, endpointSliceReference, ownerServiceReference }),
    originOf(cluster, EndpointSlice, slice, now.toISOString()),
    { spec: stored, origin: stored?.endpointSliceReference },
  );
  return planOf([put(record, { labels: exportApi.api.labels, fields: { spec } }), removeSurplus(record)]);
}
