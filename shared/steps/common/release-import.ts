import { withConditions } from '../../api/conditions.ts';
import { StandardImport } from '../../api/in-member.ts';
import { ANNOTATION } from '../../api/names.ts';
import { without } from '../../api/values.ts';
import { hasOurIps, usualDerivedName } from '../../model/standard-marks.ts';
import { type Action, ensure, ensureStatus } from '../../runtime/step/plan.ts';

/** Takes our writes back from someone else's import, whose derived Services are going. */
export function releaseImport(
  serviceImport: StandardImport,
  derivedNames: readonly string[],
  now: Date,
): Action[][] {
  const { metadata, spec, status } = serviceImport;
  const isFilled = ANNOTATION.clusterIps in metadata.annotations;
  const name = metadata.annotations[ANNOTATION.derivedService] ?? '';
  if (!isFilled && !derivedNames.includes(name)) return [];
  const conditions = withConditions(serviceImport, { Ready: undefined }, now);
  return [
    ensureStatus(StandardImport, serviceImport, { ...status, conditions }),
    ensure(StandardImport, serviceImport, {
      // A name that its author chose stays.
      annotations: without([
        ANNOTATION.clusterIps,
        ANNOTATION.importedService,
        ANNOTATION.writes,
        ANNOTATION.currentDerived,
        ...(name === usualDerivedName(metadata.name) ? [ANNOTATION.derivedService] : []),
      ]),
      fields: spec && hasOurIps(serviceImport) ? { spec: { ...spec, ips: undefined } } : {},
    }),
  ];
}
