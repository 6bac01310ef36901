// What a ServiceImport of ours says, given what the hub has merged.
import * as z from 'zod';
import type { StandardImport } from '../../api/in-member.ts';
import type { ImportSpec, MergedService } from '../../api/multicluster.ts';
import { ANNOTATION } from '../../api/names.ts';
import type { ObjectName } from '../../api/object.ts';
import { parseJson, without } from '../../api/values.ts';
import { STANDARD } from '../../model/apis.ts';

type StringMap = Record<string, string | undefined>;

export interface DesiredImport {
  spec: ImportSpec;
  labels: StringMap;
  annotations: StringMap;
}

const exportedKeys = z.object({ labels: z.array(z.string()), annotations: z.array(z.string()) });

/** Labels and annotations that others added stay, so the exported ones are noted. */
export function desiredImport(
  name: ObjectName,
  merged: MergedService,
  present?: StandardImport,
): DesiredImport {
  const { type = 'ClusterSetIP', ports = [], exportedLabels = {}, exportedAnnotations = {} } = merged;
  const { ipFamilies, sessionAffinity, sessionAffinityConfig, internalTrafficPolicy, trafficDistribution } =
    merged;
  const before = parseJson(exportedKeys, present?.metadata.annotations[ANNOTATION.exportedKeys] ?? '');
  const keys = {
    labels: Object.keys(exportedLabels).sort(),
    annotations: Object.keys(exportedAnnotations).sort(),
  };
  return {
    spec: {
      type,
      ports,
      ipFamilies,
      sessionAffinity,
      sessionAffinityConfig,
      internalTrafficPolicy,
      trafficDistribution,
    },
    labels: { ...without(before?.labels), ...exportedLabels },
    annotations: {
      ...without(before?.annotations),
      ...exportedAnnotations,
      [ANNOTATION.exportedKeys]:
        keys.labels.length + keys.annotations.length > 0 ? JSON.stringify(keys) : undefined,
      [ANNOTATION.clusterSetSource]: STANDARD.summaryName(name).name,
    },
  };
}
