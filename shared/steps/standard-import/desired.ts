// What a ServiceImport of ours says, given what the hub has merged.
import * as z from 'zod';
import type { StandardImport } from '../../api/in-member.ts';
import type { ImportSpec, MergedService } from '../../api/multicluster.ts';
import { ANNOTATION } from '../../api/names.ts';
import type { ObjectName } from '../../api/object.ts';
import { parseJson, same, without } from '../../api/values.ts';
import { STANDARD } from '../../model/apis.ts';
import { optionalFields } from '../../model/optional-fields.ts';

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
  const optional = optionalFields(present, {
    appProtocol: ports.some(({ appProtocol }) => appProtocol),
    trafficDistribution: !!trafficDistribution,
  });
  return {
    spec: {
      type,
      ports: ports.map((port) => {
        const old = present?.spec?.ports.find(
          (one) => one.port === port.port && one.protocol === port.protocol,
        );
        return optional.isOurs('appProtocol') ? port : { ...port, appProtocol: old?.appProtocol };
      }),
      ipFamilies,
      sessionAffinity,
      sessionAffinityConfig,
      internalTrafficPolicy,
      trafficDistribution: optional.isOurs('trafficDistribution')
        ? trafficDistribution
        : present?.spec?.trafficDistribution,
    },
    labels: { ...without(before?.labels), ...exportedLabels },
    annotations: {
      ...without(before?.annotations),
      ...exportedAnnotations,
      ...optional.annotations,
      [ANNOTATION.exportedKeys]:
        keys.labels.length + keys.annotations.length > 0 ? JSON.stringify(keys) : undefined,
      [ANNOTATION.clusterSetSource]: STANDARD.summaryName(name).name,
    },
  };
}

/** Whether more than its addresses and its list of clusters would change. A family that it gains takes nothing away. */
export function isRespecified(
  present: StandardImport,
  merged: MergedService,
  pruned: readonly string[],
): boolean {
  const { metadata } = present;
  const { spec, labels, annotations } = desiredImport(metadata, merged, present);
  const ignored = without(['ips', 'ipFamilies', ...pruned]);
  const has = (map: StringMap, wanted: StringMap): boolean => same(map, { ...map, ...wanted });
  return (
    !same({ ...present.spec, ...ignored }, { ...spec, ...ignored }) ||
    !!present.spec?.ipFamilies?.some((family) => !spec.ipFamilies?.includes(family)) ||
    !has(metadata.labels, labels) ||
    !has(metadata.annotations, annotations)
  );
}
