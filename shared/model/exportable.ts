// What may be exported, and whether a ServiceExport is in effect.
import { conditionOf, type HasConditions } from '../api/conditions.ts';
import { type Service, ServiceExport, StandardExport } from '../api/in-member.ts';
import type { ExportedMetadata } from '../api/multicluster.ts';
import { ANNOTATION } from '../api/names.ts';
import { fullName, isDeleting, type Kind, type KubeObject } from '../api/object.ts';
import { type Api, FLEET } from './apis.ts';
import { usableMetadata } from './exported-metadata.ts';
import { verdictOf } from './records.ts';
import { ANNOTATION_REASONS, type AnnotationProblem, annotationProblems } from './routing/annotations.ts';
import { isNotAllowed } from './sharing/allowed.ts';
import { importBehind } from './standard-marks.ts';
import { weightOf } from './weight.ts';

/** Reasons in the conditions of the fleet API's ServiceExport. */
export const INVALID_WEIGHT = 'ServiceExportInvalidWeightAnnotation';
export const PENDING_VERDICT = 'ServicePendingConflictResolution';

export interface ExportProblem<Reason extends string = string> {
  reason: Reason;
  message: string;
  fix: string;
}

export type Refusal = ExportProblem<'NoService' | 'ExternalName' | 'Headless' | 'Derived'>;

/** Either the Service to export, or why there is none. */
type Eligibility = { service: Service; refusal?: undefined } | { service?: undefined; refusal: Refusal };

export type Judgement = Eligibility & {
  /** Undefined if it is invalid, and then the last good one holds. */
  weight?: number;
  weightProblem?: ExportProblem<'InvalidWeight' | 'ZeroWeight'>;
  /** The labels and annotations that importers can take. */
  metadata: ExportedMetadata;
  metadataProblems: string[];
  annotationProblems: AnnotationProblem[];
};

/** The one rule for what may be exported. The steps act on it, and the commands show it. */
export function judgeExport(
  api: Api,
  serviceExport: KubeObject & { spec?: object },
  service: Service | undefined,
): Judgement {
  const name = fullName(serviceExport.metadata);
  const { metadata, problems } = usableMetadata((api !== FLEET && serviceExport.spec) || {});
  const judgement = {
    ...eligibilityOf(api, name, service),
    metadata,
    metadataProblems: problems,
    annotationProblems: annotationProblems(serviceExport, service?.spec.clusterIP === 'None'),
  };
  const asked = weightOf(serviceExport);
  const fix = `Set the annotation ${ANNOTATION.weight} to a number from 1 to 1000, or remove it.`;
  if ('problem' in asked)
    return { ...judgement, weightProblem: { reason: 'InvalidWeight', message: asked.problem, fix } };
  // In the standard API the weight only shares out DNS traffic, so 0 unexports nothing.
  if (asked.weight > 0 || api !== FLEET) return { ...judgement, ...asked };
  const message = `Service ${name} is not exported, because its weight is 0.`;
  return { ...judgement, ...asked, weightProblem: { reason: 'ZeroWeight', message, fix } };
}

function eligibilityOf(api: Api, name: string, service: Service | undefined): Eligibility {
  const refuse = (reason: Refusal['reason'], why: string, fix: string): Eligibility => ({
    refusal: { reason, message: `Service ${name} ${why}.`, fix },
  });
  if (!service || isDeleting(service))
    return refuse('NoService', 'does not exist', 'Create it, or delete this export.');
  if (service.spec.type === 'ExternalName') {
    const why = 'is of type ExternalName, which has no endpoints to export';
    return refuse('ExternalName', why, 'Export the Service that it stands for.');
  }
  if (service.spec.clusterIP === 'None' && api === FLEET) {
    const why = 'is headless, and only a Service with a cluster IP can be exported';
    return refuse('Headless', why, 'Use a ServiceExport of multicluster.x-k8s.io.');
  }
  // Exporting one would keep the service alive, and win its conflicts, with no endpoint.
  if (importBehind(service))
    return refuse(
      'Derived',
      'is derived from an import, and has no endpoints of its own',
      'Delete this export.',
    );
  return { service };
}

export const describeProblem = ({ message, fix }: ExportProblem): string => `${message} ${fix}`;

/** The `cause` that `explain` and `check` give. To them a derived Service is no Service. */
export const causeOf = ({ reason }: ExportProblem): string => (reason === 'Derived' ? 'NoService' : reason);

export function exportKindOf(api: Api): Kind<HasConditions> {
  return api === FLEET ? ServiceExport : StandardExport;
}

/** Whether the Service's slices are exported too. */
export function isExporting(api: Api, serviceExport: HasConditions): boolean {
  if (isDeleting(serviceExport)) return false;
  const [valid, ready, conflict] = ['Valid', 'Ready', 'Conflict'].map((type) =>
    conditionOf(serviceExport, type),
  );
  // A mistyped annotation withdraws nothing.
  const isMistyped = [INVALID_WEIGHT, ...ANNOTATION_REASONS].some((reason) => reason === valid?.reason);
  if (api === FLEET)
    return (valid?.status === 'True' || isMistyped) && verdictOf(api, serviceExport) === 'Accepted';
  // No conflict ejects a standard export, so its slices need not wait for a verdict. Importers get them only once it is listed.
  const isRefused = (ready?.reason === 'Failed' && !conflict) || isNotAllowed(serviceExport);
  return valid?.status === 'True' && !isRefused;
}

export function isInternal({ metadata, spec }: Service): boolean {
  return spec.type === 'LoadBalancer' && metadata.annotations[ANNOTATION.internal] === 'true';
}
